"""The graph as data, and the launch files that map it. None of this starts ROS."""

import re
import runpy
import sys
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from icl_robot.errors import UserError
from icl_robot.nodes.domains import SIM_DOMAIN, private_domain
from icl_robot.nodes.graph import (
    CONFIG,
    NODES,
    RealOptions,
    SimOptions,
    TeleopOptions,
    default_store,
    real_graph,
    sim_graph,
    teleop_graph,
)
from icl_robot.nodes.pairing import StampPairer
from icl_robot.nodes.processes import Processes

ROOT = Path(__file__).parents[1]


def test_the_simulation_ignores_the_shells_domain_and_store(monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", "5")
    graph = sim_graph(SimOptions())
    assert graph.environment["ROS_DOMAIN_ID"] == str(SIM_DOMAIN)
    assert graph.environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
    assert Path(graph.nodes["memory"]["store"]) != default_store()
    with pytest.raises(UserError, match="domain must be 1 to 101"):
        sim_graph(SimOptions(domain=0))


def test_private_domains_differ():
    with private_domain() as first, private_domain() as second:
        assert len({first, second, SIM_DOMAIN}) == 3


def test_a_parameter_file_overrides_the_defaults(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text(
        "/**: {ros__parameters: {front: {pose: [1, 0, 0.5, 0, 0, 0, 1]}}}\n"
        "guard: {ros__parameters: {tool_speed: 0.1}}\n"
    )
    nodes = sim_graph(SimOptions(params=path)).nodes
    assert nodes["guard"]["tool_speed"] == 0.1 and "tool_speed" not in nodes["policy"]
    assert nodes["camera"]["front.mount"] == "base"
    assert repr(nodes["camera"]["front.pose"]) == "[1.0, 0.0, 0.5, 0.0, 0.0, 0.0, 1.0]"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[", "cannot read"),
        ("- guard", "must map each node"),
        ("guard: 1", "ros__parameters"),
        ("gard: {ros__parameters: {}}", "'gard'; choose from .*guard"),
        ("guard:\n  ros__parameters:\n  tool_speed: 0.1", "'tool_speed'; indent it"),
        ("guard: {ros__parameters: {speed: 0.1}}\nguard:", "line 2 repeats the key 'guard'"),
        ("/**: {ros__parameters: {a.b: 1, a: {b: 2}}}", "gives a.b twice"),
        ("guard: {ros__parameters: {keep_out: [1, x]}}", "keep_out must be .* of one kind"),
        ("guard: {ros__parameters: {keep_out: [[1, 2], [3]]}}", "rows of keep_out differ"),
        ("guard: {ros__parameters: {prefix: left_}}", "move prefix from the guard section"),
        ("/**: {ros__parameters: {robot: fr4}}", "'fr4'; choose from .*fr3"),
        ("/**: {ros__parameters: {robot: ur3e}}", "start it as ur"),
    ],
)
def test_a_bad_parameter_file_is_explained(tmp_path, text, complaint):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(UserError, match=complaint):
        real_graph("franka", RealOptions(tmp_path / "bad.yaml"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_is_read_as_people_save_it(tmp_path, encoding):
    text = (
        "# für den Tisch\r\n/**/guard:\r\n  ros__parameters:\r\n    table_clearance: 5e-3\r\n"
        "    keep_out: [[0, 0, 0, 1, 1, 0.5]]\r\n    workspace_min: []\r\n    speed:\r\npolicy:\r\n"
    )
    (tmp_path / "mine.yaml").write_bytes(text.encode(encoding))
    guard = real_graph("ur", RealOptions(tmp_path / "mine.yaml")).nodes["guard"]
    assert (guard["table_clearance"], guard["keep_out"]) == (0.005, [0, 0, 0, 1, 1, 0.5])
    assert not guard.keys() & {"workspace_min", "speed"}


def test_paths_count_from_the_parameter_file(tmp_path):
    """The nodes run in a temporary folder, which would take the recordings with it."""
    (tmp_path / "arm.yaml").write_text("based_on: ur5e")
    path = tmp_path / "mine.yaml"
    path.write_text("/**: {ros__parameters: {store: demos, robot: arm.yaml}}")
    recorder = real_graph("ur", RealOptions(path)).nodes["recorder"]
    assert recorder["store"] == str(tmp_path / "demos")
    assert recorder["robot"] == str(tmp_path / "arm.yaml")
    path.write_text('/**: {ros__parameters: {store: ""}}')
    assert real_graph("ur", RealOptions(path)).nodes["memory"]["store"] == str(default_store())


@pytest.mark.parametrize("family", ["franka", "ur"])
def test_a_shipped_file_cannot_be_armed_until_it_is_edited(family, tmp_path):
    guard = real_graph(family, RealOptions()).nodes["guard"]
    assert not guard.keys() & {"workspace_min", "workspace_max", "start_armed", "tool.xyz"}
    assert ("gripper" in guard) == (family == "franka")
    text = (CONFIG / f"{family}.yaml").read_text()
    (tmp_path / "mine.yaml").write_text(re.sub(r"(?m)^    # ( *[a-z_]+:)", r"    \1", text))
    guard = real_graph(family, RealOptions(tmp_path / "mine.yaml")).nodes["guard"]
    assert guard.keys() >= {"workspace_min", "workspace_max", "gripper", "tool.xyz", "keep_out"}


def test_a_real_graph_reaches_as_far_as_the_shell_says_with_one_thread(monkeypatch):
    def profile():
        return real_graph("ur", RealOptions()).environment.get("FASTRTPS_DEFAULT_PROFILES_FILE")

    for name in ("FASTRTPS_DEFAULT_PROFILES_FILE", "ROS_LOCALHOST_ONLY", "ROS_DISTRO"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET")
    environment = real_graph("ur", RealOptions()).environment
    assert environment["OMP_NUM_THREADS"] == "1" and "ROS_DOMAIN_ID" not in environment
    assert "UDPv4" in Path(profile()).read_text()
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    assert "UDPv4" not in Path(profile()).read_text()
    monkeypatch.setenv("ROS_DISTRO", "humble")  # which ignores the range
    assert "UDPv4" in Path(profile()).read_text()
    monkeypatch.setenv("FASTRTPS_DEFAULT_PROFILES_FILE", "mine.xml")
    assert profile() is None


def test_each_namespace_has_its_own_store():
    graphs = [real_graph("ur", RealOptions(namespace=name)) for name in ("", "left", "/a/left/")]
    assert [graph.namespace for graph in graphs] == ["", "/left", "/a/left"]
    assert len({graph.nodes["memory"]["store"] for graph in graphs}) == 3
    with pytest.raises(UserError, match="a namespace is"):
        real_graph("ur", RealOptions(namespace="../left"))


@pytest.fixture
def spawner(tmp_path, monkeypatch):
    """In place of controller_manager's, a program that notes its arguments."""
    path = tmp_path / "lib" / "controller_manager" / "spawner"
    path.parent.mkdir(parents=True)
    path.write_text(
        f'#!/bin/sh\necho "$@" > {tmp_path}/part.$1; mv {tmp_path}/part.$1 {tmp_path}/$1\n'
    )
    path.chmod(0o755)
    monkeypatch.setenv("AMENT_PREFIX_PATH", f"/nowhere:{tmp_path}")
    return path


def test_a_franka_gets_an_effort_controller_for_its_own_joints(tmp_path, spawner):
    (tmp_path / "mine.yaml").write_text("/**: {ros__parameters: {robot: fer, prefix: left_}}")
    graph = real_graph("franka", RealOptions(tmp_path / "mine.yaml", namespace="a"))
    stiff, limp = "fer_arm_controller", "gravity_compensation_example_controller"
    with Processes(replace(graph, nodes={})):
        deadline = time.monotonic() + 10.0
        while not all((tmp_path / name).exists() for name in (stiff, limp)):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        words = {name: (tmp_path / name).read_text().split() for name in (stiff, limp)}
        file = yaml.safe_load(Path(words[stiff][2]).read_text())["/**"]
    assert "--inactive" in words[limp] and "--inactive" not in words[stiff]
    assert words[stiff][-1] == "__ns:=/a"
    arm, guiding = (file[name]["ros__parameters"] for name in (stiff, limp))
    assert arm["command_interfaces"] == ["effort"]
    assert arm["joints"] == [f"left_fer_joint{number}" for number in range(1, 8)]
    assert [arm["gains"][name]["p"] for name in arm["joints"]] == [600] * 4 + [250, 150, 50]
    assert (guiding["robot_type"], guiding["arm_prefix"]) == ("fer", "left")


def test_pairing_skips_what_lost_its_partner():
    pairer = StampPairer(tolerance=0.01)
    assert pairer.add(0, 1.0, "colour 1") is None
    assert pairer.add(0, 2.0, "colour 2") is None
    assert pairer.add(1, 2.005, "depth 2") == ("colour 2", "depth 2")
    assert pairer.add(1, 1.0, "depth 1") is None


@pytest.mark.parametrize(
    ("name", "given", "build", "spawners"),
    [
        (
            "sim",
            {"quirks": "true", "seed": "3"},
            lambda: sim_graph(SimOptions(seed=3, quirks=True)),
            0,
        ),
        ("franka", {"namespace": "a"}, lambda: real_graph("franka", RealOptions(namespace="a")), 2),
        ("ur", {"teleop": "hand"}, lambda: real_graph("ur", RealOptions(teleop="hand")), 0),
        ("teleop", {"skill": "1e3"}, lambda: teleop_graph(TeleopOptions(skill="1e3")), 0),
    ],
)
def test_a_launch_file_starts_the_same_graph(monkeypatch, spawner, name, given, build, spawners):
    # `launch` has no wheel, so these stand-ins only record what the file asks for.
    def record(*words, **named):
        return SimpleNamespace(words=words, **named)

    kinds = (
        "DeclareLaunchArgument",
        "ExecuteProcess",
        "LogInfo",
        "OpaqueFunction",
        "Shutdown",
        "Node",
    )
    actions = SimpleNamespace(**dict.fromkeys(kinds, record))
    launch = SimpleNamespace(LaunchContext=object, LaunchDescription=list)
    for package in ("launch", "launch_ros"):
        monkeypatch.setitem(sys.modules, package, launch)
        monkeypatch.setitem(sys.modules, f"{package}.actions", actions)
    file = runpy.run_path(str(ROOT / "launch" / f"{name}.launch.py"))
    *arguments, start = file["generate_launch_description"]()
    defaults = {argument.words[0]: argument.default_value for argument in arguments}

    started, graph = (
        start.function(SimpleNamespace(launch_configurations=defaults | given)),
        build(),
    )
    assert len(started) == len(graph.nodes) + spawners
    for node, (title, parameters) in zip(started, graph.nodes.items(), strict=False):
        assert (node.executable, node.namespace or "") == (f"{title}_node", graph.namespace)
        written = yaml.safe_load(Path(node.parameters[0]).read_text())
        assert written == {"/**": {"ros__parameters": parameters}}
        assert node.additional_env == graph.environment and title in node.on_exit.reason
    cmake = (ROOT / "CMakeLists.txt").read_text()
    assert f"foreach(node {' '.join(sorted(NODES))})" in cmake and "(teleop_node " in cmake
