robot_types: [so_follower, so101_follower, so100_follower, so100]
model: {distribution: so101-nexus, file: so101_nexus/assets/SO101_menagerie/so101.xml}
arm_joints: [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll]
gripper:
  joint: gripper
  open: 1.7453
  closed: -0.1745
  fingertips:
    gripper: [-0.008, 0, -0.0982]
    moving_jaw_so101_v1: [-0.0123, -0.076, 0.01875]
tool: {link: gripper, position: [0.0075, 0, -0.095], z_axis: [0, 0, -1], y_axis: [1, 0, 0]}
wrist_link: gripper
reach_m: 0.47
zero_error_deg: 3
quarter_turn_joints: [wrist_roll]
units:
  # In both, the gripper runs over -10..100 degrees.
  degrees:
    scale: [0.01745329, 0.01745329, 0.01745329, 0.01745329, 0.01745329, 0.01919862]
    offset: [0, 0, 0, 0, 0, -0.17453293]
    gripper_range: [0, 100]
  normalized:  # -100..100 over 110, 100, 97, 95 and 180 degrees each way
    scale: [0.01919862, 0.01745329, 0.01692969, 0.01658063, 0.03141593, 0.01919862]
    largest: 100
    offset: [0, 0, 0, 0, 0, -0.17453293]
    gripper_range: [0, 100]
