"""Behind NDC and ACI: how far two partitions' distances differ, and would by chance."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._backend.bins import BINS, bin_centres
from .._backend.ops import as_batch, as_int, full, lookup, numbers, ratio, reshape, total
from .._backend.pair_pass import all_distances, pair_pass
from .._backend.placement import Array, namespace, to_device_of, widen
from .._core.job import Job
from .._core.labels import Labels
from .._core.pair import Pair
from .._core.shared import shared
from ..hard.pairs import adjusted_rand, pairs_of, rand
from ..hard.table import Table, has_memberships, table_of
from . import against_labels
from .columns import coordinates_of
from .order_statistics import mean_gap, mean_gap_of_counts

# The hint that an index will ask for the expectation, which the same pass can gather.
CHANCE = "chance"

MOST_SORTED_PAIRS = 2**22
_LEAST_REACH = 1e-30


class Disagreement(NamedTuple):
    """The mean of |d_P − d_Q| over pairs, and, if asked for, its mean over all permutations."""

    observed: Array
    expected: Array


def ndc(pair: Pair | Table) -> Array:
    return 1 - disagreement(pair).observed if has_memberships(pair) else rand(pairs_of(pair))


def aci(pair: Pair | Table) -> Array:
    if not has_memberships(pair):
        return adjusted_rand(pairs_of(pair))
    return 1 - ratio(*disagreement(pair, chance=True), if_empty=0.0)


def expected_ndc(pair: Pair) -> Array:
    if pair.is_hard:
        return 1 - _hard_expectation(table_of(pair))
    return 1 - disagreement(pair, chance=True).expected


def _hard_expectation(table: Table) -> Array:
    a, b, c, d = map(widen, pairs_of(table))
    return as_batch(ratio((a + b) * (b + d) + (a + c) * (c + d), (a + b + c + d) ** 2, 0.0))


def disagreement(pair: Pair, chance: bool = False) -> Disagreement:
    """For a pair with memberships on at least one side."""
    if chance:
        pair.needs = {*pair.needs, CHANCE}
    return _disagreement(pair, CHANCE in pair.needs)


@shared
def _disagreement(pair: Pair, chance: bool) -> Disagreement:
    a, b = pair.soft_last()
    if pair.n == 1:
        return Disagreement(*[full((pair.batch,), 0, a.array)] * 2)
    if isinstance(a, Labels):
        return Disagreement(*against_labels.disagreements(a, b))
    p, q = coordinates_of(a)[0, ...], coordinates_of(b)
    if p.dtype != q.dtype:
        p, q = widen(p), widen(q)
    pairs = pair.n * (pair.n - 1) / 2
    if pair.differentiable:
        return _with_gradient(p, q[0, ...], pairs, chance, pair.job)
    if not chance or pair.unpermuted is not None:
        expected = pair.unpermuted and disagreement(pair.unpermuted, chance).expected
        return Disagreement(pair_pass(p, q, pair.job)[0] / pairs, expected)
    if pairs <= MOST_SORTED_PAIRS:
        dp, dq = all_distances(p), all_distances(q[0, ...])
        return Disagreement(_mean_difference(dp, dq), mean_gap(dp, dq)[None])
    reaches = _reaches(p, q[0, ...])
    gaps, counts = pair_pass(p, q, pair.job, reaches)
    return Disagreement(gaps / pairs, _binned_expectation(counts, reaches)[None])


def _mean_difference(dp: Array, dq: Array) -> Array:
    return total(namespace(dp).abs(dp - dq)[None, :]) / dp.shape[0]


def _with_gradient(p: Array, q: Array, pairs: float, chance: bool, job: Job) -> Disagreement:
    from .._backend.autograd import MeanGap, PairDistances, PairGaps

    if not chance:
        return Disagreement(PairGaps.apply(p, q, job) / pairs, None)
    dp, dq = PairDistances.apply(p), PairDistances.apply(q)
    return Disagreement(_mean_difference(dp, dq), MeanGap.apply(dp, dq, mean_gap)[None])


def _reaches(*sides: Array) -> tuple[float, ...]:
    """No distance exceeds 1 − Σ of the column minima, which is what all objects have in common."""
    xp = namespace(sides[0])
    halves = numbers(*(xp.sum(widen(x[:, 0]) - xp.min(x, axis=1)) for x in sides))
    return tuple(max(2 * half, _LEAST_REACH) for half in halves)


def _binned_expectation(counts: Array, reaches: tuple[float, ...]) -> Array:
    xp, flat = namespace(counts), reshape(counts, (-1,))
    used = as_int(xp.nonzero(flat)[0])
    side, found = used // BINS, lookup(flat, used)
    centres = bin_centres(used % BINS, lookup(to_device_of(np.array(reaches), counts), side))
    q_counts = found * side
    return mean_gap_of_counts(centres, found - q_counts, q_counts)
