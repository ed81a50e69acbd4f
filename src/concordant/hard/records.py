"""The catalog records of the hard indices."""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import Any

from .._backend.placement import Array
from .._index import Index
from . import accuracy, information, information_scores, pair_scores, pairs
from .pairs import PairCounts, pairs_of
from .table import Table, table_of

_ADJUSTED = "O(n), and a sum per pair of cluster sizes"
_MATCHED = "O(n), and an assignment problem"


def _record(function: Callable[..., Any], formula: Callable[[Table], Array], **own: Any) -> Index:
    usual: dict[str, Any] = {"direction": "higher", "range": (0, 1), "best": 1.0, "cost": "O(n)"}
    name = function.__name__.removesuffix("_score")
    return Index(name, function, lambda pair: formula(table_of(pair)), "hard", **usual | own)


def _of_pairs(formula: Callable[[PairCounts], Array]) -> Callable[[Table], Array]:
    return lambda table: formula(pairs_of(table))


RECORDS = (
    _record(accuracy.clustering_accuracy, accuracy.accuracy, cost=_MATCHED, default="always"),
    _record(
        accuracy.hamming_distance, accuracy.hamming, direction="lower", best=0.0, cost=_MATCHED
    ),
    _record(accuracy.purity_score, accuracy.purity),
    _record(pair_scores.rand_score, _of_pairs(pairs.rand), default="always"),
    _record(
        pair_scores.adjusted_rand_score,
        _of_pairs(pairs.adjusted_rand),
        range=(-0.5, 1),
        default="always",
    ),
    _record(pair_scores.pair_jaccard_score, _of_pairs(pairs.pair_jaccard)),
    _record(pair_scores.fowlkes_mallows_score, _of_pairs(pairs.fowlkes_mallows)),
    _record(pair_scores.morey_agresti_score, pairs.morey_agresti, range=(-1, 1)),
    _record(
        information_scores.mutual_info_score, information.mutual_info, range=(0, inf), best=None
    ),
    _record(
        information_scores.normalized_mutual_info_score,
        information.normalized_mutual_info,
        default="always",
    ),
    _record(
        information_scores.adjusted_mutual_info_score,
        information.adjusted_mutual_info,
        range=(-inf, 1),
        cost=_ADJUSTED,
        default="always",
    ),
    _record(
        information_scores.expected_mutual_info,
        information.expected_mutual_info,
        direction="lower",
        range=(0, inf),
        best=None,
        cost=_ADJUSTED,
    ),
    _record(
        information_scores.variation_of_information,
        information.variation_of_information,
        direction="lower",
        range=(0, inf),
        best=0.0,
    ),
    _record(information_scores.homogeneity_score, information.homogeneity),
    _record(information_scores.completeness_score, information.completeness),
    _record(information_scores.v_measure_score, information.v_measure),
)
