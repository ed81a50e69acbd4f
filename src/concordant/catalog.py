"""Every index, by name. Reports, procedures, wrappers, tests and docs all read this."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import inf
from types import MappingProxyType
from typing import Any, Concatenate, TypeVar

from ._backend.placement import Array
from ._backend.tile_statistics import EXTREMES, MEANS, SPREAD
from ._core.index import Index, Kind
from ._core.resolve import COMPARISONS, EVALUATIONS
from .embeddings import agreement, rank
from .hard import (
    accuracy,
    class_scores,
    information,
    information_scores,
    overlap,
    pair_scores,
    pairs,
    precision_scores,
)
from .hard.table import table_of
from .internal import dispersion, fuzziness, separation, silhouette, usage, xie_beni
from .soft import concordance, disagreement, frobenius, fuzzy_scores

__all__ = ["COMPARISONS", "EVALUATIONS", "INDICES", "Index"]

Statistic = TypeVar("Statistic")


def _record(
    kind: Kind,
    statistic: Callable[[Any], Statistic] | None,
    function: Callable[..., Any],
    formula: Callable[Concatenate[Statistic, ...], Array],
    **facts: Any,
) -> Index:
    """Unless its `facts` say otherwise, an index runs from 0 to 1, and 1 is best."""
    name = facts.pop("name", function.__name__.removesuffix("_score"))
    options = facts.pop("options", {})
    usual: dict[str, Any] = {"direction": "higher", "range": (0, 1), "best": 1.0, "cost": "O(n)"}
    usual["uses_memberships"] = kind in ("soft", "membership")
    record = Index(name, function, formula, kind, statistic=statistic, record=name, **usual | facts)
    return record.with_options(**options)


_of_table = partial(_record, "hard", table_of)
_of_pairs = partial(_record, "hard", pairs.pairs_of, counts_pairs=True)
_soft = partial(_record, "soft", None)
_internal = partial(_record, "internal", None, range=(0, inf), cost="O(nd)")
_of_distances = partial(_internal, cost="O(n²d)", uses_metric=True)
_membership = partial(_record, "membership", None, cost="O(nk)", default="memberships")

_LOWER: dict[str, Any] = {"direction": "lower", "best": 0.0}
_NATS: dict[str, Any] = {"range": (0, inf), "units": "nats"}
_MATCHED = "O(n), and an assignment problem"
_ADJUSTED: dict[str, Any] = {
    "cost": "O(n), and a sum per pair of cluster sizes",
    "whole_counts": True,
}
_CONCORDANCE = "O(n l log n) against labels, else O(n²(k + l))"
_FROBENIUS: dict[str, Any] = {"range": (-inf, 1), "cost": "O(n(k + l)²)"}
_SILHOUETTE: dict[str, Any] = {
    "range": (-1, 1),
    "cost": "O(n²d); O(nkd) for cosine and sqeuclidean",
    "needs": (MEANS,),
}
_NEIGHBOURS: dict[str, Any] = {
    "needs": (agreement.NEIGHBOURS,),
    "fits": agreement.has_enough_objects,
}


def _fuzzy_rand(method: str, **facts: Any) -> Index:
    facts |= {"name": f"{method}_rand", "options": {"method": method}}
    return _soft(fuzzy_scores.fuzzy_rand_score, fuzzy_scores.fuzzy_rand, **facts)


_RECORDS = [
    _of_table(accuracy.clustering_accuracy, accuracy.accuracy,
              cost=_MATCHED, default="always", aliases=("acc",)),
    _of_table(accuracy.hamming_distance, accuracy.hamming,
              **_LOWER, cost=_MATCHED, aliases=("hamming",)),
    _of_table(accuracy.purity_score, accuracy.purity),
    _of_table(class_scores.balanced_clustering_accuracy, overlap.balanced_accuracy, cost=_MATCHED),
    _of_table(class_scores.mean_iou_score, overlap.mean_iou, cost=_MATCHED),
    _of_table(class_scores.mean_best_overlap_score, overlap.mean_best_overlap),
    _of_table(precision_scores.bcubed_precision_score, overlap.bcubed_precision),
    _of_table(precision_scores.bcubed_recall_score, overlap.bcubed_recall),
    _of_table(precision_scores.bcubed_f_score, overlap.bcubed_f),
    _of_pairs(precision_scores.pair_precision_score, pairs.pair_precision),
    _of_pairs(precision_scores.pair_recall_score, pairs.pair_recall),
    _of_pairs(precision_scores.pair_f_score, pairs.pair_f),
    _of_pairs(pair_scores.rand_score, pairs.rand, default="always"),
    _of_pairs(pair_scores.adjusted_rand_score, pairs.adjusted_rand,
              range=(-0.5, 1), default="always", aliases=("ari",)),
    _of_pairs(pair_scores.pair_jaccard_score, pairs.pair_jaccard),
    _of_pairs(pair_scores.fowlkes_mallows_score, pairs.fowlkes_mallows),
    _of_table(pair_scores.morey_agresti_score, pairs.morey_agresti,
              range=(-1, 1), counts_pairs=True),
    _of_table(information_scores.mutual_info_score, information.mutual_info, **_NATS, best=None),
    _of_table(information_scores.normalized_mutual_info_score, information.normalized_mutual_info,
              default="always", aliases=("nmi",)),
    _of_table(information_scores.adjusted_mutual_info_score, information.adjusted_mutual_info,
              **_ADJUSTED, range=(-inf, 1), default="always", aliases=("ami",)),
    _of_table(information_scores.expected_mutual_info, information.expected_mutual_info,
              **_ADJUSTED | _NATS, direction="lower", best=None),
    _of_table(information_scores.variation_of_information, information.variation_of_information,
              **_LOWER | _NATS),
    _of_table(information_scores.homogeneity_score, information.homogeneity),
    _of_table(information_scores.completeness_score, information.completeness),
    _of_table(information_scores.v_measure_score, information.v_measure),

    _soft(concordance.ndc_score, disagreement.ndc, cost=_CONCORDANCE, default="memberships"),
    _soft(concordance.aci_score, disagreement.aci,
          range=(-inf, 1), cost=_CONCORDANCE, default="memberships", needs=(disagreement.CHANCE,)),
    _soft(fuzzy_scores.fuzzy_rand_score, fuzzy_scores.fuzzy_rand, cost=_CONCORDANCE),
    _fuzzy_rand("campello", cost="O(n²(k + l))", narrow_terms=True),
    *(_fuzzy_rand(method, cost="O(nkl)") for method in ("frigui", "brouwer", "anderson")),
    _soft(fuzzy_scores.frobenius_rand_score, frobenius.frobenius_rand, **_FROBENIUS),
    _soft(fuzzy_scores.adjusted_frobenius_rand_score, frobenius.adjusted_frobenius_rand,
          **_FROBENIUS),

    _internal(dispersion.within_ss, dispersion.within, **_LOWER, default="always", units="squared"),
    _internal(dispersion.between_ss, dispersion.between,
              best=None, default="always", units="squared"),
    _internal(dispersion.calinski_harabasz_score, dispersion.calinski_harabasz,
              best=None, default="always"),
    _internal(dispersion.davies_bouldin_score, dispersion.davies_bouldin,
              **_LOWER, cost="O(nd + k²d)", default="always"),
    _of_distances(silhouette.silhouette_score, silhouette.silhouette,
                  **_SILHOUETTE, default="metric"),
    _of_distances(separation.dunn_score, separation.dunn,
                  best=None, default="distances", needs=(EXTREMES,)),
    _of_distances(separation.incidence_correlation, separation.correlation, direction="lower",
                  range=(-1, 1), best=-1.0, default="distances", needs=(SPREAD,)),
    _membership(fuzziness.partition_coefficient, fuzziness.coefficient),
    _membership(fuzziness.partition_entropy, fuzziness.entropy, **_LOWER | _NATS),
    _membership(usage.effective_clusters, usage.effective,
                range=(1, inf), best=None, default="never"),
    _membership(usage.n_empty, usage.empty, **_LOWER, range=(0, inf), default="never"),
    _membership(usage.mean_confidence, usage.confidence, default="never"),
    _internal(xie_beni.xie_beni_score, xie_beni.xie_beni,
              **_LOWER, cost="O(nkd)", default="memberships", uses_memberships=True),
    _of_distances(silhouette.fuzzy_silhouette_score, silhouette.fuzzy_silhouette,
                  **_SILHOUETTE, uses_memberships=True),
    _of_distances(agreement.neighbor_purity_score, agreement.purity, **_NEIGHBOURS, range=(0, 1)),
    _of_distances(agreement.neighbor_modularity_score, agreement.modularity,
                  **_NEIGHBOURS, range=(-1, 1), best=None),
    _record("data", None, rank.effective_rank, rank.rank, range=(0, inf), best=None,
            cost="O(nd · min(n, d))", fits=lambda subject: rank.is_small_enough(subject.data)),
]  # fmt: skip
_BY_NAME = {record.name: record for record in _RECORDS}

INDICES = MappingProxyType(_BY_NAME)
"""All indices, by name."""
