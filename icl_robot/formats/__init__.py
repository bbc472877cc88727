"""Images and recordings, read and written without ROS."""
