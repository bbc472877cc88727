"""One episode in the simulator, in lockstep: show, rearrange, run, judge."""

from collections.abc import Callable
from typing import Any

from icl_robot.agent import Actor, Agent, Decision
from icl_robot.context.chunk import Status
from icl_robot.context.demo import Demo
from icl_robot.errors import UserError
from icl_robot.evaluation.replay import BlindReplay
from icl_robot.sim.layouts import TASKS
from icl_robot.sim.teacher import record_demo
from icl_robot.sim.workcell import Workcell

CONDITIONS = ("success", "blind_replay", "wrong_demo", "cross_arm")
PERIOD = 0.2
TIME_LIMIT = 60.0  # simulated seconds; a demo takes 6 to 15
SETTLING = 0.5
RETAKES = 3

Watcher = Callable[[Workcell, Decision], None]


def run_episode(
    policy: Actor,
    robot: str,
    task: str,
    seed: int,
    condition: str = "success",
    demos: int = 1,
    watch: Watcher | None = None,
) -> dict[str, Any]:
    """The episode's record. Every condition has the same objects and layout for a given seed.

    Args:
        condition: ``success`` is the policy with the right demos. ``blind_replay`` ignores the
            policy, ``wrong_demo`` shows another task, and ``cross_arm`` shows it on the other arm.
        watch: Called after each decision, before the arm moves.
    """
    if condition not in CONDITIONS:
        raise UserError(f"unknown condition {condition!r}; choose from {', '.join(CONDITIONS)}")
    cell = stage = Workcell(robot, task, seed)
    if condition == "wrong_demo":
        stage = Workcell(robot, TASKS[(TASKS.index(task) + 1) % len(TASKS)], seed)
    elif condition == "cross_arm":
        stage = Workcell("franka" if robot == "ur5e" else "ur5e", task, seed)
    shown = _show(stage, demos)
    cell.rearrange(0)
    agent = Agent(BlindReplay() if condition == "blind_replay" else policy, cell.kinematics)
    start = cell.time
    try:
        agent.start(shown)
    except UserError as error:
        decision = Decision(None, Status.REFUSED, f"the demo was rejected: {error}", 0.0)
    else:
        decision = run_to_end(agent, cell, watch)
    seconds = cell.time - start
    cell.advance(SETTLING)
    timed_out = decision.status == Status.RUNNING
    return {
        "robot": robot,
        "task": task,
        "seed": seed,
        "condition": condition,
        "success": cell.succeeded() and not timed_out,
        "status": "timeout" if timed_out else str(decision.status),
        "reason": decision.reason,
        "progress": float(decision.progress),
        "seconds": round(seconds, 3),
    }


def _show(cell: Workcell, count: int) -> list[Demo]:
    """Demos in layouts of their own. Like a person, the teacher redoes one that went wrong."""
    demos = []
    for take in range(count + RETAKES):
        if take:
            cell.rearrange(take)
        demo = record_demo(cell, take)
        if cell.succeeded():
            demos.append(demo)
        if len(demos) == count:
            return demos
    raise RuntimeError(f"the teacher keeps failing at {cell.task} with seed {cell.seed}")


def run_to_end(agent: Agent, cell: Workcell, watch: Watcher | None = None) -> Decision:
    deadline = cell.time + TIME_LIMIT
    while True:
        decision = agent.step(cell.observe())
        if watch is not None:
            watch(cell, decision)
        if decision.status != Status.RUNNING or cell.time >= deadline:
            return decision
        if decision.command is not None:
            cell.follow(decision.command)
        cell.advance(PERIOD)
