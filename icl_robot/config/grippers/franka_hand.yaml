# The Franka Hand. Metres and radians.
driver: franka_hand
endpoint: franka_gripper
joint_topic: franka_gripper/joint_states
joint: "{id}_finger_joint1"  # its driver reports it without the arm's prefix
# Joint values, and the opening at each. The joint is one finger: half the opening.
positions: [0.0, 0.04]
widths: [0.0, 0.08]
# The tool frame lies between the fingertips; z points out, and the fingers close along y.
xyz: [0.0, 0.0, 0.1034]
rpy: [0.0, 0.0, -0.7853981633974483]
# In the tool frame: one end, the other end and the radius.
capsules:
  - [0.016, -0.1, -0.054, 0.016, 0.1, -0.054, 0.024]
  - [-0.016, -0.1, -0.054, -0.016, 0.1, -0.054, 0.024]
  - [0, -0.1, -0.085, 0, 0.1, -0.085, 0.038]
finger:  # the closed finger on the tool's +y side; the other is its mirror image
  - [0.0045, 0.005, -0.04, 0.0045, 0.005, 0.008, 0.0072]
  - [-0.0045, 0.005, -0.04, -0.0045, 0.005, 0.008, 0.0072]
