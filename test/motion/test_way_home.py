import numpy as np
import pytest
from arms import MODELS, limits, pointing_down

from icl_robot.errors import UserError
from icl_robot.geometry.clouds import inside_capsules
from icl_robot.motion.way_home import WayHome


def wall(height):
    return np.mgrid[0.4:0.6:0.01, 0.18:0.19:0.01, 0.0:height:0.01].reshape(3, -1).T


def walk(model, cloud):
    path = [pointing_down(model, (0.5, 0.4, 0.04))]
    way = WayHome(model, limits(), path[0], 0.08, cloud)
    while (command := way.ahead(path[-1])) is not None:
        path.append(command.positions[0])
    np.testing.assert_allclose(path[-1], model.preset.home, atol=0.02)
    return model.sweep(np.array(path), 0.08)[1].reshape(-1, 7)


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_the_way_home_rises_over_a_wall_or_is_refused(model):
    assert inside_capsules(wall(0.25), walk(model, np.empty((0, 3)))).any()
    assert not inside_capsules(wall(0.25), walk(model, wall(0.25))).any()
    with pytest.raises(UserError, match=r"no way home is clear: something is at \[0\.\d+, 0\.1"):
        walk(model, wall(0.9))
