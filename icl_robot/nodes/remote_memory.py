"""The memory node's client, with the in-process memory's interface."""

import array
import threading
from typing import Any

import numpy as np
from rclpy.client import Client
from rclpy.node import Node

from icl_robot import msg, srv
from icl_robot.context.chunk import ActionChunk
from icl_robot.context.context import Context
from icl_robot.context.lesson import Lesson
from icl_robot.context.system import SystemModel
from icl_robot.errors import UserError
from icl_robot.geometry.poses import Array
from icl_robot.memory.calibrations import Move
from icl_robot.memory.local import Memory
from icl_robot.memory.store import EpisodeInfo
from icl_robot.nodes import calls, convert, names

STUDY_TIMEOUT = 300.0  # the first request for a skill computes its features
REPEAT = 1.5  # seconds after which a request is taken to be lost


def insist(client: Client, request: Any, timeout: float = 30.0) -> Any:
    """``calls.call`` for a request that does no harm twice.

    A killed node's services linger in the graph, and swallow requests until its successor's match.
    """
    if not client.wait_for_service(calls.DISCOVERY_TIMEOUT):
        raise UserError(f"nothing serves /{client.srv_name}. Is the graph up?")
    answered = threading.Event()
    sent: list[Any] = []
    while not answered.is_set() and len(sent) * REPEAT < timeout:
        sent.append(client.call_async(request))
        sent[-1].add_done_callback(lambda _: answered.set())
        answered.wait(REPEAT)
    response = next((future.result() for future in sent if future.done()), None)
    if response is None:
        raise UserError(f"/{client.srv_name} did not answer within {timeout:.0f} s")
    if not response.success:
        raise UserError(response.message)
    return response


class RemoteMemory(Memory):
    """Its calls block, so they must not come from the thread that spins ``node``."""

    def __init__(self, node: Node) -> None:
        self._context = node.create_client(srv.GetContext, names.GET_CONTEXT)
        self._get = node.create_client(srv.GetCalibration, names.GET_CALIBRATION)
        self._set = node.create_client(srv.SetCalibration, names.SET_CALIBRATION)
        self._calibrate = node.create_client(srv.Calibrate, names.CALIBRATE)

    def context(self, skill: str) -> Context:
        request = srv.GetContext.Request(skill=skill)
        lessons = calls.call(self._context, request, STUDY_TIMEOUT).lessons
        return Context(
            demos=[Lesson.from_bytes(bytes(lesson.features)) for lesson in lessons],
            trust=[lesson.trust for lesson in lessons],
        )

    def calibration(self) -> SystemModel:
        return SystemModel.from_bytes(insist(self._get, srv.GetCalibration.Request()).model)

    def calibrate(self, episode_id: str, box: Array) -> SystemModel:
        request = srv.Calibrate.Request(episode_id=episode_id, box=convert.floats(box))
        return SystemModel.from_bytes(calls.call(self._calibrate, request, STUDY_TIMEOUT).model)

    def keep_calibration(self, system: SystemModel) -> None:
        calls.call(self._set, srv.SetCalibration.Request(model=model_bytes(system)))

    def keep_calibration_later(self, system: SystemModel) -> None:
        """The one call that does not block."""
        self._set.call_async(srv.SetCalibration.Request(model=model_bytes(system)))


def model_bytes(system: SystemModel) -> array.array:
    return array.array("B", system.to_bytes())


def move_message(move: Move) -> msg.Move:
    return msg.Move(
        start=convert.time_message(move.start),
        end=convert.time_message(move.end),
        times=convert.floats(move.action.times),
        base_from_tcp=[*map(convert.pose_message, move.action.base_from_tcp)],
        gripper_widths=convert.floats(move.action.gripper_width),
    )


def move_of(message: msg.Move) -> Move:
    poses = np.array([*map(convert.pose_of, message.base_from_tcp)])
    action = ActionChunk(np.array(message.times), poses, np.array(message.gripper_widths))
    return Move(convert.seconds(message.start), convert.seconds(message.end), action)


def episode_message(info: EpisodeInfo) -> msg.Episode:
    return msg.Episode(
        id=info.id,
        skill=info.skill,
        created=float(info.created),
        duration=float(info.duration),
        observations=info.observations,
    )


def episode_of(message: msg.Episode) -> EpisodeInfo:
    return EpisodeInfo(
        message.id, message.skill, message.created, message.duration, message.observations
    )
