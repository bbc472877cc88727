"""Talks to a running graph. The layers after this one reach ROS only through it."""

import contextlib
import json
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CameraInfo
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from icl_robot import srv
from icl_robot.action import Demonstrate, Home, Probe, RunSkill
from icl_robot.context.chunk import ActionChunk, Status
from icl_robot.errors import UserError
from icl_robot.formats.images import decode_color
from icl_robot.geometry.poses import Array
from icl_robot.memory.store import EpisodeInfo
from icl_robot.msg import RgbdFrame, RobotState
from icl_robot.nodes import calls, convert, names, qos
from icl_robot.nodes.goals import Goals
from icl_robot.nodes.remote_guard import RemoteGuard
from icl_robot.nodes.remote_memory import STUDY_TIMEOUT, RemoteMemory, episode_of
from icl_robot.nodes.remote_recorder import RemoteRecorder


@dataclass(frozen=True)
class Outcome:
    """How a run ended. ``status`` is done, failed, refused, canceled or unapproved."""

    status: str
    reason: str
    progress: float


class Client:
    """Blocking calls to the graph. A call that fails raises a UserError with the node's reason."""

    def __init__(self, node: Any) -> None:
        self.node = node
        self.goals = Goals(node)
        self.guard = RemoteGuard(node)
        self.memory = RemoteMemory(node)
        self.recorder = RemoteRecorder(node)
        self._services: dict[str, Any] = {}

    def serves(self, service: str, timeout: float = 0.0) -> bool:
        """Whether a node offers the service, or does so within ``timeout`` seconds."""
        deadline = time.monotonic() + timeout
        while True:
            for name, namespace in self.node.get_node_names_and_namespaces():
                with contextlib.suppress(RuntimeError):  # the node has just gone
                    offered = self.node.get_service_names_and_types_by_node(name, namespace)
                    if self.node.resolve_service_name(service) in dict(offered):
                        return True
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.1)

    def episodes(self, skill: str | None = None, kind: str = "demo") -> list[EpisodeInfo]:
        wanted = {"skill": skill or "", "probes": kind == "probe"}
        response = self._call(srv.ListEpisodes, names.LIST_EPISODES, **wanted)
        return [episode_of(episode) for episode in response.episodes]

    def delete(self, episode_id: str) -> None:
        self._call(srv.DeleteEpisode, names.DELETE_EPISODE, id=episode_id)

    def run(
        self,
        skill: str,
        timeout: float = 0.0,
        on_progress: Callable[[float, str], None] = lambda *_: None,
        cancel: threading.Event | None = None,
    ) -> Outcome:
        """Runs a skill to its end. Setting ``cancel`` ends it early, and so does an exception."""
        goal = RunSkill.Goal(skill=skill, timeout=float(timeout))
        result = self.goals.pursue(
            RunSkill,
            names.RUN_SKILL,
            goal,
            lambda at: on_progress(at.progress, at.activity),
            cancel,
        )
        return Outcome(result.status, result.reason, result.progress)

    def probe(
        self,
        approve: Callable[[Array], bool] = lambda _: False,
        on_progress: Callable[[float, str], None] = lambda *_: None,
    ) -> Outcome:
        """Calibrates. ``approve`` gets the (2, 3) corners of a box that is new to a real arm."""

        def attempt(box: list[float]) -> Probe.Result:
            goal = Probe.Goal(approved_box=box)
            return self.goals.pursue(
                Probe, names.PROBE, goal, lambda at: on_progress(at.progress, at.activity)
            )

        result = attempt([])
        if result.status == result.UNAPPROVED and approve(np.reshape(result.box, (2, 3))):
            result = attempt(list(result.box))
        return Outcome(result.status, result.reason, float(result.status == result.DONE))

    def home(self, on_progress: Callable[[float, str], None] = lambda *_: None) -> Outcome:
        result = self.goals.pursue(
            Home, names.HOME, Home.Goal(), lambda at: on_progress(at.progress, at.activity)
        )
        return Outcome(result.status, result.reason, float(result.status == result.DONE))

    def preview(self, skill: str) -> ActionChunk:
        """The path that a run would take, or an empty chunk that says why there is none."""
        service = self._service(srv.PreviewSkill, names.PREVIEW_SKILL)
        path = calls.ask(service, srv.PreviewSkill.Request(skill=skill), STUDY_TIMEOUT)
        if not path.success:
            return ActionChunk.ended(Status.REFUSED, path.message)
        poses = np.reshape([convert.pose_of(pose) for pose in path.base_from_tcp], (-1, 4, 4))
        times, widths = np.array(path.times), np.array(path.gripper_widths)
        return ActionChunk(times, poses, widths, reason=path.message)

    def demonstrate(self, seed: int) -> None:
        """Has the simulator's teacher do the task."""
        goal = Demonstrate.Goal(seed=seed)
        result = self.goals.pursue(Demonstrate, names.DEMONSTRATE, goal)
        if not result.success:
            raise UserError(result.message)

    def rearrange(self, seed: int, task: str = "") -> None:
        """With a ``task``, the seed chooses new objects too."""
        self._call(srv.Rearrange, names.REARRANGE, seed=seed, task=task)

    def disturb(self, fault: str, active: bool = True) -> None:
        """Starts or ends a fault in the simulated drivers."""
        self._call(srv.Disturb, names.DISTURB, fault=fault, active=active)

    def audit(self, fault_at: float = 0.0) -> dict[str, Any]:
        """What the simulated arm did since the last audit. ``fault_at`` is ``time.monotonic``'s."""
        return dict(json.loads(self._call(srv.Audit, names.AUDIT, fault_at=fault_at).report))

    def move_camera(self, camera: str, old_from_new: Array) -> None:
        """Moves a simulated camera."""
        pose = convert.pose_message(old_from_new)
        self._call(srv.MoveCamera, names.MOVE_CAMERA, camera=camera, old_from_new=pose)

    def succeeded(self) -> bool:
        """The simulator's verdict on its task."""
        return calls.ask(self._service(Trigger, names.CHECK_SUCCESS), Trigger.Request()).success

    def watch_camera(self, camera: str, callback: Callable[[float, Array], None]) -> None:
        """Calls back, on the client's thread, with each frame's stamp and colour image."""
        self._watch(
            RgbdFrame,
            names.frames(camera),
            lambda at, frame: callback(at, decode_color(frame.color)),
        )

    def watch_exposures(self, camera: str, callback: Callable[[float], None]) -> None:
        """Calls back with each stamp that the camera's driver publishes."""
        topic = names.realsense_topics(camera)["info_topic"]
        self._watch(CameraInfo, topic, lambda stamp, _: callback(stamp))

    def watch_commands(self, callback: Callable[[float], None]) -> None:
        """Calls back with the stamp of the observation that each joint command answers."""
        self._watch(JointTrajectory, names.JOINT_COMMAND, lambda stamp, _: callback(stamp))

    def watch_state(self, callback: Callable[[float, Any], None]) -> None:
        """Calls back with each stamp and its RobotState."""
        self._watch(RobotState, names.ROBOT_STATE, callback)

    def _watch(self, kind: type, topic: str, callback: Callable[[float, Any], None]) -> None:
        self.node.create_subscription(
            kind,
            topic,
            lambda message: callback(convert.seconds(message.header.stamp), message),
            qos.reliable(10),
        )

    def _service(self, kind: type, name: str) -> Any:
        if name not in self._services:
            self._services[name] = self.node.create_client(kind, name)
        return self._services[name]

    def _call(self, kind: Any, name: str, **fields: Any) -> Any:
        return calls.call(self._service(kind, name), kind.Request(**fields), STUDY_TIMEOUT)


@contextlib.contextmanager
def connect(environment: Mapping[str, str] | None = None, namespace: str = "") -> Iterator[Client]:
    """A client of the graph that this shell's ROS variables, overlaid by ``environment``, reach."""
    context = rclpy.Context()
    with _overlay(environment or {}):  # the middleware reads its settings nowhere else
        rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
        node = rclpy.create_node(
            f"icl_robot_client_{os.getpid()}",
            context=context,
            namespace=namespace,
            start_parameter_services=False,
        )
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    closing = threading.Event()

    def spin() -> None:
        while not closing.is_set():
            executor.spin_once(timeout_sec=0.1)

    thread = threading.Thread(target=spin, daemon=True)
    thread.start()
    try:
        yield Client(node)
    finally:
        closing.set()
        thread.join()
        executor.shutdown()
        node.destroy_node()
        context.try_shutdown()


@contextlib.contextmanager
def _overlay(environment: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in environment if name in os.environ}
    os.environ.update(environment)
    try:
        yield
    finally:
        for name in environment:
            del os.environ[name]
        os.environ.update(before)
