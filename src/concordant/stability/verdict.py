"""Whether the data have clusters at all, and why we say so."""

from __future__ import annotations

from typing import NamedTuple

from .._backend.random import Random
from ..significance.monte_carlo import monte_carlo_test
from .sketch import Sketch

# The data have to beat every null set, as the k that is tested was chosen for looking good.
_NULL_SETS = 39
_LEVEL = 1 / (_NULL_SETS + 1)


class Verdict(NamedTuple):
    has_clusters: bool
    reason: str
    pvalue: float | None = None


def by_stability(setting: str, has_valleys: bool) -> Verdict:
    return Verdict(True, f"{setting} is stable" + ", with valleys between its clusters" * has_valleys)


def by_test(sketch: Sketch, clusters: int, is_any_stable: bool, random: Random) -> Verdict:
    """For data on which nothing is stable with valleys, and whose first candidate has `clusters`.

    The question is about the data, so k-means asks it: the caller's clusterer may be slow, or may
    know only their own objects.
    """
    if clusters < 2:
        return Verdict(False, "no parameter yields two clusters")
    k = min(clusters, sketch.size)
    test = monte_carlo_test(sketch.points, k, n_resamples=_NULL_SETS, rng=random.host, progress=False)
    pvalue = round(float(test.pvalue), 6)
    doubt = "what is stable cuts through dense data" if is_any_stable else "nothing is stable"
    has_clusters = pvalue <= _LEVEL
    finding = f"but {k} clusters are" if has_clusters else f"and {k} clusters are no"
    reason = f"{doubt}, {finding} tighter than in a single cloud (p = {pvalue:.2g})"
    return Verdict(has_clusters, reason, pvalue)
