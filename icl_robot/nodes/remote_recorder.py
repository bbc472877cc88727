"""The recorder node's client."""

from collections.abc import Sequence

from rclpy.node import Node
from std_srvs.srv import Trigger

from icl_robot.memory.store import EpisodeInfo
from icl_robot.msg import Move
from icl_robot.nodes import calls, names
from icl_robot.nodes.remote_memory import STUDY_TIMEOUT, episode_of
from icl_robot.srv import KeepRecording, StartRecording


class RemoteRecorder:
    """Its calls block, so they must not come from the thread that spins ``node``."""

    def __init__(self, node: Node) -> None:
        self._start = node.create_client(StartRecording, names.START_RECORDING)
        self._keep = node.create_client(KeepRecording, names.KEEP_RECORDING)
        self._discard = node.create_client(Trigger, names.DISCARD_RECORDING)

    def start(self, skill: str = "", probe: bool = False) -> None:
        """Returns once the first observation is recorded."""
        calls.call(self._start, StartRecording.Request(skill=skill, probe=probe), STUDY_TIMEOUT)

    def keep(self, moves: Sequence[Move] = ()) -> tuple[EpisodeInfo, str]:
        """The stored episode, and a warning about it or an empty string."""
        response = calls.call(self._keep, KeepRecording.Request(moves=list(moves)), STUDY_TIMEOUT)
        return episode_of(response.episode), response.message

    def discard(self) -> None:
        calls.call(self._discard, Trigger.Request())
