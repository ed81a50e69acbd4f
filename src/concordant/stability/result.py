"""What `instability` returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .._backend.blocks import blocks, require_room
from .._backend.ops import cast, full, put, ratio
from .._backend.placement import Array, ArrayLike, for_work, namespace, place, to_host
from .._core.labels import NOISE_LABEL
from .._inputs.data import read_objects
from .._results import Plotted
from .._tables import Columns, Tabular
from .ranking import MOST_CANDIDATES, OVERLAP, Curves, candidates

ABSENT = -2
"""In a copy's labels, an object that the copy does not hold."""


@dataclass(frozen=True, repr=False, eq=False)
class InstabilityResult(Tabular, Plotted):
    """The result of `instability`. Arrays have one row for each parameter.

    Attributes
    ----------
    param_name, distance : str
        What was varied, and what was measured.
    params : list
        The parameters, as given.
    values, stderr : array
        The mean distance between the clusterings of two copies, and its jackknife standard error.
    worst_overlap : array
        The Jaccard overlap of the cluster that is matched worst, averaged over pairs of copies.
    n_clusters : list of int
        The median number of clusters in a copy, without the noise label.
    local_minima : list
        The parameters where the curve is lower than on either side.
    stable : list
        The parameters whose `worst_overlap` is above the threshold.
    separated : list
        Those of them that do not cut through a dense region; all, if that is not checked.
    ranked_by : {"stadion", "modularity", "worst_overlap"}
        The criterion that suited the data and the clusters.
    scores : array
        Stadion times the worst overlap, the modularity times the silhouette, or the worst overlap
        alone; higher is better.
    candidates : list
        One to three parameters: the one with the top score and the `separated` one with the most
        clusters, the finer of them first; then other peaks of the score.
    best : object or None
        The first candidate, or None if the data show no sign of clusters.
    reason : str
        Why the data do or do not count as having clusters.
    pvalue : float or None
        That of the unimodal test, which runs only if no stable parameter has sure valleys.
    labels : array of shape (len(params), n)
        The clustering of all the data, numbered from 0, with −1 for noise.
    """

    _drawn_by = "curve"
    param_name: str
    distance: str
    params: list[Any]
    values: Array
    stderr: Array
    worst_overlap: Array
    n_clusters: list[int]
    local_minima: list[Any]
    stable: list[Any]
    separated: list[Any]
    ranked_by: str
    scores: Array
    candidates: list[Any]
    best: Any
    reason: str
    pvalue: float | None
    labels: Array
    _jaccard: list[Array]
    _copies: list[Array]

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state if "candidates" in state else state | _ranking_of_format_1(state))

    def cluster_jaccard(self, param: Any) -> Array:
        """How well each cluster of `labels` recurs, from 0 to 1 (Hennig 2007).

        A cluster's value is its best Jaccard overlap with a cluster of a copy, averaged over
        the copies that hold any of its objects.
        """
        return self._jaccard[self._position(param)]

    def consensus(self, param: Any, objects: ArrayLike = None) -> Array:
        """For every two objects, the share of the copies holding both that cluster them together.

        Two objects that no copy holds together get the answer of `labels`, and noise is in no
        cluster. The matrix is n×n, or has a row and a column for each index in `objects`.
        """
        row, placement = self._position(param), place(self.labels)
        copies, whole = for_work(self._copies[row]), for_work(self.labels)[row, :]
        xp = namespace(whole)
        n = whole.shape[0]
        objects = read_objects(range(n) if objects is None else objects, "objects", n, placement)
        m = objects.shape[0]
        require_room((m, m), 8, whole, "Pass objects= with the indices of a sample.")
        copies, whole = xp.take(copies, objects, axis=1), xp.take(whole, objects)
        held = copies != ABSENT
        matrix = full((m, m), 0, whole)
        for part in blocks(m, m * copies.shape[0] // 8, whole):
            together = _how_often(_same_cluster(copies, part), matrix.dtype)
            drawn = _how_often(held[:, part, None] & held[:, None, :], matrix.dtype)
            shares = ratio(together, drawn, cast(_same_cluster(whole, part), matrix.dtype))
            shares = xp.where(objects[part, None] == objects, 1.0, shares)
            matrix = put(matrix, (part, slice(None)), shares)
        return placement.give(matrix)

    def _columns(self) -> Columns:
        lists = {
            "local_minimum": self.local_minima,
            "stable": self.stable,
            "separated": self.separated,
            "candidate": self.candidates,
        }
        return {
            self.param_name: self.params,
            "instability": to_host(self.values),
            "stderr": to_host(self.stderr),
            "worst_overlap": to_host(self.worst_overlap),
            "score": to_host(self.scores),
            "clusters_found": self.n_clusters,
        } | {name: [param in chosen for param in self.params] for name, chosen in lists.items()}

    def _shown(self) -> tuple[Columns, list[str]]:
        return self._columns(), [
            f"Best: {self.best}",
            f"Reason: {self.reason}",
            f"Candidates: {', '.join(map(str, self.candidates))} (by {self.ranked_by})",
            f"Distance: {self.distance}",
        ]

    def _position(self, param: Any) -> int:
        if param is None and None not in self.params:
            raise ValueError(
                "param is None, as best is when nothing is stable and no test finds clusters. "
                "Pass one of params, such as candidates[0]."
            )
        if param not in self.params:
            raise ValueError(f"param must be one of {self.params}, not {param!r}.")
        return self.params.index(param)


def _ranking_of_format_1(state: dict[str, Any]) -> dict[str, Any]:
    """Those results hold no data, so they keep their `best` and rank the rest by overlap."""
    params, best, overlap = state["params"], state["best"], state["worst_overlap"]
    curves = Curves(params, state["n_clusters"], to_host(state["values"]), to_host(overlap))
    ranked = [params[row] for row in candidates(curves, curves.overlap, [])]
    found = "nothing"
    if state["separated"]:
        ranked = [best, *(param for param in ranked if param != best)]
        found = f"{state['param_name']} = {best}"
    return {
        "ranked_by": OVERLAP,
        "scores": overlap,
        "candidates": ranked[:MOST_CANDIDATES],
        "reason": f"{found} is stable and separated",
        "pvalue": None,
    }


def _same_cluster(labels: Array, rows: slice) -> Array:
    left = labels[..., rows, None]
    return namespace(left).where(left > NOISE_LABEL, left, ABSENT - 1) == labels[..., None, :]


def _how_often(flags: Array, dtype: Any) -> Array:
    xp = namespace(flags)
    counter = xp.int8 if flags.shape[0] < 2**7 else xp.int32
    return cast(xp.sum(cast(flags, xp.int8), axis=0, dtype=counter), dtype)
