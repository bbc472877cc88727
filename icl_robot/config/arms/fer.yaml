# Franka Panda, under the names of franka_description.
based_on: panda
id: fer
