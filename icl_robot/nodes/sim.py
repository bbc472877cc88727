"""The sim node: a MuJoCo workcell behind the real drivers' topics, and the graph's clock."""

import sys
import time
from math import inf

from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rosgraph_msgs.msg import Clock
from std_srvs.srv import Trigger

from icl_robot.action import Demonstrate
from icl_robot.errors import UserError
from icl_robot.msg import RobotState
from icl_robot.nodes import convert, names, qos
from icl_robot.nodes.domains import claim
from icl_robot.nodes.mailbox import Mailbox
from icl_robot.nodes.mounts import read_mount
from icl_robot.nodes.shell import Shell, serve
from icl_robot.nodes.simulated.arm import ArmDriver
from icl_robot.nodes.simulated.bench import TICK, Bench
from icl_robot.nodes.simulated.camera import CameraDriver
from icl_robot.nodes.simulated.grippers import Grippers
from icl_robot.nodes.simulated.manager import Manager
from icl_robot.nodes.simulated.sensors import Sensors
from icl_robot.nodes.simulated.trace import Trace
from icl_robot.nodes.static_tf import StaticTf
from icl_robot.sim import teacher
from icl_robot.sim.cameras import Camera
from icl_robot.sim.workcell import Workcell
from icl_robot.srv import Audit, Disturb, MoveCamera, Rearrange

MAX_CATCH_UP = 0.08  # the clock gives up any more lost time than this
MAX_LEAD = 0.12  # how far the clock may run ahead of the graph's newest state
MAX_HOLD = 5.0  # wall seconds after which that state is taken to have stopped for good
SETTLING = 0.5


