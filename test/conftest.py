import os

from icl_robot.nodes.graph import ONE_THREAD

# rclpy checks the types of a message's fields only when asked, and sends garbage otherwise.
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
os.environ.update(ONE_THREAD)  # the tests run in two processes
