"""The guard node, with the test as its clock, its arm and its policy."""

import numpy as np
import pytest
from rcl_interfaces.srv import GetParameters
from rosgraph_msgs.msg import Clock
from std_msgs.msg import String
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from icl_robot.motion.presets import load_preset
from icl_robot.motion.trajectory import JointCommand
from icl_robot.msg import GuardEvent, RobotState
from icl_robot.nodes import calls, convert, names, qos
from icl_robot.sim.arms import ARMS, write_urdf

PRESET = load_preset("franka")


def turn(joint, angle, seconds, width=0.08):
    """A command from home that turns one joint."""
    shares = np.linspace(0.1, 1.0, 10)
    positions = PRESET.home + np.outer(shares, np.eye(7)[joint]) * angle
    velocities = np.outer(shares < 1.0, np.eye(7)[joint]) * angle / seconds
    return JointCommand(shares * seconds, positions, velocities, width)


class Rig:
    def __init__(self, client, processes, listen, until):
        self.client, self.processes, self.until, node = client, processes, until, client.node
        self.arm = listen(client, JointTrajectory, names.controller_topic(PRESET.controller))
        self.hand = listen(client, JointTrajectory, names.controller_topic("gripper_controller"))
        self.events = listen(client, GuardEvent, names.GUARD_EVENTS)
        self.clock = node.create_publisher(Clock, names.CLOCK, 1)
        self.states = node.create_publisher(RobotState, names.ROBOT_STATE, 1)
        self.commands = node.create_publisher(JointTrajectory, names.JOINT_COMMAND, 1)
        self.barrier = node.create_client(GetParameters, "guard/get_parameters")
        self.urdf = node.create_publisher(String, names.ROBOT_DESCRIPTION, qos.LATCHED)
        self.urdf.publish(String(data=write_urdf(ARMS["franka"], PRESET)))
        self.now = 100.0
        until(self._obeys)

    def _obeys(self):
        self.advance(10.0)
        self.send(turn(0, 0.01, 0.2))
        return self.arm and self.hand

    def advance(self, seconds, with_state=True):
        self.now += seconds
        if with_state:
            state = RobotState(header=convert.header(self.now), positions=PRESET.home.tolist())
            self.states.publish(state)
        self.clock.publish(Clock(clock=convert.time_message(self.now)))
        self.settle()

    def send(self, command, age=0.0):
        self.commands.publish(convert.command_message(command, PRESET.joint_names, self.now - age))
        self.settle()

    def settle(self):
        """The guard has one thread, so by its answers it has read what was sent before."""
        for _ in range(3):
            calls.ask(self.barrier, GetParameters.Request(), 60.0)

    def reset(self):
        self.advance(10.0)
        self.send(turn(0, 0.01, 0.2), age=9.0)  # its refusal marks the end of earlier events
        self.until(lambda: self.events and convert.seconds(self.events[-1].stamp) > self.now - 1)
        for heard in (self.arm, self.hand, self.events):
            heard.clear()

    def passed_on(self, count=1):
        self.until(lambda: len(self.arm) >= count)
        return convert.trajectory_of(self.arm[count - 1], PRESET.joint_names)

    def event(self):
        return self.until(lambda: self.events)[0]


@pytest.fixture(scope="module")
def running(start_nodes, listen, until):
    with start_nodes(guard={"workspace_max": [0.9, 0.2, 1.2]}) as (client, processes):
        assert client.serves(names.STOP, 60.0)
        yield Rig(client, processes, listen, until)


@pytest.fixture
def rig(running):
    running.reset()
    return running


def test_a_safe_command_reaches_both_controllers(rig):
    command = turn(0, 0.2, 1.0, width=0.05)
    rig.send(command)
    times, positions, velocities = rig.passed_on()
    np.testing.assert_allclose(times, command.times, atol=1e-6)
    np.testing.assert_allclose(positions, command.positions)
    assert not velocities[-1].any()
    (point,) = rig.until(lambda: rig.hand)[0].points
    assert point.positions[0] == pytest.approx(0.025)  # one finger
    assert not rig.events


def test_nothing_passes_between_disarming_and_arming(rig):
    calls.call(rig.client.node.create_client(Trigger, names.DISARM), Trigger.Request())
    rig.advance(0.1)
    rig.send(turn(0, 0.2, 1.0))
    assert rig.event().cause == GuardEvent.DISARMED
    assert not rig.arm and not rig.hand
    rig.client.arm()
    rig.send(turn(0, 0.2, 1.0))
    assert rig.passed_on()[1][-1, 0] == pytest.approx(0.2)


def test_a_fast_command_is_slowed(rig):
    rig.send(turn(6, 2.0, 0.4))
    times, positions, _ = rig.passed_on()
    assert positions[-1, 6] == pytest.approx(PRESET.home[6] + 2.0)
    assert (np.diff(positions[:, 6]) / np.diff(times)).max() <= 0.6 * 5.26 + 1e-3


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (turn(6, 2.5, 3.0), "fr3_joint7 past its limit"),
        (turn(0, 1.0, 2.0), "out of the workspace"),
        (turn(0, np.nan, 1.0), "NaN"),
    ],
)
def test_an_unsafe_command_goes_nowhere(rig, command, reason):
    rig.send(command)
    assert rig.event().cause == GuardEvent.LIMIT
    assert reason in rig.event().reason
    assert not rig.arm and not rig.hand


def test_an_empty_message_is_refused(rig):
    rig.commands.publish(JointTrajectory())
    assert rig.event().cause == GuardEvent.LIMIT
    assert not rig.arm


def test_nothing_moves_on_an_old_state(rig):
    rig.advance(0.5, with_state=False)
    rig.send(turn(0, 0.2, 1.0))
    assert rig.event().cause == GuardEvent.STALE_STATE
    assert not rig.arm


def assert_brakes_near(rig, angle):
    times, positions, velocities = rig.passed_on(2)
    assert times[-1] <= 0.25 and not velocities.any()
    assert positions[-1, 0] == pytest.approx(angle, abs=0.02)


def test_the_arm_stops_when_its_state_does(rig):
    rig.send(turn(0, 0.3, 3.0))
    rig.advance(0.5, with_state=False)
    assert rig.event().cause == GuardEvent.STALE_STATE
    assert_brakes_near(rig, 0.05)
    assert len(rig.hand) == 1  # it keeps hold of what it has


def test_the_arm_stops_when_commands_do(rig):
    rig.send(turn(0, 0.3, 3.0))
    for _ in range(6):
        rig.advance(0.2)
    assert rig.event().cause == GuardEvent.STALE_COMMAND
    assert_brakes_near(rig, 0.12)


def test_a_stop_also_drops_the_command_on_its_way(rig):
    rig.send(turn(0, 0.3, 3.0))
    rig.advance(0.2)
    calls.call(rig.client.node.create_client(Trigger, names.STOP), Trigger.Request())
    assert_brakes_near(rig, 0.02)
    rig.send(turn(0, 0.3, 3.0), age=0.1)
    rig.send(turn(0, -0.1, 1.0))
    assert rig.passed_on(3)[1][-1, 0] == pytest.approx(-0.1)


def test_the_guard_brakes_as_it_ends(rig):
    rig.send(turn(0, 0.3, 3.0))
    rig.processes.stop("guard")
    assert_brakes_near(rig, 0.01)
