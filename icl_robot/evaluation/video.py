"""A camera's frames as a captioned MP4 file."""

import threading
from pathlib import Path

import cv2

from icl_robot.errors import UserError
from icl_robot.geometry.poses import Array

FRAME_RATE = 10.0
VERDICT_FRAMES = 15


class Video:
    """Writes a camera's frames under a caption, and leaves out those that have none."""

    def __init__(self, path: Path) -> None:
        if path.suffix != ".mp4":
            raise UserError(f"the video's name must end in .mp4, and {path} does not")
        self.caption = ""
        self._path = path.absolute()  # FFmpeg would read a relative "a:b.mp4" as a protocol
        self._writer: cv2.VideoWriter | None = None
        self._newest: Array | None = None
        self._lock = threading.Lock()

    def add(self, stamp: float, rgb: Array) -> None:
        self._newest = rgb
        if caption := self.caption:
            self._write(rgb, caption)

    def hold(self, caption: str) -> None:
        """Freezes the newest frame for a moment, and ends the scene."""
        self.caption = ""
        if self._newest is not None:
            for _ in range(VERDICT_FRAMES):
                self._write(self._newest, caption)

    def close(self) -> None:
        if self._writer is not None:
            self._writer.release()

    @property
    def written(self) -> bool:
        return self._writer is not None and self._writer.isOpened()

    def _write(self, rgb: Array, caption: str) -> None:
        image = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
        image[-36:] //= 3
        corner = (12, len(image) - 12)
        cv2.putText(
            image, caption, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255,) * 3, 1, cv2.LINE_AA
        )
        with self._lock:
            if self._writer is None:
                codec = cv2.VideoWriter.fourcc(*"mp4v")
                self._writer = cv2.VideoWriter(
                    str(self._path), codec, FRAME_RATE, image.shape[1::-1]
                )
            self._writer.write(image)
