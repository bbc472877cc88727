"""The guard's hold on the arm and the gripper: commands in, trajectories out, faults raised."""

import time

import numpy as np
from trajectory_msgs.msg import JointTrajectory

from icl_robot.errors import UserError
from icl_robot.geometry.poses import Array
from icl_robot.motion.kinematics import Kinematics
from icl_robot.motion.limits import Limits, UnsafeCommand
from icl_robot.motion.pilot import Pilot
from icl_robot.motion.presets import RobotPreset
from icl_robot.motion.shield import MAX_POINTS, Shield
from icl_robot.motion.trajectory import JointCommand
from icl_robot.motion.vitals import AT_REST, Vitals
from icl_robot.nodes import convert, names
from icl_robot.nodes.controllers import ArmController
from icl_robot.nodes.grippers import make_gripper
from icl_robot.nodes.shell import Shell

MAX_AGE = 2.0  # seconds from an observation to the command that answers it
COMMAND_TIMEOUT = 1.0  # a longer command is followed no further unless it is renewed
PLANNING = 0.025  # seconds from reading the clock to sending a trajectory, at most
CREEPING = 3.0  # seconds
DISPLACED = 0.01  # radians from its setpoint at which a resting arm must have been moved by hand


class Astray(UserError):
    """The arm is not doing what the guard has told it, or must not go on doing so."""


