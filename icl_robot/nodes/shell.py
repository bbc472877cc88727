"""What every node shares: its process, its parameters, and how it answers a request."""

import array
import contextlib
import gc
import os
import re
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future
from rclpy.timer import Timer
from std_msgs.msg import String

from icl_robot.errors import UserError
from icl_robot.motion.kinematics import Kinematics
from icl_robot.motion.presets import RobotPreset, load_preset
from icl_robot.nodes import names, qos
from icl_robot.nodes.processes import SUPERVISED
from icl_robot.nodes.spelling import check_spelling

T = TypeVar("T")


def _like(default: Any, value: Any, name: str) -> Any:
    """``value`` with the type of ``default``. Unlike ROS, this takes 1 for 1.0."""
    if isinstance(default, list) and isinstance(value, list | array.array):
        return [_like(default[0], item, name) for item in value]
    if type(default) is float and type(value) is int:
        return float(value)
    if type(value) is not type(default):
        raise UserError(f"the parameter {name} needs a {type(default).__name__}, not {value!r}")
    return value


def preset_of(parameters: Mapping[str, Any]) -> RobotPreset:
    """The robot that a node's parameters describe."""
    tool = {key: list(parameters.get(f"tool.{key}") or []) for key in ("xyz", "rpy", "capsules")}
    tool["capsules"] = [tool["capsules"][at : at + 7] for at in range(0, len(tool["capsules"]), 7)]
    robot, gripper, prefix = (parameters.get(key, "") for key in ("robot", "gripper", "prefix"))
    return load_preset(robot, gripper, prefix, {key: at for key, at in tool.items() if at})


class Shell(Node):
    """A node that is served by one thread. Slow work goes through ``in_thread``."""

    def parameter(self, name: str, default: T, description: str) -> T:
        """Declares a parameter that is read once, at start-up, and returns its value."""
        descriptor = ParameterDescriptor(
            description=description, read_only=True, dynamic_typing=True
        )
        return _like(default, self.declare_parameter(name, default, descriptor).value, name)

    def numbers(self, name: str, description: str, changing: bool = False) -> list[float]:
        """Declares a list of numbers that is empty unless it is given."""
        descriptor = ParameterDescriptor(
            description=description, read_only=not changing, dynamic_typing=True
        )
        return _like([0.0], self.declare_parameter(name, [], descriptor).value or [], name)

    def texts(self, name: str, description: str) -> list[str]:
        """Declares a list of texts that is empty unless it is given."""
        descriptor = ParameterDescriptor(
            description=description, read_only=True, dynamic_typing=True
        )
        return _like([""], self.declare_parameter(name, [], descriptor).value or [], name)

    def positive(self, name: str, default: float, description: str) -> float:
        value = self.parameter(name, default, description)
        if not 0.0 < value < float("inf"):
            raise UserError(f"the parameter {name} must be a positive number, not {value}")
        return value

    def camera_names(self) -> list[str]:
        cameras = self.parameter("cameras", ["front"], "The cameras' names")
        valid = {name for name in cameras if re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII)}
        if not cameras or len(valid) != len(cameras):
            raise UserError(f"cameras needs distinct names of letters, digits and _, not {cameras}")
        return cameras

    def robot_preset(self) -> RobotPreset:
        given = {
            "robot": self.parameter("robot", "franka", "The arm's preset"),
            "gripper": self.parameter("gripper", "", "The gripper's preset, if not the usual one"),
            "prefix": self.parameter("prefix", "", "What the driver puts before each joint's name"),
            "tool.xyz": self.numbers("tool.xyz", "The tool frame in the flange's, metres"),
            "tool.rpy": self.numbers("tool.rpy", "Its turn, radians"),
            "tool.capsules": self.numbers("tool.capsules", "Seven numbers each, in the tool frame"),
        }
        return preset_of(given)

    def on_kinematics(self, preset: RobotPreset, callback: Callable[[Kinematics], None]) -> None:
        """Calls back with the robot's model whenever its URDF is published."""

        def read(urdf: String) -> None:
            try:
                callback(Kinematics(urdf.data, preset))
            except UserError as error:  # a gripper's own launch publishes one too
                self.complain(f"ignoring a description: {error}")

        self.create_subscription(String, names.ROBOT_DESCRIPTION, read, qos.STATIC_TF)

    def now(self) -> float:
        """Seconds on the graph's clock, which is the simulator's under ``use_sim_time``."""
        return self.get_clock().now().nanoseconds / 1e9

    def create_wall_timer(self, period: float, callback: Callable[[], None]) -> Timer:
        return self.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def complain(self, text: str) -> None:
        """Warns of a fault that may recur with every message."""
        self.get_logger().warning(text, throttle_duration_sec=5.0)

    async def in_thread(self, work: Callable[[], T]) -> T:
        """Awaits ``work`` while the node goes on receiving messages."""
        future = Future(executor=self.executor)
        future.add_done_callback(lambda _: None)  # scheduling it wakes the executor

        def run() -> None:
            try:
                future.set_result((work(), None))
            except Exception as error:
                future.set_result((None, error))

        threading.Thread(target=run, daemon=True).start()
        result, error = await future
        if error is not None:
            raise error
        return result

    def explain(self, error: Exception) -> str:
        """The text for a caller. What is not the caller's mistake is also logged in full."""
        if isinstance(error, UserError):
            return str(error)
        self.get_logger().error("".join(traceback.format_exception(error)))
        return f"the {self.get_name()} node failed: {error!r}"

    @contextlib.contextmanager
    def answering(self, response: Any) -> Iterator[None]:
        """Fills in ``success`` and ``message``, so that no request can bring the node down."""
        try:
            yield
            response.success = True
        except Exception as error:
            response.success, response.message = False, self.explain(error)

    def close(self) -> None:
        """Runs before the process ends, while the node can still publish."""


def serve(make_node: Callable[[], Shell]) -> int:
    """Runs a node until SIGINT or SIGTERM, and returns the process's exit status."""
    ending = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: ending.set())
    if os.environ.get(SUPERVISED):
        threading.Thread(target=_end_with_supervisor, args=(ending,), daemon=True).start()

    # rclpy's own handlers would shut the context down before the guard could stop the arm.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = make_node()
        check_spelling(node)
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        gc.freeze()  # or collecting torch's objects would pause the node, and its pulse
        try:
            while not ending.is_set():
                executor.spin_once(timeout_sec=0.2)
        finally:
            node.close()
            node.destroy_node()
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # `ros2 launch` repeats a terminal's Ctrl-C
        rclpy.try_shutdown()
    return 0


def _end_with_supervisor(ending: threading.Event) -> None:
    os.read(sys.stdin.fileno(), 1)  # the pipe closes however the supervisor dies
    ending.set()
    time.sleep(5.0)
    os._exit(1)
