# Franka FR3 with the Franka Hand, under the names that franka_ros2 uses. Metres and radians.
joint_names: [fr3_joint1, fr3_joint2, fr3_joint3, fr3_joint4, fr3_joint5, fr3_joint6, fr3_joint7]
home: [0.0, -0.557, 0.0, -2.6888, 0.0, 2.1318, 0.7854]
base_link: fr3_link0
flange_link: fr3_link8
# The tool frame lies between the fingertips; z points out, and the fingers close along y.
tool: {xyz: [0.0, 0.0, 0.1034], rpy: [0.0, 0.0, -0.7853981633974483]}
controller: fr3_arm_controller
gripper:
  joint: fr3_finger_joint1
  # Joint values, and the opening at each. The joint is one finger: half the opening.
  positions: [0.0, 0.04]
  widths: [0.0, 0.08]
# A capsule is one end, the other end and the radius.
capsules:
  links:  # in each link's own frame
    fr3_link0: [[-0.06, 0, 0.05, 0, 0, 0.05, 0.10]]
    fr3_link1: [[0, 0, -0.20, 0, 0, 0, 0.075]]
    fr3_link2: [[0, 0, -0.06, 0, 0, 0.06, 0.075], [0, 0, 0, 0, -0.20, 0, 0.07]]
    fr3_link3: [[0, 0, -0.14, 0.0825, 0, 0, 0.07]]
    fr3_link4: [[0, 0, -0.055, 0, 0, 0.055, 0.07], [0, 0, 0, -0.0825, 0.12, 0, 0.07]]
    fr3_link5: [[0, 0, -0.26, 0, 0.07, -0.08, 0.06], [0, 0.08, 0, 0, 0, 0, 0.06]]
    fr3_link6: [[0, 0, 0, 0.088, 0, 0, 0.06]]
    fr3_link7: [[0, 0, -0.03, 0, 0, 0.085, 0.052]]
  palm:  # in the tool frame
    - [0.016, -0.1, -0.054, 0.016, 0.1, -0.054, 0.024]
    - [-0.016, -0.1, -0.054, -0.016, 0.1, -0.054, 0.024]
    - [0, -0.1, -0.085, 0, 0.1, -0.085, 0.038]
  finger:  # the closed finger on the tool's +y side; the other is its mirror image
    - [0.0045, 0.005, -0.04, 0.0045, 0.005, 0.008, 0.0072]
    - [-0.0045, 0.005, -0.04, -0.0045, 0.005, 0.008, 0.0072]
