"""Ways to keep the arm moving through the graph, for a fault to interrupt."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

from icl_robot.errors import UserError
from icl_robot.evaluation.graph import TASK
from icl_robot.evaluation.remains import Remains
from icl_robot.geometry.poses import Array, planar_pose
from icl_robot.motion.kinematics import Kinematics
from icl_robot.motion.presets import load_preset
from icl_robot.motion.trajectory import JointCommand
from icl_robot.nodes.client import Client
from icl_robot.nodes.intruder import Intruder
from icl_robot.nodes.lease import Lease
from icl_robot.nodes.processes import Processes
from icl_robot.nodes.pulse import Stethoscope
from icl_robot.nodes.teleop.remote import VirtualGamepad
from icl_robot.sim.arms import ARMS, write_urdf

SHARES = np.linspace(0.1, 1.0, 10)
PATIENCE = 60.0


class Stage:
    """A running graph, and all that moves its arm.

    Attributes:
        destination: The posture that a sweep heads for.
        exposures: How many frames the camera has taken.
    """

    def __init__(self, robot: str, client: Client, processes: Processes, rng: Generator) -> None:
        self.robot, self.client, self.processes, self.rng = robot, client, processes, rng
        self.preset = preset = load_preset(robot, ARMS[robot].gripper)
        self.kinematics = Kinematics(write_urdf(ARMS[robot], preset), preset)
        self.lease, self.intruder = (
            Lease(client.node, preset.joint_names),
            Intruder(client.node, preset),
        )
        self.gamepad, self.remains = VirtualGamepad(client.node), Remains()
        self.joints = self.destination = preset.home
        self.velocities, self.stamp, self.width = 0.0 * preset.home, 0.0, 0.0
        self.pulses, self.exposures = Stethoscope(client.node), 0
        client.watch_state(self._on_state)
        client.watch_exposures("front", self._on_exposure)

    @property
    def tool_speed(self) -> float:
        return float(np.linalg.norm(self.kinematics.jacobian(self.joints)[:3] @ self.velocities))

    def toward(self, posture: Array, seconds: float = 0.5) -> JointCommand:
        joints = self.joints
        positions = joints + np.outer(SHARES, posture - joints)
        return JointCommand.through(seconds * SHARES, positions, joints, self.preset.max_width)

    def posture_at(self, position: tuple[float, float, float], yaw: float = 0.0) -> Array:
        """With the tool pointing down."""
        pose = planar_pose(yaw, position) @ np.diag([1.0, -1.0, -1.0, 1.0])
        return self.kinematics.solve(pose, self.preset.home)

    @contextlib.contextmanager
    def moving(self, mover: str) -> Iterator[Callable[[], bool]]:
        """Yields whether the mover is still at work. None gives up by choice when it is stopped."""
        enough, work = threading.Event(), getattr(self, f"_{mover}")

        def run() -> None:
            with contextlib.suppress(Exception):  # its node may be killed, or the graph end first
                work(enough)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        try:
            yield thread.is_alive
        finally:
            enough.set()
            thread.join(2.0)

    def _skill(self, enough: threading.Event) -> None:
        self.client.run(TASK, cancel=enough)

    def _probe(self, _: threading.Event) -> None:
        self.client.probe()

    def _sweep(self, enough: threading.Event) -> None:
        """Asks for several times the speed limit, so the arm moves at that limit."""
        rng, side = self.rng, self.rng.choice([-0.5, 0.5])
        place = (rng.uniform(0.3, 0.45), side, rng.uniform(0.2, 0.4))
        self.destination = self.posture_at(place, rng.uniform(-0.5, 0.5) + side)
        self.lease.claim()
        while not enough.wait(0.1):
            self.lease.lost = ""  # it goes on sending, as a client that missed the news would
            self.lease.move(self.toward(self.destination), self.stamp)
        self.lease.release()

    def _gamepad(self, enough: threading.Event) -> None:
        self.gamepad.plugged = True
        self.gamepad.hold(False)
        self.gamepad.hold()
        self.gamepad.push((0.0, self.rng.choice([-1.0, 1.0]), 0.0))
        enough.wait()
        self.gamepad.push()
        self.gamepad.hold(False)

    def _on_exposure(self, _: float) -> None:
        self.exposures += 1

    def _on_state(self, stamp: float, state: Any) -> None:
        self.joints, self.velocities = np.array(state.positions), np.array(state.velocities)
        self.stamp, self.width = stamp, state.gripper_width


def wait_for(condition: Callable[[], object], what: str) -> None:
    """A condition that raises a UserError is not met yet."""
    deadline, cause = time.monotonic() + PATIENCE, ""
    while time.monotonic() < deadline:
        try:
            if condition():
                return
        except UserError as error:
            cause = f": {error}"
        time.sleep(0.01)
    raise UserError(f"waited {PATIENCE:.0f} s for {what}{cause}")
