robot_types: [franka_robotiq]
model: {menagerie: franka_emika_panda, file: panda_nohand.xml}
attachment:
  model: {menagerie: robotiq_2f85, file: 2f85.xml}
  prefix: robotiq_
  link: link7
  position: [0, 0, 0.107]
  yaw_deg: 90  # the real fingers open along link7's y axis
arm_joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
gripper:
  joint: robotiq_right_driver_joint
  open: 0
  closed: 0.8
  followers:
    robotiq_left_driver_joint: 1
    robotiq_right_spring_link_joint: 1
    robotiq_left_spring_link_joint: 1
    robotiq_right_follower_joint: -1
    robotiq_left_follower_joint: -1
    robotiq_right_coupler_joint: 0
    robotiq_left_coupler_joint: 0
  fingertips:
    robotiq_right_pad: [0, -0.0066, 0.028]
    robotiq_left_pad: [0, -0.0066, 0.028]
tool: {link: robotiq_base, position: [0, 0, 0.145], z_axis: [0, 0, 1], y_axis: [0, 1, 0]}
wrist_link: link7
reach_m: 0.85
zero_error_deg: 0.1
gain_error: 0.0002
units:
  radians:  # the gripper runs from 0 (open) to 1
    scale: [1, 1, 1, 1, 1, 1, 1, 0.8]
    offset: [0, 0, 0, 0, 0, 0, 0, 0]
    gripper_range: [0, 1]
