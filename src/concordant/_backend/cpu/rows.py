"""The register-blocked distance loop that the other kernels build on."""

from __future__ import annotations

from ..placement import Array
from .jit import kernel

ROWS = 4
WIDTH = 256


@kernel
def _term(difference: float, squared: bool) -> float:
    return difference * difference if squared else abs(difference)


@kernel
def _four_rows(
    a: Array, i: int, b: Array, start: int, width: int, out: Array, squared: bool
) -> None:
    """Distances of points i … i + 3 of `a` to `width` points of `b`, each stored as (d, n)."""
    last, stop = a.shape[1] - 1, start + width
    i1, i2, i3 = min(i + 1, last), min(i + 2, last), min(i + 3, last)
    for j in range(ROWS * WIDTH):
        out[j] = 0
    # Three features at a time: their twelve coordinates fill the vector registers.
    whole = len(a) - len(a) % 3
    for c in range(0, whole, 3):
        x, y, z = b[c, start:stop], b[c + 1, start:stop], b[c + 2, start:stop]
        x0, x1, x2, x3 = a[c, i], a[c, i1], a[c, i2], a[c, i3]
        y0, y1, y2, y3 = a[c + 1, i], a[c + 1, i1], a[c + 1, i2], a[c + 1, i3]
        z0, z1, z2, z3 = a[c + 2, i], a[c + 2, i1], a[c + 2, i2], a[c + 2, i3]
        for j in range(width):
            u, v, w = x[j], y[j], z[j]
            out[j] += _term(u - x0, squared) + _term(v - y0, squared) + _term(w - z0, squared)
            out[j + WIDTH] += (
                _term(u - x1, squared) + _term(v - y1, squared) + _term(w - z1, squared)
            )
            out[j + 2 * WIDTH] += (
                _term(u - x2, squared) + _term(v - y2, squared) + _term(w - z2, squared)
            )
            out[j + 3 * WIDTH] += (
                _term(u - x3, squared) + _term(v - y3, squared) + _term(w - z3, squared)
            )
    for c in range(whole, len(a)):
        x = b[c, start:stop]
        x0, x1, x2, x3 = a[c, i], a[c, i1], a[c, i2], a[c, i3]
        for j in range(width):
            u = x[j]
            out[j] += _term(u - x0, squared)
            out[j + WIDTH] += _term(u - x1, squared)
            out[j + 2 * WIDTH] += _term(u - x2, squared)
            out[j + 3 * WIDTH] += _term(u - x3, squared)


@kernel
def manhattan_rows(a: Array, i: int, b: Array, start: int, width: int, out: Array) -> None:
    _four_rows(a, i, b, start, width, out, False)


@kernel
def squared_rows(a: Array, i: int, b: Array, start: int, width: int, out: Array) -> None:
    _four_rows(a, i, b, start, width, out, True)
