# The action of a triplet: the tool path that was commanded between two observations.
builtin_interfaces/Time start
builtin_interfaces/Time end
float64[] times  # seconds after start
geometry_msgs/Pose[] base_from_tcp
float64[] gripper_widths
