"""The probe's motion: small random shifts and turns inside a box, and back to the start."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from icl_robot.context.checks import finite_array
from icl_robot.context.chunk import ActionChunk
from icl_robot.errors import UserError
from icl_robot.geometry.poses import Array, angle_between, interpolate, make_pose
from icl_robot.motion.kinematics import Kinematics, UnreachableError
from icl_robot.motion.trajectory import JointCommand

MOVES = 10
MOVE_SECONDS = 0.9
REST_SECONDS = 0.1
MAX_TURN = np.array([0.35, 0.35, 0.5])  # radians from the start, about the tool's x, y and z
MAX_STEP_TURN = 0.7
MAX_APPROACH = 0.2  # metres from the tool to the box's centre
HALF_SIZE = (0.06, 0.07, 0.03)
MAX_HALF_SIZE = 0.1
_SAMPLE_SECONDS = 0.1
_CANDIDATES = 40


@dataclass(frozen=True, eq=False)
class ProbePlan:
    """Send each move, observe for ``period`` seconds, and make a ``Triplet`` of it.

    Attributes:
        low: The low corner of the box that the tool frame stays in, the way there included.
        high: The high corner. The hand itself swings further, as it turns.
    """

    moves: tuple[ActionChunk, ...]
    period: float
    low: Array
    high: Array

    @property
    def box(self) -> Array:
        return np.concatenate([self.low, self.high])


def plan_probe(
    kinematics: Kinematics,
    joints: ArrayLike,
    gripper_width: float,
    rng: Generator,
    centre: ArrayLike | None = None,
    half_size: ArrayLike = HALF_SIZE,
    speed: float = 1.0,
) -> ProbePlan:
    """Moves that the arm can make from ``joints``. The gripper keeps its width.

    Args:
        centre: Of the box, in the base frame; by default where the tool is. Every fixed camera
            must see the hand there.
        speed: Below 1 for a slower probe. At 1 it takes 10 s.
    """
    start = kinematics.base_from_tcp(joints)
    middle = start[:3, 3] if centre is None else finite_array("centre", centre, (3,))
    half = finite_array("half_size", half_size, (3,))
    if not 0.0 < speed <= 1.0:
        raise UserError(f"the probe's speed must be above 0 and at most 1, not {speed}")
    if not ((half >= 0.01) & (half <= MAX_HALF_SIZE)).all():
        raise UserError(f"the probe box's half sizes must be 0.01 to {MAX_HALF_SIZE} m, not {half}")
    if np.linalg.norm(middle - start[:3, 3]) > MAX_APPROACH:
        raise UserError(f"move the tool to within {MAX_APPROACH} m of the probe box's centre")

    draws = [_draw(rng) for _ in range(_CANDIDATES)]
    cause = ""
    for draw in sorted(draws, key=_spread, reverse=True):
        turns = Rotation.from_rotvec(draw[:, 3:] * MAX_TURN).as_matrix()
        stops = [start, *make_pose(middle + draw[:, :3] * half, start[:3, :3] @ turns), start]
        moves = tuple(_move(a, b, gripper_width, speed) for a, b in pairwise(stops))
        try:
            reached = np.asarray(joints, dtype=float)
            for move in moves:
                reached = JointCommand.from_chunk(move, kinematics, reached).positions[-1]
        except UnreachableError as error:
            cause = str(error)
            continue
        low, high = np.minimum(middle - half, start[:3, 3]), np.maximum(middle + half, start[:3, 3])
        return ProbePlan(moves, (MOVE_SECONDS + REST_SECONDS) / speed, low, high)
    raise UserError(f"the arm cannot probe here ({cause}); move it to the middle of its reach")


def _draw(rng: Generator) -> Array:
    """(MOVES - 1, 6) shifts and turns as shares of their ranges, most near an end."""
    stops: list[Array] = []
    while len(stops) < MOVES - 1:
        stop = rng.choice([-1.0, 1.0], 6) * rng.uniform(0.4, 1.0, 6)
        turns = np.array([stops[-1][3:] if stops else np.zeros(3), stop[3:]]) * MAX_TURN
        if angle_between(*Rotation.from_rotvec(turns).as_matrix()) <= MAX_STEP_TURN:
            stops.append(stop)
    return np.array(stops)


def _spread(draw: Array) -> float:
    """How well the least explored mix of shift and turn is explored."""
    return float(np.linalg.svd(draw - draw.mean(axis=0), compute_uv=False)[-1])


def _move(origin: Array, goal: Array, width: float, speed: float) -> ActionChunk:
    seconds = MOVE_SECONDS / speed
    shares = np.linspace(0.0, 1.0, round(seconds / _SAMPLE_SECONDS) + 1)[1:]
    poses = interpolate(origin, goal, (1.0 - np.cos(np.pi * shares)) / 2)
    return ActionChunk(shares * seconds, poses, np.full(len(poses), width))
