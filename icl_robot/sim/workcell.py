"""An arm at a table, with cameras, behind the interface of a trajectory controller."""

from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from icl_robot.context.checks import finite_array, rigid_pose
from icl_robot.context.observation import CameraFrame, Observation
from icl_robot.errors import UserError
from icl_robot.geometry.poses import Array, make_pose
from icl_robot.motion.kinematics import Kinematics
from icl_robot.motion.presets import load_preset
from icl_robot.motion.trajectory import JointCommand
from icl_robot.sim.arms import ARMS, write_urdf
from icl_robot.sim.cameras import FRONT_CAMERA, Camera
from icl_robot.sim.controller import Controller
from icl_robot.sim.engine import mujoco
from icl_robot.sim.flaws import Flaws, bent
from icl_robot.sim.judge import Judge
from icl_robot.sim.layouts import TASKS, arrange, choose_objects
from icl_robot.sim.model import FINGERS, GRIP_FORCE, TIMESTEP, build_model, prop_name
from icl_robot.sim.rendering import Exposure, photograph
from icl_robot.sim.servos import tune

GRIPPER_SPEED = 0.1  # metres of opening a second
HALTING = 0.1  # seconds that the robot's own stop takes
_STEPS_PER_SETPOINT = 4
_REMEMBERED_STATES = 250  # half a second or more, for cameras whose frames come late


