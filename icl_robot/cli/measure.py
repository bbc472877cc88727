"""The verbs that measure: eval and bench."""

import argparse
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from icl_robot.cli import options
from icl_robot.errors import UserError


class Suite(NamedTuple):
    """``icl_robot.evaluation.<name>.evaluate``, and which options it takes or needs."""

    about: str
    takes: tuple[str, ...]
    needs: tuple[str, ...] = ()


SIMULATED = ("robot", "policy", "demos", "episodes", "seed")
SUITES = {
    "basics": Suite("bowl, stack, button and drawer, in process", SIMULATED),
    "faults": Suite(
        "faults, crashes, drivers' quirks and a soak, through the ROS graph",
        ("robot", "episodes", "seed", "scenarios"),
    ),
    "graph": Suite("the bowl task through the ROS graph", SIMULATED),
    "photos": Suite("grasps on real RGB-D photographs", ("policy", "episodes", "seed"), ("data",)),
    "probe": Suite(
        "calibration, bumps, and tasks after a change",
        ("robot", "policy", "episodes", "seed", "scenarios", "data"),
    ),
}


def add_verbs(verbs: Any) -> None:
    parser = verbs.add_parser(
        "eval",
        help="measure a policy on a suite",
        epilog="suites:\n" + "\n".join(f"  {name:8} {it.about}" for name, it in SUITES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--robot", choices=options.ROBOTS)
    parser.add_argument("--policy", metavar="NAME")
    parser.add_argument("--demos", type=options.count, metavar="K", help="for each episode")
    parser.add_argument("--episodes", type=options.count, metavar="N", help="for each task")
    parser.add_argument("--seed", type=options.seed, metavar="S", help="tune only below 1000")
    parser.add_argument("--data", type=Path, metavar="DIR", help="the real recordings")
    parser.add_argument("--scenarios", nargs="+", metavar="NAME", help="only these")
    parser.add_argument("--json", type=options.output, metavar="FILE", help="write every record")
    parser.set_defaults(verb=evaluate)

    parser = verbs.add_parser("bench", help="time the policy, alone and through the graph")
    parser.add_argument("--json", type=options.output, metavar="FILE", help="write every figure")
    parser.set_defaults(verb=bench)


def evaluate(arguments: argparse.Namespace) -> int:
    name, suite = arguments.suite, SUITES[arguments.suite]
    known = {option for each in SUITES.values() for option in each.takes + each.needs}
    given = {key: at for key, at in vars(arguments).items() if key in known and at is not None}
    for option in sorted(given.keys() - {*suite.takes, *suite.needs}):
        raise UserError(f"the {name} suite takes no --{option}")
    for option in sorted(set(suite.needs) - given.keys()):
        raise UserError(f"the {name} suite needs --{option}")
    report = import_module(f"icl_robot.evaluation.{name}").evaluate(**given)
    _print_figures(report["summary"])
    options.write_json(arguments.json, report)
    return 0


def bench(arguments: argparse.Namespace) -> int:
    from icl_robot.evaluation.bench import benchmark

    report = benchmark()
    print(f"{'':24}{'median ms':>10}{'p95 ms':>10}{'samples':>9}")
    for name, row in report["summary"].items():
        print(f"{name:24}{row['median_ms']:10.1f}{row['p95_ms']:10.1f}{row['samples']:9}")
    options.write_json(arguments.json, report)
    return 0


def _print_figures(figures: dict[str, Any], indent: str = "") -> None:
    for name, value in figures.items():
        if isinstance(value, dict):
            print(f"{indent}{name}")
            _print_figures(value, indent + "  ")
        else:
            print(f"{indent + name:44} {_formatted(value)}")


def _formatted(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_formatted, value))}]"
    return f"{value:.3g}" if isinstance(value, float) else str(value)
