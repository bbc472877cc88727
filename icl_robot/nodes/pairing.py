"""Pairs the messages of two streams by their stamps."""

from collections import deque
from typing import Generic, TypeVar

T = TypeVar("T")


class StampPairer(Generic[T]):
    """Matches each message with the other stream's nearest, if that is within ``tolerance``."""

    def __init__(self, tolerance: float, depth: int = 8) -> None:
        self._tolerance = tolerance
        self._waiting: tuple[deque[tuple[float, T]], ...] = (
            deque(maxlen=depth),
            deque(maxlen=depth),
        )

    def add(self, stream: int, stamp: float, message: T) -> tuple[T, T] | None:
        """Takes a message of stream 0 or 1, and returns the pair that it completes."""
        own, other = self._waiting[stream], self._waiting[1 - stream]
        gaps = [abs(stamp - waiting) for waiting, _ in other]
        if not gaps or min(gaps) > self._tolerance:
            own.append((stamp, message))
            return None
        # Anything older than the pair has lost its partner.
        own.clear()
        for _ in range(gaps.index(min(gaps)) + 1):
            _, partner = other.popleft()
        return (message, partner) if stream == 0 else (partner, message)
