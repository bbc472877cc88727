"""The memory node's client, with the in-process memory's interface."""

from rclpy.node import Node

from icl_robot.context.context import Context
from icl_robot.context.lesson import Lesson
from icl_robot.memory.store import EpisodeInfo
from icl_robot.msg import Episode
from icl_robot.nodes import calls, names
from icl_robot.srv import GetContext

STUDY_TIMEOUT = 300.0  # the first request for a skill computes its features


class RemoteMemory:
    """Its calls block, so they must not come from the thread that spins ``node``."""

    def __init__(self, node: Node) -> None:
        self._client = node.create_client(GetContext, names.GET_CONTEXT)

    def context(self, skill: str) -> Context:
        lessons = calls.call(self._client, GetContext.Request(skill=skill), STUDY_TIMEOUT).lessons
        return Context(
            demos=[Lesson.from_bytes(bytes(lesson.features)) for lesson in lessons],
            trust=[lesson.trust for lesson in lessons],
        )


def episode_message(info: EpisodeInfo) -> Episode:
    return Episode(
        id=info.id,
        skill=info.skill,
        created=float(info.created),
        duration=float(info.duration),
        observations=info.observations,
    )


def episode_of(message: Episode) -> EpisodeInfo:
    return EpisodeInfo(
        message.id, message.skill, message.created, message.duration, message.observations
    )
