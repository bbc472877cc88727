"""What the arm may do, beyond the limits in its URDF."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from icl_robot.context.checks import finite_array
from icl_robot.errors import UserError
from icl_robot.geometry.poses import Array

MAX_KEEP_OUT = 32


class UnsafeCommand(UserError):
    """A command that must not reach the controller."""


@dataclass(frozen=True)
class Limits:
    """Boxes are in the base frame. Each field is a parameter of the guard node.

    Attributes:
        workspace_min: The low corner of the box that the tool must stay in. There is no default.
        workspace_max: The high corner.
        table_height: Nothing that moves may go below it.
        table_clearance: Metres that all but the fingers and a rigid tool keep above the table.
        keep_out: Boxes that no part may enter, six numbers each: the low corner and the high one.
        speed: A share of both speed limits, for commissioning.
        tool_speed: Metres a second.
        joint_speed: The share of each joint's rated speed that may be used.
        joint_acceleration: Radians a second squared. The preset's rating caps it.
        joint_jerk: Radians a second cubed.
        min_dexterity: The least that the tool may move, in metres, for a radian of the joints.
        max_jump: Radians from the arm to a command's first point, and between its points.
    """

    workspace_min: Sequence[float] = ()
    workspace_max: Sequence[float] = ()
    table_height: float = 0.0
    table_clearance: float = 0.005
    keep_out: Sequence[float] = ()
    speed: float = 1.0
    tool_speed: float = 0.25
    joint_speed: float = 0.6
    joint_acceleration: float = 7.0
    joint_jerk: float = 300.0
    min_dexterity: float = 0.02
    max_jump: float = 0.5

    def __post_init__(self) -> None:
        for field in fields(self):
            value, is_list = getattr(self, field.name), isinstance(field.default, tuple)
            finite_array(field.name, value, (-1,) if is_list else ())
        low, high = list(self.workspace_min), list(self.workspace_max)
        if (low or high) and not (len(low) == len(high) == 3 and np.less(low, high).all()):
            raise UserError(f"the workspace needs a low and a high corner, not {low} and {high}")
        if len(self.keep_out) % 6 or not (self.boxes[:, 0] < self.boxes[:, 1]).all():
            raise UserError("a keep_out box needs six numbers: the low corner, then the high one")
        if len(self.boxes) > MAX_KEEP_OUT:
            raise UserError(f"keep_out has {len(self.boxes)} boxes; the limit is {MAX_KEEP_OUT}")
        for name in ("speed", "joint_speed"):
            if not 0.0 < (share := getattr(self, name)) <= 1.0:
                raise UserError(f"{name} must be above 0 and at most 1, not {share}")
        for name in ("tool_speed", "joint_acceleration", "joint_jerk", "max_jump"):
            if (value := getattr(self, name)) <= 0.0:
                raise UserError(f"{name} must be positive, not {value}")
        if min(self.table_clearance, self.min_dexterity) < 0.0:
            raise UserError("table_clearance and min_dexterity must not be negative")

    @property
    def boxes(self) -> Array:
        """(N, 2, 3) the corners of the boxes to keep out of."""
        return np.reshape(np.asarray(self.keep_out, dtype=float), (-1, 2, 3))
