"""`icl-robot doctor`. ``visit`` and ``ears`` gather a survey; the rest judges it, without ROS."""
