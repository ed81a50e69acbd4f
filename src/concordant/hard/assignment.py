"""The one-to-one matching of rows to columns that covers most objects. It runs on the host."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

MOST_ENTANGLED = 100_000
_MOST_DENSE_CELLS = 2**24
# The sparse solver's time is quadratic even in separate components, so it gets few at once.
_NODES_PER_SOLVE = 2000


class Cells(NamedTuple):
    rows: np.ndarray
    cols: np.ndarray
    counts: np.ndarray

    def where(self, chosen: np.ndarray | slice) -> Cells:
        return Cells(self.rows[chosen], self.cols[chosen], self.counts[chosen])


def match_dense(counts: np.ndarray) -> Cells:
    """The matched cells of a dense table."""
    favourites = counts.argmax(axis=1)
    rows = np.flatnonzero(counts[np.arange(len(counts)), favourites])
    cols = favourites[rows]
    # If no two rows want the same column, as in most good clusterings, each simply gets its wish.
    if np.bincount(cols, minlength=1).max() > 1:
        from scipy.optimize import linear_sum_assignment

        rows, cols = linear_sum_assignment(counts, maximize=True)
    return Cells(rows, cols, counts[rows, cols])


def match_cells(cells: Cells) -> Cells:
    """The matched cells of a table given by its cells. The answer ignores how it was stored."""
    cells = cells.where(cells.counts > 0)
    if not len(cells.counts):
        return cells
    matched = []
    while len(cells.counts):
        sure, rest = _split_off_dominant(cells)
        matched.append(sure)
        stalled, cells = len(rest.counts) > 0.9 * len(cells.counts), rest
        if stalled:
            matched += [_solve(cells.where(group)) for group in _independent_groups(cells)]
            break
    return Cells(*map(np.concatenate, zip(*matched)))


def _best_rival(lines: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For each cell, the largest count among the other cells of its row or column."""
    best, second = np.zeros((2, lines.max() + 1), counts.dtype)
    np.maximum.at(best, lines, counts)
    is_best = counts == best[lines]
    np.maximum.at(second, lines, counts * ~is_best)
    tied = np.bincount(lines[is_best], minlength=len(best)) > 1
    return np.where(is_best, np.where(tied, best, second)[lines], best[lines])


def _split_off_dominant(cells: Cells) -> tuple[Cells, Cells]:
    """A cell that outweighs the two it could displace is in some best matching."""
    rows, cols, counts = cells
    sure = cells.where(counts >= _best_rival(rows, counts) + _best_rival(cols, counts))
    sure = sure.where(np.unique(sure.rows, return_index=True)[1])
    sure = sure.where(np.unique(sure.cols, return_index=True)[1])
    taken = np.isin(rows, sure.rows, kind="table") | np.isin(cols, sure.cols, kind="table")
    return sure, cells.where(~taken)


def _renumbered(lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    used = np.bincount(lines - lines.min()) > 0
    return np.flatnonzero(used) + lines.min(), (np.cumsum(used) - 1)[lines - lines.min()]


def _independent_groups(cells: Cells) -> list[np.ndarray | slice]:
    """Sets of cells that share no row or column with each other."""
    (row_ids, rows), (col_ids, cols) = _renumbered(cells.rows), _renumbered(cells.cols)
    nodes = len(row_ids) + len(col_ids)
    if nodes <= _NODES_PER_SOLVE:
        return [slice(None)]
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(rows), bool), (rows, cols + len(row_ids))), (nodes, nodes))
    found, component = connected_components(graph, directed=False)
    classes, clusters = (
        np.bincount(x, minlength=found) for x in np.split(component, [len(row_ids)])
    )
    if (entangled := np.minimum(classes, clusters).max()) > MOST_ENTANGLED:
        raise ValueError(
            f"Matching is limited to {MOST_ENTANGLED:,} classes that overlap in one chain of as "
            f"many clusters, but these labels have {entangled:,}. Choose indices that need no "
            "matching, such as adjusted_rand or purity."
        )
    group = (np.cumsum(classes + clusters) // _NODES_PER_SOLVE)[component[rows]]
    order = np.argsort(group, kind="stable")
    return list(np.split(order, np.flatnonzero(np.diff(group[order])) + 1))


def _solve(cells: Cells) -> Cells:
    (row_ids, rows), (col_ids, cols) = _renumbered(cells.rows), _renumbered(cells.cols)
    if len(row_ids) > len(col_ids):
        cols, rows, counts = _solve(Cells(cells.cols, cells.rows, cells.counts))
        return Cells(rows, cols, counts)
    shape = len(row_ids), len(col_ids)
    if shape[0] * shape[1] <= min(_MOST_DENSE_CELLS, 2**14 + 16 * len(rows)):
        dense = np.zeros(shape, cells.counts.dtype)
        dense[rows, cols] = cells.counts
        matched = match_dense(dense)
    else:
        matched = _solve_sparse(Cells(rows, cols, cells.counts), shape)
    matched = matched.where(matched.counts > 0)
    return Cells(row_ids[matched.rows], col_ids[matched.cols], matched.counts)


def _solve_sparse(cells: Cells, shape: tuple[int, int]) -> Cells:
    from scipy.sparse import csr_array, eye_array, hstack
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    # The solver insists on matching every row, so each gets a spare column that is worth 1,
    # and each real cell is worth 1 more than its count.
    real = csr_array((cells.counts + 1.0, (cells.rows, cells.cols)), shape)
    graph = hstack([real, eye_array(shape[0])], format="csr")
    graph.indices, graph.indptr = graph.indices.astype(np.int32), graph.indptr.astype(np.int32)
    rows, cols = min_weight_full_bipartite_matching(graph, maximize=True)
    partner = np.empty(shape[0], np.int64)
    partner[rows] = cols
    return cells.where(partner[cells.rows] == cells.cols)
