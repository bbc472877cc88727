"""The memory node: keeps episodes, and serves a skill's context without any images."""

import array
import sys
import threading
from pathlib import Path

from rclpy.callback_groups import ReentrantCallbackGroup

from icl_robot.memory.local import LocalMemory
from icl_robot.memory.store import Store
from icl_robot.msg import Lesson
from icl_robot.nodes import names
from icl_robot.nodes.graph import default_store
from icl_robot.nodes.remote_memory import episode_message
from icl_robot.nodes.shell import Shell, serve
from icl_robot.srv import CommitEpisode, DeleteEpisode, GetContext, ListEpisodes


class MemoryNode(Shell):
    def __init__(self) -> None:
        super().__init__("memory")
        self._store = Store(Path(self.parameter("store", str(default_store()), "The folder")))
        self._memory = LocalMemory(self._store)
        self._studying = threading.Lock()  # two requests for one skill must not study it twice
        for path in self._store.unfinished():
            self.get_logger().warning(f"an unfinished recording is in {path}")
        self.create_service(CommitEpisode, names.COMMIT_EPISODE, self._on_commit)
        self.create_service(ListEpisodes, names.LIST_EPISODES, self._on_list)
        self.create_service(DeleteEpisode, names.DELETE_EPISODE, self._on_delete)
        self.create_service(
            GetContext, names.GET_CONTEXT, self._on_context, callback_group=ReentrantCallbackGroup()
        )

    def _on_commit(
        self, request: CommitEpisode.Request, response: CommitEpisode.Response
    ) -> CommitEpisode.Response:
        with self.answering(response):
            response.episode = episode_message(
                self._store.commit(request.skill, request.spool_name)
            )
        return response

    def _on_list(
        self, request: ListEpisodes.Request, response: ListEpisodes.Response
    ) -> ListEpisodes.Response:
        with self.answering(response):
            response.episodes = [*map(episode_message, self._store.episodes(request.skill or None))]
        return response

    def _on_delete(
        self, request: DeleteEpisode.Request, response: DeleteEpisode.Response
    ) -> DeleteEpisode.Response:
        with self.answering(response):
            self._store.delete(request.id)
        return response

    async def _on_context(
        self, request: GetContext.Request, response: GetContext.Response
    ) -> GetContext.Response:
        with self.answering(response):
            response.lessons = await self.in_thread(lambda: self._lessons(request.skill))
        return response

    def _lessons(self, skill: str) -> list[Lesson]:
        with self._studying:
            ids = [episode.id for episode in self._memory.demos(skill)]
            features = [array.array("B", self._memory.lesson(each).to_bytes()) for each in ids]
        return [
            Lesson(episode_id=each, trust=1.0, features=data)
            for each, data in zip(ids, features, strict=True)
        ]


def main() -> int:
    return serve(MemoryNode)


if __name__ == "__main__":
    sys.exit(main())
