"""Forward and inverse kinematics of the arm in a URDF."""

import threading

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from icl_robot.context.checks import finite_array
from icl_robot.errors import UserError
from icl_robot.geometry.poses import Array, invert
from icl_robot.motion.presets import RobotPreset

LIMIT_MARGIN = 0.02  # solutions keep this far from joint limits, where a Franka must crawl
TOLERANCE = 1e-5
MAX_ITERATIONS = 100
MAX_STEP = 0.3  # short steps keep the solution on the seed's branch
DAMPING = 1e-5


class UnreachableError(UserError):
    """No posture near the seed puts the tool at the pose."""


class Kinematics:
    """The chain from the preset's base link to its tool. Joints are in the preset's order."""

    def __init__(self, urdf_xml: str, preset: RobotPreset) -> None:
        try:
            model = pin.buildModelFromXML(urdf_xml)
        except (ValueError, RuntimeError) as error:
            raise UserError(f"the robot description is not a valid URDF: {error}") from error
        links = (preset.base_link, preset.flange_link, *preset.link_capsules)
        missing = [name for name in preset.joint_names if not model.existJointName(name)]
        missing += [name for name in links if not model.existBodyName(name)]
        if missing:
            raise UserError(
                f"the robot description lacks {', '.join(dict.fromkeys(missing))}; "
                f"is the robot really a {preset.name}, and the prefix right?"
            )
        self.preset = preset
        self.joint_names = preset.joint_names
        joints = [model.joints[model.getJointId(name)] for name in self.joint_names]
        self._slots = np.array([joint.idx_q for joint in joints])
        self._columns = np.array([joint.idx_v for joint in joints])
        # Pinocchio stores a continuous joint as a cosine and a sine.
        self._endless = np.array([joint.nq == 2 for joint in joints])
        self.lower: Array = np.where(self._endless, -np.inf, model.lowerPositionLimit[self._slots])
        self.upper: Array = np.where(self._endless, np.inf, model.upperPositionLimit[self._slots])
        self.velocity_limits: Array = np.array(model.velocityLimit[self._columns])
        if not (self.velocity_limits > 0.0).all():
            raise UserError("the robot description must give every arm joint a velocity limit")

        sizes = [len(part) for part in self._parts(0.0)]
        self.capsule_links: Array = np.repeat(range(len(sizes)), sizes)  # 0 is the base
        self._links = {name: model.getBodyId(name) for name in links}
        flange = model.frames[self._links[preset.flange_link]]
        placement = flange.placement * pin.SE3(preset.flange_from_tcp)
        # Pinocchio 2, the release for NumPy 1, has the older name.
        parent = flange.parentJoint if hasattr(flange, "parentJoint") else flange.parent
        self._tcp = model.addFrame(
            pin.Frame("icl_robot_tcp", parent, 0, placement, pin.FrameType.OP_FRAME)
        )
        self._model, self._data = model, model.createData()
        self._neutral = pin.neutral(model)
        self._lock = threading.Lock()  # pinocchio computes into the one shared `_data`
        pin.framesForwardKinematics(model, self._data, self._neutral)
        self._base_from_root = invert(self._data.oMf[self._links[preset.base_link]].homogeneous)

    def base_from_tcp(self, q: ArrayLike) -> Array:
        with self._lock:
            self._place(self._checked(q))
            return self._pose(self._tcp)

    def capsules(self, q: ArrayLike, width: float) -> Array:
        """(K, 7) volumes that cover the robot: both ends in the base frame, and the radius."""
        return self.sweep(self._checked(q)[None], width)[1][0]

    def sweep(self, path: Array, width: float) -> tuple[Array, Array]:
        """The tool's positions (N, 3) and the robot's capsules (N, K, 7) along joints (N, J)."""
        frames = [*(self._links[name] for name in self.preset.link_capsules), self._tcp]
        poses = np.empty((len(path), len(frames), 4, 4))
        with self._lock:
            for row, q in zip(poses, path, strict=True):
                self._place(q)
                row[:] = [self._data.oMf[frame].homogeneous for frame in frames]
        poses = self._base_from_root @ poses
        local = np.vstack(self._parts(width))
        carriers = poses[:, self.capsule_links]
        ends = local[:, :6].reshape(-1, 2, 3) @ carriers[..., :3, :3].swapaxes(-1, -2)
        capsules = np.tile(local, (len(path), 1, 1))
        capsules[..., :6] = (ends + carriers[..., None, :3, 3]).reshape(len(path), -1, 6)
        return poses[:, -1, :3, 3], capsules

    def jacobian(self, q: Array) -> Array:
        """(6, J) the tool's velocity and then its turning, in its own frame, for each joint."""
        with self._lock:
            return self._jacobian(self._place(q))

    def solve(self, pose: Array, seed: ArrayLike) -> Array:
        """The joints near ``seed`` that put the tool at ``pose``, or ``UnreachableError``."""
        pose = finite_array("the tool pose", pose, (4, 4))
        lower, upper = self.lower + LIMIT_MARGIN, self.upper - LIMIT_MARGIN
        q = np.clip(self._checked(seed), lower, upper)
        with self._lock:
            for iteration in range(MAX_ITERATIONS):
                configuration = self._place(q)
                offset = invert(self._pose(self._tcp)) @ pose
                error = np.concatenate([offset[:3, 3], pin.log3(offset[:3, :3].copy())])
                size = float(np.linalg.norm(error))
                if size < TOLERANCE:
                    return q
                jacobian = self._jacobian(configuration)
                # A spare joint drifts over a long run unless it is drawn home as the tool moves.
                drift = (self.preset.home - q) * (0.0 if iteration else min(size, 0.1))
                step = _damped_step(jacobian, error, drift)
                blocked = ((q <= lower) & (step < 0.0)) | ((q >= upper) & (step > 0.0))
                if blocked.any():
                    step = _damped_step(jacobian * ~blocked, error, drift * ~blocked)
                step *= MAX_STEP / max(MAX_STEP, np.abs(step).max())
                q = np.clip(q + step, lower, upper)
        x, y, z = pose[:3, 3]
        stuck = [n for n, held in zip(self.joint_names, blocked, strict=True) if held]
        cause = f"{', '.join(stuck)} would pass its limit" if stuck else "it is out of reach"
        raise UnreachableError(f"the tool cannot go to ({x:.3f}, {y:.3f}, {z:.3f}): {cause}")

    def _parts(self, width: float) -> list[Array]:
        """Each link's capsules in its own frame, and last the hand's in the tool frame."""
        preset = self.preset
        finger = preset.finger_capsules + np.array([0, 1, 0, 0, 1, 0, 0]) * width / 2.0
        hand = np.vstack([preset.palm_capsules, finger, finger * (1, -1, 1, 1, -1, 1, 1)])
        return [*preset.link_capsules.values(), hand]

    def _jacobian(self, configuration: Array) -> Array:
        frame = (self._tcp, pin.ReferenceFrame.LOCAL)
        whole = pin.computeFrameJacobian(self._model, self._data, configuration, *frame)
        return np.asarray(whole[:, self._columns])

    def _checked(self, q: ArrayLike) -> Array:
        return finite_array("joints", q, (len(self.joint_names),))

    def _place(self, q: Array) -> Array:
        configuration: Array = self._neutral.copy()
        configuration[self._slots] = np.where(self._endless, np.cos(q), q)
        configuration[self._slots[self._endless] + 1] = np.sin(q[self._endless])
        pin.framesForwardKinematics(self._model, self._data, configuration)
        return configuration

    def _pose(self, frame: int) -> Array:
        return np.asarray(self._base_from_root @ self._data.oMf[frame].homogeneous)


def _damped_step(jacobian: Array, error: Array, drift: Array) -> Array:
    """The step nearest to ``drift`` that removes ``error``."""
    gram = jacobian @ jacobian.T + (DAMPING + 0.01 * error @ error) * np.eye(6)
    return np.asarray(drift + jacobian.T @ np.linalg.solve(gram, error - jacobian @ drift))
