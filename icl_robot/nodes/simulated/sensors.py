"""The simulated arm's description, joint states and wrench."""

import numpy as np
from geometry_msgs.msg import WrenchStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from icl_robot.nodes import convert, names, qos
from icl_robot.nodes.simulated.bench import Bench

HAND_RATE, MERGED_RATE = 15.0, 30.0
HIGH_FORCE = 150.0
KNUCKLE_STEP = 0.0035  # radians that a Robotiq resolves

Rows = dict[str, tuple[float, float]]


class Sensors:
    def __init__(self, bench: Bench) -> None:
        self._bench, node, preset = bench, bench.node, bench.cell.preset
        self._is_franka = preset.family == "franka"
        merged = ["joint_states"] * (bench.has_quirks and self._is_franka)
        self._publishers = {
            topic: node.create_publisher(JointState, topic, qos.reliable(10))
            for topic in {*preset.joint_topics, *merged}
        }
        self._description = node.create_publisher(String, names.ROBOT_DESCRIPTION, qos.LATCHED)
        self._description.publish(String(data=bench.cell.urdf))
        if bench.has_quirks:
            self._wrench = node.create_publisher(
                WrenchStamped, preset.wrench_topic, qos.BEST_EFFORT
            )
        self._arm: Rows = {}
        self._rng = np.random.default_rng(bench.cell.seed)

    def publish(self) -> None:
        bench, cell, preset = self._bench, self._bench.cell, self._bench.cell.preset
        faults, (arm_topic, gripper_topic) = bench.faults, preset.joint_topics
        # A reflex or the user stop takes a Franka's driver down.
        down = self._is_franka and bool(faults & {"protective_stop", "pause"})
        if not (down or faults & {"joints_stop", "joints_repeat"}) or not self._arm:
            positions = cell.joints * (np.nan if "joints_nan" in faults else 1.0)
            readings = zip(positions, cell.joint_velocities, strict=True)
            self._arm = dict(zip(preset.joint_names, readings, strict=True))
        position = preset.joint_from_width(cell.gripper_width)
        if bench.quirky and not self._is_franka:
            position = KNUCKLE_STEP * round(position / KNUCKLE_STEP)
        gripper = {preset.gripper_joint: (position, 0.0)}

        rows: dict[str, Rows] = {arm_topic: {}, gripper_topic: {}}
        if not down and "joints_stop" not in faults:
            rows[arm_topic] |= self._arm
        slow = bench.quirky and self._is_franka
        if "gripper_stops" not in faults and (not slow or bench.is_due(HAND_RATE)):
            rows[gripper_topic] |= gripper
        if bench.has_quirks and self._is_franka and bench.is_due(MERGED_RATE):
            rows["joint_states"] = self._arm | gripper  # whether or not they are fresh
        for topic, joints in rows.items():
            if joints:
                self._publishers[topic].publish(self._message(joints))
        if bench.has_quirks and not down and "wrench_stops" not in faults:
            message = WrenchStamped(header=convert.header(bench.stamp, preset.base_link))
            force = message.wrench.force
            force.x, force.y, force.z = convert.floats(cell.tool_force())
            force.z += HIGH_FORCE * ("high_force" in faults)
            self._wrench.publish(message)

    def _message(self, joints: Rows) -> JointState:
        # Jazzy sorts by name, which is not a UR's chain order. Humble's order is arbitrary.
        order = self._rng.permutation([*joints]).tolist() if self._bench.quirky else sorted(joints)
        positions, velocities = zip(*(joints[name] for name in order), strict=True)
        return JointState(
            header=convert.header(self._bench.stamp),
            name=order,
            position=convert.floats(positions),
            velocity=convert.floats(velocities),
        )
