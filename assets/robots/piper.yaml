robot_types: [piper_follower, agilex_piper]
model: {menagerie: agilex_piper, file: piper.xml}
arm_joints: [joint1, joint2, joint3, joint4, joint5, joint6]
gripper:
  joint: joint7
  open: 0.035
  closed: 0
  followers: {joint8: -1}
  fingertips:
    link7: [0, -0.01, 0]
    link8: [0, 0.01, 0]
tool: {link: link6, position: [0, 0, 0.125], z_axis: [0, 0, 1], y_axis: [0, 1, 0]}
wrist_link: link6
reach_m: 0.7
zero_error_deg: 1.5
gain_error: 0.002
units:
  normalized:  # -100..100 over ±150, 0..180, -170..0, ±100, ±65 and -100..130 degrees; the gripper 0..100 over 68 mm
    scale: [0.02617994, 0.01570796, 0.01483530, 0.01745329, 0.01134464, 0.02007129, 0.00034]
    offset: [0, 1.57079633, -1.48352986, 0, 0, 0.26179939, 0]
    gripper_range: [0, 100]
    largest: 100
  degrees:  # the gripper's gap in millimetres
    scale: [0.01745329, 0.01745329, 0.01745329, 0.01745329, 0.01745329, 0.01745329, 0.0005]
    offset: [0, 0, 0, 0, 0, 0, 0]
    gripper_range: [0, 70]
  radians:  # the gripper's gap in metres
    scale: [1, 1, 1, 1, 1, 1, 0.5]
    offset: [0, 0, 0, 0, 0, 0, 0]
    gripper_range: [0, 0.07]
    largest: 6.3
aliases:  # of an SO-101 that leads it, and has no joint4
  {shoulder_pan: joint1, shoulder_lift: joint2, elbow_flex: joint3, wrist_flex: joint5, wrist_roll: joint6}
