# Franka FR3, under the names that franka_ros2 uses. Metres, radians and seconds.
family: franka
id: fr3
joint_names:
  ["{id}_joint1", "{id}_joint2", "{id}_joint3", "{id}_joint4", "{id}_joint5", "{id}_joint6", "{id}_joint7"]
home: [0.0, -0.557, 0.0, -2.6888, 0.0, 2.1318, 0.7854]
base_link: "{id}_link0"
flange_link: "{id}_link8"
gripper: franka_hand
controller: "{id}_arm_controller"
guiding_controller: gravity_compensation_example_controller
# Not /joint_states, which repeats old values under new stamps when the driver dies.
joint_topic: franka/joint_states
wrench_topic: franka_robot_state_broadcaster/external_wrench_in_base_frame
acceleration: 10.0
# At a distance d from a joint's limit, it may approach at sqrt(2 * rate * d) - offset.
braking:
  rates: [6.0, 2.585, 3.5, 4.0, 17.0, 5.5, 17.0]
  offsets: [0.30, 0.20, 0.20, 0.30, 0.35, 0.35, 0.35]
# In chain order, each in its link's frame: one end, the other end and the radius.
capsules:
  "{id}_link0": [[-0.06, 0, 0.05, 0, 0, 0.05, 0.10]]
  "{id}_link1": [[0, 0, -0.20, 0, 0, 0, 0.075]]
  "{id}_link2": [[0, 0, -0.06, 0, 0, 0.06, 0.075], [0, 0, 0, 0, -0.20, 0, 0.07]]
  "{id}_link3": [[0, 0, -0.14, 0.0825, 0, 0, 0.07]]
  "{id}_link4": [[0, 0, -0.055, 0, 0, 0.055, 0.07], [0, 0, 0, -0.0825, 0.12, 0, 0.07]]
  "{id}_link5": [[0, 0, -0.26, 0, 0.07, -0.08, 0.06], [0, 0.08, 0, 0, 0, 0, 0.06]]
  "{id}_link6": [[0, 0, 0, 0.088, 0, 0, 0.06]]
  "{id}_link7": [[0, 0, -0.03, 0, 0, 0.085, 0.052]]
