"""Teleoperation. Only ``node``, ``pilot``, ``guiding``, ``takes`` and ``remote`` need ROS."""
