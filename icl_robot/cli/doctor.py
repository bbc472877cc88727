"""The doctor verb."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from icl_robot.cli import options


def add_verbs(verbs: Any) -> None:
    parser = verbs.add_parser("doctor", help="check the drivers and the graph; nothing moves")
    options.add_graph_choice(parser)
    parser.add_argument("--params", type=Path, metavar="FILE", help="for a graph that is not up")
    parser.add_argument(
        "--json", nargs="?", const="-", metavar="FILE", help="the findings, printed or in a file"
    )
    parser.set_defaults(verb=doctor)


def doctor(arguments: argparse.Namespace) -> int:
    from icl_robot.nodes.doctor.judge import judge
    from icl_robot.nodes.doctor.survey import FAULT, WARNING
    from icl_robot.nodes.doctor.visit import visit

    with options.connect(arguments) as client:
        findings = judge(visit(client.node, arguments.params))
    faults, warnings = (sum(at.level == level for at in findings) for level in (FAULT, WARNING))
    summary = {"faults": faults, "warnings": warnings}
    report = {"summary": summary, "findings": [asdict(finding) for finding in findings]}
    if arguments.json == "-":
        print(json.dumps(report, indent=2))
        return int(faults > 0)
    width = max(len(finding.check) for finding in findings)
    for finding in findings:
        print(f"{finding.level:8}{finding.check:{width}}  {finding.detail}")
        if finding.fix:
            print(f"{'fix':>{8 + width}}: {finding.fix}")
    print(f"Faults: {faults}. Warnings: {warnings}.")
    options.write_json(arguments.json and Path(arguments.json).expanduser(), report)
    return int(faults > 0)
