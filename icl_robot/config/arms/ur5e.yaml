# UR5e, under the names that its ROS 2 driver uses. Metres, radians and seconds.
family: ur
id: ur5e
joint_names:
  [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint, wrist_2_joint, wrist_3_joint]
home: [-0.3793, -1.9502, 1.9698, -1.5904, -1.5708, -0.3793]
base_link: base_link  # not `base`, the pendant's frame, which is turned half a turn about z
flange_link: tool0
gripper: null  # the URDF ends at the flange, so only the user knows
controller: scaled_joint_trajectory_controller
guiding_controller: freedrive_mode_controller
joint_topic: joint_states
wrench_topic: force_torque_sensor_broadcaster/wrench
acceleration: 10.0  # our own bound: the maker gives none
braking: null
# In chain order, each in its link's frame: one end, the other end and the radius.
capsules:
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
