"""Thin rclpy shells around the decision code, the graph that joins them, and its client."""
