"""The memory node: keeps episodes and the calibration, and serves a skill's context."""

import array
import sys
import threading
from math import nan
from pathlib import Path

from rclpy.callback_groups import ReentrantCallbackGroup

from icl_robot import msg, srv
from icl_robot.context.system import SystemModel
from icl_robot.errors import UserError
from icl_robot.memory.apart import StudyingApart
from icl_robot.memory.calibrations import Calibrations, probe_metadata
from icl_robot.memory.store import Store
from icl_robot.nodes import convert, names, qos
from icl_robot.nodes.graph import default_store
from icl_robot.nodes.pulse import Pulse
from icl_robot.nodes.remote_memory import episode_message, model_bytes, move_of
from icl_robot.nodes.shell import Shell, serve


class MemoryNode(Shell):
    def __init__(self) -> None:
        super().__init__("memory")
        usual = default_store(namespace=self.get_namespace())
        self._store = Store(Path(self.parameter("store", str(usual), "The folder")))
        self._memory = StudyingApart(self._store)
        self._calibrations = Calibrations(self._store)
        self._announcer = self.create_publisher(msg.Calibration, names.CALIBRATION, qos.LATCHED)
        self._studying = threading.Lock()  # two requests for one skill must not study it twice
        self.create_service(srv.CommitEpisode, names.COMMIT_EPISODE, self._on_commit)
        self.create_service(srv.ListEpisodes, names.LIST_EPISODES, self._on_list)
        self.create_service(srv.DeleteEpisode, names.DELETE_EPISODE, self._on_delete)
        self.create_service(srv.GetCalibration, names.GET_CALIBRATION, self._on_get_calibration)
        self.create_service(srv.SetCalibration, names.SET_CALIBRATION, self._on_set_calibration)
        slow = ReentrantCallbackGroup()
        self.create_service(srv.Calibrate, names.CALIBRATE, self._on_calibrate, callback_group=slow)
        self.create_service(
            srv.GetContext, names.GET_CONTEXT, self._on_context, callback_group=slow
        )
        try:
            self._announce(self._calibrations.current())
        except UserError as error:  # the episodes can still be served
            self.get_logger().error(str(error))
        Pulse(self, "memory node").keep_up()

    def _on_commit(
        self, request: srv.CommitEpisode.Request, response: srv.CommitEpisode.Response
    ) -> srv.CommitEpisode.Response:
        with self.answering(response):
            moves = [*map(move_of, request.moves)]
            kind, metadata = ("probe", probe_metadata(moves)) if moves else ("demo", None)
            stored = self._store.commit(request.skill, request.spool_name, kind, metadata)
            response.episode = episode_message(stored)
        return response

    def _on_list(
        self, request: srv.ListEpisodes.Request, response: srv.ListEpisodes.Response
    ) -> srv.ListEpisodes.Response:
        with self.answering(response):
            found = self._store.episodes(
                request.skill or None, "probe" if request.probes else "demo"
            )
            response.episodes = [*map(episode_message, found)]
        return response

    def _on_delete(
        self, request: srv.DeleteEpisode.Request, response: srv.DeleteEpisode.Response
    ) -> srv.DeleteEpisode.Response:
        with self.answering(response):
            self._store.delete(request.id)
        return response

    async def _on_context(
        self, request: srv.GetContext.Request, response: srv.GetContext.Response
    ) -> srv.GetContext.Response:
        with self.answering(response):
            response.lessons = await self.in_thread(lambda: self._lessons(request.skill))
        return response

    def _on_get_calibration(
        self, _: srv.GetCalibration.Request, response: srv.GetCalibration.Response
    ) -> srv.GetCalibration.Response:
        with self.answering(response):
            response.model = model_bytes(self._calibrations.current())
        return response

    def _on_set_calibration(
        self, request: srv.SetCalibration.Request, response: srv.SetCalibration.Response
    ) -> srv.SetCalibration.Response:
        with self.answering(response):
            self._calibrations.keep(SystemModel.from_bytes(request.model))
            self._announce(self._calibrations.current())
        return response

    async def _on_calibrate(
        self, request: srv.Calibrate.Request, response: srv.Calibrate.Response
    ) -> srv.Calibrate.Response:
        with self.answering(response):
            system = await self.in_thread(
                lambda: self._calibrations.calibrate(request.episode_id, request.box)
            )
            response.model = model_bytes(system)
            self._announce(system)
        return response

    def _announce(self, system: SystemModel) -> None:
        cameras = [
            msg.CameraCalibration(
                camera=name,
                on_wrist=camera.on_wrist,
                mount_from_camera=convert.pose_message(camera.mount_from_camera),
                time_offset=float(camera.time_offset),
                depth_scale=float(camera.depth_scale),
                held_out_error=_or_nan(camera.held_out_error),
            )
            for name, camera in system.cameras.items()
            if not camera.stale
        ]
        lag, gain, change = map(_or_nan, (system.lag, system.gain, system.tool_length_change))
        self._announcer.publish(
            msg.Calibration(cameras=cameras, lag=lag, gain=gain, tool_length_change=change)
        )

    def _lessons(self, skill: str) -> list[msg.Lesson]:
        with self._studying:
            ids = [episode.id for episode in self._memory.demos(skill)]
            features = [array.array("B", self._memory.lesson(each).to_bytes()) for each in ids]
        return [
            msg.Lesson(episode_id=each, trust=1.0, features=data)
            for each, data in zip(ids, features, strict=True)
        ]


def _or_nan(value: float | None) -> float:
    return nan if value is None else float(value)


def main() -> int:
    return serve(MemoryNode)


if __name__ == "__main__":
    sys.exit(main())
