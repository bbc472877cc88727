"""The recorder node: spools a demonstration to disk, and hands it to the memory node."""

import sys
from dataclasses import dataclass
from pathlib import Path

from rclpy.callback_groups import ReentrantCallbackGroup
from std_srvs.srv import Trigger

from icl_robot.errors import UserError
from icl_robot.formats.episode import EpisodeWriter
from icl_robot.memory.store import MAX_SKILL_LENGTH, Store
from icl_robot.nodes import calls, names
from icl_robot.nodes.graph import default_store
from icl_robot.nodes.observations import ObservationStream, Snapshot
from icl_robot.nodes.shell import Shell, serve
from icl_robot.srv import CommitEpisode, KeepRecording, StartRecording

MAX_GAP = 0.5  # seconds between observations that are worth a warning


@dataclass
class Recording:
    skill: str
    path: Path
    writer: EpisodeWriter
    started: float
    last_stamp: float
    count: int = 0
    longest_gap: float = 0.0
    fault: str = ""


class RecorderNode(Shell):
    def __init__(self) -> None:
        super().__init__("recorder")
        root = self.parameter("store", str(default_store()), "The memory node's folder")
        self._store = Store(Path(root))
        self._joint_names = self.robot_preset().joint_names
        self._max_duration = self.positive("max_duration", 600.0, "Seconds to record, at most")
        self._recording: Recording | None = None
        self._stream = ObservationStream(self, self._on_snapshot, backlog=30)
        self._commit = self.create_client(CommitEpisode, names.COMMIT_EPISODE)
        self.create_service(StartRecording, names.START_RECORDING, self._on_start)
        self.create_service(Trigger, names.DISCARD_RECORDING, self._on_discard)
        self.create_service(
            KeepRecording,
            names.KEEP_RECORDING,
            self._on_keep,
            callback_group=ReentrantCallbackGroup(),
        )

    def close(self) -> None:
        if self._recording is not None:
            self.get_logger().warning(f"the unfinished recording stays in {self._finish().path}")

    def _on_snapshot(self, snapshot: Snapshot) -> None:
        recording = self._recording
        if recording is None or recording.fault or snapshot.stamp < recording.last_stamp:
            return
        try:
            if snapshot.stamp - recording.started > self._max_duration:
                raise UserError(f"it ran past max_duration, {self._max_duration:.0f} s")
            recording.writer.write(snapshot.decode())
        except (UserError, OSError) as error:
            recording.fault = str(error)
            self.get_logger().error(f"the recording failed: {error}")
            return
        recording.count += 1
        recording.longest_gap = max(recording.longest_gap, snapshot.stamp - recording.last_stamp)
        recording.last_stamp = snapshot.stamp

    def _on_start(
        self, request: StartRecording.Request, response: StartRecording.Response
    ) -> StartRecording.Response:
        with self.answering(response):
            if self._recording is not None:
                raise UserError(f"{self._recording.skill!r} is being recorded; keep or discard it")
            if not request.skill.strip():
                raise UserError("the skill needs a name")
            if len(request.skill) > MAX_SKILL_LENGTH:
                raise UserError(f"a skill's name has at most {MAX_SKILL_LENGTH} characters")
            path, now = self._store.spool_path(), self.now()
            writer = EpisodeWriter(path, self._joint_names)
            self._recording = Recording(request.skill, path, writer, now, now)
        return response

    async def _on_keep(
        self, _: KeepRecording.Request, response: KeepRecording.Response
    ) -> KeepRecording.Response:
        with self.answering(response):
            recording = self._finish()
            if recording.fault or recording.count < 2:
                self._store.discard(recording.path)
                cause = recording.fault or f"it is empty: {self._stream.why_silent()}"
                raise UserError(f"the recording was not kept, because {cause}")
            gap = max(recording.longest_gap, self.now() - recording.last_stamp)
            request = CommitEpisode.Request(skill=recording.skill, spool_name=recording.path.name)
            try:
                stored = await self.in_thread(lambda: calls.call(self._commit, request, 120.0))
            except UserError as error:
                raise UserError(f"{error}\nThe recording stays in {recording.path}") from error
            response.episode = stored.episode
            if gap > MAX_GAP:
                response.message = f"the recording has a gap of {gap:.1f} s"
        return response

    def _on_discard(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        with self.answering(response):
            self._store.discard(self._finish().path)
        return response

    def _finish(self) -> Recording:
        recording, self._recording = self._recording, None
        if recording is None:
            raise UserError("nothing is being recorded")
        recording.writer.close()
        return recording


def main() -> int:
    return serve(RecorderNode)


if __name__ == "__main__":
    sys.exit(main())
