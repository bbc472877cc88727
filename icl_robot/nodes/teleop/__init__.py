"""Teleoperation. Only node, teleoperator, guiding, takes and remote need ROS."""
