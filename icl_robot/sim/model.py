"""The MuJoCo model of one layout: the arm, the table, the props, the lights and the cameras."""

from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element, tostring

import numpy as np
from numpy.random import Generator

from icl_robot.geometry.poses import Array, make_pose, quaternion_of
from icl_robot.motion.presets import RobotPreset
from icl_robot.sim.arms import Arm, add
from icl_robot.sim.cameras import Camera
from icl_robot.sim.engine import mujoco
from icl_robot.sim.props import Prop, add_prop
from icl_robot.sim.textures import PROP_SIDE, TABLE_SIDE, prop_texture, table_texture

TIMESTEP = 0.002
GRIP_FORCE = 30.0  # newtons on each finger
FINGERS = ("left_finger", "right_finger")
_SKIN = 0.004  # the links are this much thinner than the capsules that cover them
_ROBOT_CONTACT = {"contype": 2, "conaffinity": 0}  # it touches everything but itself


def prop_name(index: int) -> str:
    return f"prop{index}"


def build_model(
    arm: Arm,
    preset: RobotPreset,
    props: Sequence[Prop],
    cameras: Mapping[str, Camera],
    table_pattern: int,
    rng: Generator,
    spacer: float = 0.0,
) -> mujoco.MjModel:
    """The arm's joints come first in ``qpos`` and in ``ctrl``, then the two fingers."""
    root = Element("mujoco")
    _add_settings(root, cameras, rng)
    assets, world = add(root, "asset"), add(root, "worldbody")
    tool = _add_arm(root, world, arm, preset, spacer)
    _add_room(world, rng)
    for name, camera in cameras.items():
        fovy = np.degrees(2 * np.arctan(camera.height / 2 / camera.focal_length))
        add(tool if camera.on_wrist else world, "camera", name=name, fovy=fovy)

    images = {"table": table_texture(table_pattern)}
    for index, prop in enumerate(props):
        name = prop_name(index)
        add_prop(world, assets, name, prop)
        images[name] = prop_texture(prop.hue, prop.pattern, trim=False)
        if prop.kind in ("button", "cabinet"):
            images[f"{name}_trim"] = prop_texture(prop.hue, prop.pattern, trim=True)
    for name in images:
        kind, side = ("2d", TABLE_SIDE) if name == "table" else ("cube", PROP_SIDE)
        add(assets, "texture", name=name, type=kind, builtin="flat", width=side, height=side)
        add(assets, "material", name=name, texture=name, specular=0.15)

    model = mujoco.MjModel.from_xml_string(tostring(root, encoding="unicode"))
    for name, image in images.items():
        start = model.tex_adr[model.texture(name).id]
        model.tex_data[start : start + image.size] = image.ravel()
    return model


def place_camera(model: mujoco.MjModel, name: str, camera: Camera) -> None:
    # MuJoCo's cameras look along -z, with y up.
    placed = _placed(camera.mount_from_camera @ np.diag([1.0, -1.0, -1.0, 1.0]))
    model.camera(name).pos, model.camera(name).quat = placed["pos"], placed["quat"]


def _placed(pose: Array) -> dict[str, Array]:
    return {"pos": pose[:3, 3], "quat": np.roll(quaternion_of(pose), 1)}


def _add_settings(root: Element, cameras: Mapping[str, Camera], rng: Generator) -> None:
    add(root, "compiler", angle="radian", eulerseq="XYZ")
    # An elliptic cone with a high impedance ratio keeps a held object from creeping.
    option = add(
        root, "option", timestep=TIMESTEP, integrator="implicitfast", cone="elliptic", impratio=10
    )
    add(option, "flag", multiccd="enable")
    add(root, "statistic", extent=1.0)
    visual = add(root, "visual")
    width = max((camera.width for camera in cameras.values()), default=1)
    height = max((camera.height for camera in cameras.values()), default=1)
    add(visual, "global", offwidth=width, offheight=height)
    # Multisampling would bias depth by millimetres; shadows would cost more than all the rest.
    add(visual, "quality", offsamples=0, shadowsize=0, numslices=20, numstacks=6, numquads=1)
    add(visual, "map", znear=0.02, zfar=6.0)
    ambient = np.full(3, rng.uniform(0.25, 0.42))
    add(visual, "headlight", ambient=ambient, diffuse=(0.15, 0.15, 0.15), specular=(0, 0, 0))
    default = add(root, "default")
    add(
        default, "geom", conaffinity=3, condim=4, friction=(0.7, 0.005, 0.0001),
        solref=(0.006, 1), solimp=(0.95, 0.99, 0.001), density=600,
    )  # fmt: skip
    add(default, "joint", solreflimit=(0.006, 1))


