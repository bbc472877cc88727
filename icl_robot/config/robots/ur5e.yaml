# UR5e with a Robotiq 2F-85, under the names that their ROS 2 drivers use. Metres and radians.
joint_names:
  [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint, wrist_2_joint, wrist_3_joint]
home: [-0.3793, -1.9502, 1.9698, -1.5904, -1.5708, -0.3793]
base_link: base_link  # not `base`, the pendant's frame, which is turned half a turn about z
flange_link: tool0
# The tool frame lies between the fingertips; z points out, and the fingers close along y.
tool: {xyz: [0.0, 0.0, 0.15], rpy: [0.0, 0.0, -1.5707963267948966]}
controller: scaled_joint_trajectory_controller
gripper:
  joint: robotiq_85_left_knuckle_joint
  # Joint values, and the opening at each. The knuckle swings the finger on an arc.
  positions: [0.7929, 0.6, 0.4, 0.2, 0.0]
  widths: [0.0, 0.0231, 0.0454, 0.0663, 0.085]
# A capsule is one end, the other end and the radius.
capsules:
  links:  # in each link's own frame
    base_link: [[0, 0, 0.02, 0, 0, 0.08, 0.085]]
    shoulder_link: [[0, 0, -0.04, 0, 0, 0.02, 0.07]]
    upper_arm_link:
      - [0, 0, 0.05, 0, 0, 0.15, 0.07]
      - [0, 0, 0.138, -0.425, 0, 0.138, 0.06]
      - [-0.425, 0, 0.15, -0.425, 0, 0.0, 0.068]
    forearm_link: [[0, 0, 0.007, -0.3922, 0, 0.007, 0.05], [-0.3922, 0, 0, -0.3922, 0, 0.1, 0.05]]
    wrist_1_link: [[0, 0.02, 0, 0, -0.07, 0, 0.05]]
    wrist_2_link: [[0, -0.02, 0, 0, 0.06, 0, 0.05]]
    wrist_3_link: [[0, 0, -0.03, 0, 0, 0.02, 0.045]]
  palm:  # in the tool frame
    - [0.018, -0.06, -0.068, 0.018, 0.06, -0.068, 0.027]
    - [-0.018, -0.06, -0.068, -0.018, 0.06, -0.068, 0.027]
    - [0, -0.06, -0.105, 0, 0.06, -0.105, 0.043]
  finger:  # the closed finger on the tool's +y side; the other is its mirror image
    - [0.0055, 0.005, -0.052, 0.0055, 0.005, 0.009, 0.008]
    - [-0.0055, 0.005, -0.052, -0.0055, 0.005, 0.009, 0.008]
