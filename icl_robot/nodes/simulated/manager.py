"""The simulated controller manager, hand-guiding, and a UR's status topics."""

from math import inf
from typing import Any

from std_msgs.msg import Bool, Float64

from icl_robot.nodes import foreign, names, qos
from icl_robot.nodes.simulated.arm import ArmDriver
from icl_robot.nodes.simulated.bench import Bench
from icl_robot.nodes.ur_modes import NORMAL, PROTECTIVE_STOP, RUNNING, SAFEGUARD_STOP

FREEDRIVE_SILENCE = 1.0


class Manager:
    def __init__(self, bench: Bench, arm: ArmDriver) -> None:
        self._bench, self._arm, node, preset = bench, arm, bench.node, bench.cell.preset
        self._guiding, self._freedrive_at = False, -inf
        self._state = foreign.interfaces("controller_manager_msgs.msg").ControllerState
        services = foreign.interfaces("controller_manager_msgs.srv")
        node.create_service(services.SwitchController, names.SWITCH_CONTROLLER, self._on_switch)
        node.create_service(services.ListControllers, names.LIST_CONTROLLERS, self._on_list)
        self._is_ur = preset.family == "ur"
        if not self._is_ur:
            return
        self._modes = modes = foreign.interfaces("ur_dashboard_msgs.msg")
        self._program = node.create_publisher(Bool, names.UR_PROGRAM, qos.LATCHED)
        self._safety = node.create_publisher(modes.SafetyMode, names.UR_SAFETY, qos.LATCHED)
        self._mode = node.create_publisher(modes.RobotMode, names.UR_MODE, qos.LATCHED)
        self._mode.publish(modes.RobotMode(mode=RUNNING))
        self._scaling = node.create_publisher(Float64, names.UR_SCALING, qos.reliable(1))
        self._told = 0
        topic = f"{preset.guiding_controller}/enable_freedrive_mode"
        node.create_subscription(Bool, topic, self._on_freedrive, qos.reliable(10))

    @property
    def is_stiff(self) -> bool:
        """Whether the guiding controller is active, but a hand could still not move the arm."""
        silent = self._bench.cell.time - self._freedrive_at > FREEDRIVE_SILENCE
        return self._guiding and self._is_ur and silent

    def publish(self) -> None:
        if not self._is_ur:
            return
        faults = self._bench.faults
        self._scaling.publish(Float64(data=100.0 * self._arm.scaling))
        paused = SAFEGUARD_STOP if "pause" in faults else NORMAL
        if (mode := PROTECTIVE_STOP if "protective_stop" in faults else paused) != self._told:
            self._told = mode  # these are sent only when they change
            self._safety.publish(self._modes.SafetyMode(mode=mode))
            self._program.publish(Bool(data=mode != PROTECTIVE_STOP))

    def _active(self) -> dict[str, bool]:
        preset = self._bench.cell.preset
        return {preset.controller: self._arm.switched_on, preset.guiding_controller: self._guiding}

    def _on_switch(self, request: Any, response: Any) -> Any:
        known = self._active()
        wanted = dict.fromkeys(request.deactivate_controllers, False)
        wanted |= dict.fromkeys(request.activate_controllers, True)
        changes = {name: on for name, on in wanted.items() if known.get(name, on) != on}
        moving, guiding = (known | changes).values()
        if moving and guiding:
            response.message = "both controllers claim the same joints"
        elif request.strictness == request.STRICT and changes != wanted:
            response.message = "a controller is unknown, or already in that state"
        else:
            self._arm.switched_on, self._guiding, response.ok = moving, guiding, True
        return response

    def _on_list(self, _: Any, response: Any) -> Any:
        states = self._active() | {self._bench.cell.preset.controller: self._arm.active}
        response.controller = [
            self._state(name=name, state="active" if active else "inactive")
            for name, active in (states | {"joint_state_broadcaster": True}).items()
        ]
        return response

    def _on_freedrive(self, enabled: Bool) -> None:
        self._freedrive_at = self._bench.cell.time if enabled.data and self._guiding else -inf
