"""The simulated arms, from the vendors' published dimensions and limits, and their URDFs."""

from dataclasses import dataclass
from math import pi
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from icl_robot.motion.presets import RobotPreset

Triple = tuple[float, float, float]


@dataclass(frozen=True)
class Link:
    """A link and the joint that carries it, which turns about z. No ``limits``: it is fixed."""

    name: str
    xyz: Triple = (0.0, 0.0, 0.0)
    rpy: Triple = (0.0, 0.0, 0.0)
    limits: tuple[float, float] | None = None
    speed: float = 0.0
    torque: float = 0.0
    mass: float = 0.1


@dataclass(frozen=True)
class Arm:
    """A chain from the base link to the flange, and a parallel gripper made of boxes.

    Attributes:
        palm: Half sizes. The fingers start where it ends.
        finger: Half sizes.
        fingertip: How far the fingers reach past the tool frame.
    """

    links: tuple[Link, ...]
    gripper: str
    palm: Triple
    finger: Triple
    fingertip: float


_UP, _DOWN = (pi / 2, 0.0, 0.0), (-pi / 2, 0.0, 0.0)
_LEVEL, _TWO_TURNS = (0.0, 0.0, 0.0), (-2 * pi, 2 * pi)

ARMS = {
    "franka": Arm(
        links=(
            Link("fr3_link1", (0, 0, 0.333), _LEVEL, (-2.7437, 2.7437), 2.62, 87, 2.9),
            Link("fr3_link2", (0, 0, 0), _DOWN, (-1.7837, 1.7837), 2.62, 87, 2.9),
            Link("fr3_link3", (0, -0.316, 0), _UP, (-2.9007, 2.9007), 2.62, 87, 2.2),
            Link("fr3_link4", (0.0825, 0, 0), _UP, (-3.0421, -0.1518), 2.62, 87, 2.6),
            Link("fr3_link5", (-0.0825, 0.384, 0), _DOWN, (-2.8065, 2.8065), 5.26, 12, 2.3),
            Link("fr3_link6", (0, 0, 0), _UP, (0.5445, 4.5169), 4.18, 12, 1.8),
            Link("fr3_link7", (0.088, 0, 0), _UP, (-3.0159, 3.0159), 5.26, 12, 0.6),
            Link("fr3_link8", (0, 0, 0.107)),
        ),
        gripper="franka_hand",
        palm=(0.03, 0.1, 0.033),
        finger=(0.009, 0.005, 0.0232),
        fingertip=0.009,
    ),
    "ur5e": Arm(
        links=(
            Link("base_link_inertia", rpy=(0, 0, pi)),
            Link("shoulder_link", (0, 0, 0.1625), _LEVEL, _TWO_TURNS, pi, 150, 3.8),
            Link("upper_arm_link", (0, 0, 0), _UP, _TWO_TURNS, pi, 150, 8.1),
            Link("forearm_link", (-0.425, 0, 0), _LEVEL, (-pi, pi), pi, 150, 2.8),
            Link("wrist_1_link", (-0.3922, 0, 0.1333), _LEVEL, _TWO_TURNS, pi, 28, 1.4),
            Link("wrist_2_link", (0, -0.0997, 0), _UP, _TWO_TURNS, pi, 28, 1.3),
            Link("wrist_3_link", (0, 0.0996, 0), _DOWN, _TWO_TURNS, pi, 28, 0.4),
            Link("tool0"),
        ),
        gripper="robotiq_2f_85",
        palm=(0.035, 0.06, 0.038),
        finger=(0.011, 0.005, 0.03),
        fingertip=0.01,
    ),
}


def add(parent: Element, tag: str, **attributes: object) -> Element:
    """A child element, with numbers and arrays written as URDF and MJCF both want them."""
    text = {
        key: value if isinstance(value, str) else " ".join(f"{x:.12g}" for x in np.ravel([value]))
        for key, value in attributes.items()
    }
    return SubElement(parent, tag, text)


def write_urdf(arm: Arm, preset: RobotPreset) -> str:
    """The arm's kinematics and limits, as its driver would publish them."""
    robot = Element("robot", name=preset.name)
    parent, joint_names = preset.base_link, iter(preset.joint_names)
    add(robot, "link", name=parent)
    for link in arm.links:
        add(robot, "link", name=link.name)
        if link.limits is None:
            joint = add(robot, "joint", name=f"{link.name}_mount", type="fixed")
        else:
            joint = add(robot, "joint", name=next(joint_names), type="revolute")
            lower, upper = link.limits
            add(joint, "axis", xyz=(0, 0, 1))
            add(joint, "limit", lower=lower, upper=upper, velocity=link.speed, effort=link.torque)
        add(joint, "parent", link=parent)
        add(joint, "child", link=link.name)
        add(joint, "origin", xyz=link.xyz, rpy=link.rpy)
        parent = link.name
    return tostring(robot, encoding="unicode")
