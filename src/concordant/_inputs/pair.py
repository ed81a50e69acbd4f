"""Two partitions of the same objects: the subject of every comparison index."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._backend.blocks import batches
from .._backend.counting import host_bounds
from .._backend.job import Job
from .._backend.placement import Array, ArrayLike, Placement, namespace
from .._subject import kept_objects, score_all
from .encoding import in_range
from .labels import Labels
from .memberships import Memberships
from .partitions import Delivery, Partition, read_partitions

_INT64 = np.dtype(np.int64)
_UNBATCHED_NUMPY = Delivery(Placement(), batched=False)


@dataclass(eq=False)
class Pair:
    """Two batches of partitions; a batch of one broadcasts against the other.

    `needs` names the optional statistics that some index will ask for, so that one pass gathers
    them all. `origin` is the pair that this one is a batch of permutations of.
    """

    a: Partition
    b: Partition
    job: Job = field(default_factory=Job)
    needs: Collection[str] = ()
    origin: Pair | None = None
    memo: dict[Any, Any] = field(default_factory=dict)

    @property
    def batch(self) -> int:
        return max(self.a.batch, self.b.batch)

    @property
    def n(self) -> int:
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
        return Pair(self.a.rows(rows), self.b.rows(rows), self.job, self.needs)

    def on_host(self) -> Pair:
        return Pair(self.a.on_host(), self.b.on_host(), self.job, self.needs)

    @property
    def array(self) -> Array:
        return self.a.array

    def chunk(self, rows: slice) -> tuple[Pair, Array]:
        pair = self.rows(rows)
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
        return Pair(self.a.subset(objects), self.b.subset(objects), self.job, self.needs), empty


def _are_few_plain_labels(a: ArrayLike, b: ArrayLike) -> bool:
    """Whether there is nothing to check, on so few labels that checks would dominate."""
    return (
        type(a) is type(b) is np.ndarray
        and a.dtype == b.dtype == _INT64
        and a.shape == b.shape == (a.size,)
        and 0 < a.size < 2**15
    )


def read_pair(
    a: ArrayLike,
    b: ArrayLike,
    noise: str,
    *,
    names: tuple[str, str] = ("a", "b"),
    hard: bool = False,
    needs: Collection[str] = (),
    job: Job | None = None,
) -> tuple[Pair, Delivery]:
    if noise == "cluster" and _are_few_plain_labels(a, b):
        true, pred = in_range(a[None], *host_bounds(a)), in_range(b[None], *host_bounds(b))
        if true and pred:
            return Pair(true, pred, job or Job(), needs), _UNBATCHED_NUMPY
    (first, second), delivery = read_partitions(dict(zip(names, (a, b))), noise, hard=hard)
    return Pair(first, second, job or Job(), needs), delivery


def score_pair(
    formula: Callable[[Pair], Array],
    a: ArrayLike,
    b: ArrayLike,
    noise: str,
    progress: bool = True,
    needs: Collection[str] = (),
) -> Array:
    """Read two partitions, hard or soft, and return one index of them to the caller."""
    pair, delivery = read_pair(a, b, noise, needs=needs, job=Job(progress))
    return delivery.give(score_all(pair, [formula])[0])
