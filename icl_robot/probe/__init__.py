"""From a few seconds of random motion to a model of the cameras and the arm."""
