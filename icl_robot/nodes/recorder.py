"""The recorder node: spools a demonstration or a probe to disk, for the memory node to keep."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

from rclpy.callback_groups import ReentrantCallbackGroup
from std_srvs.srv import Trigger

from icl_robot.errors import UserError
from icl_robot.formats.episode import EpisodeWriter
from icl_robot.memory.store import MAX_SKILL_LENGTH, Store
from icl_robot.nodes import calls, names
from icl_robot.nodes.graph import default_store
from icl_robot.nodes.observations import ObservationStream, Snapshot
from icl_robot.nodes.pulse import Pulse
from icl_robot.nodes.recording import Recording
from icl_robot.nodes.remote_memory import RemoteMemory
from icl_robot.nodes.shell import Shell, serve
from icl_robot.srv import CommitEpisode, KeepRecording, StartRecording

MAX_GAP = 0.5  # seconds between observations that are worth a warning
PATIENCE = 10.0  # wall seconds to wait for an observation


class RecorderNode(Shell):
    def __init__(self) -> None:
        super().__init__("recorder")
        root = self.parameter("store", str(default_store()), "The memory node's folder")
        self._store = Store(Path(root))
        self._joint_names = self.robot_preset().joint_names
        self._max_duration = self.positive("max_duration", 600.0, "Seconds to record, at most")
        self._recording: Recording | None = None
        self._stream = ObservationStream(self, self._on_snapshot, backlog=30)
        self._memory = RemoteMemory(self)
        self._commit = self.create_client(CommitEpisode, names.COMMIT_EPISODE)
        slow = ReentrantCallbackGroup()
        self.create_service(
            StartRecording, names.START_RECORDING, self._on_start, callback_group=slow
        )
        self.create_service(KeepRecording, names.KEEP_RECORDING, self._on_keep, callback_group=slow)
        self.create_service(Trigger, names.DISCARD_RECORDING, self._on_discard)
        Pulse(self, "recorder node").keep_up()

    def close(self) -> None:
        if self._recording is not None:
            path = self._finish().writer.path
            self.get_logger().warning(f"the unfinished recording stays in {path}")

    def _on_snapshot(self, snapshot: Snapshot) -> None:
        recording = self._recording
        if recording is None or recording.fault or snapshot.stamp < recording.last_stamp:
            return
        try:
            if snapshot.stamp - recording.started > self._max_duration:
                raise UserError(f"it ran past max_duration, {self._max_duration:.0f} s")
            recording.add(snapshot)
        except Exception as error:
            recording.fault = self.explain(error)
            self.get_logger().error(f"the recording failed: {recording.fault}")

    async def _on_start(
        self, request: StartRecording.Request, response: StartRecording.Response
    ) -> StartRecording.Response:
        with self.answering(response):
            if not (request.skill.strip() or request.probe):
                raise UserError("the skill needs a name")
            if len(request.skill) > MAX_SKILL_LENGTH:
                raise UserError(f"a skill's name has at most {MAX_SKILL_LENGTH} characters")
            stored = None if request.probe else await self.in_thread(self._memory.calibration)
            if self._recording is not None and self._recording.fault:
                self.close()
            if self._recording is not None:
                busy = "a probe" if self._recording.is_probe else repr(self._recording.skill)
                raise UserError(f"{busy} is being recorded; end it with `icl-robot recording`")
            writer = EpisodeWriter(self._store.spool_path(), self._joint_names)
            keep = self._memory.keep_calibration_later
            self._recording = recording = Recording(request.skill, writer, self.now(), stored, keep)
            await self._until(lambda: bool(writer.count or recording.fault))
            if not writer.count and recording is self._recording:
                self._store.discard(self._finish().writer.path)
                raise UserError(f"cannot record: {recording.fault or self._stream.why_silent()}")
        return response

    async def _on_keep(
        self, request: KeepRecording.Request, response: KeepRecording.Response
    ) -> KeepRecording.Response:
        with self.answering(response):
            end = self.now()  # frames from before it may still be on their way
            if (current := self._recording) is not None:
                if current.is_probe != bool(request.moves):
                    raise UserError("a probe is kept with its moves, and a demonstration without")
                await self._until(lambda: current.last_stamp >= end or bool(current.fault))
            recording = self._finish()
            path = recording.writer.path
            if recording.fault or recording.writer.count < 2:
                self._store.discard(path)
                cause = recording.fault or f"it is empty: {self._stream.why_silent()}"
                raise UserError(f"the recording was not kept, because {cause}")
            gap = max(recording.longest_gap, end - recording.last_stamp)
            commit = CommitEpisode.Request(
                skill=recording.skill, spool_name=path.name, moves=request.moves
            )
            try:
                stored = await self.in_thread(lambda: calls.call(self._commit, commit, 120.0))
            except UserError as error:
                raise UserError(f"{error}\nThe recording stays in {path}") from error
            response.episode = stored.episode
            gaps = f"the recording has a gap of {gap:.1f} s" if gap > MAX_GAP else ""
            response.message = "; ".join(filter(None, (gaps, recording.bump)))
        return response

    def _on_discard(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        with self.answering(response):
            self._store.discard(self._finish().writer.path)
        return response

    async def _until(self, condition: Callable[[], bool]) -> None:
        def wait() -> None:
            deadline = time.monotonic() + PATIENCE
            while not condition() and time.monotonic() < deadline:
                time.sleep(0.02)

        await self.in_thread(wait)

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
