"""The guard's way out to a gripper: one goal at a time, and only when the width is to change."""

import time
from typing import Any

import numpy as np
from rclpy.action import ActionClient, get_action_names_and_types
from rclpy.task import Future
from trajectory_msgs.msg import JointTrajectory

from icl_robot.errors import UserError
from icl_robot.motion.presets import GRIPPER_DRIVERS, RobotPreset
from icl_robot.nodes import convert, foreign, names, qos
from icl_robot.nodes.shell import Shell

HYSTERESIS = 0.003  # metres; a smaller change is ignored, and a smaller width means a grasp
SPEED = 0.1
PATIENCE = 4.0  # seconds; a Franka Hand that an object blocks would go on trying for a hundred


class Gripper:
    """No gripper, and the base of the others."""

    def __init__(self, node: Shell, preset: RobotPreset, endpoint: str, force: float) -> None:
        self._node, self._preset, self._endpoint, self._force = node, preset, endpoint, force
        self._wanted = self._sent = 0.0
        self._connect()

    def leave(self, width: float) -> None:
        """Takes ``width`` as reached, so that asking for it does not loosen a grasp."""
        self._wanted = self._sent = width

    def drop_request(self) -> None:
        """A goal under way goes on, since ending a grasp would drop what it holds."""
        self._wanted = self._sent

    def move(self, width: float, measured: float) -> None:
        if not np.isfinite(width):
            raise UserError("the gripper's width is NaN or infinite")
        if self._sent < HYSTERESIS <= width and abs(width - measured) <= HYSTERESIS:
            return  # a move to where a grasp has ended would only take its force away
        self._wanted = float(np.clip(width, 0.0, self._preset.max_width))
        self.work()

    def work(self) -> None:
        """Call it often. Raises a UserError if the gripper's driver is not there."""
        grasps = self._wanted < HYSTERESIS <= self._sent
        if self._is_idle() and (grasps or abs(self._wanted - self._sent) > HYSTERESIS):
            self._sent = self._wanted
            self._send(self._wanted)

    def _connect(self) -> None:
        pass

    def _is_idle(self) -> bool:
        return True

    def _send(self, width: float) -> None:
        pass


class TrajectoryGripper(Gripper):
    """A gripper behind a joint trajectory controller of its own."""

    def _connect(self) -> None:
        topic = names.controller_topic(self._endpoint)
        self._publisher = self._node.create_publisher(JointTrajectory, topic, qos.reliable(1))

    def _send(self, width: float) -> None:
        position = np.array([[self._preset.joint_from_width(width)]])
        joint, soon = [self._preset.gripper_joint], np.array([0.1])  # its own speed sets the pace
        self._publisher.publish(convert.trajectory_message(joint, soon, position, 0.0 * position))


class _ActionGripper(Gripper):
    """Results are ignored: both drivers report a good grasp as a failure. The width tells."""

    _accepted: Future | None = None
    _finished: Future | None = None
    _deadline = 0.0

    def _pursue(self, client: ActionClient | None, goal: Any) -> None:
        if client is None or not client.server_is_ready():
            raise UserError(
                f"no gripper driver serves /{self._endpoint}. For mock hardware that has none, "
                "set the guard's gripper_driver to none"
            )
        self._accepted, self._finished = client.send_goal_async(goal), None
        self._deadline = time.monotonic() + PATIENCE

    def _is_idle(self) -> bool:
        if self._accepted is None:
            return True
        handle = self._accepted.result() if self._accepted.done() else None
        if handle is not None and handle.accepted:
            self._finished = self._finished or handle.get_result_async()
        over = handle is not None and (self._finished is None or self._finished.done())
        late = time.monotonic() > self._deadline
        # Canceling a grasp would end its force.
        if late and not over and handle is not None and self._sent >= HYSTERESIS:
            handle.cancel_goal_async()
        if over or late:
            self._accepted = None
        return False


class FrankaHand(_ActionGripper):
    def _connect(self) -> None:
        self._actions = actions = foreign.interfaces("franka_msgs.action")
        self._move = ActionClient(self._node, actions.Move, f"{self._endpoint}/move")
        self._grasp = ActionClient(self._node, actions.Grasp, f"{self._endpoint}/grasp")

    def _send(self, width: float) -> None:
        if width >= HYSTERESIS:
            self._pursue(self._move, self._actions.Move.Goal(width=width, speed=SPEED))
            return
        goal = self._actions.Grasp.Goal(width=0.0, speed=SPEED, force=self._force)
        goal.epsilon.inner = goal.epsilon.outer = self._preset.max_width  # any width is a grasp
        self._pursue(self._grasp, goal)


class GripperAction(_ActionGripper):
    """GripperCommand up to Jazzy, ParallelGripperCommand from Jazzy on: the server shows which."""

    def _connect(self) -> None:
        self._actions = foreign.interfaces("control_msgs.action")
        self._client: ActionClient | None = None
        self._kind = ""
        self._node.create_wall_timer(0.5, self._look_for_server)

    def _look_for_server(self) -> None:
        if self._client is None:
            offered = dict(get_action_names_and_types(self._node))
            for kind in offered.get(self._node.resolve_topic_name(self._endpoint), [])[:1]:
                if (name := kind.split("/")[-1]) in ("GripperCommand", "ParallelGripperCommand"):
                    self._kind = name
                    kind = getattr(self._actions, name)
                    self._client = ActionClient(self._node, kind, self._endpoint)

    def _send(self, width: float) -> None:
        position = self._preset.joint_from_width(width if width >= HYSTERESIS else 0.0)
        goal = getattr(self._actions, self._kind or "GripperCommand").Goal()
        if self._kind == "ParallelGripperCommand":
            goal.command.name, goal.command.position = [self._preset.gripper_joint], [position]
        else:
            goal.command.position, goal.command.max_effort = position, self._force
        self._pursue(self._client, goal)


def make_gripper(node: Shell, preset: RobotPreset) -> Gripper:
    driver = node.parameter("gripper_driver", preset.gripper_driver, "How it is commanded")
    endpoint = node.parameter("gripper_endpoint", preset.gripper_endpoint, "Its driver's name")
    force = node.positive("grip_force", 30.0, "Newtons, where the driver takes a force")
    kinds = zip(
        GRIPPER_DRIVERS, (FrankaHand, GripperAction, TrajectoryGripper, Gripper), strict=True
    )
    if (kind := dict(kinds).get(driver)) is None:
        raise UserError(f"gripper_driver is {driver!r}; choose from {', '.join(GRIPPER_DRIVERS)}")
    return kind(node, preset, endpoint, force)
