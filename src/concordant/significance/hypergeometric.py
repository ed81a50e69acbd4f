"""The upper tail of the hypergeometric distribution, in logarithms.

Everything is a function of the 2 × 2 table [[a, b], [c, d]] with fixed margins, X being its first
cell. No step subtracts large logarithms, so float32 is enough where there is nothing wider.
"""

from __future__ import annotations

import math

import numpy as np

from .._backend.blocks import blocks
from .._backend.ops import arange, at_least, epsilon, full, join, lookup, patched
from .._backend.placement import Array, namespace, to_device_of, widen

# Stirling's series is exact to rounding from here on.
_TABULATED = 32
_SMALL_REMAINDERS = np.array(
    [0.0] + [math.log(math.factorial(x) / x**x) + x for x in range(1, _TABULATED)]
)
_FIRST_TERMS = 12
_NEAR = 0.1


def log_upper_tail(count: Array, draws: Array, marked: Array, population: int) -> Array:
    """log P(X ≥ count), for `draws` objects from a `population` of which some are `marked`.

    The three int64 arrays broadcast against each other.
    """
    xp = namespace(count)
    cells = xp.broadcast_arrays(
        count, draws - count, marked - count, population - draws - marked + count
    )
    tables = xp.reshape(xp.stack(cells), (4, -1))
    # With an empty cell on the diagonal, X cannot be any smaller.
    uncertain = (tables[0, :] > 0) & (tables[3, :] > 0)
    tables = xp.take(tables, xp.nonzero(uncertain)[0], axis=1)
    if tables.shape[1] == 0:
        return full(cells[0].shape, 0.0, count)
    logs = patched(full(uncertain.shape, 0.0, count), uncertain, _log_tail(tables, population))
    return xp.reshape(logs, cells[0].shape)


def _log_tail(tables: Array, population: int) -> Array:
    xp = namespace(tables)
    a, b, c, d = xp.unstack(tables)
    # Terms shrink only away from the mean. Below it, sum the other tail: swap the columns.
    above = a * d > b * c
    tables = xp.where(above, tables, xp.stack([b + 1, a - 1, d - 1, c + 1]))
    sums = 1 + _later_terms(widen(tables), full(a.shape, 1.0, a), _FIRST_TERMS)
    outer = -at_least(-_log_probability(tables, population) - xp.log(sums), 0.0)
    return xp.where(above, outer, xp.log1p(-xp.where(above, 0.0, xp.exp(outer))))


def _later_terms(tables: Array, latest: Array, width: int) -> Array:
    """Σ P(X = a + j) over j ≥ 1, in units in which P(X = a) is `latest`."""
    parts = blocks(tables.shape[1], width, tables)
    if len(parts) > 1:
        return join([_later_terms(tables[:, part], latest[part], width) for part in parts])
    xp = namespace(tables)
    a, b, c, d = xp.unstack(tables)
    steps = arange(width, tables, tables.dtype)[:, None]
    ratios = (b - steps) * (c - steps) / ((a + (steps + 1)) * (d + (steps + 1)))
    terms = xp.cumulative_prod(ratios, axis=0)
    sums, latest = latest * xp.sum(terms, axis=0), latest * terms[-1, :]
    # The distribution is log-concave, so what remains is at most `latest` times the whole sum.
    unfinished = latest > epsilon(latest)
    if (chosen := xp.nonzero(unfinished)[0]).shape[0] == 0:
        return sums
    tables = xp.take(xp.stack([a + width, b - width, c - width, d + width]), chosen, axis=1)
    later = _later_terms(tables, lookup(latest, chosen), 2 * width)
    return sums + patched(xp.zeros_like(sums), unfinished, later)


def _log_probability(tables: Array, population: int) -> Array:
    """log P(X = a) by Loader's saddle-point expansion, for tables with no empty margin."""
    xp = namespace(tables)
    a, b, c, d = xp.unstack(tables)
    margins = xp.stack([a + b, c + d, a + c, b + d])
    top, bottom, left, right = xp.unstack(widen(margins))
    expected = xp.stack([top * left, top * right, bottom * left, bottom * right]) / population
    excess = widen(a * d - b * c) / population  # Subtracted as integers, and so exactly.
    deviances = _deviance(widen(tables), expected, xp.stack([excess, -excess, -excess, excess]))
    remainders = _stirling_remainder(margins) - _stirling_remainder(tables)
    whole = _stirling_remainder(full((1,), population, a, a.dtype))
    return xp.sum(remainders - deviances, axis=0) - whole


def _deviance(observed: Array, expected: Array, excess: Array) -> Array:
    """observed · log(observed / expected) − excess, by a series where the two would cancel."""
    xp = namespace(observed)
    v = excess / (observed + expected)
    square, series = v * v, 1 / 17
    for odd in range(15, 1, -2):
        series = series * square + 1 / odd
    near = v * (excess + 2 * observed * square * series)
    far = observed * xp.log(at_least(observed, 1.0) / expected) - excess
    return xp.where(square < _NEAR**2, near, far)


def _stirling_remainder(x: Array) -> Array:
    """log x! − (x log x − x), for integers."""
    xp = namespace(x)
    large = widen(at_least(x, _TABULATED))
    inverse_square = 1 / (large * large)
    series = (
        1 / 12 - (1 / 360 - (1 / 1260 - inverse_square / 1680) * inverse_square) * inverse_square
    )
    small = x < _TABULATED
    tabulated = lookup(to_device_of(_SMALL_REMAINDERS, x), xp.where(small, x, 0))
    return xp.where(small, tabulated, 0.5 * xp.log(2 * math.pi * large) + series / large)
