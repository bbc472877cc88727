"""The simulated arms' models, and commands for them."""

import numpy as np

from icl_robot.geometry.poses import planar_pose
from icl_robot.motion.kinematics import Kinematics
from icl_robot.motion.limits import Limits
from icl_robot.motion.presets import load_preset
from icl_robot.motion.trajectory import JointCommand
from icl_robot.sim.arms import ARMS, write_urdf

PRESETS = {robot: load_preset(robot, arm.gripper) for robot, arm in ARMS.items()}
MODELS = {robot: Kinematics(write_urdf(ARMS[robot], it), it) for robot, it in PRESETS.items()}
ROOMY = {"workspace_min": (-2.0, -2.0, -2.0), "workspace_max": (2.0, 2.0, 2.0)}


def limits(**changes):
    return Limits(**ROOMY | changes)


def straight(start, end, seconds=1.0, count=10):
    shares = np.linspace(0.0, 1.0, count + 1)[1:]
    return JointCommand.through(
        seconds * shares, start + np.outer(shares, end - start), start, 0.08
    )


def pointing_down(model, position):
    pose = planar_pose(0.0, position) @ np.diag([1.0, -1.0, -1.0, 1.0])
    return model.solve(pose, model.preset.home)
