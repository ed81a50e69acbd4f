"""Two partitions of the same objects: the subject of every comparison index."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from .._backend.blocks import batches
from .._backend.ops import as_int
from .._backend.placement import Array, namespace
from .job import Job
from .labels import Labels
from .memberships import Memberships, Partition
from .scoring import kept_objects


@dataclass(eq=False)
class Pair:
    """Two batches of partitions; a batch of one broadcasts against the other.

    `needs` names the optional statistics that some index will ask for, so that one pass gathers
    them all. `unpermuted` is the pair that this one is a batch of permutations of. A
    `differentiable` pair is held in torch, and its scores keep their graph. Only tables heed
    the objects' `sample_weight` (1, n).
    """

    a: Partition
    b: Partition
    job: Job = field(default_factory=Job)
    needs: Collection[Hashable] = ()
    unpermuted: Pair | None = None
    differentiable: bool = False
    sample_weight: Array = None
    memo: dict[Any, Any] = field(default_factory=dict)

    @property
    def batch(self) -> int:
        return max(self.a.batch, self.b.batch)

    @property
    def n(self) -> int:
        """How many objects are listed. What they add up to is their table's `weight`."""
        return self.a.n

    @property
    def row_size(self) -> int:
        """About how many numbers it takes to score one row of the batch."""
        a, b = self.a, self.b
        if self.is_hard:
            return self.n + min(a.size * b.size, self.n + 1024)
        return self.n * max(side.size for side in (a, b) if not isinstance(side, Labels))

    @property
    def is_hard(self) -> bool:
        return isinstance(self.a, Labels) and isinstance(self.b, Labels)

    @property
    def present(self) -> Array:
        """The objects that both sides hold, or None for all."""
        if self.a.present is None or self.b.present is None:
            return self.b.present if self.a.present is None else self.a.present
        return self.a.present & self.b.present

    @property
    def weights(self) -> Array:
        """How often (B, n) each object counts, or None for once."""
        present, weights = self.present, self.sample_weight
        if present is None or weights is None:
            return weights if present is None else as_int(present)
        return namespace(weights).where(present, weights, 0)

    @property
    def is_plain(self) -> bool:
        """Whether every object counts once."""
        return self.a.present is self.b.present is self.sample_weight is None

    def holding(self, a: Partition, b: Partition) -> Pair:
        return Pair(a, b, self.job, self.needs, None, self.differentiable, self.sample_weight)

    def arguments(self, show: Callable[[Partition], Array]) -> tuple[Array, Array]:
        """What the caller's function gets, with a batch axis."""
        pair = self.without_absent()[0]
        return show(pair.a), show(pair.b)

    def soft_last(self) -> tuple[Partition, Memberships]:
        """The sides of a pair that is not hard, for a statistic that is symmetric."""
        a, b = (self.b, self.a) if isinstance(self.b, Labels) else (self.a, self.b)
        assert isinstance(b, Memberships)
        return a, b

    def chunks(self) -> Sequence[slice]:
        if (batch := self.batch) > 1 and self.is_hard:
            return batches(batch, self.row_size, self.a.array)
        return [slice(row, row + 1) for row in range(batch)]

    def rows(self, rows: slice) -> Pair:
        if self.batch == 1:
            return self
        return self.holding(self.a.rows(rows), self.b.rows(rows))

    def on_host(self) -> Pair:
        return self.holding(self.a.on_host(), self.b.on_host())

    @property
    def array(self) -> Array:
        return self.a.array

    def chunk(self, rows: slice) -> tuple[Pair, Array]:
        pair = self.rows(rows)
        if pair.sample_weight is not None:
            return pair, ~namespace(pair.array).any(pair.weights > 0, axis=1)
        if (present := pair.present) is None:
            return pair, None
        if pair.is_hard:  # Tables count around absent objects, so the batch stays whole.
            absent = sum(side.most_absent for side in (pair.a, pair.b) if side.present is not None)
            return pair, None if absent < pair.n else ~namespace(present).any(present, axis=1)
        return pair.without_absent()

    def without_absent(self) -> tuple[Pair, Array]:
        """One pair cut down to the objects that both sides hold, and whether there are none."""
        if (present := self.present) is None:
            return self, None
        objects, empty = kept_objects(present)
        return self.holding(self.a.subset(objects), self.b.subset(objects)), empty
