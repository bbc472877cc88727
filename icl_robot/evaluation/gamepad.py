"""A demo that is steered through /joy messages alone, and then run as a skill in a new layout."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from icl_robot.errors import UserError
from icl_robot.evaluation.graph import TASK, attempt
from icl_robot.geometry.poses import Array, planar_pose, yaw_of
from icl_robot.nodes.client import Client
from icl_robot.nodes.graph import SimOptions
from icl_robot.nodes.simulation import private_simulation
from icl_robot.nodes.teleop.remote import Console, ToolWatch, VirtualGamepad
from icl_robot.sim.workcell import Workcell

TOOL_DOWN = np.diag([1.0, -1.0, -1.0, 1.0])
HOVER = 0.10  # metres above a grasp or a release
ROUGHLY, EXACTLY = 0.008, 0.003  # metres from a waypoint
STICK_PER_METRE, STICK_PER_RADIAN = 16.0, 3.0
GRIPPING = 2.0  # simulated seconds to wait for the fingers
PATIENCE = 90.0  # wall seconds for any one step
MAX_STOPS = 20


def measure(robot: str, seed: int) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """A summary, and the episode's record, with the drivers' quirks and the guard's real speed."""
    options = SimOptions(robot, TASK, seed, quirks=True, teleop="gamepad")
    real_speed = {"guard": {"tool_speed": 0.25}}
    with private_simulation(options, real_speed) as (client, _):
        with VirtualGamepad(client.node) as gamepad:
            operator = Operator(client, gamepad)
            operator.show(Workcell(robot, TASK, seed, cameras={}))
        demo_success = client.succeeded()
        (episode,) = client.episodes(TASK)
        client.rearrange(0)
        record = {
            "robot": robot,
            "task": TASK,
            "seed": seed,
            "demo_success": demo_success,
            "demo_seconds": episode.duration,
            "demo_stops": operator.stops,
            "notices": operator.console.notices,
            **attempt(client, TASK),
        }
    return {"success": float(record["success"]), "demo_success": float(demo_success)}, [record]


class Operator:
    """Sees the tool and the objects, as a person does, and touches nothing but the gamepad."""

    def __init__(self, client: Client, gamepad: VirtualGamepad) -> None:
        self._client, self._gamepad = client, gamepad
        self.console, self._tool = Console(client.node), ToolWatch(client.node)
        self.stops = 0

    def show(self, twin: Workcell) -> None:
        """``twin`` has the graph's layout."""
        self.console.name_skill(TASK)
        self._await("Ready")
        self._gamepad.tap("record")
        self._await("Recording")
        self._gamepad.hold()
        item, bowl = twin.prop_pose(0), twin.prop_pose(1)
        height = max(0.022, twin.props[0].size[2] - 0.017)
        yaw = 0.0 if twin.props[0].kind == "can" else float(yaw_of(item))
        for place, above in ((item, height), (bowl, height + 0.02)):
            self._go(place[:3, 3] + (0.0, 0.0, above + HOVER), yaw, ROUGHLY)
            self._go(place[:3, 3] + (0.0, 0.0, above), yaw, EXACTLY)
            self._rest(0.4)
            self._gamepad.tap("grip")
            self._rest(GRIPPING)
            self._go(place[:3, 3] + (0.0, 0.0, above + HOVER), yaw, ROUGHLY)
        self._rest(0.5)
        self._gamepad.hold(False)
        self._gamepad.tap("keep")
        self._await("Kept")

    def _go(self, position: Array, yaw: float, tolerance: float) -> None:
        goal = planar_pose(yaw, position) @ TOOL_DOWN
        for _ in self._glances(f"steering to {np.round(position, 3)}"):
            if (pose := self._tool.base_from_tcp) is None:
                continue
            shift, turn = position - pose[:3, 3], float(yaw_of(goal[:3, :3] @ pose[:3, :3].T))
            if np.linalg.norm(shift) < tolerance and abs(turn) < 0.03:
                return
            sticks = STICK_PER_METRE * shift
            self._gamepad.push(sticks / max(np.linalg.norm(sticks), 1.0), STICK_PER_RADIAN * turn)

    def _rest(self, seconds: float) -> None:
        self._gamepad.push()
        until = self._tool.stamp + seconds
        for _ in self._glances("resting"):
            if self._tool.stamp >= until:
                return

    def _await(self, word: str) -> None:
        for _ in self._glances(f"waiting for {word!r}"):
            if any(notice.startswith(word) for notice in self.console.notices):
                return
            if refusals := [text for text in self.console.notices if text.startswith("error")]:
                raise UserError(refusals[0])

    def _glances(self, activity: str) -> Iterator[None]:
        """A busy machine can stop the arm. As a person would, this arms it and presses again."""
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline and self.stops < MAX_STOPS:
            stops = sum(notice.startswith("Stopped") for notice in self.console.notices)
            if stops > self.stops:
                self.stops = stops
                self._gamepad.hold(False)
                self._client.guard.arm()
                self._gamepad.hold()
            yield
            time.sleep(0.05)
        raise UserError(f"the operator gave up {activity}, after {self.console.notices[-3:]}")
