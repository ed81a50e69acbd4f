"""Tiles of distances between two sets of points."""

from __future__ import annotations

import numpy as np

from .blocks import blocks
from .placement import Array, namespace


def manhattan_columns(a: Array, b: Array, kernel: bool = False) -> Array:
    """Distances (B, r, c) between points stored as columns: `a` (B, d, r) and `b` (B, d, c)."""
    shape = max(a.shape[0], b.shape[0]), a.shape[2], b.shape[2]
    if kernel:
        from .cpu.tiles import fill_tiles

        tiles = np.empty(shape, a.dtype)
        fill_tiles(np.ascontiguousarray(a), np.ascontiguousarray(b), False, False, tiles)
        return tiles
    xp = namespace(a)
    tiles = xp.zeros(shape, dtype=a.dtype, device=a.device)
    for features in blocks(a.shape[1], shape[0] * shape[1] * shape[2], a):
        gaps = xp.abs(a[:, features, :, None] - b[:, features, None, :])
        tiles += gaps[:, 0, ...] if gaps.shape[1] == 1 else xp.sum(gaps, axis=1)
    return tiles
