"""Which terms are over-represented in which clusters."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._backend.blocks import batches, blocks, map_blocks, require_room
from .._backend.ops import arange, as_int, join, lookup, ratio
from .._backend.placement import Array, ArrayLike, namespace, to_host, widen
from .._backend.segments import scan, segment_sum
from .._core.job import Job
from .._core.options import Noise
from .._core.scoring import blank_empty
from .._inputs.terms import read_annotated
from .._results import Plotted
from .._tables import Columns, Tabular
from .hypergeometric import log_upper_tail
from .term_counts import count_terms

_TABLE_COLUMNS = {
    "count": "counts",
    "expected": "expected",
    "fold": "fold",
    "pvalue": "pvalues",
    "log_pvalue": "log_pvalues",
    "qvalue": "qvalues",
    "log_qvalue": "log_qvalues",
}
_COLUMNS_SHOWN = ("cluster", "term", "count", "expected", "fold", "pvalue", "qvalue")
_TESTS_SHOWN = 10
# The four cells of a test's 2 × 2 table, and their margins.
_ELEMENTS_PER_TEST = 8


@dataclass(frozen=True, repr=False, eq=False)
class EnrichmentResult(Tabular, Plotted):
    """The result of `enrichment`. Its tables have a row per cluster and a column per term.

    Attributes
    ----------
    clusters, terms
        The names of the rows and of the columns.
    counts
        Objects of the cluster that carry the term.
    expected
        The mean of that count under chance: cluster size · term size / objects.
    fold
        `counts / expected`; NaN for a term that no object carries.
    pvalues, log_pvalues
        The chance of at least that count, and its natural logarithm, which does not underflow.
    qvalues, log_qvalues
        The same after Benjamini–Hochberg adjustment over the whole table.
    cluster_sizes, term_sizes
        Objects in each cluster, and objects that carry each term.
    """

    _drawn_by = "enrichment"
    clusters: Array
    terms: Array
    counts: Array
    expected: Array
    fold: Array
    pvalues: Array
    log_pvalues: Array = field(repr=False)
    qvalues: Array
    log_qvalues: Array = field(repr=False)
    cluster_sizes: Array = field(repr=False)
    term_sizes: Array = field(repr=False)

    def to_dict(self) -> dict[str, np.ndarray]:
        """A tidy table as NumPy columns, with one row per cluster and term, cluster by cluster."""
        return self._tests(np.arange(math.prod(self.counts.shape)))

    def _tests(self, cells: np.ndarray) -> dict[str, np.ndarray]:
        rows, cols = np.divmod(cells, self.counts.shape[1])
        return {
            "cluster": to_host(self.clusters)[rows],
            "term": to_host(self.terms)[cols],
            "cluster_size": to_host(self.cluster_sizes)[rows],
            "term_size": to_host(self.term_sizes)[cols],
            **{key: to_host(getattr(self, x)).ravel()[cells] for key, x in _TABLE_COLUMNS.items()},
        }

    def _columns(self) -> Columns:
        return self.to_dict()

    def _shown(self) -> tuple[Columns, list[str]]:
        logs = to_host(self.log_pvalues).ravel()
        top = np.argsort(logs, kind="stable")[:_TESTS_SHOWN]
        tests = self._tests(top)
        note = f"The {len(top)} most significant of {logs.size:,} tests."
        return {name: tests[name] for name in _COLUMNS_SHOWN}, [note]


def enrichment(
    labels: ArrayLike,
    terms: ArrayLike,
    *,
    term_names: Iterable[Any] | None = None,
    noise: Noise = "cluster",
    progress: bool = True,
) -> EnrichmentResult:
    """Test every cluster for over-representation of every term.

    Where m of a cluster's n objects carry a term that M of all N objects carry, the p-value is
    P(X ≥ m) for X ~ Hypergeometric(N, M, n): Fisher's exact test, one-sided. Smaller means more
    enriched. Counting costs one pass over `terms`, and each test O(the standard deviation of X).

    Parameters
    ----------
    labels : (n,) labels
        The cluster of each object.
    terms : (n, T) matrix or (n,) labels
        Which terms each object carries: boolean or 0/1, as an array, a SciPy sparse matrix or a
        data frame. In a vector of labels, each distinct value is a term.
    term_names : list of length T, optional
        Names for the columns. By default a data frame's own, or else their numbers.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means. Dropped objects leave the background N and M too.
    progress : bool
        Whether long work may show a progress bar.

    Returns
    -------
    EnrichmentResult
        A count of 0, and a term that all objects or none carry, have the p-value 1.

    References
    ----------
    Benjamini and Hochberg (1995), Controlling the false discovery rate.
    Loader (2000), Fast and accurate computation of binomial probabilities.

    Examples
    --------
    >>> import concordant as cc
    >>> result = cc.enrichment([0, 0, 0, 1, 1, 1], ["fish"] * 3 + ["bird"] * 3)
    >>> result.terms.tolist()
    ['bird', 'fish']
    >>> result.pvalues.round(2).tolist()
    [[1.0, 0.05], [0.05, 1.0]]
    """
    clusters, annotations, names, placement = read_annotated(labels, terms, noise, term_names)
    xp = namespace(clusters.codes)
    remedy = "Test fewer terms, or merge or drop the smallest clusters."
    require_room((clusters.size, len(names)), 8 * len(_TABLE_COLUMNS), clusters.codes, remedy)

    counts = count_terms(clusters, annotations)
    cluster_sizes, term_sizes = clusters.sizes()[0, :], xp.sum(counts, axis=0)
    population = clusters.n if clusters.present is None else int(xp.sum(cluster_sizes))
    log_pvalues = _log_pvalues(counts, cluster_sizes, term_sizes, population, Job(progress))
    log_qvalues = _benjamini_hochberg(log_pvalues)
    expected = widen(cluster_sizes[:, None] * term_sizes) / max(population, 1)
    if population == 0:
        log_pvalues = log_qvalues = blank_empty(cluster_sizes == 0, log_pvalues)
    give = placement.give
    return EnrichmentResult(
        clusters=give(clusters.label_values()),
        terms=give(names),
        counts=give(counts),
        expected=give(expected),
        fold=give(ratio(widen(counts), expected, if_empty=xp.nan)),
        pvalues=give(xp.exp(log_pvalues)),
        log_pvalues=give(log_pvalues),
        qvalues=give(xp.exp(log_qvalues)),
        log_qvalues=give(log_qvalues),
        cluster_sizes=give(cluster_sizes),
        term_sizes=give(term_sizes),
    )


def _log_pvalues(
    counts: Array, cluster_sizes: Array, term_sizes: Array, population: int, job: Job
) -> Array:
    xp, width = namespace(counts), counts.shape[1]
    flat = xp.reshape(counts, (-1,))

    def test(cells: slice) -> Array:
        places = arange(cells.stop - cells.start, flat) + cells.start
        draws, marked = lookup(cluster_sizes, places // width), lookup(term_sizes, places % width)
        return log_upper_tail(flat[cells], draws, marked, population)

    parts, found = blocks(flat.shape[0], _ELEMENTS_PER_TEST, flat), []
    for run in job.track(batches(len(parts), parts[0].stop * _ELEMENTS_PER_TEST, flat), "Tests"):
        found += map_blocks(test, parts[run], flat)
    return xp.reshape(join(found), counts.shape)


def _benjamini_hochberg(log_pvalues: Array) -> Array:
    """log q, where the q of the r-th smallest of m p-values is the least p·m/rank from r on."""
    xp = namespace(log_pvalues)
    flat = xp.reshape(log_pvalues, (-1,))
    tests = flat.shape[0]
    order = as_int(xp.flip(xp.argsort(flat, stable=False)))
    scaled = lookup(flat, order) + xp.log(tests / widen(tests - arange(tests, flat)))
    # Each place occurs once, so this sum only undoes the sort.
    adjusted = segment_sum(scan(xp.minimum, scaled)[None, :], order[None, :], tests)
    return xp.reshape(adjusted, log_pvalues.shape)
