"""Distances in SciPy's condensed form, which is never expanded whole."""

from __future__ import annotations

from dataclasses import dataclass, replace

from .._backend.ops import arange, lookup
from .._backend.placement import Array, Placement
from .._backend.space import CondensedSpace, Space
from .features import Features


@dataclass(eq=False)
class CondensedDistances(Features):
    """The upper triangle (1, pairs, 1) of the distances of `total` objects, row by row.

    It stands for the square matrix of its `objects`, or without any, of them all.
    """

    total: int = 0
    objects: Array = None

    are_points = False

    @property
    def n(self) -> int:
        return self.total if self.objects is None else int(self.objects.shape[0])

    @property
    def d(self) -> int:
        return self.n

    def space(self, metric: str, extra: Array = None) -> Space:
        objects = arange(self.total, self.array) if self.objects is None else self.objects
        return CondensedSpace(self._values, metric, total=self.total, objects=objects)

    def subset(self, objects: Array, square: bool = False) -> Features:
        chosen = objects if self.objects is None else lookup(self.objects, objects)
        return replace(self, objects=chosen)

    def moved(self, placement: Placement) -> Features:
        objects = None if self.objects is None else placement.bring(self.objects)
        return Features.moved(replace(self, objects=objects), placement)
