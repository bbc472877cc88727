"""RGB-D frames of a saved state, drawn only when somebody reads them."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from icl_robot.context.observation import CameraFrame, LazyFrames
from icl_robot.errors import UserError
from icl_robot.geometry.poses import Array
from icl_robot.sim.cameras import Camera, bias, spoil
from icl_robot.sim.engine import mujoco
from icl_robot.sim.model import place_camera


class _Painter:
    """The process's one OpenGL context. That belongs to a thread, so it has a thread of its own."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="render")
        self._gl: Any = None
        self._model: Any = None
        self._context: Any = None

    def paint(self, model: mujoco.MjModel, qpos: Array, name: str, camera: Camera) -> list[Array]:
        return self._thread.submit(self._paint, model, qpos, name, camera).result()

    def _load(self, model: mujoco.MjModel) -> None:
        if self._gl is None:
            try:
                gl = mujoco.GLContext(1, 1)
                gl.make_current()
            except Exception as error:  # each OpenGL back end raises its own kinds
                raise UserError(
                    f"the simulator cannot render ({error}); on Debian or Ubuntu, install "
                    "libegl1 libegl-mesa0 libgl1-mesa-dri libopengl0"
                ) from error
            self._gl = gl
        if self._context is not None:
            self._context.free()
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        self._context.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._model, self._data = model, mujoco.MjData(model)
        self._scene = mujoco.MjvScene(model, maxgeom=model.ngeom + 16)
        self._scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = False

    def _paint(self, model: mujoco.MjModel, qpos: Array, name: str, camera: Camera) -> list[Array]:
        if model is not self._model:
            self._load(model)
        data, view = self._data, mujoco.MjvCamera()
        data.qpos[:] = qpos
        place_camera(model, name, camera)  # where it was then; it may have been moved since
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_camlight(model, data)
        view.type, view.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, model.camera(name).id
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(model, data, mujoco.MjvOption(), None, view, everything, self._scene)
        viewport = mujoco.MjrRect(0, 0, camera.width, camera.height)
        rgb = np.empty((camera.height, camera.width, 3), np.uint8)
        buffer = np.empty((camera.height, camera.width), np.float32)
        mujoco.mjr_render(viewport, self._scene, self._context)
        mujoco.mjr_readPixels(rgb, buffer, viewport, self._context)
        near, far = model.vis.map.znear, model.vis.map.zfar
        return [rgb[::-1].copy(), near * far / (near + buffer[::-1] * (far - near))]


_PAINTER = _Painter()


@dataclass(frozen=True, eq=False)
class Exposure:
    """What one camera saw, and the pose and stamp that its frame is to carry."""

    camera: Camera
    qpos: Array
    base_from_camera: Array | None
    stamp: float | None


def photograph(
    model: mujoco.MjModel, exposures: dict[str, Exposure], noise_seed: tuple[int, ...]
) -> LazyFrames:
    """The cameras at one moment. A frame is the same whenever it is first read."""

    @cache
    def draw(name: str) -> CameraFrame:
        shot = exposures[name]
        rng = np.random.default_rng([*noise_seed, list(exposures).index(name)])
        rgb, depth = _PAINTER.paint(model, shot.qpos, name, shot.camera)
        rgb, depth = spoil(rgb, bias(depth, shot.camera), rng)
        return CameraFrame(rgb, depth, shot.camera.intrinsics, shot.base_from_camera, shot.stamp)

    return LazyFrames(exposures, draw)
