"""In-context learning for Franka and UR arms: show a task once, and the arm does it elsewhere."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from icl_robot.context.chunk import ActionChunk, Status
    from icl_robot.context.context import Context
    from icl_robot.context.demo import Demo
    from icl_robot.context.observation import CameraFrame, Observation
    from icl_robot.errors import UserError
    from icl_robot.policy import Policy

__all__ = [
    "ActionChunk",
    "CameraFrame",
    "Context",
    "Demo",
    "Observation",
    "Policy",
    "Status",
    "UserError",
]

_MODULES = {
    "ActionChunk": "context.chunk",
    "CameraFrame": "context.observation",
    "Context": "context.context",
    "Demo": "context.demo",
    "Observation": "context.observation",
    "Policy": "policy",
    "Status": "context.chunk",
    "UserError": "errors",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the guard and the command line start without perception.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
