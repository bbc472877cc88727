"""Success rates with their uncertainty."""

from collections.abc import Sequence
from math import sqrt
from typing import Any

import numpy as np

Z_95 = 1.959964


def wilson_interval(outcomes: Sequence[bool]) -> tuple[float, float]:
    """The 95% Wilson score interval of a rate. It stays honest at 0 and at 1."""
    count, successes = len(outcomes), sum(outcomes)
    if not count:
        return 0.0, 1.0
    centre = (successes + Z_95**2 / 2) / (count + Z_95**2)
    spread = Z_95 * sqrt(successes * (count - successes) / count + Z_95**2 / 4) / (count + Z_95**2)
    return max(0.0, centre - spread), min(1.0, centre + spread)


def paired_interval(outcomes: Sequence[bool], baseline: Sequence[bool]) -> list[float]:
    """Agresti and Min's 95% interval for a difference of rates on the same seeds."""
    changes, count = np.subtract(outcomes, baseline, dtype=int), len(outcomes) + 2
    gained, lost = (changes > 0).sum() + 0.5, (changes < 0).sum() + 0.5
    spread = Z_95 * np.sqrt(gained + lost - (gained - lost) ** 2 / count)
    return [float(np.clip((gained - lost + side * spread) / count, -1, 1)) for side in (-1, 1)]


def rate(name: str, outcomes: Sequence[bool]) -> dict[str, Any]:
    return {
        name: sum(outcomes) / len(outcomes),
        f"{name}_interval": list(wilson_interval(outcomes)),
        f"{name}_episodes": len(outcomes),
    }
