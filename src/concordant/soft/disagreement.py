"""Behind NDC and ACI: how far two partitions' distances differ, and would by chance."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._backend.ops import as_batch, full, ratio, total
from .._backend.pair_pass import all_distances, pair_pass
from .._backend.placement import Array, namespace, on_host, widen
from .._core.job import Job
from .._core.labels import Labels
from .._core.pair import Pair
from .._core.shared import shared
from ..hard.pairs import adjusted_rand, pairs_of, rand
from ..hard.table import Table, has_memberships, table_of
from . import against_labels
from .binned import binned_gaps
from .columns import coordinates_of
from .order_statistics import mean_gap

# The hint that an index will ask for the expectation, which the same pass can gather.
CHANCE = "chance"

MOST_SORTED_PAIRS = 2**22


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
    # float32 is promised no more than the bins give, which on the host are soon the faster.
    is_rounded = on_host(p) and p.dtype == np.float32
    if pairs > MOST_SORTED_PAIRS / (16 if is_rounded else 1):
        return Disagreement(*binned_gaps(p, q, pair.job))
    dp, dq = all_distances(p), all_distances(q[0, ...])
    return Disagreement(_mean_difference(dp, dq), mean_gap(dp, dq)[None])


def _mean_difference(dp: Array, dq: Array) -> Array:
    return total(namespace(dp).abs(dp - dq)[None, :]) / dp.shape[0]


def _with_gradient(p: Array, q: Array, pairs: float, chance: bool, job: Job) -> Disagreement:
    from .._backend.autograd import MeanGap, PairDistances, PairGaps

    if not chance:
        return Disagreement(PairGaps.apply(p, q, job) / pairs, None)
    dp, dq = PairDistances.apply(p), PairDistances.apply(q)
    return Disagreement(_mean_difference(dp, dq), MeanGap.apply(dp, dq, mean_gap)[None])
