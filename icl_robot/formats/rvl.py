"""Wilson's run-length, variable-length depth coding, which `compressedDepth` offers.

The stream is numbers of 3 bits a nibble, low bits first. They repeat: a count of zero pixels, a
count of others, and for each of those its zigzag-coded difference from the one before.
"""

import numpy as np

from icl_robot.errors import UserError
from icl_robot.geometry.poses import Array

_MAX_NIBBLES = 9  # of one number: enough to count the pixels of the largest image
_DAMAGED = "an RVL depth image is damaged"


def decode_rvl(data: bytes, count: int) -> Array:
    """``count`` uint16 pixels."""
    if not 4 <= len(data) <= 4 * count + 16:
        raise UserError(_DAMAGED)
    numbers = _numbers(data)
    read, heads, at, done = numbers.data, [], 0, 0
    # Only the runs need a loop, as each one's place depends on the length of the one before.
    while done < count and at + 1 < len(read):
        heads.append(at)
        done += read[at] + read[at + 1]
        at += 2 + read[at + 1]
    if done != count or at > len(read):
        raise UserError(_DAMAGED)
    counts = (np.array(heads)[:, None] + (0, 1)).ravel()
    zigzag = np.delete(numbers[:at], counts)
    pixels = np.zeros(count, np.uint16)
    measured = np.repeat(np.tile([False, True], len(heads)), numbers[counts])
    pixels[measured] = np.cumsum((zigzag >> 1) ^ -(zigzag & 1), dtype=np.int32)
    return pixels


def _numbers(data: bytes) -> Array:
    # Each little-endian word is filled from its top.
    octets = np.frombuffer(data, "<u4", len(data) // 4).byteswap().view(np.uint8)
    nibbles = np.column_stack([octets >> 4, octets & 15]).ravel()
    ends = np.flatnonzero(nibbles < 8)
    numbers = nibbles[ends].astype(np.int32)
    longer = np.flatnonzero(np.diff(ends, prepend=-1) > 1)
    for back in range(1, _MAX_NIBBLES):
        at = ends[longer] - back
        numbers[longer] = numbers[longer] << 3 | nibbles[at] & 7
        longer = longer[(at > 0) & (nibbles[at - 1] >= 8)]
    if len(longer):
        raise UserError(_DAMAGED)
    return numbers
