"""What must be known about an arm beyond its URDF, read from a YAML preset."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from scipy.spatial.transform import Rotation

from icl_robot.context.checks import finite_array
from icl_robot.errors import UserError
from icl_robot.geometry.poses import Array, make_pose

PRESET_FOLDER = Path(__file__).parent.parent / "config" / "robots"


@dataclass(frozen=True, eq=False)
class RobotPreset:
    """An arm with its gripper. A capsule is a row of 7: one end, the other end, the radius.

    Attributes:
        joint_names: In chain order.
        home: (J,) a posture with the tool pointing down, clear of the work area.
        flange_from_tcp: The tool frame: between the fingertips, z out, fingers closing along y.
        controller: The name of the driver's joint trajectory controller.
        gripper_positions: Values of ``gripper_joint`` at the rising ``gripper_widths``.
        link_capsules: (K, 7) by link name, each in its link's frame.
        palm_capsules: (K, 7) in the tool frame.
        finger_capsules: (K, 7) in the tool frame, for the closed finger on the +y side.
    """

    name: str
    joint_names: tuple[str, ...]
    home: Array
    base_link: str
    flange_link: str
    flange_from_tcp: Array
    controller: str
    gripper_joint: str
    gripper_positions: Array
    gripper_widths: Array
    link_capsules: Mapping[str, Array]
    palm_capsules: Array
    finger_capsules: Array

    @property
    def max_width(self) -> float:
        return float(self.gripper_widths[-1])

    def width_from_joint(self, position: float) -> float:
        """Metres between the fingers. Readings beyond the joint's range are clamped."""
        order = np.argsort(self.gripper_positions)
        return float(np.interp(position, self.gripper_positions[order], self.gripper_widths[order]))

    def joint_from_width(self, width: float) -> float:
        return float(np.interp(width, self.gripper_widths, self.gripper_positions))


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESET_FOLDER.glob("*.yaml"))


def load_preset(name: str) -> RobotPreset:
    """A built-in preset by name, or your own by the path of its ``.yaml`` file."""
    if name in preset_names():
        path = PRESET_FOLDER / f"{name}.yaml"
    elif name.endswith(".yaml"):
        path = Path(name)
    else:
        choices = ", ".join(preset_names())
        raise UserError(f"unknown robot {name!r}; choose from {choices}, or give a .yaml file")
    try:
        return _parse(path.stem, yaml.safe_load(path.read_text(encoding="utf-8")))
    except KeyError as error:
        raise UserError(f"the robot preset {path} lacks {error}") from error
    except (OSError, yaml.YAMLError, TypeError, ValueError, AttributeError) as error:
        raise UserError(f"cannot read the robot preset {path}: {error}") from error


def _parse(name: str, fields: dict[str, Any]) -> RobotPreset:
    joint_names = tuple(map(str, fields["joint_names"]))
    tool, gripper, capsules = fields["tool"], fields["gripper"], fields["capsules"]
    widths = finite_array("gripper.widths", gripper["widths"], (-1,))
    if len(widths) < 2 or (np.diff(widths) <= 0.0).any():
        raise UserError("gripper.widths must be two or more rising values")
    turn = Rotation.from_euler("xyz", finite_array("tool.rpy", tool["rpy"], (3,)))
    return RobotPreset(
        name=name,
        joint_names=joint_names,
        home=finite_array("home", fields["home"], (len(joint_names),)),
        base_link=str(fields["base_link"]),
        flange_link=str(fields["flange_link"]),
        flange_from_tcp=make_pose(finite_array("tool.xyz", tool["xyz"], (3,)), turn.as_matrix()),
        controller=str(fields["controller"]),
        gripper_joint=str(gripper["joint"]),
        gripper_positions=finite_array("gripper.positions", gripper["positions"], widths.shape),
        gripper_widths=widths,
        link_capsules={
            link: finite_array(f"capsules.links.{link}", rows, (-1, 7))
            for link, rows in capsules["links"].items()
        },
        palm_capsules=finite_array("capsules.palm", capsules["palm"], (-1, 7)),
        finger_capsules=finite_array("capsules.finger", capsules["finger"], (-1, 7)),
    )
