"""Each object's own NDC."""

from __future__ import annotations

from .._backend.blocks import blocks, map_blocks, sum_blocks
from .._backend.counting import cell_numbers, count, encode, order_by
from .._backend.ops import arange, as_int, full, join, lookup, lookup_rows, number_marked, put, wait
from .._backend.pair_pass import bands_of, manhattan_tiles, upper_tiles
from .._backend.placement import Array, ArrayLike, namespace, widen
from .._backend.readings import read_together
from .._backend.segments import segment_sum
from .._core.job import Job
from .._core.labels import Labels
from .._core.memberships import Memberships
from .._core.options import Noise
from .._core.pair import Pair
from .._core.scoring import blank_empty
from .._core.shared import in_float64
from .._inputs.pair import read_pair
from .columns import coordinates_of


def concordance_samples(
    a: ArrayLike,
    b: ArrayLike,
    *,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    progress: bool = True,
) -> Array:
    """Each object's NDC: 1 − the mean over the other objects of |d_a(i, j) − d_b(i, j)|.

    From 0 to 1. The lowest are the objects on which two partitions differ most, and the mean is
    `ndc_score`. Cost: that of `ndc_score`, in linear memory.

    Parameters
    ----------
    a, b : array
        Labels (n,) or (B, n), or memberships (n, k) or (B, n, k).
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.
    progress : bool
        Whether long work shows a progress bar.

    Returns
    -------
    array of shape (n,) or (B, n)
        NaN for the objects that are left out.

    Examples
    --------
    >>> concordance_samples([0, 0, 0, 1, 1], [0, 0, 1, 1, 1]).tolist()
    [0.75, 0.75, 0.0, 0.75, 0.75]
    """
    pair, delivery = read_pair(a, b, noise, ignore_index, job=Job(progress))
    xp, rows = namespace(pair.array), []
    for row in pair.job.track(range(pair.batch), "Partitions"):
        whole = pair.rows(slice(row, row + 1))
        kept, empty = whole.without_absent()
        values = 1 - xp.clip(_disagreements(kept) / max(1, kept.n - 1), 0.0, 1.0)
        if (present := whole.present) is not None:
            values = xp.where(present[0, :], lookup(values, number_marked(present[0, :])), xp.nan)
        rows.append(values[None, :] if empty is None else blank_empty(empty, values[None, :]))
    return delivery.give(join(rows))


def _disagreements(pair: Pair) -> Array:
    """Σ |d_a − d_b| (n,) over each object's pairs."""
    if isinstance(pair.a, Labels) and isinstance(pair.b, Labels):
        return _of_labels(pair.a, pair.b)
    return _against_labels(pair) if isinstance(pair.soft_last()[0], Labels) else _over_tiles(pair)


def _of_labels(a: Labels, b: Labels) -> Array:
    ((cells, codes),) = read_together([encode(cell_numbers(a.codes, b.codes, b.size))])
    in_both = lookup(count(codes, cells.shape[0])[0, :], codes[0, :])
    in_a, in_b = (lookup(side.sizes()[0, :], side.codes[0, :]) for side in (a, b))
    return widen(in_a + in_b - 2 * in_both)


@in_float64
def _against_labels(pair: Pair) -> Array:
    """Objects of one class disagree by their distance, and all others by 1 minus it."""
    labels, memberships = pair.soft_last()
    assert isinstance(labels, Labels)
    columns, codes, n = coordinates_of(memberships)[0, ...], labels.codes[0, :], pair.n
    xp, sizes = namespace(columns), labels.sizes()[0, :]
    # Once sorted by class, each place has its class's run of places, whatever the column.
    ends, in_order = xp.cumulative_sum(sizes), lookup(codes, order_by(codes, labels.size))
    stops = lookup(ends, in_order)
    starts = stops - lookup(sizes, in_order)
    places = arange(n, codes)
    slopes, slopes_in_class = widen(2 * places - n), widen(2 * places - starts - stops)

    def sums_of(clusters: slice) -> Array:
        values = columns[clusters, :]
        order = as_int(xp.argsort(values, axis=1, stable=False))
        ranked = widen(lookup_rows(values, order))
        below = xp.cumulative_sum(ranked, axis=1, include_initial=True)
        to_all = slopes * ranked + below[:, -1:] - 2 * below[:, :-1]
        by_class = order_by(lookup(codes, order), labels.size)
        ranked = lookup_rows(ranked, by_class)
        below = xp.cumulative_sum(ranked, axis=1, include_initial=True)
        to_own = slopes_in_class * ranked - 2 * below[:, :-1]
        to_own += lookup(below, starts, axis=1) + lookup(below, stops, axis=1)
        terms, objects = 2 * to_own - lookup_rows(to_all, by_class), lookup_rows(order, by_class)
        return segment_sum(xp.reshape(terms, (1, -1)), xp.reshape(objects, (1, -1)), n)[0, :]

    sums = sum_blocks(sums_of, blocks(columns.shape[0], 2 * n, columns), (n,), columns)
    return sums + widen(n - lookup(sizes, codes))


def _over_tiles(pair: Pair) -> Array:
    assert isinstance(pair.a, Memberships) and isinstance(pair.b, Memberships)
    p, q = coordinates_of(pair.a), coordinates_of(pair.b)
    p, q = (p, q) if p.dtype == q.dtype else (widen(p), widen(q))
    xp, sums = namespace(p), full((pair.n,), 0, p)
    in_p, in_q = manhattan_tiles(p), manhattan_tiles(q)

    def visit(tile: tuple[slice, slice]) -> list[Array]:
        gaps = in_p(*tile)[0, ...]
        gaps -= in_q(*tile)[0, ...]
        gaps = xp.abs(gaps)
        # A tile on the diagonal has each of its pairs both ways round.
        return [widen(xp.sum(gaps, axis=axis)) for axis in ((1,) if tile[0] == tile[1] else (1, 0))]

    for rows in pair.job.track(bands_of(pair.n, 1, p), "Pairs"):
        run = list(upper_tiles(pair.n, 1, p, rows))
        for tile, found in zip(run, map_blocks(visit, run, p)):
            for objects, part in zip(tile, found):
                sums = put(sums, objects, sums[objects] + part)
        wait(sums)
    return sums
