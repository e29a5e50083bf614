like: piper
arms: 2
robot_types: [bi_piper, bi_piper_follower, piper_bimanual, agilex_piper_bimanual, dual_piper]
aliases: {}
