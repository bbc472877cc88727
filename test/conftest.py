import os

# rclpy checks the types of a message's fields only when asked, and sends garbage otherwise.
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
