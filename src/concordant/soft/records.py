"""The catalog records of the soft indices."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any

from .._backend.placement import Array
from .._index import Index
from .._inputs.pair import Pair
from .concordance import aci_score, ndc_score
from .disagreement import CHANCE, aci, ndc
from .frobenius import adjusted_frobenius_rand, frobenius_rand
from .fuzzy_scores import (
    Method,
    adjusted_frobenius_rand_score,
    frobenius_rand_score,
    fuzzy_rand,
    fuzzy_rand_score,
)

_CONCORDANCE = "O(n l log n) against labels, else O(n²(k + l))"
_FROBENIUS = "O(n(k + l)²)"


def _record(function: Callable[..., Any], formula: Callable[[Pair], Array], **own: Any) -> Index:
    usual: dict[str, Any] = {"direction": "higher", "range": (0, 1), "best": 1.0}
    return Index(function.__name__.removesuffix("_score"), function, formula, "soft", **usual | own)


def _fuzzy_rand_by(method: Method, cost: str) -> Index:
    function, formula = partial(fuzzy_rand_score, method=method), partial(fuzzy_rand, method=method)
    return Index(f"{method}_rand", function, formula, "soft", "higher", (0, 1), 1.0, cost)


RECORDS = (
    _record(ndc_score, ndc, cost=_CONCORDANCE, default="memberships"),
    _record(
        aci_score, aci, range=(-inf, 1), cost=_CONCORDANCE, default="memberships", needs=(CHANCE,)
    ),
    _record(fuzzy_rand_score, fuzzy_rand, cost=_CONCORDANCE),
    _fuzzy_rand_by("campello", "O(n²(k + l))"),
    _fuzzy_rand_by("frigui", "O(nkl)"),
    _fuzzy_rand_by("brouwer", "O(nkl)"),
    _fuzzy_rand_by("anderson", "O(nkl)"),
    _record(frobenius_rand_score, frobenius_rand, range=(-inf, 1), cost=_FROBENIUS),
    _record(
        adjusted_frobenius_rand_score, adjusted_frobenius_rand, range=(-inf, 1), cost=_FROBENIUS
    ),
)
