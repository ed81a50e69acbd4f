"""How well single clusters recur. Code 0 is noise, which is no cluster and matches none."""

from __future__ import annotations

from .._backend.ops import as_int, lookup_rows, ratio
from .._backend.placement import Array, namespace, widen
from .._backend.segments import segment_max
from .._core.job import Job
from .._core.labels import Labels
from .._core.pair import Pair
from .._core.scoring import score_all
from .._core.shared import shared
from ..hard.table import table_of


@shared
def _best_overlaps(pair: Pair) -> list[tuple[Array, Array]]:
    """For each side: every cluster's best Jaccard overlap (B, k), and whether it has objects."""
    table = table_of(pair)
    xp, (rows, cols, counts) = namespace(table.counts), table.cells()
    union = lookup_rows(table.row_totals, rows) + lookup_rows(table.col_totals, cols) - counts
    jaccard = xp.where((rows > 0) & (cols > 0), ratio(widen(counts), widen(union), 0.0), 0.0)
    return [
        (segment_max(jaccard, codes, totals.shape[1])[:, 1:], totals[:, 1:] > 0)
        for codes, totals in ((rows, table.row_totals), (cols, table.col_totals))
    ]


def worst_overlap(pair: Pair) -> Array:
    """The least of both sides' best overlaps; 0 if either has fewer than two clusters."""
    xp = namespace(pair.a.array)
    worst = [
        xp.where(xp.sum(as_int(held), axis=1) < 2, 0.0, xp.min(xp.where(held, best, 1.0), axis=1))
        for best, held in _best_overlaps(pair)
    ]
    return xp.minimum(*worst)


def cluster_overlaps(reference: Labels, copies: Labels, job: Job) -> Array:
    """Each reference cluster's best overlap (k,), averaged over the copies that hold some of it."""
    xp = namespace(reference.codes)
    best, held = score_all(
        Pair(reference, copies, job),
        [lambda pair: _best_overlaps(pair)[0][0], lambda pair: _best_overlaps(pair)[0][1]],
    )
    return ratio(xp.sum(best, axis=0), widen(xp.sum(as_int(held), axis=0)), 0.0)
