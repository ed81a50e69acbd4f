"""NDC and ACI from a random sample of pairs, with standard errors by the delta method."""

from __future__ import annotations

from .._backend.blocks import batches, blocks, map_blocks
from .._backend.ops import as_int, at_least, full, join, lookup, matmul, ratio, row_sums
from .._backend.placement import Array, namespace, widen
from .._backend.random import Random
from .._core.memberships import Memberships
from .._core.pair import Pair

# The normal approximation behind a standard error needs about this many.
FEWEST_PAIRS = 100


def estimate(pair: Pair, n_pairs: int, random: Random) -> Array:
    """NDC, expected NDC, ACI and the standard errors of NDC and ACI, as (1, 5)."""
    like = pair.a.array
    xp = namespace(like)
    sums, products = full((2,), 0, like), full((2, 2), 0, like)
    for part in pair.job.track(batches(n_pairs, 4, like), "Sampled pairs"):
        terms = _sample_terms(pair, part.stop - part.start, random)
        sums, products = sums + row_sums(terms), products + matmul(terms, terms.T)
    means = sums / n_pairs
    covariance = (products / n_pairs - means[:, None] * means) / (n_pairs - 1)
    observed, expected = means[0], means[1]
    share = ratio(observed, expected, if_empty=0.0)
    # The expectation is a U-statistic of order two, so a pair moves it by twice its term.
    variance = covariance[0, 0] - 4 * share * covariance[0, 1] + 4 * share**2 * covariance[1, 1]
    errors = xp.sqrt(at_least(xp.stack([covariance[0, 0], variance]), 0.0))
    aci_error = ratio(errors[1], expected, if_empty=0.0)
    return xp.stack([1 - observed, 1 - expected, 1 - share, errors[0], aci_error])[None, :]


def _sample_terms(pair: Pair, count: int, random: Random) -> Array:
    """For each drawn pair, its disagreement with itself and its mean one with the other pairs."""
    assert isinstance(pair.a, Memberships)
    assert isinstance(pair.b, Memberships)
    first = random.integers(pair.n, (count,))
    second = (first + 1 + random.integers(pair.n - 1, (count,))) % pair.n
    dp, dq = _distances(pair.a, first, second), _distances(pair.b, first, second)
    xp = namespace(dp)
    own = xp.abs(dp - dq)
    others = sum(map_blocks(lambda sides: _summed_gaps(*sides), [(dp, dq), (dq, dp)], dp))
    return xp.stack([own, (others / 2 - own) / (count - 1)])


def _distances(memberships: Memberships, first: Array, second: Array) -> Array:
    xp = namespace(first)
    ends = memberships.permuted(xp.stack([first, second]))

    def block(pairs: slice) -> Array:
        shares = ends.block(pairs)
        return row_sums(xp.abs(shares[0, ...] - shares[1, ...])) / 2

    return join(map_blocks(block, blocks(first.shape[0], 2 * memberships.size, first), first))


def _summed_gaps(x: Array, y: Array) -> Array:
    """Σ |x[s] − y[t]| over t, for each s."""
    xp = namespace(x)
    y = xp.sort(y, stable=False)
    middle = y[y.shape[0] // 2]
    x, y = x - middle, y - middle
    running = xp.cumulative_sum(y, include_initial=True)
    below = as_int(xp.searchsorted(y, x))
    return x * widen(2 * below - y.shape[0]) + running[-1] - 2 * lookup(running, below)
