"""Kernel for `find_nearest`: distances go from the registers into heaps, or nowhere.

Among the queries themselves, a pair's distance serves both. Threads then take pairs of blocks as
the players of a tournament do, so that no two write to one heap.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from ..nearest import TIE_BITS, Lists
from ..placement import Array
from ..space import Space
from ..threads import split, thread_count
from .jit import inlined, kernel
from .lanes import BYTES, at_most, first_lane, load, spread, store
from .panels import ROWS, aligned_like, lanes_of, pack, run_spread, six_rows

if TYPE_CHECKING:
    from ..._core.job import Job

# The queries from and to, the others from and to, and whether those are queries too.
Task = tuple[int, int, int, int, bool]

_SIDE = 1024
_PAIRS_PER_ROUND = 2**22
_DROPPED_BITS = 53 - TIE_BITS
# A distance this much above another may still tie with it.
_TIE_SLACK = 1 + 2.0 ** (2 - TIE_BITS)


def find_nearest(space: Space, queries: slice, n: int, count: int, job: Job) -> Lists:
    points = np.ascontiguousarray(space.points[0]).view()
    points.flags.writeable = False  # One compiled version serves every input.
    length, lanes = queries.stop - queries.start, BYTES // points.itemsize
    far = np.finfo(points.dtype).max / 2
    distances = np.full((length, count), far, points.dtype)
    indices = np.full((length, count), n, np.int32)
    limits = np.full(length + lanes, far, points.dtype)
    settings = points, space.metric != "manhattan", queries.start, limits, distances, indices
    for step in job.track(_rounds(queries, n, lanes), "Neighbours"):
        tasks = np.array(step())
        pairs = int(np.sum((tasks[:, 1] - tasks[:, 0]) * (tasks[:, 3] - tasks[:, 2])))
        run_spread(_search, len(tasks), pairs * (space.d + 16), tasks, *settings)
    run_spread(_sort_heaps, length, distances.size * 2**10, distances, indices)
    return Lists(distances, indices.astype(np.int64))


def _rounds(queries: slice, n: int, lanes: int) -> list[Callable[[], list[Task]]]:
    """Tasks that may run at once. They are listed late, as their number grows with n²."""
    length, players = queries.stop - queries.start, 2 * thread_count()
    parts = split(math.ceil(length / lanes), players * math.ceil(length / _SIDE / players))
    cuts = [*(queries.start + lanes * part.start for part in parts), queries.stop]
    blocks = list(pairwise(cuts))

    def against(start: int, stop: int) -> list[Task]:
        return [(*block, start, stop, False) for block in blocks]

    def matches(turn: int) -> list[Task]:
        """The circle method. With an odd number of blocks, one sits out."""
        circle = len(blocks) - 1 | 1
        pairs = [((turn + i) % circle, (turn - i) % circle) for i in range(1, circle // 2 + 1)]
        pairs += [(turn, circle)] * (circle < len(blocks))
        return [(*blocks[i], *blocks[j], True) for i, j in pairs]

    rounds: list[Callable[[], list[Task]]] = []
    if queries.start < n:  # Sorted data have their neighbours here, which tightens the limits.
        rounds.append(lambda: [(*block, *block, False) for block in blocks])
        rounds += [partial(matches, turn) for turn in range(len(blocks) - 1 | 1) if blocks[1:]]
    width = max(_SIDE, _PAIRS_PER_ROUND // length)
    for start, stop in (0, min(queries.start, n)), (queries.stop, n):
        rounds += [partial(against, x, min(x + width, stop)) for x in range(start, stop, width)]
    return rounds


@inlined
def _is_later(distance: float, index: int, other: float, others_index: int) -> bool:
    half = 1 << (_DROPPED_BITS - 1)
    key = (np.float64(distance).view(np.int64) + half) >> _DROPPED_BITS
    others_key = (np.float64(other).view(np.int64) + half) >> _DROPPED_BITS
    return bool(key + (index > others_index) > others_key)


@inlined
def _sink(
    distances: Array, indices: Array, row: int, size: int, distance: float, index: int
) -> None:
    """Replace the top of a heap, which is its last in order."""
    own, one, last = np.uintp(row), np.uintp(1), np.uintp(size - 1)
    place, left = np.uintp(0), one
    while left <= last:
        right = min(left + one, last)
        of_right = distances[own, right], indices[own, right]
        child = left + np.uintp(_is_later(*of_right, distances[own, left], indices[own, left]))
        if not _is_later(distances[own, child], indices[own, child], distance, index):
            break
        distances[own, place], indices[own, place] = distances[own, child], indices[own, child]
        place, left = child, child + child + one
    distances[own, place], indices[own, place] = distance, index


@inlined
def _offer(
    limits: Array, distances: Array, indices: Array, row: int, distance: float, index: int
) -> None:
    if _is_later(distances[row, 0], indices[row, 0], distance, index):
        _sink(distances, indices, row, distances.shape[1], distance, index)
        limits[row] = distances[row, 0] * _TIE_SLACK


@kernel
def _search(
    start: int,
    stop: int,
    tasks: Array,
    points: Array,
    squared: bool,
    first_query: int,
    limits: Array,
    distances: Array,
    indices: Array,
) -> None:
    lanes, d = lanes_of(points), points.shape[1]
    panel = aligned_like(d * lanes, points).reshape(1, d, lanes)
    found, hits = aligned_like(ROWS * lanes, points), np.empty((ROWS, 2), np.uint64)
    for task in range(start, stop):
        top, bottom, left, right, is_mutual = tasks[task]
        others = points[:right]
        for first in range(top, bottom, lanes):
            pack(points[:bottom], first, panel[0])
            exist = ~np.uint64(0) >> np.uint64(64 - min(lanes, bottom - first))
            row = first - first_query
            for i in range(left, right, ROWS):
                six = (
                    six_rows(others, i, panel, 0, True)
                    if squared
                    else six_rows(others, i, panel, 0, False)
                )
                own_limits, any_hit = load(limits, row), np.uint64(0)
                for r, values in enumerate(six):
                    limit = limits[min(i + r, right - 1) - first_query] if is_mutual else -1
                    hits[r, 0] = at_most(values, own_limits) & exist
                    hits[r, 1] = at_most(values, spread(limit, values)) & exist
                    any_hit |= hits[r, 0] | hits[r, 1]
                    store(found, r * lanes, values)
                for r in range(min(ROWS, right - i) if any_hit else 0):
                    for side in range(2):
                        bits = hits[r, side]
                        while bits:
                            lane = first_lane(bits)
                            bits &= bits - np.uint64(1)
                            query, other = (i + r, first + lane) if side else (first + lane, i + r)
                            distance = found[r * lanes + lane]
                            _offer(limits, distances, indices, query - first_query, distance, other)


@kernel
def _sort_heaps(start: int, stop: int, distances: Array, indices: Array) -> None:
    for row in range(start, stop):
        for size in range(distances.shape[1] - 1, 0, -1):
            distance, index = distances[row, size], indices[row, size]
            distances[row, size], indices[row, size] = distances[row, 0], indices[row, 0]
            _sink(distances, indices, row, size, distance, index)
