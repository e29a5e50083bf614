like: so101
arms: 2
robot_types: [so101_bimanual, bi_so_follower, bi_so100_follower, bi_so101_follower]
