"""What the doctor saw, and what it makes of it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from icl_robot.motion.presets import RobotPreset
from icl_robot.nodes import names
from icl_robot.nodes.names import ALIGNED, UNALIGNED

OK, WARNING, FAULT = "ok", "warning", "fault"


@dataclass(frozen=True)
class Finding:
    check: str
    level: str
    detail: str
    fix: str = ""


@dataclass
class Stream:
    """One topic over a few seconds.

    Attributes:
        publishers: Their nodes' names.
        subscribers: The same, without the doctor.
        arrivals: When each message came, on the graph's clock.
        stamps: Each one's header stamp.
        messages: The first and the last, if any came. Between them, each driver's joint state.
    """

    publishers: list[str] = field(default_factory=list)
    subscribers: list[str] = field(default_factory=list)
    best_effort: bool = False
    latched: bool = False
    arrivals: list[float] = field(default_factory=list)
    stamps: list[float] = field(default_factory=list)
    messages: list[Any] = field(default_factory=list)

    @property
    def last(self) -> Any:
        return self.messages[-1] if self.messages else None


@dataclass
class Survey:
    """Names are as the parameters give them, so most are relative to ``namespace``.

    Attributes:
        preset: None if nothing says which robot it is.
        parameters: By node: its own if it runs, else the parameter file's.
        running: Those of the graph's nodes that answered.
        topics: Every topic in the domain, by its full name.
        actions: The types of the action servers.
        controllers: Each one's state and claimed interfaces, or None without an answer.
        missing_packages: The drivers' message packages that cannot be imported.
        roots: The top of each frame's tree in /tf_static.
        ended: When the listening did, on the graph's clock.
    """

    namespace: str = ""
    preset: RobotPreset | None = None
    parameters: Mapping[str, Mapping[str, Any]] = field(default_factory=lambda: defaultdict(dict))
    running: list[str] = field(default_factory=list)
    topics: list[str] = field(default_factory=list)
    streams: dict[str, Stream] = field(default_factory=lambda: defaultdict(Stream))
    actions: dict[str, str] = field(default_factory=dict)
    controllers: dict[str, tuple[str, list[str]]] | None = None
    missing_packages: list[str] = field(default_factory=list)
    roots: dict[str, str] = field(default_factory=dict)
    sim_time: bool = False
    ended: float = 0.0

    @property
    def robot(self) -> RobotPreset:
        assert self.preset is not None
        return self.preset

    @property
    def timeout(self) -> float:
        return float(self.parameters["guard"].get("timeout", 0.15))

    @property
    def controller(self) -> str:
        return str(self.parameters["guard"].get("controller", self.robot.controller))

    @property
    def gripper_driver(self) -> str:
        return str(self.parameters["guard"].get("gripper_driver", self.robot.gripper_driver))

    @property
    def gripper_endpoint(self) -> str:
        return str(self.parameters["guard"].get("gripper_endpoint", self.robot.gripper_endpoint))

    @property
    def joint_topics(self) -> list[str]:
        topics = self.parameters["proprio"].get("joint_topics", self.robot.joint_topics)
        return list(dict.fromkeys(topics))

    @property
    def wrench_topic(self) -> str:
        return str(self.parameters["proprio"].get("wrench_topic", self.robot.wrench_topic))

    @property
    def cameras(self) -> list[str]:
        return list(self.parameters["camera"].get("cameras", ["front"]))

    def camera_topics(self, camera: str) -> tuple[str, str, str]:
        """Colour, depth and intrinsics. As the camera node does, it falls back on raw depth."""
        usual, given = names.realsense_topics(camera), self.parameters["camera"]
        color, depth, info = (
            str(given.get(f"{camera}.{key}", usual[key]))
            for key in ("color_topic", "depth_topic", "info_topic")
        )
        raw = depth.replace(ALIGNED, UNALIGNED)
        is_raw = self.streams[raw].publishers and not self.streams[depth].publishers
        return color, raw if is_raw else depth, info

    def full(self, name: str) -> str:
        return name if name.startswith("/") else f"{self.namespace}/{name}"
