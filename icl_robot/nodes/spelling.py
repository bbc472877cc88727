"""Mistyped parameters. What is valid is whatever the nodes declare, so there is no second list."""

import difflib
import threading
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from icl_robot.errors import UserError
from icl_robot.nodes.remote_parameters import RemoteParameters

if TYPE_CHECKING:
    from icl_robot.nodes.shell import Shell

_PLUMBING = ("shared_keys", "proofread.", "qos_overrides.", "start_type_description_service")
PATIENCE = 3600.0  # seconds; the policy node's first start downloads its model


def check_spelling(node: "Shell") -> None:
    """Call it once ``node`` has declared its parameters. It, or later a timer of its, raises."""
    shared = node.texts("shared_keys", "Keys that may be meant for other nodes")
    keys = node.texts("proofread.keys", "Keys that one of proofread.nodes must declare")
    peers = node.texts("proofread.nodes", "The graph's nodes")
    given = node._parameter_overrides.keys() - shared  # rclpy has no public way to them
    _compare(given, node.get_parameters_by_prefix(""), f"the {node.get_name()} node has no")
    if keys:
        _ask_around(node, keys, peers)


def _ask_around(node: "Shell", keys: list[str], peers: list[str]) -> None:
    others = [RemoteParameters(node, peer) for peer in peers]
    answers: list[list[str]] = []

    def ask() -> None:
        for other in others:
            while other.is_there(PATIENCE):
                try:
                    answers.append(other.names(timeout=5.0))
                    break
                except UserError:  # it is still starting
                    continue

    def judge() -> None:
        if len(answers) == len(peers):
            timer.cancel()
            _compare(
                keys, {name for names in answers for name in names}, "under /**, no node has a"
            )

    threading.Thread(target=ask, daemon=True).start()
    timer = node.create_wall_timer(0.2, judge)


def _compare(given: Iterable[str], declared: Collection[str], subject: str) -> None:
    choices = sorted(name for name in declared if not name.startswith(_PLUMBING))
    for key in sorted(given):
        if key not in declared and not key.startswith(_PLUMBING):
            near = "".join(f"Is it {at}? " for at in difflib.get_close_matches(key, choices, 1))
            raise UserError(f"{subject} parameter {key!r}. {near}Choose from {', '.join(choices)}")
