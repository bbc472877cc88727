# The simulated graph's parameters. docs/ros.md lists the rest.
/**:
  ros__parameters:
    cameras: [front]
    # The simulator puts its camera here. The camera node is told too, unless `uncalibrated`.
    front:
      mount: base
      pose: [1.02, 0.10, 0.59, -0.59316, -0.71073, 0.29035, 0.24232]
    # Add `wrist` to `cameras` to use this one too.
    wrist:
      mount: tool
      pose: [0.07, 0.0, -0.10, -0.09622, -0.09622, 0.70053, 0.70053]
      focal_length: 430.0

sim: {ros__parameters: {use_sim_time: false}}  # it is the clock
guard:
  ros__parameters:
    use_sim_time: true
    workspace_min: [-0.9, -0.9, -0.01]
    workspace_max: [0.9, 0.9, 1.2]
    # Nobody stands near it, and the simulator shares the CPU: not for a real arm.
    start_armed: true
    tool_speed: 0.7
    joint_acceleration: 10.0
    joint_jerk: 400.0
    timeout: 1.0
policy: {ros__parameters: {use_sim_time: true, real_arm: false, probe_centre: [0.47, 0.0, 0.22]}}
recorder: {ros__parameters: {use_sim_time: true}}
