"""The guard's way out to the arm's trajectory controller, and what the robot says of itself."""

import os
import secrets
from importlib.util import find_spec
from typing import Any

from std_msgs.msg import Bool, Float64
from trajectory_msgs.msg import JointTrajectory

from icl_robot.motion.presets import RobotPreset
from icl_robot.motion.trajectory import JointCommand
from icl_robot.nodes import convert, foreign, names, qos
from icl_robot.nodes.shell import Shell
from icl_robot.nodes.ur_modes import NORMAL_SAFETY_MODES, RUNNING, STOPS

SIGNATURE = f"guard {secrets.token_hex(4)}"  # in frame_id, which controllers ignore
PAUSED = 1.0  # percent


class ArmController:
    """A Franka says nothing here: after a reflex or its user stop, its joint states end.

    Attributes:
        scaling: The share of the clock's pace at which the controller plays a trajectory.
        intruded: Set when someone else sends the controller a trajectory.
    """

    def __init__(self, node: Shell, preset: RobotPreset) -> None:
        self._joint_names = preset.joint_names
        self.scaling, self.intruded = 1.0, False
        self._halts: dict[str, str] = {}
        name = node.parameter("controller", preset.controller, "The arm's trajectory controller")
        self.topic = names.controller_topic(name)
        self._publisher = node.create_publisher(JointTrajectory, self.topic, qos.reliable(1))
        node.create_subscription(JointTrajectory, self.topic, self._overhear, qos.BEST_EFFORT)
        if preset.family != "ur":
            return
        node.create_subscription(Bool, names.UR_PROGRAM, self._on_program, qos.LATCHED)
        if find_spec("ur_dashboard_msgs"):  # without it, the program's end still tells of a stop
            modes = foreign.interfaces("ur_dashboard_msgs.msg")
            node.create_subscription(
                modes.SafetyMode, names.UR_SAFETY, self._on_safety, qos.LATCHED
            )
            node.create_subscription(modes.RobotMode, names.UR_MODE, self._on_mode, qos.LATCHED)
        # On Humble and Jazzy, the plain controller ignores the scaling.
        if "scaled" in name or os.environ.get("ROS_DISTRO", "jazzy") not in ("humble", "jazzy"):
            node.create_subscription(Float64, names.UR_SCALING, self._on_scaling, qos.BEST_EFFORT)

    @property
    def halt(self) -> str:
        """Why the robot has stopped itself, or an empty string."""
        return "; ".join(filter(None, self._halts.values()))

    def send(self, trajectory: JointCommand | None) -> None:
        """The stamp is zero, so the controller's clock need not agree with ours."""
        if trajectory is not None:
            message = convert.trajectory_message(
                self._joint_names, trajectory.times, trajectory.positions, trajectory.velocities
            )
            message.header.frame_id = SIGNATURE
            self._publisher.publish(message)

    def _overhear(self, message: JointTrajectory) -> None:
        self.intruded |= message.header.frame_id != SIGNATURE

    def _on_program(self, running: Bool) -> None:
        self._halts["program"] = "" if running.data else "the robot's program is not running"

    def _on_safety(self, safety: Any) -> None:
        mode = safety.mode
        fault = f"the robot is in {STOPS.get(mode, f'safety mode {mode}')}"
        self._halts["safety"] = "" if mode in NORMAL_SAFETY_MODES else fault

    def _on_mode(self, robot: Any) -> None:
        mode = robot.mode
        self._halts["mode"] = "" if mode == RUNNING else f"the robot's mode is {mode}, not running"

    def _on_scaling(self, percent: Float64) -> None:
        self.scaling = min(percent.data / 100.0, 1.0) if percent.data >= PAUSED else 0.0
