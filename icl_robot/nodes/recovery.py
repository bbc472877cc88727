"""What a run does when a camera has moved: stop, wait to be armed, and calibrate again."""

import numpy as np

from icl_robot.agent import Agent
from icl_robot.context.chunk import ActionChunk
from icl_robot.context.observation import Observation
from icl_robot.errors import UserError
from icl_robot.geometry.poses import Array
from icl_robot.nodes.driver import Driver
from icl_robot.nodes.prober import Prober
from icl_robot.nodes.remote_memory import RemoteMemory
from icl_robot.policy.gripper import EMPTY_WIDTH
from icl_robot.probe.watch import Bump

_RETRACING_PACE = 1.5  # times as slow as the way out
_LONGEST_PAUSE = 0.4
_SETTLING = 0.4
_MOVED = 0.05  # radians


class Trail:
    """Where a run has taken the tool. Until the gripper closes, that way back is free."""

    def __init__(self) -> None:
        self._points: list[tuple[float, Array | None, float]] = []
        self.first_joints: Array | None = None
        self.has_closed = False

    def add(self, seen: Observation, commanded_width: float) -> None:
        self._points.append((seen.stamp, seen.base_from_tcp, seen.gripper_width))
        self.first_joints = seen.joints if self.first_joints is None else self.first_joints
        self.has_closed |= commanded_width <= EMPTY_WIDTH

    def way_back(self) -> ActionChunk | None:
        if not self._points:
            return None
        stamps, poses, widths = (np.array(part[::-1]) for part in zip(*self._points, strict=True))
        gaps = np.minimum(-np.diff(stamps, prepend=np.inf), _LONGEST_PAUSE)
        return ActionChunk(_RETRACING_PACE * np.cumsum(gaps), poses, widths)


class Recovery:
    def __init__(self, driver: Driver, prober: Prober, memory: RemoteMemory) -> None:
        self._driver, self._prober, self._memory = driver, prober, memory

    def secure(self, bump: Bump) -> None:
        """Due at every bump, whether or not the run goes on."""
        try:
            self._driver.halt()
        finally:
            self._memory.keep_calibration(bump.marked)

    def recover(self, agent: Agent, trail: Trail, progress: float) -> bool:
        """Gives the agent a new calibration. False if the arm went back, and must start again."""
        driver, bump = self._driver, agent.bump
        assert bump is not None
        stopped = driver.observe(driver.observe().stamp + _SETTLING).joints
        driver.wait_until_armed(bump.reason, progress)
        driver.report(progress, f"{bump.reason}; calibrating it from the scene")

        # A new look, since the camera may have been handled meanwhile.
        agent.recalibrate(bump.marked)
        stamp = 0.0
        while agent.bump is None:
            seen = driver.observe(stamp + 1e-3)
            driver.check()
            agent.perceive(seen.decode(agent.correction))
            stamp = seen.stamp
        if np.abs(seen.joints - stopped).max() > _MOVED:  # nothing is known of the way from there
            raise UserError(f"{bump.reason}, and the arm was moved meanwhile; run the skill again")
        if (system := agent.bump.recovered) is not None:
            self._memory.keep_calibration(system)
            agent.recalibrate(system)
            return True

        if trail.has_closed:
            raise UserError(f"{bump.reason}. Free the gripper, and run `icl-robot probe`")
        try:
            if (path := trail.way_back()) is not None:
                assert trail.first_joints is not None
                self._prober.plan_again(trail.first_joints, path.gripper_width[-1])  # or stay here
                driver.report(progress, "going back to the start, for a probe")
                seen = driver.play(path, path.times[-1] + _SETTLING, seen)[1]
            plan = self._prober.plan_again(seen.joints, seen.state.gripper_width)
            agent.recalibrate(self._prober.probe(plan))
        except UserError as error:
            raise UserError(f"{bump.reason}, and {error}") from error
        return False
