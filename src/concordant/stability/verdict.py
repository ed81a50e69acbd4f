"""Whether the data have clusters at all, and why we say so."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .._backend.blocks import set_batches
from .._backend.ops import join
from .._backend.placement import Array, to_host
from .._backend.random import Random
from .._clustering.lloyd import fit_kmeans
from .._core.features import Features
from .._core.job import Job
from ..significance.unimodal import UNIMODAL, Draw
from .sketch import Sketch
from .valleys import Valleys

# Below the usual 5%, as the number of clusters that is tested was chosen for looking good.
_LEVEL = 0.02
# Null sets are drawn in rounds, for as long as the p-value is within this factor of the level.
_ROUNDS, _SETS_PER_ROUND, _CLOSE_CALL = 8, 20, 8
_RESTARTS = 4
_DOUBTS = {
    None: "nothing is stable",
    Valleys.NONE: "what is stable cuts through dense data",
    Valleys.FAINT: "what is stable has only faint valleys",
}


class Verdict(NamedTuple):
    has_clusters: bool
    reason: str
    pvalue: float | None = None


def by_stability(name: str, stable: Any, first: Any, has_valleys: bool) -> Verdict:
    """For data on which the parameter `name` is `stable`, and whose first candidate is `first`."""
    valleys = ", with valleys between its clusters" if has_valleys else ""
    finer = "" if first is stable else f"; the finer {name} = {first} scores higher"
    return Verdict(True, f"{name} = {stable} is stable{valleys}{finer}")


def by_test(sketch: Sketch, clusters: int, stable: Iterable[Valleys], random: Random) -> Verdict:
    """For data with no sure valleys where they are `stable`. The first candidate has `clusters`.

    The question is about the data, so k-means asks it: the caller's clusterer may be slow, or may
    know only their own objects.
    """
    if clusters < 2:
        return Verdict(False, "no parameter yields two clusters")
    pvalue = _unimodal_pvalue(sketch.features, min(clusters, sketch.size), random)
    doubt = _DOUBTS[max(stable, default=None)]
    has_clusters = pvalue < _LEVEL
    link, tighter = ("but", "tighter") if has_clusters else ("and", "no tighter")
    shown = "p < 0.001" if pvalue < 0.001 else f"p = {pvalue:.2g}"
    reason = f"{doubt}, {link} {clusters} clusters are {tighter} than in one cloud ({shown})"
    return Verdict(has_clusters, reason, pvalue)


def _unimodal_pvalue(data: Features, k: int, random: Random) -> float:
    """The test of `monte_carlo_test`, with a normal curve through the null to spare most sets."""
    from scipy.special import stdtr

    def inertia(sets: Array) -> Array:
        return fit_kmeans(sets, k, random, Job(progress=False), _RESTARTS).inertia

    def a_round(draw: Draw) -> np.ndarray:
        parts = set_batches(_SETS_PER_ROUND, data.n * data.d, data.array)
        return to_host(join([inertia(draw(part.stop - part.start)) for part in parts]))

    own, kinds = to_host(inertia(data.array)), [kind(data, random) for kind in UNIMODAL]
    null = np.empty((len(kinds), 0))
    for _ in range(_ROUNDS):
        null = np.hstack([null, [a_round(draw) for draw in kinds]])
        count = null.shape[1]
        # The points' sum of squares is their number, so a spread below this one is rounding.
        spread = np.maximum(null.std(axis=1, ddof=1), 1e-6 * data.n)
        pvalue = stdtr(count - 1, (own - null.mean(axis=1)) / spread / (1 + 1 / count) ** 0.5).max()
        if not _LEVEL / _CLOSE_CALL < pvalue < _LEVEL * _CLOSE_CALL:
            break
    return float(pvalue)
