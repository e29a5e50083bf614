robot_types: [franka, franka_panda, franka_emika_panda, franka_fer]
model: {menagerie: franka_emika_panda, file: panda.xml}
arm_joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
gripper:
  joint: finger_joint1
  open: 0.04
  closed: 0
  followers: {finger_joint2: 1}
  fingertips:
    left_finger: [0, 0, 0.0445]
    right_finger: [0, 0, 0.0445]
tool: {link: hand, position: [0, 0, 0.1034], z_axis: [0, 0, 1], y_axis: [0, 1, 0]}
wrist_link: link7
reach_m: 0.85
zero_error_deg: 0.1
gain_error: 0.0002
units:
  radians:  # the gripper's gap in metres
    scale: [1, 1, 1, 1, 1, 1, 1, 0.5]
    offset: [0, 0, 0, 0, 0, 0, 0, 0]
    gripper_range: [0, 0.08]
  radians_closing:  # the gripper runs from 0 (open) to 1
    scale: [1, 1, 1, 1, 1, 1, 1, -0.04]
    offset: [0, 0, 0, 0, 0, 0, 0, 0.04]
    gripper_range: [0, 1]