class Workcell:
    """One task's objects on a table at z = 0, in the base frame of a Franka or a UR5e.

    ``seed`` chooses the objects, the table and the first layout, the same for both arms.
    ``props``, ``prop_pose``, ``model`` and ``data`` are true state: keep them from the policy.
    So is ``flaws``, which may be replaced; the arm's shape then changes at the next ``rearrange``.
    """

    def __init__(
        self,
        robot: str,
        task: str,
        seed: int,
        cameras: Mapping[str, Camera] | None = None,
        flaws: Flaws | None = None,
    ) -> None:
        if robot not in ARMS:
            raise UserError(f"no simulated robot {robot!r}; choose from {', '.join(ARMS)}")
        self.robot = robot
        self.flaws = flaws or Flaws()
        self.preset = load_preset(robot, ARMS[robot].gripper)
        self.urdf = write_urdf(ARMS[robot], self.preset)
        self.kinematics = Kinematics(self.urdf, self.preset)
        self.cameras = {"front": FRONT_CAMERA} if cameras is None else dict(cameras)
        self._count = len(self.preset.joint_names)
        self._steps, self._owed, self._servos = 0, 0.0, (False, False)
        self.gripper_target = self._grip = self.preset.max_width
        self.stage(task, seed)

    @property
    def time(self) -> float:
        """Simulated seconds. It runs on through ``rearrange``."""
        return self._steps * TIMESTEP

    @property
    def joints(self) -> Array:
        return np.array(self.data.qpos[: self._count])

    @property
    def joint_velocities(self) -> Array:
        return np.array(self.data.qvel[: self._count])

    @property
    def gripper_width(self) -> float:
        width = self.data.qpos[self._count : self._count + 2].sum()
        return float(np.clip(width, 0.0, self.preset.max_width))

    def stage(self, task: str, seed: int) -> None:
        """Another task's objects and table, in their first layout, with the arm at home."""
        if task not in TASKS:
            raise UserError(f"unknown task {task!r}; choose from {', '.join(TASKS)}")
        self.task, self.seed = task, _checked(seed)
        rng = np.random.default_rng([seed, TASKS.index(task)])
        self._objects = choose_objects(task, rng)
        self._table_pattern = int(rng.integers(2**31))
        self._lay_out(rng)

    def rearrange(self, seed: int) -> None:
        """The same objects in a new layout, with new light and distractors, and the arm at home."""
        self._lay_out(np.random.default_rng([self.seed, TASKS.index(self.task), _checked(seed), 1]))

    def observe(self) -> Observation:
        """What a real robot would know now. Its frames are rendered when they are read."""
        joints, width = self.joints, self.gripper_width
        base_from_tcp = self.kinematics.base_from_tcp(joints)
        exposures = {name: self._expose(camera) for name, camera in self.cameras.items()}
        return Observation(
            stamp=self.time,
            frames=photograph(self.model, exposures, (self.seed, self._steps)),
            base_from_tcp=base_from_tcp,
            gripper_width=width,
            joints=joints,
            capsules=self.kinematics.capsules(joints, width),
            commanded_base_from_tcp=self.kinematics.base_from_tcp(self.controller.setpoint()[0]),
            commanded_gripper_width=self.gripper_target,
            grip_force=GRIP_FORCE,
        )

    def render(self, name: str) -> CameraFrame:
        self.camera(name)
        return self.observe().frames[name]

    def move_camera(self, name: str, mount_from_camera: Array) -> None:
        """Earlier observations keep the view that they had."""
        pose = rigid_pose("mount_from_camera", mount_from_camera)
        self.cameras[name] = replace(self.camera(name), mount_from_camera=pose)

    def follow(self, command: JointCommand) -> None:
        """Replace the running trajectory, starting from the measured state; then hold its end."""
        times = finite_array("times", command.times, (-1,))
        shape = (len(times), self._count)
        positions = finite_array("positions", command.positions, shape)
        velocities = finite_array("velocities", command.velocities, shape)
        if not len(times) or (np.diff(times, prepend=0.0) <= 0.0).any():
            raise UserError("a trajectory needs at least one point, at positive and rising times")
        self.set_gripper(command.gripper_width)
        checked = JointCommand(times, positions, velocities, command.gripper_width)
        self.controller.send(checked, self.time + self.flaws.lag)
        self._receive()

    def halt(self) -> None:
        """Drops the trajectory and brakes hard, as the robot's own safety system does."""
        end = self.joints + self.joint_velocities * HALTING / 2
        self.follow(
            JointCommand(np.array([HALTING]), end[None], 0 * end[None], self.gripper_target)
        )

    def set_servos(self, realistic: bool, jammed: bool = False) -> None:
        if (realistic, jammed) != self._servos:
            self._servos = realistic, jammed
            self._lead = tune(self.model, self.robot, self._count, *self._servos)

    def tool_force(self) -> Array:
        """Newtons on the hand from all that touches it."""
        mujoco.mj_rnePostConstraint(self.model, self.data)
        return np.sum([self.data.body(name).cfrc_ext[3:] for name in ("tool", *FINGERS)], axis=0)

    def truth(self) -> dict[str, Any]:
        """What a referee needs to know of the arm at this moment."""
        roots = self.model.body_rootid[self.model.geom_bodyid[self.data.contact.geom]]
        base = self.model.body(self.preset.base_link).id
        return {
            "time": self.time,
            "joints": self.joints,
            "velocities": self.joint_velocities,
            "setpoint_speed": np.linalg.norm(self.controller.setpoint()[1]),
            "touches_table": bool(((roots == 0).any(axis=1) & (roots == base).any(axis=1)).any()),
            "force": np.linalg.norm(self.tool_force()),
        }

    def set_gripper(self, width: float) -> None:
        """Move the fingers to ``width``, squeezing whatever stops them."""
        width = float(np.clip(finite_array("width", width, ()), 0.0, self.preset.max_width))
        if width > self.gripper_target:  # let go at once, however deep the squeeze was set
            self._grip = max(self._grip, min(self.gripper_width, width))
        self.gripper_target = width

    def advance(self, seconds: float) -> None:
        if not 0.0 <= seconds < np.inf:
            raise UserError(f"cannot advance by {seconds} seconds")
        self._owed += seconds
        steps = int(self._owed / TIMESTEP + 1e-6)
        self._owed -= steps * TIMESTEP
        while steps:
            self._receive()
            batch = min(steps, _STEPS_PER_SETPOINT)
            position, velocity = self.controller.setpoint(batch * TIMESTEP / 2)
            reach = GRIPPER_SPEED * batch * TIMESTEP
            self._grip += max(-reach, min(reach, self.gripper_target - self._grip))
            self.data.ctrl[: self._count] = position + self._lead * velocity
            self.data.ctrl[self._count :] = self._grip / 2
            mujoco.mj_step(self.model, self.data, batch)
            self._judge.watch()
            self.controller.advance(batch * TIMESTEP)
            self._steps += batch
            steps -= batch
            self._past.append((self.time, self.data.qpos.copy()))

    def succeeded(self) -> bool:
        return self._judge.succeeded()

    def prop_pose(self, index: int) -> Array:
        body = self.data.body(prop_name(index))
        return make_pose(body.xpos, body.xmat.reshape(3, 3))

    def camera(self, name: str) -> Camera:
        if name not in self.cameras:
            raise UserError(f"unknown camera {name!r}; choose from {', '.join(self.cameras)}")
        return self.cameras[name]

    def _expose(self, camera: Camera) -> Exposure:
        qpos = self.data.qpos.copy()
        if camera.delay > 0.0:
            times, states = zip(*self._past, strict=True)
            index = float(np.interp(self.time - camera.delay, times, range(len(times))))
            before, after = states[int(index)], states[int(np.ceil(index))]
            qpos = before + index % 1.0 * (after - before)
        pose = camera.mount_from_camera
        if camera.on_wrist:
            base_from_tcp = self.kinematics.base_from_tcp(qpos[: self._count])
            pose = base_from_tcp @ make_pose((0.0, 0.0, self._spacer)) @ pose
        stamp = self.time + camera.delay if camera.delay < 0.0 else None
        return Exposure(camera, qpos, pose if camera.calibrated else None, stamp)

    def _receive(self) -> None:
        self.controller.receive(self.time, self.joints, self.joint_velocities, self.flaws.gain)

    def _lay_out(self, rng: np.random.Generator) -> None:
        # Each layout is a model of its own, so that earlier observations can still be rendered.
        preset = self.preset
        self.props = arrange(self._objects, rng)
        arm = bent(ARMS[self.robot], preset, self.flaws.kinematic_error, self.seed)
        self._spacer = self.flaws.spacer
        self.model = build_model(
            arm, preset, self.props, self.cameras, self._table_pattern, rng, self._spacer
        )
        self._lead = tune(self.model, self.robot, self._count, *self._servos)
        self.data = mujoco.MjData(self.model)
        self.data.ctrl[:] = (*preset.home, preset.max_width / 2, preset.max_width / 2)
        self.data.qpos[: self._count + 2] = self.data.ctrl
        mujoco.mj_step(self.model, self.data, 25)  # the props settle
        self._judge = Judge(self.task, self.props, self.model, self.data)
        self.controller = Controller(preset.home)
        self._past = deque([(self.time, self.data.qpos.copy())], _REMEMBERED_STATES)
        self.gripper_target = self._grip = preset.max_width


def _checked(seed: int) -> int:
    if seed < 0:
        raise UserError(f"a seed must not be negative, and {seed} is")
    return seed
