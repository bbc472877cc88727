"""Hand-guiding: swaps the trajectory controller for freedrive or gravity compensation, and back."""

import contextlib
from collections.abc import Iterator

from rclpy.node import Node
from std_msgs.msg import Bool

from icl_robot.errors import UserError
from icl_robot.motion.presets import RobotPreset
from icl_robot.nodes import calls, foreign, names, qos
from icl_robot.nodes.teleop import topics

TIMEOUT = 3.0


class Guiding:
    """Its calls block, so they must not come from the thread that spins ``node``."""

    def __init__(self, node: Node, preset: RobotPreset) -> None:
        kind = foreign.interfaces("controller_manager_msgs.srv").SwitchController
        self._preset, self._request = preset, kind.Request
        self._switcher = node.create_client(kind, names.SWITCH_CONTROLLER)
        topic = topics.freedrive(preset.guiding_controller)
        is_ur = preset.family == "ur"
        self._freedrive = node.create_publisher(Bool, topic, qos.reliable(1)) if is_ur else None

    @contextlib.contextmanager
    def limp(self) -> Iterator[None]:
        """A trajectory controller holds the arm where it finds it, so the way back has no jump."""
        stiff, limp = self._preset.controller, self._preset.guiding_controller
        if not self._switcher.service_is_ready():  # waiting would free the arm at a later moment
            raise UserError(f"nothing serves {self._switcher.srv_name}. Is the arm's driver up?")
        try:
            self._switch(limp, stiff, self._request.STRICT)
            yield
        finally:
            self._enable(False)
            # Not strict: the first switch may have failed, or a UR's driver may have undone it.
            self._switch(stiff, limp, self._request.BEST_EFFORT)

    def keep_up(self) -> None:
        """A UR leaves freedrive after a second without this."""
        self._enable(True)

    def _enable(self, enabled: bool) -> None:
        if self._freedrive is not None:
            self._freedrive.publish(Bool(data=enabled))

    def _switch(self, on: str, off: str, strictness: int) -> None:
        request = self._request(
            activate_controllers=[on], deactivate_controllers=[off], strictness=strictness
        )
        request.timeout.sec = 1
        if not calls.wait(self._switcher.call_async(request), TIMEOUT, "the controller manager").ok:
            raise UserError(f"cannot switch from {off} to {on}; `icl-robot doctor` says why")
