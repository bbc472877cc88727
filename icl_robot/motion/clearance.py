"""Where the arm may be: inside its joint limits and the workspace, and clear of everything."""

import numpy as np

from icl_robot.geometry.poses import Array
from icl_robot.motion.kinematics import Kinematics
from icl_robot.motion.limits import Limits, UnsafeCommand

MARGIN = 0.005  # metres and radians kept from each wall, since an arm strays from its commands
_PLAY = 0.002  # by which an arm that is past a limit may get worse, on its way back
_FIRST_FREE_LINK = 2  # the base and the link that turns on it stand on the table
_NEIGHBOURS = 2  # links this near in the chain are kept apart by the joint limits
_TURN_LENGTH = 0.25  # metres that a radian of the tool's turning counts for
_BEADS = np.linspace(0.0, 1.0, 12)[:, None]


class Clearance:
    """An arm that starts past a limit may come back, and never go further."""

    def __init__(self, kinematics: Kinematics, limits: Limits, joints: Array, width: float) -> None:
        self._kinematics, self._limits = kinematics, limits
        links, preset = kinematics.capsule_links, kinematics.preset
        self._parts = np.array([*preset.link_capsules, "the hand"])[links]
        self._free = np.flatnonzero(links >= _FIRST_FREE_LINK)
        # A fingertip's capsule reaches further than the finger, which may touch the table. So may
        # the surface of a rigid tool.
        fingers = self._free >= len(links) - 2 * len(preset.finger_capsules)
        rigid = (links[self._free] == links.max()) & ~fingers.any()
        radii = kinematics.capsules(preset.home, 0.0)[self._free, 6]
        self._thickness = ~fingers * (radii + ~rigid * limits.table_clearance)
        pairs = np.argwhere(links[:, None] + _NEIGHBOURS < links)
        at_home = kinematics.capsules(preset.home, 0.0)
        # Capsules are roomy, so some pairs overlap in every posture.
        self._pairs = pairs[_gaps(at_home[pairs[:, 0]], at_home[pairs[:, 1]]) > 2 * MARGIN]
        self._causes = self._describe()
        self._width = width
        self._floor = _floor_under(self._margins(joints[None], width)[0])

    def check(self, path: Array, width: float, committed: bool = False) -> None:
        """``path`` is (N, J). The arm must not go back behind the start of a ``committed`` one."""
        margins = self._margins(path, width)
        if abs(width - self._width) > _PLAY:  # fingers that open past a limit must not lock it in
            worsened = margins[0] < self._margins(path[:1], self._width)[0]
            lowered = np.minimum(self._floor, _floor_under(margins[0]))
            self._floor, self._width = np.where(worsened, lowered, self._floor), width
        if len(past := np.argwhere(margins < self._floor)):
            raise UnsafeCommand(f"the motion would take {self._causes[past[0, 1]]}")
        if committed:
            self._floor = np.maximum(self._floor, _floor_under(margins[0]))

    def _margins(self, path: Array, width: float) -> Array:
        """(N, causes) how far each posture is on the right side of each limit."""
        kinematics, limits = self._kinematics, self._limits
        tool, capsules = kinematics.sweep(path, width)
        free = capsules[:, self._free]
        jacobians = np.array([kinematics.jacobian(q) for q in path])
        jacobians[:, 3:] *= _TURN_LENGTH
        return np.hstack(
            [
                np.minimum(path - kinematics.lower, kinematics.upper - path) - MARGIN,
                np.minimum(tool - limits.workspace_min, limits.workspace_max - tool) - MARGIN,
                np.minimum(free[..., 2], free[..., 5]) - self._thickness - limits.table_height,
                _gaps(capsules[:, self._pairs[:, 0]], capsules[:, self._pairs[:, 1]]),
                np.linalg.svd(jacobians, compute_uv=False)[:, -1:] - limits.min_dexterity,
                *(_gaps_to_box(free, box) - MARGIN for box in limits.boxes),
            ]
        )

    def _describe(self) -> list[str]:
        limits, parts = self._limits, self._parts
        walls = zip("xyz", limits.workspace_min, limits.workspace_max, strict=True)
        return [
            *(f"{name} past its limit" for name in self._kinematics.joint_names),
            *(f"the tool out of the workspace, whose {x} is {a} to {b} m" for x, a, b in walls),
            *(f"{part} into the table at z = {limits.table_height}" for part in parts[self._free]),
            *(f"{outer} into {inner}" for inner, outer in parts[self._pairs]),
            "the arm into a singularity",
            *(
                f"{part} into the keep-out box from {low} to {high}"
                for low, high in limits.boxes.round(3).tolist()
                for part in parts[self._free]
            ),
        ]


def _floor_under(margins: Array) -> Array:
    return np.minimum(margins - _PLAY, 0.0)


def _gaps(first: Array, second: Array) -> Array:
    """Between the surfaces of capsules (..., 7); negative where they overlap."""
    along, across = first[..., 3:6] - first[..., :3], second[..., 3:6] - second[..., :3]
    apart = second[..., :3] - first[..., :3]

    def dot(a: Array, b: Array) -> Array:
        return np.einsum("...i,...i", a, b)

    aa, cc, ac = dot(along, along) + 1e-12, dot(across, across) + 1e-12, dot(along, across)
    on_along, on_across = dot(along, apart), dot(across, apart)
    # The lines' nearest point, clamped to one segment, then to the other, then to the first again.
    share = np.clip((on_along * cc - on_across * ac) / (aa * cc - ac**2 + 1e-15), 0.0, 1.0)
    other = np.clip((share * ac - on_across) / cc, 0.0, 1.0)
    share = np.clip((other * ac + on_along) / aa, 0.0, 1.0)
    between = apart + other[..., None] * across - share[..., None] * along
    return np.asarray(np.sqrt(dot(between, between)) - first[..., 6] - second[..., 6])


def _gaps_to_box(capsules: Array, box: Array) -> Array:
    """Negative by the depth inside, so that a way out can be told from a way in."""
    beads = capsules[..., None, :3] * (1.0 - _BEADS) + capsules[..., None, 3:6] * _BEADS
    beyond = np.maximum(box[0] - beads, beads - box[1])
    signed = np.linalg.norm(np.maximum(beyond, 0.0), axis=-1) + np.minimum(beyond.max(axis=-1), 0.0)
    return np.asarray(signed.min(axis=-1) - capsules[..., 6])