def _add_room(world: Element, rng: Generator) -> None:
    add(world, "geom", type="plane", size=(1, 1, 1), group=3)
    add(
        world, "geom", type="box", size=(0.65, 0.7, 0.02), pos=(0.35, 0, -0.02), material="table",
        contype=0, conaffinity=0,
    )  # fmt: skip
    floor = (0.3, 0.31, 0.33, 1)
    add(world, "geom", type="plane", size=(4, 4, 4), pos=(0, 0, -0.75), rgba=floor)
    for strength in (rng.uniform(0.3, 0.55), rng.uniform(0.05, 0.2)):
        warmth = 1.0 + rng.uniform(-0.1, 0.1) * np.array([1.0, 0.0, -1.0])
        add(
            world, "light", directional="true", dir=(*rng.uniform(-0.8, 0.8, 2), -1),
            diffuse=strength * warmth, castshadow="false",
        )  # fmt: skip


def _add_arm(
    root: Element, world: Element, arm: Arm, preset: RobotPreset, spacer: float
) -> Element:
    """Returns the body that is the tool frame."""
    actuators, joint_names = add(root, "actuator"), iter(preset.joint_names)
    body = add(world, "body", name=preset.base_link)
    _add_shell(body, preset.link_capsules[preset.base_link])
    for link in arm.links:
        body = add(body, "body", name=link.name, pos=link.xyz, euler=link.rpy, gravcomp=1)
        capsules = preset.link_capsules.get(link.name, np.empty((0, 7)))
        _add_shell(body, capsules)
        centre = capsules[:, :6].reshape(-1, 3).mean(axis=0) if len(capsules) else np.zeros(3)
        add(body, "inertial", pos=centre, mass=link.mass, diaginertia=[0.005 * link.mass] * 3)
        if link.limits is not None:
            name = next(joint_names)
            add(body, "joint", name=name, range=link.limits, armature=0.15, damping=0.5)
            add(actuators, "position", joint=name, forcerange=(-link.torque, link.torque))

    if spacer:
        _add_shell(body, np.array([(0, 0, 0, 0, 0, spacer, 0.035)]))
    flange_from_tool = preset.flange_from_tcp @ make_pose((0, 0, spacer))
    tool = add(body, "body", name="tool", gravcomp=1, **_placed(flange_from_tool))
    centre = (0, 0, arm.fingertip - 2 * arm.finger[2] - arm.palm[2])
    grey, dark = (0.8, 0.8, 0.8, 1), (0.15, 0.15, 0.16, 1)
    add(tool, "geom", type="box", size=arm.palm, pos=centre, mass=0.7, rgba=grey, **_ROBOT_CONTACT)
    for name, side in zip(FINGERS, (1, -1), strict=True):
        finger = add(tool, "body", name=name, gravcomp=1)
        add(
            finger, "joint", name=name, type="slide", axis=(0, side, 0), armature=0.5, damping=60,
            range=(0, preset.max_width / 2),
        )  # fmt: skip
        add(
            finger, "geom", type="box", size=arm.finger, mass=0.03, rgba=dark,
            pos=(0, side * arm.finger[1], arm.fingertip - arm.finger[2]),
            friction=(1.0, 0.005, 0.0001), **_ROBOT_CONTACT,
        )  # fmt: skip
        add(actuators, "position", joint=name, kp=4000, forcerange=(-GRIP_FORCE, GRIP_FORCE))
    add(add(root, "equality"), "joint", joint1=FINGERS[0], joint2=FINGERS[1], solref=(0.005, 1))
    return tool


def _add_shell(body: Element, capsules: Array) -> None:
    for capsule in capsules:
        add(
            body, "geom", type="capsule", fromto=capsule[:6], size=capsule[6] - _SKIN,
            rgba=(0.88, 0.89, 0.9, 1), **_ROBOT_CONTACT,
        )  # fmt: skip
