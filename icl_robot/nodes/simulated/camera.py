"""One simulated camera, on a RealSense's topics and in its encodings."""

from sensor_msgs.msg import CameraInfo, Image

from icl_robot.formats.images import millimetres_from_metres
from icl_robot.geometry.poses import pose_from_quaternion
from icl_robot.nodes import convert, names, qos
from icl_robot.nodes.simulated.bench import Bench
from icl_robot.nodes.static_tf import Edge

LINK_FROM_OPTICAL = pose_from_quaternion((0.0, 0.015, 0.0), (-0.5, 0.5, -0.5, 0.5))


class CameraDriver:
    def __init__(self, bench: Bench, name: str) -> None:
        self._bench, self._name, node = bench, name, bench.node
        self._optical = f"{name}_color_optical_frame"
        topics, profile = names.realsense_topics(name), qos.reliable(4)
        self._info = node.create_publisher(CameraInfo, topics["info_topic"], profile)
        self._color = node.create_publisher(Image, topics["color_topic"], profile)
        self._depth = node.create_publisher(Image, topics["depth_topic"], profile)

    def tf_edge(self) -> tuple[str, Edge]:
        """The driver's own tree, which does not say where the camera is."""
        return self._optical, (f"{self._name}_link", LINK_FROM_OPTICAL)

    def publish(self) -> None:
        bench = self._bench
        frame = bench.cell.render(self._name)
        header = convert.header(bench.stamp, self._optical)
        self._info.publish(convert.camera_info_message(frame.intrinsics, frame.depth.shape, header))
        if "color_stops" not in bench.faults:
            self._color.publish(convert.image_message(frame.rgb, "rgb8", header))
        if "depth_stops" not in bench.faults:
            millimetres = millimetres_from_metres(frame.depth)
            self._depth.publish(convert.image_message(millimetres, "16UC1", header))
