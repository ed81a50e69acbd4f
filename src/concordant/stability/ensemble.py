"""Many partitions of the same objects, and indices over all their pairs."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from .._backend.blocks import batches, block_size, blocks
from .._backend.ops import cast, full, join, lookup, matmul, total
from .._backend.placement import Array, namespace, to_device_of, to_host
from .._backend.segments import segment_sum
from .._core.calling import Caller
from .._core.index import Index
from .._core.job import Job
from .._core.labels import Labels
from .._core.memberships import Memberships, Partition
from .._core.pair import Pair
from .._core.scoring import kept_objects, nan_where, score_all


def as_distance(index: Index, caller: Caller) -> Callable[[Pair], Array]:
    """The formula of an index, or 1 minus it where higher is better."""
    if index.kind is not None and index.best is None:
        raise ValueError(
            f"The index {index.name!r} has no best value, so it cannot be a distance. Choose one "
            "that has, such as 'adjusted_rand' or 'variation_of_information'."
        )
    formula = caller.formula(index)
    return (lambda pair: 1 - formula(pair)) if index.direction == "higher" else formula


@dataclass(eq=False)
class Ensemble:
    """A batch of `labels`, some of which stand for the `memberships` kept under their row."""

    labels: Labels
    job: Job
    memberships: Mapping[int, Memberships] = field(default_factory=dict)

    def with_noise(self, noise: str) -> Ensemble:
        labels = self.labels.with_noise(noise)
        return self if labels is self.labels else replace(self, labels=labels)

    @cached_property
    def pairs(self) -> np.ndarray:
        """The rows (2, pairs) of every two partitions that have an object in common."""
        count, present = self.labels.batch, self.labels.present
        common = np.ones((count, count))
        if present is not None:
            xp = namespace(present)
            parts = blocks(self.labels.n, count, present)
            flags = (cast(present[:, part], xp.float32) for part in parts)
            common = to_host(sum(matmul(held, held.mT) for held in flags))
        return np.array(np.nonzero(np.triu(common, 1)))

    def score(
        self, formulas: Sequence[Callable[[Pair], Array]], needs: Collection[str] = ()
    ) -> list[Array]:
        """Each formula's value for each of `pairs`."""
        if not self.pairs.size:
            return [full((0,), 0, self.labels.array) for _ in formulas]
        labels = self.labels
        if self.memberships:
            pairs = self._one_by_one()
        elif labels.batch * labels.n > block_size(labels.array):
            pairs = self._in_strips()
        else:
            pairs = self._in_batches()
        parts = [score_all(Pair(a, b, self.job, needs), formulas) for a, b in pairs]
        return [join(scores) for scores in zip(*parts)]

    def _in_batches(self) -> Iterator[tuple[Partition, Partition]]:
        labels = self.labels
        pairs = to_device_of(self.pairs, labels.codes)

        def side(rows: Array) -> Labels:
            present = None if labels.present is None else lookup(labels.present, rows)
            return labels.recoded(lookup(labels.codes, rows), present=present)

        for part in self.job.track(batches(pairs.shape[1], labels.n, pairs), "Pairs"):
            yield side(pairs[0, part]), side(pairs[1, part])

    def _in_strips(self) -> Iterator[tuple[Partition, Partition]]:
        """Each labeling against a run of the later ones, which copies nothing."""
        steps = np.diff(self.pairs, axis=1)
        breaks = np.flatnonzero((steps[0] != 0) | (steps[1] != 1)) + 1
        for strip in self.job.track(np.split(self.pairs.T, breaks), "Pairs"):
            row, first = strip[0].tolist()
            partners = slice(first, first + len(strip))
            yield self.labels.rows(slice(row, row + 1)), self.labels.rows(partners)

    def _one_by_one(self) -> Iterator[tuple[Partition, Partition]]:
        for i, j in self.job.track(self.pairs.T.tolist(), "Pairs"):
            hard = Pair(self.labels.rows(slice(i, i + 1)), self.labels.rows(slice(j, j + 1)))
            a, b = self.memberships.get(i, hard.a), self.memberships.get(j, hard.b)
            if hard.present is not None:
                objects, _ = kept_objects(hard.present)
                a, b = a.subset(objects), b.subset(objects)
            yield a, b

    def mean(self, scores: Array) -> Array:
        """The mean (1,) of the pairs' scores."""
        if scores.shape[0]:
            return total(scores[None, :]) / scores.shape[0]
        undefined = full((1,), True, scores, namespace(scores).bool)
        return nan_where(undefined, full((1,), 0, scores), "No two partitions share an object")

    def stderr(self, scores: Array) -> Array:
        """The mean's error (1,), by leaving out each partition: pairs are not independent."""
        xp, count = namespace(scores), self.labels.batch
        others = scores.shape[0] - np.bincount(self.pairs.ravel(), minlength=count)
        if not others.all():
            return full((1,), xp.nan, scores)
        rows = to_device_of(self.pairs.reshape(1, -1), scores)
        own = segment_sum(xp.concat([scores, scores])[None, :], rows, count)
        means = (xp.sum(scores) - own) / to_device_of(others.astype(float), scores)
        return xp.sqrt(xp.var(means, axis=1) * (count - 1))
