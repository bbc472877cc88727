"""The drivers' own message packages, which are the user's to install."""

from importlib import import_module
from typing import Any

from icl_robot.errors import UserError


def interfaces(module: str) -> Any:
    """A module such as ``franka_msgs.action``."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise UserError(
            f"this needs the ROS package {module.split('.')[0]}. Source the workspace that has "
            "your drivers; for the simulator in a checkout, run `make doubles`"
        ) from error
