"""The controllers that a Franka's plain bring-up lacks, and the commands that load them."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

if TYPE_CHECKING:
    from icl_robot.motion.presets import RobotPreset

TEMPLATE = Path(__file__).parents[1] / "config" / "franka_controllers.yaml"
PATIENCE = "60"  # seconds for the driver to appear
NO_SPAWNER = (
    "controller_manager's spawner is not installed here, so the Franka's controllers are not "
    "loaded. docs/real-arm.md shows how to load them where the driver runs."
)

Controllers = Mapping[str, Mapping[str, Any]]


def franka_controllers(preset: "RobotPreset", prefix: str, name: str = "") -> Controllers:
    """``name`` replaces the preset's for the trajectory controller."""
    template = yaml.safe_load(TEMPLATE.read_bytes())
    joints, trajectory = list(preset.joint_names), template["trajectory"]
    gains = dict(zip(joints, trajectory["gains"], strict=True))
    arm = {"robot_type": preset.name, "arm_prefix": prefix.removesuffix("_")}  # it adds the _
    return {
        name or preset.controller: {**trajectory, "joints": joints, "gains": gains},
        preset.guiding_controller: {**template["guiding"], **arm},
    }


def controllers_file(controllers: Controllers) -> str:
    """The wildcard makes it hold in any namespace."""
    tree = {"/**": {name: {"ros__parameters": dict(at)} for name, at in controllers.items()}}
    return yaml.safe_dump(tree, sort_keys=False)


def spawner_commands(controllers: Controllers, namespace: str, folder: Path) -> list[list[str]]:
    """One for each controller, or none where ros2_control is not installed."""
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    found = (Path(prefix, "lib", "controller_manager", "spawner") for prefix in prefixes)
    spawner = next((path for path in found if path.is_file()), None)
    if spawner is None or not controllers:
        return []
    file = folder / "controllers.yaml"
    file.write_text(controllers_file(controllers), encoding="utf-8")
    shared = ["--param-file", str(file), "--controller-manager-timeout", PATIENCE]
    where = ["--ros-args", "-r", f"__ns:={namespace or '/'}"]
    return [
        [str(spawner), name, *shared, *(["--inactive"] if index else []), *where]
        for index, name in enumerate(controllers)
    ]
