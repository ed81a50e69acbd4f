"""Bins for distances between 0 and a known reach, crowded towards both ends.

A distance lands √(its gap to the nearer end) steps from that end. Confident and collapsed models
put their distances next to an end, where even bins would be too coarse.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from .counting import count
from .ops import as_int, at_least, join
from .placement import Array, namespace
from .segments import segment_sum

HALF = 2**19
STEPS = 2 * HALF + 1


class Bins(NamedTuple):
    """Each holds 2^`shift` steps.

    A tally of two samples has a row of counts for each. If bins are wider than a step, a row for
    each follows with the sums of the steps into the bin.
    """

    reach: float
    shift: int = 0

    @property
    def shape(self) -> tuple[int, int]:
        return 4 if self.shift else 2, (2 * HALF >> self.shift) + 1

    def tally(self, distances: Array) -> Array:
        """Of two samples (2, m)."""
        steps, size = steps_to(distances, self.reach), self.shape[1]
        if not self.shift:
            return count(steps, size)
        bins = steps >> self.shift
        return join([count(bins, size), segment_sum(steps - (bins << self.shift), bins, size)])


def gain(reach: float) -> float:
    """Steps per unit of √gap, such that the middle of the range is `HALF` steps from each end."""
    return HALF * math.sqrt(2 / reach)


def steps_to(distances: Array, reach: float) -> Array:
    xp = namespace(distances)
    rest = at_least(reach - distances, 0.0)
    steps = as_int(xp.sqrt(xp.minimum(distances, rest)) * gain(reach) + 0.5)
    return xp.where(distances <= rest, steps, 2 * HALF - steps)


def distances_at(steps: Array, reach: float) -> Array:
    """The inverse of `steps_to`, for steps that need not be whole."""
    xp = namespace(steps)
    gaps = (xp.minimum(steps, 2 * HALF - steps) / gain(reach)) ** 2
    return xp.where(steps <= HALF, gaps, reach - gaps)
