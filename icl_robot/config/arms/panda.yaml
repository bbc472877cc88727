# Franka Panda, under the names of franka_ros2 0.1. Its links have the FR3's dimensions.
based_on: fr3
id: panda
acceleration: 7.5
braking: null
