"""The recorder node's client."""

from collections.abc import Sequence

from rclpy.node import Node
from std_srvs.srv import Trigger

from icl_robot.memory.store import EpisodeInfo
from icl_robot.msg import Move
from icl_robot.nodes import calls, names
from icl_robot.nodes.remote_memory import STUDY_TIMEOUT, episode_of
from icl_robot.srv import CommitEpisode, DeleteEpisode, KeepRecording, ListEpisodes, StartRecording

# Apart from keep and discard, so that no stray button stores or loses an older recording.
LIST_UNFINISHED = "icl_robot/recorder/list_unfinished"
KEEP_UNFINISHED = "icl_robot/recorder/keep_unfinished"
DISCARD_UNFINISHED = "icl_robot/recorder/discard_unfinished"
NOT_RECORDING = "nothing is being recorded"


class RemoteRecorder:
    """Its calls block, so they must not come from the thread that spins ``node``."""

    def __init__(self, node: Node) -> None:
        self._start = node.create_client(StartRecording, names.START_RECORDING)
        self._keep = node.create_client(KeepRecording, names.KEEP_RECORDING)
        self._discard = node.create_client(Trigger, names.DISCARD_RECORDING)

    def start(self, skill: str = "", probe: bool = False) -> str:
        """Returns once the first observation is recorded, with a notice or an empty string."""
        request = StartRecording.Request(skill=skill, probe=probe)
        return str(calls.call(self._start, request, STUDY_TIMEOUT).message)

    def keep(self, moves: Sequence[Move] = ()) -> tuple[EpisodeInfo, str]:
        """The stored episode, and warnings about it, one a line."""
        response = calls.call(self._keep, KeepRecording.Request(moves=list(moves)), STUDY_TIMEOUT)
        return episode_of(response.episode), response.message

    def discard(self) -> None:
        calls.call(self._discard, Trigger.Request())


class RemoteSpool:
    """The recorder's unfinished recordings, with the interface of ``memory.unfinished.Spool``."""

    def __init__(self, node: Node) -> None:
        self._list = node.create_client(ListEpisodes, LIST_UNFINISHED)
        self._keep = node.create_client(CommitEpisode, KEEP_UNFINISHED)
        self._discard = node.create_client(DeleteEpisode, DISCARD_UNFINISHED)

    def recordings(self) -> list[EpisodeInfo]:
        response = calls.call(self._list, ListEpisodes.Request(), STUDY_TIMEOUT)
        return [*map(episode_of, response.episodes)]

    def keep(self, name: str, skill: str = "") -> tuple[EpisodeInfo, str]:
        request = CommitEpisode.Request(spool_name=name, skill=skill)
        response = calls.call(self._keep, request, STUDY_TIMEOUT)
        return episode_of(response.episode), response.message

    def discard(self, name: str) -> None:
        calls.call(self._discard, DeleteEpisode.Request(id=name))
