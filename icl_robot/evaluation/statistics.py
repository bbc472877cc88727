"""Success rates with their uncertainty."""

from collections.abc import Sequence
from math import sqrt

Z_95 = 1.959964


def wilson_interval(outcomes: Sequence[bool]) -> tuple[float, float]:
    """The 95% Wilson score interval of a rate. It stays honest at 0 and at 1."""
    count, successes = len(outcomes), sum(outcomes)
    if not count:
        return 0.0, 1.0
    centre = (successes + Z_95**2 / 2) / (count + Z_95**2)
    spread = Z_95 * sqrt(successes * (count - successes) / count + Z_95**2 / 4) / (count + Z_95**2)
    return max(0.0, centre - spread), min(1.0, centre + spread)
