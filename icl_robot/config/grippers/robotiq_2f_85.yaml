# A Robotiq 2F-85, under the names of ros2_robotiq_gripper. franka_hand.yaml explains the keys.
driver: gripper_action
endpoint: robotiq_gripper_controller/gripper_cmd
joint_topic: joint_states
joint: "{prefix}robotiq_85_left_knuckle_joint"
# The knuckle swings the finger on an arc.
positions: [0.7929, 0.6, 0.4, 0.2, 0.0]
widths: [0.0, 0.0231, 0.0454, 0.0663, 0.085]
xyz: [0.0, 0.0, 0.15]
rpy: [0.0, 0.0, -1.5707963267948966]
capsules:
  - [0.018, -0.06, -0.068, 0.018, 0.06, -0.068, 0.027]
  - [-0.018, -0.06, -0.068, -0.018, 0.06, -0.068, 0.027]
  - [0, -0.06, -0.105, 0, 0.06, -0.105, 0.043]
finger:
  - [0.0055, 0.005, -0.052, 0.0055, 0.005, 0.009, 0.008]
  - [-0.0055, 0.005, -0.052, -0.0055, 0.005, 0.009, 0.008]
