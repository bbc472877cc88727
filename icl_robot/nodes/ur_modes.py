"""The numbers in a UR's safety_mode and robot_mode."""

NORMAL, REDUCED, PROTECTIVE_STOP, SAFEGUARD_STOP = 1, 2, 3, 5
NORMAL_SAFETY_MODES = (0, NORMAL, REDUCED)  # mock hardware leaves it at 0
STOPS = {
    PROTECTIVE_STOP: "protective stop",
    SAFEGUARD_STOP: "safeguard stop",
    6: "emergency stop",
    7: "emergency stop",
}
RUNNING = 7  # the robot mode
