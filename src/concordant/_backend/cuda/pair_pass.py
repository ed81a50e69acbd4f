"""Kernel for `pair_pass`."""

from typing import Any

import torch
import triton
import triton.language as tl

from ..bins import HALF, gain

_COLS, _UNROLL = 128, 4
# Atomics on one address serialise, and confident models crowd the ends of the range.
# So the `_EDGE` bins at each end exist in `_COPIES` copies, after the main table.
_EDGE, _COPIES = 4096, 64
_MAIN = 2 * HALF + 1
_MOST_GRID_DEPTH = 65_535


# Triton reads a kernel's annotations as its own types, so only the constants have any.


@triton.jit
def _distances(x, k, stride, rows, cols, UNROLL: tl.constexpr):
    distances = tl.zeros((rows.shape[0], cols.shape[0]), dtype=x.dtype.element_ty)
    for _ in tl.range(0, k, loop_unroll_factor=UNROLL):
        distances += tl.abs(tl.load(x + rows[:, None]) - tl.load(x + cols[None, :]))
        x += stride
    return distances


@triton.jit
def _tally(counts, distances, scale, keep, copy, HALF: tl.constexpr, EDGE: tl.constexpr):
    rest = tl.maximum(tl.load(scale) - distances, 0.0)
    steps = (tl.sqrt(tl.minimum(distances, rest)) * tl.load(scale + 1) + 0.5).to(tl.int32)
    lower = distances <= rest
    main = tl.where(lower, steps, 2 * HALF - steps)
    spare = 2 * HALF + 1 + copy * 2 * EDGE + tl.where(lower, steps, 2 * EDGE - 1 - steps)
    tl.atomic_add(counts + tl.where(steps < EDGE, spare, main), 1, mask=keep, sem="relaxed")


@triton.jit(do_not_specialize=["first", "stop", "n"])
def _tiles(
    p,
    q,
    sums,
    counts,
    scales,
    first,
    stop,
    n,
    stride,
    kp,
    kq,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
    UNROLL: tl.constexpr,
    BINNED: tl.constexpr,
    HALF: tl.constexpr,
    EDGE: tl.constexpr,
    COPIES: tl.constexpr,
):
    j, i, b = tl.program_id(0), tl.program_id(1), tl.program_id(2).to(tl.int64)
    row, col = (first // ROWS + i) * ROWS, (first // COLS + j) * COLS
    if col + COLS > row:
        rows, cols = row + tl.arange(0, ROWS), col + tl.arange(0, COLS)
        dp = _distances(p, kp, stride, rows, cols, UNROLL)
        dq = _distances(q + b * kq * stride, kq, stride, rows, cols, UNROLL)
        earlier = tl.where((rows >= first) & (rows < stop), rows, n)
        keep = earlier[:, None] < tl.where(cols < n, cols, 0)[None, :]
        tile = (b * tl.num_programs(1) + i) * tl.num_programs(0) + j
        tl.store(sums + tile, tl.sum(tl.where(keep, tl.abs(dp - dq), 0.0)))
        if BINNED:
            copy = (i * 37 + cols[None, :]) % COPIES
            second = counts + 2 * HALF + 1 + 2 * EDGE * COPIES
            _tally(counts, dp, scales, keep, copy, HALF, EDGE)
            _tally(second, dq, scales + 2, keep, copy, HALF, EDGE)


def constants(item_bytes: int, binned: bool) -> dict[str, int]:
    # The tallest tile that the compiler keeps in one warp's registers without spilling.
    tile = {"ROWS": (32 if binned else 64) // item_bytes, "COLS": _COLS, "UNROLL": _UNROLL}
    return tile | {"BINNED": binned, "HALF": HALF, "EDGE": _EDGE, "COPIES": _COPIES}


def padded(x: Any) -> torch.Tensor:
    """A tensor whose rows hold whole tiles, so that no load needs a mask."""
    x = x if isinstance(x, torch.Tensor) else torch.from_dlpack(x)
    return torch.nn.functional.pad(x, (0, -x.shape[-1] % _COLS)).contiguous()


def strip(
    p: torch.Tensor, q: torch.Tensor, n: int, rows: slice, reaches: tuple[float, ...]
) -> tuple[torch.Tensor, torch.Tensor]:
    stride, settings = p.shape[1], constants(p.element_size(), bool(reaches))
    height = settings["ROWS"]
    grid = (stride // _COLS - rows.start // _COLS, -(-rows.stop // height) - rows.start // height)
    sums = p.new_zeros((len(q), grid[1], grid[0]))
    counts = p.new_zeros((2, _MAIN + 2 * _EDGE * _COPIES if reaches else 1), dtype=torch.int32)
    scales = p.new_tensor([(reach, gain(reach)) for reach in reaches]) if reaches else p
    with torch.cuda.device_of(p):
        for start in range(0, len(q), _MOST_GRID_DEPTH):
            part = slice(start, start + _MOST_GRID_DEPTH)
            arrays = p, q[part], sums[part], counts, scales
            sizes = rows.start, rows.stop, n, stride, len(p), q.shape[1]
            _tiles[(*grid, len(q[part]))](*arrays, *sizes, **settings, num_warps=1)
    if reaches:
        edges = counts[:, _MAIN:].reshape(2, _COPIES, 2, _EDGE).sum(1)
        counts = torch.cat([edges[:, 0], counts[:, _EDGE : _MAIN - _EDGE], edges[:, 1]], dim=1)
    return sums.sum((1, 2), dtype=torch.float64), counts
