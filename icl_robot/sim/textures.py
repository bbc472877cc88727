"""Procedural textures, so that the simulator needs no image files."""

import colorsys

import cv2
import numpy as np
from numpy.random import Generator

from icl_robot.geometry.poses import Array

PROP_SIDE = 64
TABLE_SIDE = 512


def prop_texture(hue: float, pattern: int, trim: bool) -> Array:
    """Six faces, one under the other, of a printed object. Its ``trim`` is greyer."""
    rng = np.random.default_rng([pattern, trim])
    saturation = rng.uniform(0.15, 0.35) if trim else rng.uniform(0.6, 0.9)
    value = rng.uniform(0.45, 0.8) if trim else rng.uniform(0.7, 0.95)
    image = np.full((6 * PROP_SIDE, PROP_SIDE, 3), _colour(hue, saturation, value), np.float32)
    for _ in range(rng.integers(30, 70)):
        shade = (saturation * rng.uniform(0.4, 1.1), value * rng.uniform(0.5, 1.15))
        ink = _colour(hue + rng.normal(0.0, 0.02), *shade)
        x, y = int(rng.integers(PROP_SIDE)), int(rng.integers(6 * PROP_SIDE))
        dx, dy = (int(step) for step in rng.integers(-20, 21, 2))
        mark = rng.integers(3)
        if mark == 0:
            cv2.circle(image, (x, y), int(rng.integers(3, 9)), ink, -1)
        elif mark == 1:
            cv2.rectangle(image, (x, y), (x + dx, y + dy // 2), ink, -1)
        else:
            cv2.line(image, (x, y), (x + dx, y + dy), ink, 2)
    return _to_bytes(image * (1.0 + 0.04 * _blotches(rng, (48, 8), image)))


def table_texture(pattern: int) -> Array:
    """Wood or laminate, with grain and stains."""
    rng = np.random.default_rng(pattern)
    colour = _colour(rng.uniform(0.05, 0.13), rng.uniform(0.05, 0.45), rng.uniform(0.5, 0.8))
    image = np.full((TABLE_SIDE, TABLE_SIDE, 3), colour, np.float32)
    layers = (((200, 8), 0.05), ((14, 14), 0.04), ((200, 200), 0.025))
    return _to_bytes(image * (1.0 + sum(k * _blotches(rng, cells, image) for cells, k in layers)))


def _colour(hue: float, saturation: float, value: float) -> tuple[float, float, float]:
    return colorsys.hsv_to_rgb(hue % 1.0, min(saturation, 1.0), min(value, 1.0))


def _blotches(rng: Generator, cells: tuple[int, int], like: Array) -> Array:
    coarse = rng.standard_normal(cells, dtype=np.float32)
    return cv2.resize(coarse, (like.shape[1], like.shape[0]))[..., None]


def _to_bytes(image: Array) -> Array:
    return np.asarray(np.clip(255.0 * image, 0, 255), dtype=np.uint8)
