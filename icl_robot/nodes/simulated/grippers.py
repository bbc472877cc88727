"""The simulated gripper, behind a trajectory controller and behind its real driver's actions."""

from collections import deque
from functools import partial
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from trajectory_msgs.msg import JointTrajectory

from icl_robot.errors import UserError
from icl_robot.nodes import convert, foreign, names, qos
from icl_robot.nodes.simulated.bench import Bench

HAND_DELAY = 0.5  # seconds before a Franka Hand starts; with its travel, a command takes a second
BLOCKED_MOVE = 100.0
_LOOK = 0.06
_STILL = 2e-4
_REACHED = 0.002


class Grippers:
    def __init__(self, bench: Bench) -> None:
        self._bench, node, preset = bench, bench.node, bench.cell.preset
        topic = names.controller_topic(names.GRIPPER_CONTROLLER)
        node.create_subscription(JointTrajectory, topic, self._on_trajectory, qos.reliable(1))
        self._humble = node.parameter("humble", False, "Whether a Robotiq has Humble's action")
        self._queue: deque[ServerGoalHandle] = deque()
        if not bench.has_quirks:
            return
        serve = partial(
            ActionServer,
            node,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            callback_group=ReentrantCallbackGroup(),
        )
        if preset.gripper_driver == "franka_hand":
            self._actions = actions = foreign.interfaces("franka_msgs.action")
            self._servers = [
                serve(actions.Move, f"{preset.gripper_endpoint}/move", self._on_hand_goal),
                serve(actions.Grasp, f"{preset.gripper_endpoint}/grasp", self._on_hand_goal),
            ]
        else:
            actions = foreign.interfaces("control_msgs.action")
            self._kind = actions.GripperCommand if self._humble else actions.ParallelGripperCommand
            self._servers = [serve(self._kind, preset.gripper_endpoint, self._on_robotiq_goal)]

    def _on_trajectory(self, message: JointTrajectory) -> None:
        preset = self._bench.cell.preset
        try:
            _, positions, _ = convert.trajectory_of(message, [preset.gripper_joint])
            self._set(preset.width_from_joint(positions[-1, 0]))
        except UserError as error:
            self._bench.node.complain(f"dropping a trajectory for the gripper: {error}")

    async def _on_hand_goal(self, goal: ServerGoalHandle) -> Any:
        """No goal preempts another: they pile up."""
        bench, request = self._bench, goal.request
        grasps = isinstance(request, self._actions.Grasp.Goal)
        self._queue.append(goal)
        while self._queue[0] is not goal:
            await bench.sleep(_LOOK)
        success = False
        if 0.0 <= request.width <= bench.cell.preset.max_width:
            await bench.sleep(HAND_DELAY * bench.quirky)
            miss = await self._travel(0.0 if grasps else request.width) - request.width
            low, high = (request.epsilon.inner, request.epsilon.outer) if grasps else [_REACHED] * 2
            success, until = -low <= miss <= high, bench.cell.time + BLOCKED_MOVE
            while not (grasps or success or goal.is_cancel_requested or bench.cell.time > until):
                await bench.sleep(_LOOK)
        self._queue.popleft()
        if goal.is_cancel_requested:
            self._set(bench.cell.gripper_width)
        (goal.canceled if goal.is_cancel_requested else goal.succeed if success else goal.abort)()
        return (self._actions.Grasp if grasps else self._actions.Move).Result(success=bool(success))

    async def _on_robotiq_goal(self, goal: ServerGoalHandle) -> Any:
        positions = (
            [goal.request.command.position] if self._humble else goal.request.command.position
        )
        if len(positions) != 1:
            goal.abort()
            return self._kind.Result()
        width = self._bench.cell.preset.width_from_joint(positions[0])
        stalled = abs(await self._travel(width) - width) > _REACHED
        if stalled and self._humble:
            await self._bench.sleep(1.0)
        (goal.abort if stalled and self._humble else goal.succeed)()
        return self._kind.Result(stalled=stalled, reached_goal=not stalled)

    async def _travel(self, width: float) -> float:
        """The width at which the fingers come to rest."""
        cell, before = self._bench.cell, -1.0
        self._set(width)
        await self._bench.sleep(_LOOK)
        while abs(cell.gripper_width - before) > _STILL:
            before = cell.gripper_width
            await self._bench.sleep(_LOOK)
        return before

    def _set(self, width: float) -> None:
        if not self._bench.guided:
            self._bench.cell.set_gripper(width)
