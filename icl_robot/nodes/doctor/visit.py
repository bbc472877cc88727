"""Gathers a survey of the drivers and the graph. It only listens and asks, so nothing moves."""

import contextlib
import time
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from geometry_msgs.msg import WrenchStamped
from rclpy.action import get_action_server_names_and_types_by_node
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState
from std_msgs.msg import Bool, Float64, String

from icl_robot.errors import UserError
from icl_robot.msg import Calibration, GuardStatus, RgbdFrame
from icl_robot.nodes import calls, graph, names
from icl_robot.nodes.doctor.arm import guess_robot
from icl_robot.nodes.doctor.control import PACKAGES
from icl_robot.nodes.doctor.ears import Ears
from icl_robot.nodes.doctor.survey import Survey
from icl_robot.nodes.names import ALIGNED, UNALIGNED
from icl_robot.nodes.parameter_files import EVERY_NODE, read_sections
from icl_robot.nodes.remote_parameters import RemoteParameters
from icl_robot.nodes.shell import preset_of
from icl_robot.nodes.static_tf import StaticTf

LISTENING = 2.0  # seconds
PATIENCE = 5.0  # for anything that should come at once
SETTLED = 1.2  # without a new topic or service, after which discovery is taken to be over


def visit(node: Node, params: Path | None = None) -> Survey:
    """Blocks for some seconds, while another thread spins ``node``."""
    survey, ears, tf = Survey(node.get_namespace().rstrip("/")), Ears(node), StaticTf(node)
    peers = {name: RemoteParameters(node, name) for name in graph.REAL_NODES}
    survey.missing_packages = [package for package in PACKAGES if find_spec(package) is None]
    _discover(node)
    ears.listen(String, names.ROBOT_DESCRIPTION)
    _wait(lambda: ears.has_heard(names.ROBOT_DESCRIPTION))
    urdf = ears.stream(names.ROBOT_DESCRIPTION).last
    _read_parameters(survey, peers, params, urdf.data if urdf else "")

    wanted = {names.ROBOT_DESCRIPTION: String, names.GUARD_STATUS: GuardStatus}
    if survey.preset is not None:
        wanted |= _topics(survey, ears)
        survey.controllers = _controllers(node, survey)
        if survey.sim_time:
            ears.follow_sim_time()
    stamped = [at for at, kind in wanted.items() if "header" in kind.get_fields_and_field_types()]

    def is_connected() -> bool:
        for topic, kind in wanted.items():  # again and again, since a publisher may show up late
            ears.listen(kind, topic)
        return all(map(ears.has_heard, stamped))

    _wait(is_connected)
    ears.restart()
    time.sleep(LISTENING if survey.preset else 0.0)
    survey.ended = ears.now()
    survey.streams |= {topic: ears.stream(topic) for topic in (*survey.streams, *wanted)}

    for stream in survey.streams.values():
        if hasattr(stream.last, "header"):
            frame = stream.last.header.frame_id.lstrip("/")
            survey.roots[frame] = tf.root_of(frame)[0]
    topics = node.get_topic_names_and_types()
    survey.topics = [name for name, _ in topics if node.count_publishers(name)]
    for name, namespace in node.get_node_names_and_namespaces():
        with contextlib.suppress(RuntimeError):  # the node has just gone
            served = get_action_server_names_and_types_by_node(node, name, namespace)
            survey.actions |= {action: kinds[0] for action, kinds in served}
    return survey


def _read_parameters(
    survey: Survey, peers: dict[str, RemoteParameters], params: Path | None, urdf: str
) -> None:
    """A running node's own; else the file's; else the shipped file's for the arm in the URDF."""
    guess = guess_robot(urdf)
    family = "ur" if guess.get("robot", "").startswith("ur") else "franka"
    file = read_sections(params or graph.CONFIG / f"{family}.yaml", graph.SECTIONS)
    shared = guess | file[EVERY_NODE] if params else file[EVERY_NODE] | guess
    parameters = {}
    for name, peer in peers.items():
        found = shared | file[name]
        with contextlib.suppress(UserError):  # it is starting, or it hangs
            if peer.is_there():
                found = peer.all(PATIENCE)
                survey.running.append(name)
        parameters[name] = {key: value for key, value in found.items() if value is not None}
    survey.parameters = parameters
    survey.sim_time = bool(parameters["guard"].get("use_sim_time"))
    if "guard" in survey.running or guess or (params and "robot" in parameters["guard"]):
        survey.preset = preset_of(parameters["guard"])


def _topics(survey: Survey, ears: Ears) -> dict[str, Any]:
    """Each topic that a check looks at, with its type. Who is on the others is noted at once."""
    wanted: dict[str, Any] = dict.fromkeys(survey.joint_topics, JointState)
    wanted[names.CALIBRATION] = Calibration
    if survey.wrench_topic:
        wanted[survey.wrench_topic] = WrenchStamped
    if survey.robot.family == "ur":
        wanted |= {names.UR_PROGRAM: Bool, names.UR_SCALING: Float64}
        if "ur_dashboard_msgs" not in survey.missing_packages:
            modes = import_module("ur_dashboard_msgs.msg")
            wanted |= {names.UR_SAFETY: modes.SafetyMode, names.UR_MODE: modes.RobotMode}
    controllers = [survey.controller]
    if survey.gripper_driver == "trajectory":
        controllers.append(survey.gripper_endpoint)
    for topic in map(names.controller_topic, controllers):
        survey.streams[topic] = ears.ends(topic)
    for camera in survey.cameras:
        aligned = survey.camera_topics(camera)[1]
        for topic in (aligned, aligned.replace(ALIGNED, UNALIGNED)):
            survey.streams[topic] = ears.ends(topic)
        *images, info = survey.camera_topics(camera)
        for topic in images:
            is_raw = not topic.endswith(("/compressed", "/compressedDepth"))
            wanted[topic] = Image if is_raw else CompressedImage
        wanted |= {info: CameraInfo, names.camera_fault(camera): String}
        wanted[names.frames(camera)] = RgbdFrame
    return wanted


def _controllers(node: Node, survey: Survey) -> dict[str, tuple[str, list[str]]] | None:
    if "controller_manager_msgs" in survey.missing_packages:
        return None
    kind = import_module("controller_manager_msgs.srv").ListControllers
    client = node.create_client(kind, names.LIST_CONTROLLERS)
    if not client.wait_for_service(SETTLED):
        return None
    try:
        listed = calls.ask(client, kind.Request(), PATIENCE).controller
    except UserError:
        return None
    return {at.name: (at.state, list(at.claimed_interfaces)) for at in listed}


def _discover(node: Node) -> None:
    known, since = 0, time.monotonic()

    def has_settled() -> bool:
        nonlocal known, since
        count = len(node.get_topic_names_and_types()) + len(node.get_service_names_and_types())
        if count != known:
            known, since = count, time.monotonic()
        # Another process's first announcement can take longer than the rest.
        return time.monotonic() - since > SETTLED and len(node.get_node_names()) > 1

    _wait(has_settled)


def _wait(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
