"""How the joints follow their setpoints: almost perfectly, or as the real arms' do."""

import numpy as np

from icl_robot.geometry.poses import Array
from icl_robot.sim.engine import mujoco

SERVO_LAG = 0.04  # seconds: a stiff joint's damping over its stiffness
# The stock gains of a Franka's trajectory controller, which commands torques.
FRANKA_STIFFNESS = np.array([600.0, 600.0, 600.0, 600.0, 250.0, 150.0, 50.0])
FRANKA_DAMPING = np.array([30.0, 30.0, 30.0, 30.0, 10.0, 10.0, 5.0])
FRANKA_FRICTION = np.array([1.1, 1.1, 1.1, 1.1, 0.75, 0.45, 0.25])  # newton metres
JAM = 300.0  # more friction than any joint can overcome
UNDECLARED_MASS = 0.1  # kilograms on a Franka's hand, as of a camera or a cable


def tune(model: mujoco.MjModel, robot: str, count: int, realistic: bool, jammed: bool) -> Array:
    """Sets the servos, and returns the seconds by which each setpoint must be led.

    Leading it turns a servo's damping into velocity feed-forward. A UR has none, and so trails.
    """
    by_torque = realistic and robot == "franka"
    stiffness = FRANKA_STIFFNESS if by_torque else 60.0 * model.actuator_forcerange[:count, 1]
    damping = FRANKA_DAMPING if by_torque else SERVO_LAG * stiffness
    model.actuator_gainprm[:count, 0] = stiffness
    model.actuator_biasprm[:count, 1:3] = -np.column_stack([stiffness, damping])
    model.dof_frictionloss[:count] = JAM if jammed else FRANKA_FRICTION if by_torque else 0.0
    model.dof_solimp[:count, :2] = 0.999 if jammed else (0.9, 0.95)  # by default, friction creeps
    tool = model.body("tool")
    model.body_gravcomp[tool.id] = 1.0 - by_torque * UNDECLARED_MASS / tool.mass[0]
    return np.asarray(damping / stiffness * (by_torque or not realistic))
