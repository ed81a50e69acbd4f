"""The loops of k-means over panels (B, panels, d, lanes), which stay in cache for all the runs."""

from __future__ import annotations

import numpy as np

from ..placement import Array
from .jit import inlined, kernel
from .lanes import if_less, lane_sum, lesser, load, spread, store
from .panels import ROWS, fetch_next, lanes_of, six_rows


@kernel
def try_centers(
    start: int, stop: int, panels: Array, centers: Array, gaps: Array, keep: bool, sums: Array
) -> None:
    """Each panel's sum of gaps (B, R, T, panels) with each centre added; `keep` stores the gaps."""
    (batch, runs, trials, d), count, lanes = centers.shape, panels.shape[1], lanes_of(panels)
    for b in range(start // count, min(batch, -(-stop // count))):
        rows = centers[b].reshape(runs * trials, d)
        for item in range(max(start, b * count), min(stop, (b + 1) * count)):
            panel, run, trial = item - b * count, 0, 0
            for first in range(0, len(rows), ROWS):
                for distances in six_rows(rows, first, panels, item, True):
                    if run < runs:
                        place = ((b * runs + run) * count + panel) * lanes
                        nearest = load(gaps, place)
                        nearest = lesser(distances, nearest)
                        sums[b, run, trial, panel] = lane_sum(nearest)
                        if keep:
                            store(gaps, place, nearest)
                        run, trial = (run, trial + 1) if trial + 1 < trials else (run + 1, 0)


@inlined
def _nearest(centers: Array, k: int, panels: Array, panel: int, found: Array) -> None:
    """For each run of k `centers`, the least distances and whose they are: (runs, 2, lanes)."""
    lanes, run, center = lanes_of(panels), 0, 0
    least = far = spread(np.finfo(panels.dtype).max, panels)
    whose = spread(0, panels)
    for first in range(0, len(centers), ROWS):
        fetch_next(panels, panel, first, len(centers))
        for distances in six_rows(centers, first, panels, panel, True):
            whose = if_less(distances, least, spread(center, panels), whose)
            least = lesser(distances, least)
            center += 1
            if center == k and run * k < len(centers):
                store(found, 2 * run * lanes, least)
                store(found, (2 * run + 1) * lanes, whose)
                least, run, center = far, run + 1, 0


@kernel
def assign(
    start: int, stop: int, panels: Array, centers: Array, active: Array, gaps: Array, labels: Array
) -> None:
    (batch, runs, k, d), count, lanes = centers.shape, panels.shape[1], lanes_of(panels)
    found, live = np.empty((runs, 2, lanes), panels.dtype), np.empty(runs, np.int64)
    # The centres of the active runs, side by side, so that no six rows are part empty.
    rows = np.empty((runs * k, d), panels.dtype)
    for b in range(start // count, min(batch, -(-stop // count))):
        alive = 0
        for run in range(runs):
            if active[b, run]:
                for center in range(k):
                    for c in range(d):
                        rows[alive * k + center, c] = centers[b, run, center, c]
                live[alive] = run
                alive += 1
        used = rows[: alive * k]
        for item in range(max(start, b * count), min(stop, (b + 1) * count)):
            _nearest(used, k, panels, item, found)
            first = np.uintp((item - b * count) * lanes)
            for place in range(alive):
                run = live[place]
                for j in range(np.uintp(lanes)):
                    gaps[b, run, first + j] = found[place, 0, j]
                    labels[b, run, first + j] = np.int32(found[place, 1, j])


@kernel
def reassign(
    start: int, stop: int, panels: Array, centers: Array, moved: Array, gaps: Array, labels: Array
) -> None:
    """`assign` for one run, of whose `centers` (k, d) only some have `moved` (k,) since the last.

    The others are no nearer to a point than its gap was. So a point meets them only if its own
    centre moved, and none that moved is as near as that.
    """
    d, lanes = centers.shape[1], lanes_of(panels)
    movers, stayers = np.flatnonzero(moved), np.flatnonzero(~moved)
    moving, staying = centers[movers], centers[stayers]
    found, doubtful = np.empty((1, 2, lanes), panels.dtype), np.zeros((1, d, lanes), panels.dtype)
    waiting, count = np.empty(2 * lanes, np.int64), 0
    for panel in range(start, stop):
        _nearest(moving, len(movers), panels, panel, found)
        for j in range(lanes):
            i, gap, label = panel * lanes + j, found[0, 0, j], movers[int(found[0, 1, j])]
            if moved[labels[i]] and (gap, label) > (gaps[i], labels[i]):
                waiting[count] = i
                count += 1
            if moved[labels[i]] or (gap, label) < (gaps[i], labels[i]):
                gaps[i], labels[i] = gap, label
        while count >= lanes or (count and panel == stop - 1):
            taken = waiting[max(0, count - lanes) : count]
            count -= len(taken)
            for j, i in enumerate(taken):
                for c in range(d):
                    doubtful[0, c, j] = panels[i // lanes, c, i % lanes]
            _nearest(staying, len(stayers), doubtful, 0, found)
            for j, i in enumerate(taken):
                gap, label = found[0, 0, j], stayers[int(found[0, 1, j])]
                if (gap, label) < (gaps[i], labels[i]):
                    gaps[i], labels[i] = gap, label