class Helm:
    """An ``UnsafeCommand`` is a limit that was met. Any other UserError is a fault."""

    def __init__(self, node: Shell, preset: RobotPreset, limits: Limits, vitals: Vitals) -> None:
        self.preset, self.limits, self.vitals = preset, limits, vitals
        self.arm, self._gripper = ArmController(node, preset), make_gripper(node, preset)
        self._max_error = node.positive("max_tracking_error", 0.08, "Radians from the path")
        self._kinematics: Kinematics | None = None
        self._pilot: Pilot | None = None
        self._commanded_at, self._is_lost = -np.inf, False
        node.on_kinematics(preset, self._on_kinematics)

    @property
    def busy(self) -> bool:
        return self._pilot is not None and (self._pilot.moving or self._pilot.goal is not None)

    def check_set_up(self) -> None:
        if not self.limits.workspace_min:
            raise UserError("the guard needs the tool's box: set workspace_min and workspace_max")
        if not self.preset.tool_is_known:
            raise UserError(
                "the URDF ends at the flange, so the guard needs to know the tool: set gripper, "
                "or tool.xyz and tool.capsules"
            )

    def check_robot(self) -> None:
        if self._kinematics is None:
            raise UserError(f"no URDF of this arm has arrived on /{names.ROBOT_DESCRIPTION}")
        if fault := self.vitals.stale() or self.arm.halt:
            raise UserError(f"{fault}; `icl-robot doctor` may say more")

    def hand_to(self, owner: str) -> None:
        assert self.vitals.state is not None
        self.vitals.begin(owner)
        self._gripper.leave(self.vitals.state.width)
        self._pilot = self._pilot if self.busy else None
        self.arm.intruded = self._is_lost = False

    def obey(self, message: JointTrajectory, now: float) -> None:
        if len(message.points) > MAX_POINTS:
            raise UnsafeCommand(f"a command has {len(message.points)} points, over {MAX_POINTS}")
        age = now - (convert.seconds(message.header.stamp) or now)
        if not message.points or abs(age) > MAX_AGE:  # a busy owner's next one will be fresh
            self.brake()
        elif message.joint_names == [names.GRIPPER_WIDTH]:
            self._grip(convert.trajectory_of(message, message.joint_names)[1][0, 0])
        else:
            grips = names.GRIPPER_WIDTH in message.joint_names
            wanted = [*self.preset.joint_names, *[names.GRIPPER_WIDTH] * grips]
            times, positions, velocities = convert.trajectory_of(message, wanted)
            arm, width = slice(len(self.preset.joint_names)), positions[0, -1] * grips
            self._ready().follow(
                JointCommand(times, positions[:, arm], velocities[:, arm], width), age
            )
            self._commanded_at = self.vitals.time
            self.steer()
            if grips:
                self._grip(width)

    def advance(self, seconds: float) -> None:
        """Call it on every tick, whether or not anyone has the arm."""
        self._gripper.work()
        pilot, state = self._pilot, self.vitals.state
        if pilot is None or state is None:
            return
        pilot.advance(seconds)
        pilot.scaling, pilot.shield.width = self.arm.scaling, state.width
        if self._is_lost and self.vitals.caught_up:
            self.catch()
        # A paused controller would finish its trajectory whenever the robot goes on.
        paused = pilot.moving and not pilot.scaling and pilot.goal is None
        if paused and not self.vitals.stale() and np.abs(state.velocities).max() < AT_REST:
            self._creep_to(state.joints)
            self._pilot = None

    def doubt(self) -> None:
        """After a hold-up, the last trajectory may only now have left, and must not be run."""
        self._is_lost = True
        if self._pilot is not None and not self._pilot.moving:
            self._creep_to(self._pilot.setpoint)  # until a state says where the arm is

    def steer(self) -> None:
        """Call it on every tick while someone has the arm."""
        pilot, vitals = self._pilot, self.vitals
        if self.arm.intruded:
            raise Astray(f"someone else published on /{self.arm.topic}")
        if pilot is None or not self.busy or not vitals.caught_up:
            return
        if not self.arm.scaling:
            raise UserError("the robot is paused, or its speed slider is at zero")
        if fault := vitals.fault(pilot.setpoint):
            raise UserError(fault)
        if obstruction := vitals.obstruction(pilot.speed):
            raise Astray(obstruction)
        assert vitals.state is not None
        error = np.abs(pilot.observe(vitals.state.joints, vitals.age))
        if error.max() > self._max_error:
            name = self.preset.joint_names[int(error.argmax())]
            raise Astray(f"{name} is {error.max():.2f} rad off its path")
        if vitals.time - self._commanded_at > COMMAND_TIMEOUT:
            self.brake()
        else:
            self.arm.send(pilot.renew(lambda: time.monotonic() - vitals.wall < PLANNING))

    def brake(self) -> None:
        if self._pilot is not None:
            self.arm.send(self._pilot.brake())

    def catch(self) -> None:
        """Brakes from where the arm is. A ramp along the path would pull it there."""
        state = self.vitals.state
        if state is not None and self._kinematics and not self.vitals.stale():
            joints = state.joints + state.velocities * min(self.vitals.age, 0.05)
            pace, self._is_lost = self.arm.scaling or 1.0, False
            self.arm.send(self._ready().brake_from(joints, state.velocities / pace))

    def is_moved_by_another(self) -> bool:
        state, is_set_up = self.vitals.state, bool(self.limits.workspace_min)
        moves = state is not None and np.abs(state.velocities).max() > 5 * AT_REST
        return bool(moves and is_set_up and not self.busy)

    def let_go(self) -> None:
        self.brake()
        self._gripper.drop_request()

    def restrict(self, limits: Limits) -> None:
        """Raises if the motion under way breaks the new limits, which hold all the same."""
        self.limits = limits
        if (pilot := self._pilot) is not None and self._kinematics is not None:
            pilot.shield = Shield(self._kinematics, limits, pilot.reached, pilot.shield.width)
            pilot.check()

    def _creep_to(self, joints: Array) -> None:
        self.arm.send(JointCommand(np.array([CREEPING]), joints[None], 0.0 * joints[None], 0.0))

    def _grip(self, width: float) -> None:
        assert self.vitals.state is not None
        self._gripper.move(width, self.vitals.state.width)

    def _ready(self) -> Pilot:
        """A new pilot where a person has moved the arm, since the old one would take it back."""
        pilot, state = self._pilot, self.vitals.state
        assert state is not None and self._kinematics is not None
        rested = not self.busy and np.abs(state.velocities).max() < AT_REST
        if pilot is None or (rested and np.abs(state.joints - pilot.setpoint).max() > DISPLACED):
            shield = Shield(self._kinematics, self.limits, state.joints, state.width)
            pilot = self._pilot = Pilot(shield, state.joints)
            pilot.scaling = self.arm.scaling
        return pilot

    def _on_kinematics(self, kinematics: Kinematics) -> None:
        self._kinematics = kinematics
