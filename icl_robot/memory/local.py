"""A skill's context, from the episodes in a store."""

from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from icl_robot.context.context import MAX_DEMOS, Context
from icl_robot.context.demo import Demo
from icl_robot.context.lesson import LESSON_VERSION, Lesson
from icl_robot.errors import UserError
from icl_robot.formats.files import write_atomically
from icl_robot.memory.spool import Label, notice
from icl_robot.memory.store import EpisodeInfo, Store


class Memory(Protocol):
    """What a policy's caller needs, in process or through the memory node."""

    def context(self, skill: str) -> Context: ...


def _study(demo: Demo) -> Lesson:
    from icl_robot.policy.study import study  # torch is large, and a cached lesson needs none

    return study(demo)


class LocalMemory(Memory):
    """Studies each demo once, and keeps the lesson in the store's cache."""

    def __init__(self, store: Store, study: Callable[[Demo], Lesson] = _study) -> None:
        self.store, self._study = store, study

    def context(self, skill: str) -> Context:
        return Context([self.lesson(episode.id) for episode in self.demos(skill)])

    def demos(self, skill: str) -> list[EpisodeInfo]:
        """The episodes in the skill's context, oldest first."""
        episodes = self.store.episodes(skill)
        if not episodes:
            known = ", ".join(map(repr, self.store.skills()))
            hint = f"the known skills are {known}" if known else "none has been recorded yet"
            waiting = [path for path in self.store.unfinished() if Label.read(path).skill == skill]
            raise UserError("\n".join([f"unknown skill {skill!r}; {hint}", *map(notice, waiting)]))
        return episodes[-MAX_DEMOS:]

    def learn(self, episode_id: str) -> Lesson:
        return self._study(self.store.read(episode_id))

    def lesson(self, episode_id: str) -> Lesson:
        path = self.store.cache_folder(episode_id) / f"lesson-{LESSON_VERSION}.safetensors"
        with suppress(OSError, UserError):
            return Lesson.from_bytes(path.read_bytes())
        try:
            lesson = self.learn(episode_id)
        except UserError as error:
            raise UserError(f"cannot learn from episode {episode_id}: {error}") from error
        with suppress(OSError):  # a full disk costs only time
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, lesson.to_bytes())
        return lesson
