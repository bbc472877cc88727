"""What must be known about an arm and its gripper beyond the URDF, read from YAML presets."""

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

PRESET_FOLDER = Path(__file__).parent.parent / "config"
FAMILIES = ("franka", "ur")
GRIPPER_DRIVERS = ("franka_hand", "gripper_action", "trajectory", "none")
_EXAMPLES = {"arm": "fr3", "gripper": "franka_hand"}  # each has every key of its kind


@dataclass(frozen=True, eq=False)
class RobotPreset:
    """An arm with its gripper. A capsule is a row of 7: one end, the other end, the radius.

    Attributes:
        family: Whose driver it has, franka or ur.
        joint_names: In chain order.
        home: (J,) a posture with the tool pointing down, clear of the work area.
        flange_from_tcp: The tool frame: between the fingertips, z out, fingers closing along y.
        tool_is_known: If not, the tool frame is the flange, and the arm must not be armed.
        controller: The name of the driver's joint trajectory controller.
        joint_topics: Where the arm reports, and where the gripper does.
        acceleration: The least that any joint is rated for, in radians a second squared.
        braking: (2, J) rates and offsets that bound a joint's speed toward its limit, or None.
        gripper_endpoint: The action, node or controller that the ``gripper_driver`` talks to.
        gripper_joint: Empty where there is no gripper.
        gripper_positions: Values of ``gripper_joint`` at the rising ``gripper_widths``.
        link_capsules: (K, 7) by link name in chain order, each in its link's frame.
        palm_capsules: (K, 7) in the tool frame.
        finger_capsules: (K, 7) in the tool frame, for the closed finger on the +y side.
    """

    name: str
    family: str
    joint_names: tuple[str, ...]
    home: Array
    base_link: str
    flange_link: str
    flange_from_tcp: Array
    tool_is_known: bool
    controller: str
    guiding_controller: str
    joint_topics: tuple[str, str]
    wrench_topic: str
    acceleration: float
    braking: Array | None
    gripper_driver: str
    gripper_endpoint: str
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


def preset_names(kind: str = "arm") -> list[str]:
    return sorted(path.stem for path in (PRESET_FOLDER / f"{kind}s").glob("*.yaml"))


def load_preset(
    robot: str, gripper: str = "", prefix: str = "", tool: Mapping[str, Any] | None = None
) -> RobotPreset:
    """``robot`` and ``gripper`` each name a built-in preset, or a ``.yaml`` file of your own.

    Args:
        robot: ``franka`` stands for ``fr3``.
        gripper: Empty for the arm's usual one. A UR has none that is usual.
        prefix: What the driver puts before every joint's and link's name.
        tool: Keys that replace the gripper's, such as ``xyz`` and ``capsules``.
    """
    arm = _read("arm", "fr3" if robot == "franka" else robot)
    hand = _read("gripper", gripper or str(arm["gripper"] or "none")) | dict(tool or {})
    try:
        return _parse(arm, hand, prefix)
    except (TypeError, ValueError, AttributeError, KeyError) as error:
        names = " and ".join(filter(None, (robot, gripper)))
        raise UserError(f"cannot use the preset {names}: {error}") from error


def _read(kind: str, name: str) -> dict[str, Any]:
    if name in preset_names(kind):
        path = PRESET_FOLDER / f"{kind}s" / f"{name}.yaml"
    elif name.endswith((".yaml", ".yml")):
        path = Path(name).expanduser()
    else:
        choices = ", ".join(preset_names(kind))
        raise UserError(f"unknown {kind} {name!r}; choose from {choices}, or give a .yaml file")
    try:
        fields = dict(yaml.safe_load(path.read_bytes()))
    except (OSError, yaml.YAMLError, TypeError, ValueError) as error:
        raise UserError(f"cannot read the {kind} preset {path}: {error}") from error
    if name == _EXAMPLES[kind]:
        return fields
    keys = _read(kind, _EXAMPLES[kind]).keys()
    if (base := fields.pop("based_on", None)) is not None:
        if base not in preset_names(kind):
            raise UserError(f"{path}: based_on must be one of {', '.join(preset_names(kind))}")
        fields = _read(kind, base) | fields
    for key in fields.keys() - keys:
        raise UserError(f"{path} has the key {key!r}; choose from based_on, {', '.join(keys)}")
    if missing := [key for key in keys if key not in fields]:
        raise UserError(f"the {kind} preset {path} lacks {', '.join(missing)}")
    return fields


def _parse(arm: dict[str, Any], hand: dict[str, Any], prefix: str) -> RobotPreset:
    def named(template: str, before: str = prefix) -> str:
        return template and before + template.replace("{id}", arm["id"])

    def capsules(name: str, rows: Any) -> Array:
        found = finite_array(name, rows, (-1, 7)) if rows else np.empty((0, 7))
        if (found[:, 6] <= 0.0).any():
            raise UserError(f"{name} has a radius that is not positive")
        return found

    for key, value, choices in (
        ("family", arm["family"], FAMILIES),
        ("driver", hand["driver"], GRIPPER_DRIVERS),
    ):
        if value not in choices:
            raise UserError(f"{key} must be one of {', '.join(choices)}, not {value!r}")
    count, braking = len(arm["joint_names"]), arm["braking"]
    widths = finite_array("widths", hand["widths"], (-1,))
    if len(widths) < (2 if hand["joint"] else 1) or (np.diff(widths) <= 0.0).any():
        raise UserError("widths must be two or more rising values")
    if not 0.0 < float(arm["acceleration"]) < np.inf:
        raise UserError("acceleration must be positive")
    turn = Rotation.from_euler("xyz", finite_array("rpy", hand["rpy"], (3,))).as_matrix()
    return RobotPreset(
        name=arm["id"],
        family=arm["family"],
        joint_names=tuple(map(named, arm["joint_names"])),
        home=finite_array("home", arm["home"], (count,)),
        base_link=named(arm["base_link"]),
        flange_link=named(arm["flange_link"]),
        flange_from_tcp=make_pose(finite_array("xyz", hand["xyz"] or [0, 0, 0], (3,)), turn),
        tool_is_known=bool(hand["xyz"] and hand["capsules"]),
        controller=named(arm["controller"], ""),
        guiding_controller=named(arm["guiding_controller"], ""),
        joint_topics=(arm["joint_topic"], hand["joint_topic"] or arm["joint_topic"]),
        wrench_topic=arm["wrench_topic"],
        acceleration=float(arm["acceleration"]),
        braking=braking
        and finite_array("braking", [braking["rates"], braking["offsets"]], (2, count)),
        gripper_driver=hand["driver"],
        gripper_endpoint=hand["endpoint"],
        gripper_joint=named(hand["joint"], "").replace("{prefix}", prefix),
        gripper_positions=finite_array("positions", hand["positions"], widths.shape),
        gripper_widths=widths,
        link_capsules={
            named(link): capsules(f"capsules.{link}", rows)
            for link, rows in arm["capsules"].items()
        },
        palm_capsules=capsules("capsules", hand["capsules"]),
        finger_capsules=capsules("finger", hand["finger"]),
    )
