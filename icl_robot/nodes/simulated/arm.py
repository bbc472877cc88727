"""The simulated arm's trajectory controller, and the ways in which a robot stops by itself."""

import numpy as np
from trajectory_msgs.msg import JointTrajectory

from icl_robot.errors import UserError
from icl_robot.motion.trajectory import JointCommand
from icl_robot.nodes import convert, names, qos
from icl_robot.nodes.simulated.bench import Bench
from icl_robot.nodes.simulated.trace import Trace

AT_REST = float(np.finfo(np.float32).eps)  # the stock controller's bound on a final velocity
SLIDER, LOW_SLIDER = 0.8, 0.3


class ArmDriver:
    """A protective stop deactivates the controller, which comes back by itself, as a UR's does.

    Attributes:
        switched_on: Whether the controller manager has the trajectory controller active.
    """

    def __init__(self, bench: Bench, trace: Trace) -> None:
        self._bench, self._trace = bench, trace
        self.switched_on = self._was_active = True
        self._is_ur = bench.cell.preset.family == "ur"
        topic = names.controller_topic(bench.cell.preset.controller)
        bench.node.create_subscription(JointTrajectory, topic, self._on_trajectory, qos.reliable(1))

    @property
    def active(self) -> bool:
        stops = {"protective_stop"} if self._is_ur else {"protective_stop", "pause"}
        return self.switched_on and not self._bench.faults & {*stops, "controller_off"}

    @property
    def scaling(self) -> float:
        """A paused UR keeps its trajectory, and goes on with it afterwards."""
        faults = self._bench.faults
        if not (self._is_ur and self._bench.quirky):
            return 1.0
        if faults & {"pause", "protective_stop"}:
            return 0.0
        return LOW_SLIDER if "slider_low" in faults else SLIDER

    def update(self) -> None:
        bench, cell = self._bench, self._bench.cell
        if self._was_active and not self.active:
            cell.halt()
        self._was_active = self.active
        cell.controller.scaling = self.scaling if self.active and not bench.guided else 1.0
        cell.set_servos(bench.quirky and not bench.guided, jammed="jam" in bench.faults)

    def _on_trajectory(self, message: JointTrajectory) -> None:
        cell = self._bench.cell
        if self._bench.guided or not self.active:
            return
        try:
            times, positions, velocities = convert.trajectory_of(message, cell.preset.joint_names)
            if np.abs(velocities[-1]).max() > AT_REST:
                raise UserError("it does not end at rest")
            if any(point.effort for point in message.points):
                raise UserError("it has efforts")
            if start := convert.seconds(message.header.stamp):
                times = times + start - self._bench.stamp
                if times[-1] <= 0.0:
                    raise UserError("it ends in the past")
                positions, velocities, times = (
                    it[times > 0] for it in (positions, velocities, times)
                )
            command = JointCommand(times, positions, velocities, cell.gripper_target)
            cell.follow(command)
            self._trace.note_trajectory(command, message.header.frame_id)
        except UserError as error:  # the one before it runs on
            self._trace.note_rejection(str(error))
            self._bench.node.complain(f"dropping a trajectory for the arm: {error}")
