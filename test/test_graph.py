"""The graph as data, and the launch file that maps it. None of this starts ROS."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from icl_robot.errors import UserError
from icl_robot.nodes.domains import SIM_DOMAIN, private_domain
from icl_robot.nodes.graph import NODES, SimOptions, default_store, sim_graph
from icl_robot.nodes.pairing import StampPairer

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
        ("guard: 1", "ros__parameters"),
        ("gard: {ros__parameters: {}}", "gard"),
    ],
)
def test_a_bad_parameter_file_is_explained(tmp_path, text, complaint):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(UserError, match=complaint):
        sim_graph(SimOptions(params=tmp_path / "bad.yaml"))


def test_pairing_skips_what_lost_its_partner():
    pairer = StampPairer(tolerance=0.01)
    assert pairer.add(0, 1.0, "colour 1") is None
    assert pairer.add(0, 2.0, "colour 2") is None
    assert pairer.add(1, 2.005, "depth 2") == ("colour 2", "depth 2")
    assert pairer.add(1, 1.0, "depth 1") is None


def test_the_launch_file_starts_the_same_graph(monkeypatch):
    # `launch` has no wheel, so these stand-ins only record what the file asks for.
    def record(*words, **named):
        return SimpleNamespace(words=words, **named)

    actions = SimpleNamespace(
        DeclareLaunchArgument=record, OpaqueFunction=record, Shutdown=record, Node=record
    )
    launch = SimpleNamespace(LaunchContext=object, LaunchDescription=list)
    for name, module in {"launch": launch, "launch_ros": launch}.items():
        monkeypatch.setitem(sys.modules, name, module)
        monkeypatch.setitem(sys.modules, f"{name}.actions", actions)
    file = runpy.run_path(str(ROOT / "launch" / "sim.launch.py"))
    *arguments, start = file["generate_launch_description"]()
    given = {argument.words[0]: argument.default_value for argument in arguments}
    assert given.keys() == vars(SimOptions()).keys()

    nodes = start.function(SimpleNamespace(launch_configurations=given | {"robot": "ur5e"}))
    graph = sim_graph(SimOptions(robot="ur5e"))
    assert {node.executable: node.parameters for node in nodes} == {
        f"{name}_node": [parameters] for name, parameters in graph.nodes.items()
    }
    assert all(node.additional_env == graph.environment for node in nodes)
    assert f"foreach(node {' '.join(sorted(NODES))})" in (ROOT / "CMakeLists.txt").read_text()
