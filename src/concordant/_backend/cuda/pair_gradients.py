"""Kernel for `pair_gradients`."""

import triton
import triton.language as tl

from ..ops import contiguous, empty
from ..placement import Array
from .launch import launch, tiles_in

_FEATURES, _POINTS, _OTHERS = 4, 8, 128


@triton.jit
def _pull(
    own, others, weights, pulls, place, d, length, other_length, own_step, other_step,
    FEATURES: tl.constexpr, POINTS: tl.constexpr, OTHERS: tl.constexpr,
):  # fmt: skip
    """Σ weight · sign(own − other) over the others, for a few coordinates of a few points."""
    bands = tl.cdiv(d, FEATURES)
    c = (place % bands * FEATURES + tl.arange(0, FEATURES)).to(tl.int64)[:, None, None]
    i = (place // bands * POINTS + tl.arange(0, POINTS))[None, :, None]
    inside = (c < d) & (i < length)
    x = tl.load(own + c * length + i, mask=inside)
    total = tl.zeros((FEATURES, POINTS, OTHERS), dtype=own.dtype.element_ty)
    for start in range(0, other_length, OTHERS):
        j = (start + tl.arange(0, OTHERS))[None, None, :]
        y = tl.load(others + c * other_length + j, mask=(c < d) & (j < other_length))
        is_pair = (i < length) & (j < other_length)
        weight = tl.load(weights + i * own_step + j * other_step, mask=is_pair, other=0.0)
        total += tl.where(x > y, weight, tl.where(x < y, -weight, 0.0))
    tl.store(pulls + c * length + i, tl.sum(total, axis=2, keep_dims=True), mask=inside)


@triton.jit(do_not_specialize=["d"])
def _pull_both(
    a, b, weights, on_a, on_b, d, rows, cols,
    FEATURES: tl.constexpr, POINTS: tl.constexpr, OTHERS: tl.constexpr,
):  # fmt: skip
    place, for_a = tl.program_id(0), tl.cdiv(d, FEATURES) * tl.cdiv(rows, POINTS)
    if place < for_a:
        _pull(a, b, weights, on_a, place, d, rows, cols, cols, 1, FEATURES, POINTS, OTHERS)
    else:
        _pull(b, a, weights, on_b, place - for_a, d, cols, rows, 1, cols, FEATURES, POINTS, OTHERS)


def tile_gradients(a: Array, b: Array, weights: Array) -> tuple[Array, Array]:
    (d, rows), cols = a.shape, b.shape[1]
    on_a, on_b = empty(a.shape, a), empty(b.shape, b)
    programs = tiles_in(d, _FEATURES) * (tiles_in(rows, _POINTS) + tiles_in(cols, _POINTS))
    arrays = *map(contiguous, (a, b, weights)), on_a, on_b
    settings = {"FEATURES": _FEATURES, "POINTS": _POINTS, "OTHERS": _OTHERS}
    launch(_pull_both, programs, *arrays, d, rows, cols, **settings, num_warps=4)
    return on_a, on_b
