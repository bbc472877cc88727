"""Where a held thing sits between the fingers."""

from icl_robot.context.anchor import Anchor
from icl_robot.geometry.poses import Array, invert, transform_points
from icl_robot.perception.scene import Scene
from icl_robot.perception.tracking import track


def seen_in_hand(anchor: Anchor, grasp: Array, base_from_tcp: Array, scene: Scene) -> Array | None:
    """The centre, in the tool frame, of what the demo grasped at ``grasp``; None if unseen."""
    now_from_demo = track(anchor, scene, base_from_tcp @ invert(grasp))
    if now_from_demo is None:
        return None
    return transform_points(invert(base_from_tcp) @ now_from_demo, anchor.centre)
