"""The variance of a score, from disjoint groups of the objects.

Groups are independent samples, so the variance of G groups' scores, over G, estimates that of the
whole. A bootstrap cannot: a repeated object always agrees with itself.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._backend.blocks import batches
from .._backend.counting import cell_numbers, encode
from .._backend.ops import all_to_host, join, lookup
from .._backend.placement import Array, namespace, to_device_of, to_host
from .._backend.random import Random
from .._backend.readings import read_together
from .._core.calling import Caller
from .._core.index import Index
from .._core.job import Job
from .._core.labels import Labels
from .._core.memberships import Memberships, Partition
from .._core.pair import Pair
from ..hard.table import Table, tabulate

FEWEST_OBJECTS = 10
_DEGREES_OF_FREEDOM = 40
# With fewer objects of each cluster in a group, a soft index varies by more than 1 / n.
_OBJECTS_PER_CLUSTER = 50
# NumPy's limit for drawing without replacement. Beyond it, halves by coin are as good as equal.
_MOST_HYPERGEOMETRIC = 10**9


class Spread(NamedTuple):
    """An index of the first model, less that of the second if there is one."""

    value: float
    stderr: float
    freedom: int


@dataclass(eq=False)
class Cells:
    """How many objects (m,) have each combination of a class and the models' clusters (1, m)."""

    counts: np.ndarray
    classes: Array
    clusters: Sequence[Array]
    shapes: Sequence[tuple[int, int]]

    def tables(self, counts: np.ndarray) -> list[Table]:
        """Each model's tables, for other `counts` (B, m) of the same cells."""
        weights, most = to_device_of(counts, self.classes), int(self.counts.sum())
        sides = zip(self.clusters, self.shapes)
        return [replace(tabulate(self.classes, *side, weights), most=most) for side in sides]


def cells_of_table(table: Table, row: int = 0) -> Cells:
    rows, cols, counts = (part[row, :] for part in table.cells())
    occupied = namespace(counts).nonzero(counts)[0]
    rows, cols, counts = (lookup(part, occupied) for part in (rows, cols, counts))
    return Cells(to_host(counts), rows[None, :], [cols[None, :]], [table.shape])


def cells_of_labels(sides: Sequence[Labels], weights: Array) -> Cells:
    true, first, *second = sides
    if not second:
        return cells_of_table(tabulate(true.codes, first.codes, (true.size, first.size), weights))
    width = second[0].size
    ((both, codes),) = read_together([encode(cell_numbers(first.codes, second[0].codes, width))])
    cells = cells_of_table(tabulate(true.codes, codes, (true.size, both.shape[0]), weights))
    both = lookup(both, cells.clusters[0])
    shapes = [(true.size, model.size) for model in sides[1:]]
    return replace(cells, clusters=[both // width, both % width], shapes=shapes)


def check_objects(n: int) -> None:
    if n < FEWEST_OBJECTS:
        raise ValueError(f"Error bars need at least {FEWEST_OBJECTS} objects, but there are {n}.")


def spreads_of_cells(
    cells: Cells, indices: Mapping[str, Index], random: Random, job: Job
) -> dict[str, Spread]:
    """From halves that are drawn cell by cell, at a cost that does not depend on n."""
    check_objects(n := int(cells.counts.sum()))

    def scores(counts: np.ndarray) -> Array:
        tables = cells.tables(counts)
        return _contrast([[index.score(table) for index in indices.values()] for table in tables])

    parts = []
    for part in job.track(
        batches(_DEGREES_OF_FREEDOM, 8 * len(cells.counts), cells.classes), "Splits"
    ):
        draws = part.stop - part.start
        if n < _MOST_HYPERGEOMETRIC:
            half = random.host.multivariate_hypergeometric(cells.counts, n // 2, draws)
        else:
            half = random.host.binomial(cells.counts, 0.5, (draws, len(cells.counts)))
        parts.append(scores(np.stack([half, cells.counts - half], axis=1).reshape(2 * draws, -1)))
    return _spreads(indices, scores(cells.counts[None, :]), join(parts, axis=1), groups=2)


def spreads_of_objects(
    sides: Sequence[Partition],
    indices: Mapping[str, Index],
    caller: Caller,
    random: Random,
    job: Job,
) -> dict[str, Spread]:
    """From groups of the objects themselves. More groups are less work for a quadratic index."""
    check_objects(n := sides[0].n)
    groups = 2
    if all(index.kind == "soft" for index in indices.values()):
        clusters = max(x.compacted().size if isinstance(x, Labels) else x.size for x in sides)
        groups = min(max(2, n // (_OBJECTS_PER_CLUSTER * clusters)), _DEGREES_OF_FREEDOM + 1)

    def scores(true: Partition, *models: Partition, job: Job) -> Array:
        return _contrast([[*caller.score(Pair(true, x, job), indices).values()] for x in models])

    parts = []
    for _ in job.track(range(math.ceil(_DEGREES_OF_FREEDOM / (groups - 1))), "Splits"):
        order = random.permutations(1, n)[:, : n - n % groups]
        members = namespace(order).reshape(order, (groups, -1))
        parts.append(scores(*(_grouped(x, members) for x in sides), job=Job(progress=False)))
    return _spreads(indices, scores(*sides, job=job), join(parts, axis=1), groups)


def _grouped(side: Partition, members: Array) -> Partition:
    if isinstance(side, Labels):
        return side.permuted(members)
    values, totals = (lookup(x[0, ...], members) for x in (side.values, side.totals))
    return Memberships(values, totals, side.has_negatives)


def _contrast(scores: Sequence[Sequence[Array]]) -> Array:
    """Each index's values (indices, B) for the first model, less those for the second."""
    first, *second = (namespace(each[0]).stack(list(each)) for each in scores)
    return first - second[0] if second else first


def _spreads(
    indices: Mapping[str, Index], whole: Array, parts: Array, groups: int
) -> dict[str, Spread]:
    whole, parts = (x.astype(float) for x in all_to_host([whole, parts]))
    by_split = parts.reshape(len(indices), -1, groups)
    errors = np.sqrt(by_split.var(axis=2, ddof=1).mean(axis=1) / groups)
    freedom = by_split.shape[1] * (groups - 1)
    return {name: Spread(x, error, freedom) for name, x, error in zip(indices, whole[:, 0], errors)}
