"""Kernel for `pair_pass`.

Atomic additions to one address take turns, and confident or vote-count memberships put most
distances in a few bins. So a sample of objects finds the commonest bin for each remainder modulo
`_SLOTS`, and those bins are counted in `_COPIES` copies, which follow the main table.
"""

import numpy as np
import triton
import triton.language as tl

from .. import pair_pass
from ..bins import HALF, STEPS, Bins, gain
from ..ops import arange, cast, empty, full
from ..placement import Array, namespace, to_device_of
from .distances import COLS, COLUMN_BYTES, differences, padded
from .launch import launch, tiles_in

# A prime, so that the two ends of the range fall in different slots.
_SLOTS, _COPIES = 4093, 64
_LAPS = tiles_in(STEPS, _SLOTS)
_OBJECTS_SAMPLED = 512


@triton.jit
def _tally(
    counts, common, scale, distances, keep, copy,
    HALF: tl.constexpr, SLOTS: tl.constexpr, LAPS: tl.constexpr,
):  # fmt: skip
    rest = tl.maximum(tl.load(scale) - distances, 0.0)
    steps = (tl.sqrt(tl.minimum(distances, rest)) * tl.load(scale + 1) + 0.5).to(tl.uint32)
    bins = tl.where(distances <= rest, steps, 2 * HALF - steps)
    lap, slot = bins // SLOTS, bins % SLOTS
    row = tl.where(lap == tl.load(common + slot), LAPS + copy, lap)
    tl.atomic_add(counts + (row * SLOTS + slot), 1, mask=keep, sem="relaxed")


@triton.jit(do_not_specialize=["first", "stop", "n", "kp", "kq"])
def _tiles(
    p, q, sums, counts, common, scales, first, stop, n, width, kp, kq,
    ROWS: tl.constexpr, COLS: tl.constexpr, BINNED: tl.constexpr,
    HALF: tl.constexpr, SLOTS: tl.constexpr, LAPS: tl.constexpr, COPIES: tl.constexpr,
):  # fmt: skip
    across, down = width // COLS - first // COLS, tl.cdiv(stop, ROWS) - first // ROWS
    place = tl.program_id(0)
    j, i, b = place % across, place // across % down, (place // across // down).to(tl.int64)
    row, col = (first // ROWS + i) * ROWS, (first // COLS + j) * COLS
    gap = tl.zeros((), p.dtype.element_ty)
    if col + COLS > row:
        rows, cols = row + tl.arange(0, ROWS), col + tl.arange(0, COLS)
        q += b * kq * width
        dp = differences(p, rows, width, p, cols, width, kp, False)
        dq = differences(q, rows, width, q, cols, width, kq, False)
        earlier = tl.where((rows >= first) & (rows < stop), rows, n)
        keep = earlier[:, None] < tl.where(cols < n, cols, 0)[None, :]
        gap = tl.sum(tl.where(keep, tl.abs(dp - dq), 0.0))
        if BINNED:
            copy = ((i * 37 + cols[None, :]) % COPIES).to(tl.uint32)
            _tally(counts, common, scales, dp, keep, copy, HALF, SLOTS, LAPS)
            counts += (LAPS + COPIES) * SLOTS
            _tally(counts, common + SLOTS, scales, dq, keep, copy, HALF, SLOTS, LAPS)
    tl.store(sums + place, gap.to(tl.float64))


class Strips(pair_pass.Strips):
    def __init__(self, p: Array, q: Array, bins: Bins | None) -> None:
        """The `bins` have to be single steps."""
        super().__init__(padded(p), padded(q), bins)
        self._n, self._scales, self._common = p.shape[1], p, p
        if bins:
            xp, step = namespace(p), tiles_in(self._n, _OBJECTS_SAMPLED)
            scales = np.array([bins.reach, gain(bins.reach)])
            self._scales = to_device_of(scales.astype(f"f{p.itemsize}"), p)
            self._common = full((2, _SLOTS), -1, p, xp.int32)
            size = tiles_in(self._n, step)
            _, counts = self._run(
                padded(p[:, ::step]), padded(q[..., ::step]), size, slice(0, size)
            )
            self._common = cast(xp.argmax(counts[:, :_LAPS, :], axis=1), xp.int32)

    def __call__(self, rows: slice) -> tuple[Array, Array]:
        xp, (sums, counts) = namespace(self.p), self._run(self.p, self.q, self._n, rows)
        if not self.bins:
            return sums, counts
        copies = xp.sum(counts[:, _LAPS:, :], axis=1, keepdims=True, dtype=xp.int32)
        is_common = arange(_LAPS, sums, xp.int32)[:, None] == self._common[:, None, :]
        counts = xp.where(is_common, copies, counts[:, :_LAPS, :])
        return sums, xp.reshape(counts, (2, -1))[:, :STEPS]

    def _run(self, p: Array, q: Array, n: int, rows: slice) -> tuple[Array, Array]:
        xp, width, is_binned = namespace(p), p.shape[1], bool(self.bins)
        height = COLUMN_BYTES // p.itemsize // (1 if p.itemsize == 4 and not is_binned else 2)
        across = width // COLS - rows.start // COLS
        down = tiles_in(rows.stop, height) - rows.start // height
        sums = empty((q.shape[0], down * across), p, xp.float64)
        counts = full((2, _LAPS + _COPIES, _SLOTS), 0, p, xp.int32) if is_binned else p
        launch(
            _tiles, q.shape[0] * down * across, p, q, sums, counts, self._common, self._scales,
            rows.start, rows.stop, n, width, p.shape[0], q.shape[1],
            ROWS=height, COLS=COLS, BINNED=is_binned, HALF=HALF, SLOTS=_SLOTS, LAPS=_LAPS,
            COPIES=_COPIES, num_warps=1,
        )  # fmt: skip
        return xp.sum(sums, axis=1), counts
