"""The look and shape of a place that a demo works on."""

from dataclasses import dataclass, replace

import numpy as np

from icl_robot.geometry.poses import Array


@dataclass(frozen=True, eq=False)
class Anchor:
    """Surface points in the demo's base frame, in an order in which any prefix is a fair sample.

    Attributes:
        points: (N, 3).
        normals: (N, 3), towards the side that was seen.
        colours: (N, 4) hue and brightness, scaled so that 1 is a clear difference.
        descriptors: (N, D) DINOv2 features of unit length.
        weights: (N,) how surely each point belongs to the thing worked on, 0 to 1.
        halo: (M, 3) points just outside its outline, which were seen to be empty.
        halo_colours: (M, 4) the colour of the outline next to each.
        site: (3,) the middle of the part that is worked on.
    """

    points: Array
    normals: Array
    colours: Array
    descriptors: Array
    weights: Array
    halo: Array
    halo_colours: Array
    site: Array

    @property
    def centre(self) -> Array:
        return self.weights @ self.points / self.weights.sum()

    @property
    def radius(self) -> float:
        """The distance from the centre within which most of the thing lies."""
        return float(np.percentile(np.linalg.norm(self.body - self.centre, axis=1), 90))

    @property
    def body(self) -> Array:
        """The points that surely belong to the thing."""
        return self.points[self.weights > 0.4 * self.weights.max()]

    def only(self, kept: Array) -> "Anchor":
        names = ("points", "normals", "colours", "descriptors", "weights")
        return replace(self, **{name: getattr(self, name)[kept] for name in names})
