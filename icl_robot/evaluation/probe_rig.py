"""Random cameras for the simulator, and a probe carried out in it."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from icl_robot.context.system import CameraModel
from icl_robot.context.triplet import Triplet
from icl_robot.geometry.poses import (
    Array,
    invert,
    look_at,
    make_pose,
    planar_pose,
    transform_points,
)
from icl_robot.motion.trajectory import JointCommand
from icl_robot.probe.plan import ProbePlan, plan_probe
from icl_robot.sim.cameras import WRIST_CAMERA, Camera
from icl_robot.sim.workcell import Workcell

WORKSPACE_CENTRE = np.array([0.47, 0.0, 0.02])
PROBE_CENTRE = (0.47, 0.0, 0.22)
FRAME_PERIOD = 0.1
MAX_DELAY = 0.06


def random_camera(rng: Generator, on_wrist: bool, biased: bool = False) -> Camera:
    """An uncalibrated camera: beside the hand, or anywhere in front of or beside the table."""
    if on_wrist:
        side = rng.choice([-1.0, 1.0])
        eye = rng.uniform((0.06, -0.04, -0.13), (0.1, 0.04, -0.07)) * (side, 1, 1)
        pose = look_at(eye, rng.uniform((-0.03, -0.03, 0.12), (0.03, 0.03, 0.3)))
        camera = replace(WRIST_CAMERA, mount_from_camera=pose @ planar_pose(rng.uniform(-3, 3)))
    else:
        azimuth, elevation = np.radians(rng.uniform((-110, 20), (110, 60)))
        towards = Rotation.from_euler("ZY", (azimuth, -elevation)).apply((1.0, 0.0, 0.0))
        target = np.array([0.47, 0.0, 0.13]) + rng.uniform(-0.04, 0.04, 3)
        pose = look_at(target + rng.uniform(0.65, 1.1) * towards, target)
        camera = Camera(pose @ planar_pose(rng.uniform(-0.3, 0.3)))
    camera = replace(camera, delay=rng.uniform(-MAX_DELAY, MAX_DELAY), calibrated=False)
    if biased:
        scale, warp = rng.choice([-1.0, 1.0], 2) * rng.uniform((0.01, 0.005), (0.02, 0.01))
        camera = replace(camera, depth_scale=1.0 + scale, warp=warp, flying_pixels=True)
    return camera


def displaced(pose: Array, distance: float, angle: float, rng: Generator) -> Array:
    """The pose, shifted and turned in random directions."""
    shift, axis = (vector / np.linalg.norm(vector) for vector in rng.normal(size=(2, 3)))
    return pose @ make_pose(distance * shift, Rotation.from_rotvec(angle * axis).as_matrix())


def run_probe(cell: Workcell, rng: Generator, plan: ProbePlan | None = None) -> list[Triplet]:
    plan = plan or plan_probe(cell.kinematics, cell.joints, cell.gripper_width, rng, PROBE_CENTRE)
    triplets, seen = [], [cell.observe()]
    for move in plan.moves:
        seen = seen[-1:]
        cell.follow(JointCommand.from_chunk(move, cell.kinematics, cell.joints))
        for _ in range(round(plan.period / FRAME_PERIOD)):
            cell.advance(FRAME_PERIOD)
            seen.append(cell.observe())
        triplets.append(Triplet(seen[0], move, seen[-1], seen[1:-1]))
    return triplets


def error_at_centre(cell: Workcell, name: str, model: CameraModel) -> float:
    """Metres between the workspace's centre and where the calibrated camera says that it is.

    The camera's own depth errors count. A wrist camera looks from where the arm is now.
    """
    camera, tool = cell.cameras[name], cell.data.body("tool")
    true_pose = camera.mount_from_camera
    if camera.on_wrist:
        true_pose = make_pose(tool.xpos, tool.xmat.reshape(3, 3)) @ true_pose
    point = transform_points(invert(true_pose), WORKSPACE_CENTRE)
    reported = point * camera.stretch(*(point[:2] / point[2])) * model.depth_scale
    believed_pose = model.base_from_camera(cell.kinematics.base_from_tcp(cell.joints))
    return float(np.linalg.norm(transform_points(believed_pose, reported) - WORKSPACE_CENTRE))
