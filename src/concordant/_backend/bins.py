"""Bins for distances between 0 and a known reach, crowded towards both ends.

A distance lands √(its gap to the nearer end) steps from that end. Confident and collapsed models
put their distances next to an end, where even bins would be too coarse.
"""

from __future__ import annotations

import math

from .ops import as_int, at_least
from .placement import Array, namespace, wide

HALF = 2**19
BINS = 2 * HALF + 1


def gain(reach: float) -> float:
    """Steps per unit of √gap, such that the middle of the range is `HALF` steps from each end."""
    return HALF * math.sqrt(2 / reach)


def bin_of(distances: Array, reach: float) -> Array:
    xp = namespace(distances)
    rest = at_least(reach - distances, 0.0)
    steps = as_int(xp.sqrt(xp.minimum(distances, rest)) * gain(reach) + 0.5)
    return xp.where(distances <= rest, steps, 2 * HALF - steps)


def bin_centres(bins: Array, reach: Array) -> Array:
    xp = namespace(bins)
    gaps = (xp.astype(xp.minimum(bins, 2 * HALF - bins), wide(bins)) / gain(1.0)) ** 2 * reach
    return xp.where(bins <= HALF, gaps, reach - gaps)
