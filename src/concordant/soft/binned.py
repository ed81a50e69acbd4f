"""The mean gap between two sides' distances, from their tally in bins.

A table of single steps is too large for a CPU's cache. So the host takes wider bins, which hold a
count and a sum. Only pairs of distances in one bin are then uncertain, and the tally itself bounds
their error. A sample of objects suggests the width, and the bound of the whole pass confirms it.
"""

from __future__ import annotations

import math

from .._backend.bins import HALF, Bins, distances_at, gain
from .._backend.ops import as_int, at_least, lookup, numbers, ratio
from .._backend.pair_pass import pair_pass
from .._backend.placement import Array, namespace, on_host, widen
from .._core.job import Job

_LEAST_REACH = 1e-30
_WIDEST_SHIFT = 9
# What wide bins may add to the ACI's error, and the part of it that the sample may use up.
_MOST_ERROR, _MARGIN = 4e-6, 0.7
_OBJECTS_SAMPLED, _SAMPLED_FROM = 192, 1024


def binned_gaps(p: Array, q: Array, job: Job) -> tuple[Array, Array]:
    """The mean of |d_p − d_q| (1,) over the pairs, and between any pair and any other."""
    bins, n = Bins(_reach(p, q[0, ...])), p.shape[1]
    if not on_host(p):
        return _pass(p, q, bins, job)[:2]
    bins = bins._replace(shift=_WIDEST_SHIFT)
    if n >= _SAMPLED_FROM:
        step, quiet = n // _OBJECTS_SAMPLED, Job(progress=False)
        sample = p[:, ::step], q[..., ::step]
        bins = _until_within(_MARGIN * _MOST_ERROR, *sample, bins, quiet, calls=step**2)[2]
    return _until_within(_MOST_ERROR, p, q, bins, job)[:2]


def _reach(*sides: Array) -> float:
    """No distance exceeds 1 − Σ of the column minima, which is what all objects have in common."""
    xp = namespace(sides[0])
    halves = numbers(*(xp.sum(widen(x[:, 0]) - xp.min(x, axis=1)) for x in sides))
    return max(2 * max(halves), _LEAST_REACH)


def _until_within(
    most: float, p: Array, q: Array, bins: Bins, job: Job, calls: int = 1
) -> tuple[Array, Array, Bins]:
    while True:
        observed, expected, doubt = _pass(p, q, bins, job, calls)
        allowed = most * min(expected[0], expected[0] ** 2 / max(observed[0], _LEAST_REACH))
        if doubt <= allowed or not bins.shift:
            return observed, expected, bins
        # The doubt falls with the square of the width, or at worst with the width.
        halvings = math.ceil(math.log2(doubt / max(allowed, _LEAST_REACH**2)) * 2 / 3)
        bins = bins._replace(shift=max(0, bins.shift - min(halvings, 4)))


def _pass(p: Array, q: Array, bins: Bins, job: Job, calls: int = 1) -> tuple[Array, Array, Array]:
    """Both means, and the most by which the width of the bins has changed the second."""
    gaps, tally = pair_pass(p, q, job, bins, calls)
    xp, pairs = namespace(tally), p.shape[1] * (p.shape[1] - 1) // 2
    used = as_int(xp.nonzero(tally[0, :] + tally[1, :])[0])
    tally, starts = lookup(tally, used, axis=1), widen(used << bins.shift)
    counts = tally[:2, :]
    # For each bin, the other side's share below it, less its share above.
    leads = xp.flip(widen(2 * xp.cumulative_sum(counts, axis=1) - counts - pairs) / pairs, axis=0)
    shares = widen(counts) / pairs
    means, within, doubt = distances_at(starts, bins.reach), 0.0, 0.0
    if bins.shift:
        means, within, doubt = _inside(widen(tally), starts, shares, bins)
    means = means - xp.sum(shares * means) / 2  # No gap changes, and far less cancels.
    expected = at_least(xp.sum(shares * leads * means) + within, 0.0)
    return gaps / pairs, xp.reshape(expected, (1,)), doubt


def _inside(tally: Array, starts: Array, shares: Array, bins: Bins) -> tuple[Array, Array, Array]:
    """Each side's mean distance in each bin, the gaps within bins, and the doubt about both."""
    xp, last = namespace(tally), 2**bins.shift - 1
    offsets = tally[2:, :] / at_least(tally[:2, :], 1.0)
    low, high = (distances_at(x, bins.reach) for x in (starts, starts + last * (starts < 2 * HALF)))
    # Distances bend with the steps, so the mean's error is the variance of those: 0 to this much.
    bend = offsets * (last - offsets) / gain(bins.reach) ** 2
    means = distances_at(starts + offsets, bins.reach) + xp.where(starts < HALF, bend, -bend) / 3
    x, y = xp.unstack(means - low)
    least, most = xp.abs(x - y), x + y - ratio(2 * x * y, high - low, 0.0)
    both = shares[0, :] * shares[1, :]
    doubt = xp.sum(both * (most - least)) / 2 + xp.sum(shares * bend) * 2 / 3
    return means, xp.sum(both * (most + least)) / 2, doubt
