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
gain_error: 0.025
quarter_turn_joints: [wrist_roll]
units:
  # In these two, the gripper runs over -10..100 degrees.
  degrees:
    scale: [0.01745329, 0.01745329, 0.01745329, 0.01745329, 0.01745329, 0.01919862]
    offset: [0, 0, 0, 0, 0, -0.17453293]
    gripper_range: [0, 100]
  normalized:  # -100..100 over 110, 100, 97, 95 and 180 degrees each way
    scale: [0.01919862, 0.01745329, 0.01692969, 0.01658063, 0.03141593, 0.01919862]
    largest: 100
    offset: [0, 0, 0, 0, 0, -0.17453293]
    gripper_range: [0, 100]
  radians:  # the model's own, as simulators record them
    scale: [1, 1, 1, 1, 1, 1]
    offset: [0, 0, 0, 0, 0, 0]
    largest: 6.3
    gripper_range: [-0.17453293, 1.74532925]
  old_degrees:  # LeRobot's first calibration: lift = 90 - value, and elbow = value - 90
    scale: [0.01745329, -0.01745329, 0.01745329, 0.01745329, 0.01745329, 0.01919862]
    offset: [0, 1.57079633, -1.57079633, 0, 0, -0.17453293]
    gripper_range: [0, 100]
    prefix: main_
  ticks:  # of the Feetech motors
    scale: [0.00153436, 0.00153436, 0.00153436, 0.00153436, 0.00153436, 0.00153436]
    offset: [0, 0, 0, 0, 0, 0]
    largest: 4095
    gripper_range: [0, 4095]
    calibrated: true
