# What a Franka's plain bring-up lacks. nodes/spawners.py fills in the arm's names, and
# `icl-robot config franka --controllers` prints the result.

# On effort: under position control a Franka aborts at the smallest discontinuity.
trajectory:
  type: joint_trajectory_controller/JointTrajectoryController
  command_interfaces: [effort]
  state_interfaces: [position, velocity]
  allow_nonzero_velocity_at_trajectory_end: false  # Humble's default is true
  gains:  # by joint, as in Franka's MoveIt configuration
    - {p: 600.0, d: 30.0, i: 0.0}
    - {p: 600.0, d: 30.0, i: 0.0}
    - {p: 600.0, d: 30.0, i: 0.0}
    - {p: 600.0, d: 30.0, i: 0.0}
    - {p: 250.0, d: 10.0, i: 0.0}
    - {p: 150.0, d: 10.0, i: 0.0}
    - {p: 50.0, d: 5.0, i: 0.0}

# Loaded inactive. The teleop node switches to it for hand-guiding.
guiding:
  type: franka_example_controllers/GravityCompensationExampleController
