"""Frozen DINOv2 features."""

import os
from functools import cache
from typing import Any

import cv2
import numpy as np

from icl_robot.errors import UserError
from icl_robot.geometry.poses import Array

MODEL = "facebook/dinov2-small"
MODEL_VARIABLE = "ICL_ROBOT_BACKBONE"
PATCH = 14
_MEAN = np.array([0.485, 0.456, 0.406], dtype=np.float32)
_DEVIATION = np.array([0.229, 0.224, 0.225], dtype=np.float32)


@cache
def load_backbone() -> Any:
    """The model, from the folder in ``ICL_ROBOT_BACKBONE`` or the hub, which is asked only once."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import snapshot_download, try_to_load_from_cache
    from transformers import Dinov2Model
    from transformers.utils import logging

    files = ["config.json", "model.safetensors"]
    source = os.environ.get(MODEL_VARIABLE, MODEL)
    try:
        if source == MODEL and not all(try_to_load_from_cache(MODEL, name) for name in files):
            snapshot_download(MODEL, allow_patterns=files)
        logging.disable_progress_bar()
        model = Dinov2Model.from_pretrained(source, local_files_only=True, use_safetensors=True)
    except Exception as error:  # The hub's client raises its HTTP library's errors as well.
        raise UserError(
            f"cannot load the vision model from {source}: {error}. Connect to the internet once, "
            f"or set {MODEL_VARIABLE} to a folder that holds a copy of {MODEL}"
        ) from error
    return model.eval()


def describe(rgb: Array, patches: int) -> Array:
    """Features (rows, columns, D) of an image that is resized to about ``patches`` patches."""
    import torch

    rows = max(1, round(np.sqrt(patches * rgb.shape[0] / rgb.shape[1])))
    columns = max(1, round(patches / rows))
    method = cv2.INTER_AREA if rows * PATCH < rgb.shape[0] else cv2.INTER_CUBIC
    image = cv2.resize(rgb, (columns * PATCH, rows * PATCH), interpolation=method)
    pixels = torch.from_numpy((image.astype(np.float32) / 255.0 - _MEAN) / _DEVIATION)
    with torch.inference_mode():
        tokens = load_backbone()(pixels.permute(2, 0, 1)[None]).last_hidden_state
    return tokens[0, 1:].numpy().reshape(rows, columns, -1)


def sample(features: Array, positions: Array) -> Array:
    """Unit descriptors, interpolated at (N, 2) rows and columns given as shares of the image."""
    size = np.array(features.shape[:2])
    exact = np.clip(positions * size - 0.5, 0.0, size - 1.0)
    low = exact.astype(int)
    high = np.minimum(low + 1, size - 1)
    down, right = (exact - low).astype(np.float32).T[..., None]
    top = features[low[:, 0], low[:, 1]] * (1 - right) + features[low[:, 0], high[:, 1]] * right
    below = features[high[:, 0], low[:, 1]] * (1 - right) + features[high[:, 0], high[:, 1]] * right
    mixed = top * (1 - down) + below * down
    return mixed / np.linalg.norm(mixed, axis=1, keepdims=True)
