"""The home action: takes the arm to its preset's posture, over whatever the cameras see."""

import numpy as np

from icl_robot.action import Home
from icl_robot.errors import UserError
from icl_robot.motion.way_home import WayHome
from icl_robot.nodes import names
from icl_robot.nodes.driver import Driver
from icl_robot.nodes.remote_memory import RemoteMemory
from icl_robot.nodes.shell import Shell
from icl_robot.perception.scene import Scene
from icl_robot.probe.correction import Correction

STUCK = 5.0  # seconds without progress


class Homing:
    def __init__(self, node: Shell, driver: Driver, memory: RemoteMemory) -> None:
        self._node, self._driver, self._memory = node, driver, memory
        self._server = driver.offer(Home, names.HOME, self._on_goal)

    def _on_goal(self, _: Home.Goal, result: Home.Result) -> str:
        driver = self._driver
        seen = driver.observe(self._node.now())
        correction = Correction(self._memory.calibration().with_given(seen.given_cameras()))
        scene = Scene(correction.observation(seen.decode(correction)))
        width = seen.state.gripper_width
        way = WayHome(driver.kinematics, driver.guard.limits(), seen.joints, width, scene.cloud)
        blind = "" if scene.frames else "; no camera is calibrated, so obstacles are not looked for"
        best, best_at = -np.inf, self._node.now()
        while (
            command := way.ahead((seen := driver.observe(seen.stamp + 0.05)).joints)
        ) is not None:
            if way.progress > best:
                best, best_at = way.progress, seen.stamp
            elif seen.stamp - best_at > STUCK:
                raise UserError("the arm is blocked on its way home")
            driver.report(way.progress, f"going home{blind}")
            driver.send(command, seen.stamp)
        return "the arm is at home"