class SimNode(Shell):
    def __init__(self) -> None:
        super().__init__("sim")
        self._only_simulator = claim(f"simulator/{self.context.get_domain_id()}")
        if self._only_simulator is None:
            raise UserError("another simulator is in this ROS domain; stop it, or choose another")
        self._cell = Workcell(
            self.parameter("robot", "franka", "franka or ur5e"),
            self.parameter("task", "bowl", "bowl, stack, button or drawer"),
            self.parameter("seed", 0, "Chooses the objects and their first layout"),
            {name: self._read_camera(name) for name in self.camera_names()},
        )
        self._frame_rate = self.positive("frame_rate", 10.0, "Frames a simulated second")
        self._patient = self.parameter("patient", True, "Whether the clock waits for proprio")
        quirks = self.parameter("quirks", False, "Whether the drivers behave as real ones do")

        self._bench = bench = Bench(self, self._cell, quirks)
        self._trace, self._sensors, self._grippers = Trace(bench), Sensors(bench), Grippers(bench)
        self._arm = ArmDriver(bench, self._trace)
        self._manager = Manager(bench, self._arm) if quirks else None
        self._cameras = [CameraDriver(bench, name) for name in self._cell.cameras]
        StaticTf(self).publish(dict(camera.tf_edge() for camera in self._cameras))
        self._clock_publisher = self.create_publisher(Clock, names.CLOCK, qos.reliable(1))
        self._next_tick = time.monotonic()
        self._state_stamp, self._state_heard = 0.0, -inf

        self._states = Mailbox(self, RobotState, names.ROBOT_STATE, qos.reliable(1))
        group = ReentrantCallbackGroup()
        self.create_service(Trigger, names.CHECK_SUCCESS, self._on_check, callback_group=group)
        self.create_service(Rearrange, names.REARRANGE, self._on_rearrange, callback_group=group)
        self.create_service(MoveCamera, names.MOVE_CAMERA, self._on_move_camera)
        self.create_service(Disturb, names.DISTURB, self._on_disturb)
        self.create_service(Audit, names.AUDIT, self._on_audit)
        self._server = ActionServer(
            self,
            Demonstrate,
            names.DEMONSTRATE,
            self._on_demonstrate,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            callback_group=group,
        )
        self.create_wall_timer(TICK / 2, self._keep_time)
        self.create_wall_timer(0.5, self._keep_away_from_robots)

    def _keep_away_from_robots(self) -> None:
        # Ending this node ends the graph.
        if self.count_publishers(names.ROBOT_DESCRIPTION) > 1:
            raise UserError("a robot's driver is in this ROS domain; choose another")

    def _read_camera(self, name: str) -> Camera:
        mount = read_mount(self, name)
        if mount is None:
            raise UserError(f"the simulator needs {name}.mount and {name}.pose to place the camera")
        focal_length = self.positive(f"{name}.focal_length", Camera.focal_length, "Pixels")
        return Camera(mount.mount_from_camera, mount.on_wrist, focal_length=focal_length)

    def _keep_time(self) -> None:
        """Runs at the wall clock's pace, and slower where this process or the graph cannot."""
        now = time.monotonic()
        self._next_tick = max(self._next_tick, now - MAX_CATCH_UP)
        if self._next_tick > now:
            return
        for state in self._states:
            self._state_stamp, self._state_heard = convert.seconds(state.header.stamp), now
        ahead = self._bench.stamp - self._state_stamp > MAX_LEAD and self._bench.is_sound
        if self._patient and ahead and now - self._state_heard < MAX_HOLD:
            self._sensors.publish()  # again, in case the last one was lost
            self._next_tick = now + TICK
            return
        self._next_tick += TICK
        self._tick()  # only one, so that a trajectory never waits for the clock to catch up

    def _tick(self) -> None:
        bench = self._bench
        self._arm.update()
        self._cell.advance(TICK)
        self._trace.sample()
        if "clock_stops" not in bench.faults:
            self._clock_publisher.publish(Clock(clock=convert.time_message(bench.stamp)))
        self._sensors.publish()
        if self._manager is not None:
            self._manager.publish()
        if bench.is_due(self._frame_rate):
            for camera in self._cameras:
                camera.publish()
        bench.wake_sleepers()

    def _on_disturb(self, request: Disturb.Request, response: Disturb.Response) -> Disturb.Response:
        with self.answering(response):
            self._bench.disturb(request.fault, request.active)
        return response

    def _on_audit(self, request: Audit.Request, response: Audit.Response) -> Audit.Response:
        with self.answering(response):
            response.report = self._trace.take(request.fault_at)
        return response

    async def _on_check(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        await self._bench.sleep(SETTLING)
        response.success = self._cell.succeeded()
        return response

    async def _on_rearrange(
        self, request: Rearrange.Request, response: Rearrange.Response
    ) -> Rearrange.Response:
        with self.answering(response):
            if self._bench.guided:
                raise UserError("the teacher is at work")
            if request.task:
                self._cell.stage(request.task, request.seed)
            else:
                self._cell.rearrange(request.seed)
            await self._bench.sleep(SETTLING)  # until no frame of the old layout is on its way
        return response

    def _on_move_camera(
        self, request: MoveCamera.Request, response: MoveCamera.Response
    ) -> MoveCamera.Response:
        with self.answering(response):
            old = self._cell.camera(request.camera).mount_from_camera
            self._cell.move_camera(request.camera, old @ convert.pose_of(request.old_from_new))
        return response

    async def _on_demonstrate(self, goal: ServerGoalHandle) -> Demonstrate.Result:
        result = Demonstrate.Result()
        with self.answering(result):
            await self._demonstrate(goal)
        if goal.is_cancel_requested:
            goal.canceled()
        elif result.success:
            goal.succeed()
        else:
            goal.abort()
        return result

    async def _demonstrate(self, goal: ServerGoalHandle) -> None:
        if self._bench.guided:
            raise UserError("the teacher is already at work")
        if self._manager is not None and self._manager.is_stiff:
            raise UserError("the arm does not yield, as nothing keeps freedrive enabled")
        cell, started = self._cell, self._cell.time
        hand = teacher.Teacher(cell, goal.request.seed)
        self._bench.guided = True
        try:
            while (command := hand.step()) is not None:
                if goal.is_cancel_requested:
                    raise UserError("the demonstration was canceled")
                cell.follow(command)
                goal.publish_feedback(Demonstrate.Feedback(elapsed=cell.time - started))
                await self._bench.sleep(teacher.PERIOD)
        finally:
            self._bench.guided = False


def main() -> int:
    return serve(SimNode)


if __name__ == "__main__":
    sys.exit(main())
