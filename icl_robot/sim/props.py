"""The things on the table: their sizes and looks, and their MuJoCo bodies."""

from dataclasses import dataclass, replace
from xml.etree.ElementTree import Element

import numpy as np

from icl_robot.geometry.poses import Array, planar_pose, transform_points
from icl_robot.sim.arms import add

BUTTON_TRAVEL = 0.008
CAP_HEIGHT = 0.014  # of a button's cap above its housing
DRAWER_TRAVEL = 0.09
HANDLE_REACH = 0.035  # from the drawer's front to the middle of its handle
HANDLE_DROP = 0.022  # from the cabinet's top to the middle of its handle
HANDLE_SIZE = (0.014, 0.013, 0.011)
BOWL_WALL = 0.005
BOWL_TAPER = 0.75  # the radius at the foot over that at the rim
ROUND_KINDS = ("can", "bowl")


@dataclass(frozen=True)
class Prop:
    """An object. Its frame is on the table under its middle; a drawer opens along x.

    Attributes:
        kind: block, can, bowl, button or cabinet.
        size: Length, width and height.
        hue: 0 to 1.
        pattern: The seed of its texture.
    """

    kind: str
    size: tuple[float, float, float]
    hue: float
    pattern: int
    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0

    @property
    def pose(self) -> Array:
        return planar_pose(self.yaw, (self.x, self.y, 0.0))

    def at(self, position: Array, yaw: float) -> "Prop":
        return replace(self, x=float(position[0]), y=float(position[1]), yaw=float(yaw))

    def outline(self) -> Array:
        """(N, 2) corners of a convex polygon around it, on the table."""
        if self.kind in ROUND_KINDS:
            return self.disc(self.size[0] / 2)
        length, width = self.size[0] / 2, self.size[1] / 2
        return self.rectangle(-length, length, width)

    def disc(self, radius: float) -> Array:
        angles = np.linspace(0.0, 2 * np.pi, 24, endpoint=False)
        ring = np.column_stack([np.cos(angles), np.sin(angles)]) / np.cos(np.pi / 24)
        return np.asarray(radius * ring + (self.x, self.y))

    def rectangle(self, back: float, front: float, side: float) -> Array:
        corners = [(back, -side, 0), (front, -side, 0), (front, side, 0), (back, side, 0)]
        return transform_points(self.pose, np.array(corners))[:, :2]


def add_prop(world: Element, assets: Element, name: str, prop: Prop) -> None:
    """A body called ``name``, with the materials ``name`` and ``name_trim``.

    Its joint has the same name: a free one, or the slide of a button or a drawer.
    """
    body = add(world, "body", name=name, pos=(prop.x, prop.y, 0), euler=(0, 0, prop.yaw))
    half = np.array(prop.size) / 2
    if prop.kind == "button":
        _add_button(body, name, half)
    elif prop.kind == "cabinet":
        _add_cabinet(body, name, half)
    else:
        add(body, "freejoint", name=name)
        if prop.kind == "bowl":
            _add_bowl(body, assets, name, half[0], prop.size[2])
        else:
            shape, size = ("box", half) if prop.kind == "block" else ("cylinder", half[1:])
            add(body, "geom", type=shape, size=size, pos=(0, 0, half[2]), material=name)


def _add_box(body: Element, material: str, half: object, centre: object) -> None:
    add(body, "geom", type="box", size=half, pos=centre, material=material)


def _add_button(body: Element, name: str, half: Array) -> None:
    _add_box(body, f"{name}_trim", half, (0, 0, half[2]))
    cap = add(body, "body", name=f"{name}_slide", pos=(0, 0, 2 * half[2]), gravcomp=1)
    add(
        cap, "joint", name=name, type="slide", axis=(0, 0, -1), range=(0, BUTTON_TRAVEL),
        stiffness=400, damping=5, armature=0.05,
    )  # fmt: skip
    add(
        cap, "geom", type="cylinder", size=(half[1] / 2, CAP_HEIGHT / 2), material=name,
        pos=(0, 0, CAP_HEIGHT / 2), contype=0, conaffinity=2,  # it sinks into its housing
    )  # fmt: skip


def _add_cabinet(body: Element, name: str, half: Array) -> None:
    x, y, z = half
    wall, trim = 0.003, f"{name}_trim"
    for side in (-1, 1):
        _add_box(body, name, (x, wall, z - 2 * wall), (0, side * (y - wall), z))
        _add_box(body, name, (x, y, wall), (0, 0, z + side * (z - wall)))
    _add_box(body, name, (wall, y - 2 * wall, z - 2 * wall), (wall - x, 0, z))

    drawer = add(body, "body", name=f"{name}_slide", pos=(0, 0, z))
    add(
        drawer, "joint", name=name, type="slide", axis=(1, 0, 0), range=(0, DRAWER_TRAVEL),
        frictionloss=2, damping=8, armature=0.2,
    )  # fmt: skip
    y, inner = y - 2.5 * wall, z - 2.5 * wall
    _add_box(drawer, name, (wall, y, inner), (x - wall / 2, 0, 0))
    _add_box(drawer, trim, (x - 2 * wall, y, wall), (0, 0, wall - inner))
    for side in (-1, 1):
        _add_box(drawer, trim, (x - 2 * wall, wall, inner), (0, side * (y - wall), 0))
    height = z - HANDLE_DROP
    _add_box(drawer, trim, (HANDLE_REACH / 2, 0.005, 0.005), (x + HANDLE_REACH / 2, 0, height))
    _add_box(drawer, trim, HANDLE_SIZE, (x + HANDLE_REACH, 0, height))


def _add_bowl(body: Element, assets: Element, name: str, rim: float, height: float) -> None:
    # MuJoCo collides only convex shapes: a mesh is what is seen, and staves are what is touched.
    foot, wall, sides, staves = rim * BOWL_TAPER, BOWL_WALL, 24, 14
    profile = [(1e-4, 0), (foot, 0), (rim, height), (rim - wall, height), (foot - wall, wall)]
    profile.append((1e-4, wall))
    angles = np.linspace(0.0, 2 * np.pi, sides, endpoint=False)
    vertices = [(r * np.cos(a), r * np.sin(a), z) for r, z in profile for a in angles]
    faces = []
    for ring in range(0, len(vertices) - sides, sides):
        for side in range(sides):
            a, b = ring + side, ring + (side + 1) % sides
            faces += [(a, b, b + sides), (a, b + sides, a + sides)]
    add(assets, "mesh", name=name, vertex=vertices, face=faces)
    add(body, "geom", type="mesh", mesh=name, material=name, contype=0, conaffinity=0, mass=0)
    size = (foot, wall / 2)
    add(body, "geom", type="cylinder", size=size, pos=(0, 0, wall / 2), group=3, mass=0.15)
    middle, lean = (rim + foot - wall) / 2, np.arctan2(rim - foot, height)
    half = (wall / 2, middle * np.tan(np.pi / staves), np.hypot(rim - foot, height) / 2 - 0.002)
    for angle in np.linspace(0.0, 2 * np.pi, staves, endpoint=False):
        centre = (middle * np.cos(angle), middle * np.sin(angle), height / 2 + 0.001)
        turn = (0, lean, angle)
        add(body, "geom", type="box", size=half, pos=centre, euler=turn, group=3, mass=0.007)
