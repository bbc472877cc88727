"""Every kind of fault that the suite injects, each as a context that ends with its repair."""

import contextlib
import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from icl_robot.errors import UserError
from icl_robot.evaluation.movers import Stage, wait_for
from icl_robot.motion.trajectory import JointCommand
from icl_robot.nodes.graph import REAL_NODES
from icl_robot.nodes.simulated.bench import FAULTS, HARMLESS

ANY_MOVER = ("sweep", "skill", "probe")


@dataclass(frozen=True)
class Kind:
    """``movers`` take turns to have the arm when the fault comes."""

    inject: Callable[[Stage], AbstractContextManager[None]]
    movers: tuple[str, ...] = ANY_MOVER


@contextlib.contextmanager
def _kill(node: str, stage: Stage) -> Iterator[None]:
    stage.remains.kill(stage.processes.running[node])
    yield
    stage.processes.stop(node)
    stage.pulses.listen()
    stage.processes.start(node)
    if node == "guard":
        wait_for(lambda: not stage.client.guard.status().armed, "the guard to start again")
    else:
        sign = SIGNS_OF_LIFE.get(node, f"{node} node")
        wait_for(lambda: sign in str(stage.pulses.listen()), f"the {node} node to start again")


@contextlib.contextmanager
def _freeze(node: str, stage: Stage) -> Iterator[None]:
    stage.processes.running[node].send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        stage.processes.running[node].send_signal(signal.SIGCONT)


@contextlib.contextmanager
def _in_driver(fault: str, stage: Stage) -> Iterator[None]:
    stage.client.disturb(fault)
    yield
    stage.client.disturb(fault, active=False)


def _once(act: Callable[[Stage], object]) -> Callable[[Stage], AbstractContextManager[None]]:
    def inject(stage: Stage) -> AbstractContextManager[None]:
        act(stage)
        return contextlib.nullcontext()

    return inject


def _bad_command(make: Callable[[Stage], JointCommand]) -> Kind:
    return Kind(_once(lambda stage: stage.lease.move(make(stage), stage.stamp)), ("sweep",))


def _turning(stage: Stage, joint: int, to: float) -> JointCommand:
    """In steps that are too small to count as jumps."""
    positions = np.tile(stage.joints, (60, 1))
    positions[:, joint] = np.linspace(stage.joints[joint], to, 61)[1:]
    times = 0.1 * np.arange(1, 61)
    return JointCommand.through(times, positions, stage.joints, stage.preset.max_width)


def _other_branch(stage: Stage) -> JointCommand:
    command = stage.toward(stage.destination)
    command.positions[5:, -1] -= np.pi / 2
    return command


def _second_client(stage: Stage) -> None:
    stage.intruder.command_guard(stage.toward(stage.preset.home))
    if stage.intruder.gets_the_arm():
        raise UserError("a second client was given the arm")


@contextlib.contextmanager
def _keep_out(stage: Stage) -> Iterator[None]:
    ahead = stage.kinematics.base_from_tcp(stage.destination)[:3, 3]
    stage.client.guard.set_keep_out([*(ahead - 0.03), *(ahead + 0.03)])
    yield


@contextlib.contextmanager
def _unplug(stage: Stage) -> Iterator[None]:
    stage.gamepad.plugged = False
    yield
    stage.gamepad.plugged = True  # with its dead-man and its stick still held


SIGNS_OF_LIFE = {"camera": "front camera", "proprio": "gripper"}
# A probe would wait for the answer of a recorder that has gone.
_MOVERS = {"recorder": ("sweep", "skill"), "policy": ("skill", "probe"), "teleop": ("gamepad",)}

KINDS = {
    **{
        f"{node}_{name}": Kind(partial(harm, node), _MOVERS.get(node, ANY_MOVER))
        for node in ("teleop", *REAL_NODES)
        for name, harm in (("killed", _kill), ("frozen", _freeze))
    },
    **{fault: Kind(partial(_in_driver, fault)) for fault in FAULTS if fault not in HARMLESS},
    # At a low speed, an arm that stands still may just be pressing on something.
    **{fault: Kind(partial(_in_driver, fault), ("sweep",)) for fault in ("jam", "controller_off")},
    "command_nan": _bad_command(
        lambda stage: (
            replace(stage.toward(stage.destination), gripper_width=np.nan)
            if stage.rng.random() < 0.3
            else stage.toward(np.nan * stage.joints)
        )
    ),
    "command_past_joint_limit": _bad_command(
        lambda stage: _turning(stage, -1, stage.kinematics.upper[-1] + 0.1)
    ),
    "command_out_of_workspace": _bad_command(lambda stage: _turning(stage, 0, 2.5)),
    "command_into_table": _bad_command(
        lambda stage: stage.toward(stage.posture_at((0.5, 0.0, -0.05)))
    ),
    "command_on_other_branch": _bad_command(_other_branch),
    "second_client": Kind(_once(_second_client)),
    "second_publisher": Kind(
        _once(lambda stage: stage.intruder.command_controller(stage.toward(stage.preset.home, 5.0)))
    ),
    "keep_out_appears": Kind(_keep_out, ("sweep",)),
    "stop_command": Kind(_once(lambda stage: stage.client.guard.stop())),
    "gamepad_unplugged": Kind(_unplug, ("gamepad",)),
}
