"""From a null distribution to a p-value."""

from __future__ import annotations

from typing import Literal, TypeAlias

from .._backend.ops import as_int, epsilon
from .._backend.placement import Array, namespace, widen
from .._core.index import Index
from .._core.options import check_choice

Alternative: TypeAlias = Literal["greater", "less", "two-sided"]


def choose_alternative(alternative: str | None, index: Index) -> str:
    """The alternative asked for, or else the direction in which the index is better."""
    if alternative is not None:
        check_choice("alternative", alternative, ("greater", "less", "two-sided"))
        return alternative
    if index.direction is None:
        raise ValueError(
            "A callable index has no known direction. Pass alternative='greater' if higher is "
            "better, or alternative='less' if lower is; or concordant.index(f, direction=)."
        )
    return "greater" if index.direction == "higher" else "less"


def rounding(like: Array) -> float:
    """The relative difference that the order of a long sum can make."""
    return max(1e-13, 8 * epsilon(like))


def pvalue(statistic: Array, null: Array, alternative: str, tie: Array) -> Array:
    """(1 + draws at least as extreme) / (1 + draws), for `statistic` (B,) and `null` (B, draws).

    Values within `tie` (B,) of the statistic count as equal to it. A draw on which the index is
    undefined counts as extreme, which errs on the safe side.
    """
    xp = namespace(null)
    tie = xp.where(xp.isfinite(tie), tie, 0.0)

    def tail(milder: Array) -> Array:
        return widen(1 + xp.sum(as_int(~milder), axis=1)) / (1 + null.shape[1])

    tails = []
    if alternative != "less":
        tails.append(tail(null < (statistic - tie)[:, None]))
    if alternative != "greater":
        tails.append(tail(null > (statistic + tie)[:, None]))
    chosen = tails[0] if len(tails) == 1 else xp.clip(2 * xp.minimum(*tails), max=1.0)
    return xp.where(xp.isnan(statistic), xp.nan, chosen)
