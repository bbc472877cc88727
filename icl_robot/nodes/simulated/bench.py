"""What the simulated drivers share: the workcell, its clock, and the faults in force."""

import time

from rclpy.task import Future

from icl_robot.errors import UserError
from icl_robot.nodes.shell import Shell
from icl_robot.sim.workcell import Workcell

TICK = 0.02  # simulated seconds between joint states
CLOCK_JUMPS = {"clock_forward": 30.0, "clock_back": -3.0}
HARMLESS = ("slider_low", "no_quirks")
FAULTS = (
    *CLOCK_JUMPS,
    "clock_stops",
    "joints_stop",
    "joints_nan",
    "joints_repeat",
    "gripper_stops",
    "wrench_stops",
    "color_stops",
    "depth_stops",
    "protective_stop",
    "pause",
    "high_force",
    "jam",
    "controller_off",
    *HARMLESS,
)


class Bench:
    """While ``guided``, the teacher's hand has the arm, which then ignores its controllers."""

    def __init__(self, node: Shell, cell: Workcell, quirks: bool) -> None:
        self.node, self.cell, self.has_quirks = node, cell, quirks
        self.faults: set[str] = set()
        self.guided = False
        self._offset = 0.0
        self._on_system_time = node.parameter("system_time", False, "Stamps as a real driver does")
        self._sleepers: list[tuple[float, Future]] = []

    @property
    def quirky(self) -> bool:
        return self.has_quirks and "no_quirks" not in self.faults

    @property
    def is_sound(self) -> bool:
        return self.faults <= set(HARMLESS)

    @property
    def stamp(self) -> float:
        return (time.time() if self._on_system_time else self.cell.time) + self._offset

    def disturb(self, fault: str, active: bool) -> None:
        if fault not in FAULTS:
            raise UserError(f"unknown fault {fault!r}; choose from {', '.join(FAULTS)}")
        if active:
            self._offset = max(self._offset + CLOCK_JUMPS.get(fault, 0.0), -self.cell.time)
        (self.faults.add if active else self.faults.discard)(fault)

    def is_due(self, rate: float) -> bool:
        """True on ``rate`` ticks a second."""
        now = self.cell.time + TICK / 2
        return int(now * rate) != int((now - TICK) * rate)

    async def sleep(self, seconds: float) -> None:
        future = Future(executor=self.node.executor)
        self._sleepers.append((self.cell.time + seconds, future))
        await future

    def wake_sleepers(self) -> None:
        for until, future in self._sleepers:
            if self.cell.time >= until - TICK / 2:
                future.set_result(None)
        self._sleepers = [(until, future) for until, future in self._sleepers if not future.done()]
