"""Ways in which a simulated arm differs from its description."""

from dataclasses import dataclass, replace

import numpy as np

from icl_robot.geometry.poses import distance_between
from icl_robot.motion.kinematics import Kinematics
from icl_robot.motion.presets import RobotPreset
from icl_robot.sim.arms import Arm, write_urdf


@dataclass(frozen=True)
class Flaws:
    """None of these shows in the URDF.

    Attributes:
        spacer: Metres between the flange and the gripper. A wrist camera moves with the gripper.
        kinematic_error: Metres, RMS, between the tool and where the URDF says that it is.
        lag: Seconds before the controller starts on a trajectory.
        gain: The share of each commanded displacement that the arm makes.
    """

    spacer: float = 0.0
    kinematic_error: float = 0.0
    lag: float = 0.0
    gain: float = 1.0


def bent(arm: Arm, preset: RobotPreset, error: float, seed: int) -> Arm:
    """The arm with every joint a little out of place, by ``error`` at the tool near home."""
    if not error:
        return arm
    rng = np.random.default_rng([seed, 3])
    slips = rng.normal(0.0, 1e-3, (len(arm.links), 2, 3)) * [[0.5], [1.0]]

    def slipped(scale: float) -> Arm:
        links = (
            replace(link, xyz=tuple(link.xyz + shift), rpy=tuple(link.rpy + turn))
            for link, (shift, turn) in zip(arm.links, scale * slips, strict=True)
        )
        return replace(arm, links=tuple(links))

    ideal, trial = (Kinematics(write_urdf(one, preset), preset) for one in (arm, slipped(1.0)))
    postures = preset.home + rng.uniform(-0.4, 0.4, (30, len(preset.home)))
    errors = [distance_between(ideal.base_from_tcp(q), trial.base_from_tcp(q)) for q in postures]
    return slipped(error / float(np.sqrt(np.mean(np.square(errors)))))
