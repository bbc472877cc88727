"""Which objects a task has, and where they and the distractors stand."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from icl_robot.geometry.poses import Array
from icl_robot.sim.props import DRAWER_TRAVEL, HANDLE_REACH, Prop

TASKS = ("bowl", "stack", "button", "drawer")
AREA = np.array([(0.32, -0.20), (0.62, 0.20)])  # opposite corners, in the base frame
DISTRACTOR_MARGIN = 0.04  # how far outside the area a distractor may stand
HUE_GAP = 0.14  # how far a distractor's colour is from those of the task's objects
FINGER_ROOM = 0.062  # from the tool's axis to just outside an open finger
TOUCHING_GAP = 0.0005

# The ranges of length, width and height. A width of None: the same as the length.
_SIZES = {
    "small block": ("block", (0.048, 0.065), (0.030, 0.042), (0.034, 0.048)),
    "small can": ("can", (0.036, 0.048), None, (0.036, 0.048)),
    "large block": ("block", (0.070, 0.090), (0.060, 0.075), (0.028, 0.045)),
    "large can": ("can", (0.070, 0.085), None, (0.028, 0.045)),
    "bowl": ("bowl", (0.135, 0.160), None, (0.038, 0.046)),
    "button": ("button", (0.060, 0.085), (0.056, 0.072), (0.022, 0.034)),
    "cabinet": ("cabinet", (0.110, 0.130), (0.120, 0.160), (0.065, 0.085)),
}
_ROLES = {
    "bowl": (("small block", "small can"), ("bowl",)),
    "stack": (("small block", "small can"), ("large block", "large can")),
    "button": (("button",),),
    "drawer": (("cabinet",),),
}
_CLUTTER = ("small block", "small can", "large block", "large can")


def choose_objects(task: str, rng: Generator) -> list[Prop]:
    """The task's objects. The gripper works on the first, and takes it to the second."""
    objects: list[Prop] = []
    for choices in _ROLES[task]:
        objects.append(_draw(str(rng.choice(choices)), objects, rng))
    return objects


def arrange(objects: list[Prop], rng: Generator) -> list[Prop]:
    """The objects in new places, followed by 2 to 4 new distractors."""
    distractors = [
        _draw(str(rng.choice(_CLUTTER)), objects, rng) for _ in range(rng.integers(2, 5))
    ]
    if rng.random() < 0.6:
        twin = objects[rng.integers(len(objects))]
        distractors[-1] = replace(twin, hue=_other_hue(objects, rng), pattern=_pattern(rng))
    touching = rng.random() < 0.6
    for _ in range(1000):
        placed: list[Prop] = []
        for index, prop in enumerate(objects + distractors):
            for _ in range(30):
                if index < len(objects):
                    candidate = _anywhere(prop, 0.0, rng)
                elif index == len(objects) and touching:
                    candidate = _against(prop, placed[rng.integers(len(objects))], rng)
                else:
                    candidate = _anywhere(prop, DISTRACTOR_MARGIN, rng)
                if _fits(candidate, placed):
                    placed.append(candidate)
                    break
            else:
                break
        else:
            return placed
    raise RuntimeError("the objects do not fit on the table")


def overlap(first: Array, second: Array) -> bool:
    """Whether two convex polygons share any area."""
    millimetres = [(1000.0 * polygon).astype(np.float32) for polygon in (first, second)]
    return bool(cv2.intersectConvexConvex(millimetres[0], millimetres[1])[0] > 0.0)


def _draw(shape: str, unlike: list[Prop], rng: Generator) -> Prop:
    kind, lengths, widths, heights = _SIZES[shape]
    length = rng.uniform(*lengths)
    size = (length, rng.uniform(*widths) if widths else length, rng.uniform(*heights))
    return Prop(kind, size, _other_hue(unlike, rng), _pattern(rng))


def _pattern(rng: Generator) -> int:
    return int(rng.integers(2**31))


def _other_hue(props: list[Prop], rng: Generator) -> float:
    while True:
        hue = rng.random()
        if all(abs((hue - prop.hue + 0.5) % 1.0 - 0.5) >= HUE_GAP for prop in props):
            return hue


def _anywhere(prop: Prop, margin: float, rng: Generator) -> Prop:
    position = rng.uniform(AREA[0] - margin, AREA[1] + margin)
    if prop.kind != "cabinet":
        return prop.at(position, rng.uniform(-np.pi / 2, np.pi / 2))
    # It is the drawer's front, where the work is done, that may be anywhere in the area.
    yaw = rng.uniform(-np.pi / 6, np.pi / 6)
    return prop.at(position - prop.size[0] / 2 * np.array([np.cos(yaw), np.sin(yaw)]), yaw)


def _against(prop: Prop, other: Prop, rng: Generator) -> Prop:
    """``prop`` pushed up to ``other`` from some side."""
    angle = rng.uniform(0.0, 2 * np.pi)
    direction, centre = np.array([np.cos(angle), np.sin(angle)]), np.array([other.x, other.y])
    yaw = other.yaw + rng.normal(0.0, 0.2)
    near, far = 0.0, 0.3
    for _ in range(12):
        middle = (near + far) / 2
        if overlap(prop.at(centre + middle * direction, yaw).outline(), other.outline()):
            near = middle
        else:
            far = middle
    return prop.at(centre + (far + TOUCHING_GAP) * direction, yaw)


def _fits(prop: Prop, placed: list[Prop]) -> bool:
    taken = [area for other in placed for area in _areas(other, other is placed[0])]
    return not any(overlap(mine, area) for mine in _areas(prop, not placed) for area in taken)


def _areas(prop: Prop, handled: bool) -> list[Array]:
    """What it stands on, and what must stay free for the fingers or for its drawer."""
    areas, front = [prop.outline()], prop.size[0] / 2
    if prop.kind == "cabinet":
        reach = HANDLE_REACH + 0.02 + (DRAWER_TRAVEL if handled else 0.0)
        side = max(prop.size[1] / 2, FINGER_ROOM) if handled else 0.02
        areas.append(prop.rectangle(front, front + reach, side))
    elif handled and prop.kind == "block":
        areas.append(prop.rectangle(-0.02, 0.02, FINGER_ROOM))
    elif handled and prop.kind == "can":
        areas.append(prop.disc(FINGER_ROOM))
    return areas
