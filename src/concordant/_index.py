"""The record that describes an index."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from ._backend.placement import Array


class Index(NamedTuple):
    """One index of the catalog.

    Attributes
    ----------
    name : str
        What `index=` and `indices=` call it.
    function : callable
        The public function, with the same value under its default arguments.
    formula : callable
        Private: the values (B,) from a table, a pair of partitions, or a clustering, by `kind`.
    kind : str
        ``"hard"``: two labelings. ``"soft"``: two partitions, either or both soft.
        ``"internal"``: data and a partition. ``"membership"``: a partition alone.
    direction : str
        ``"higher"`` or ``"lower"``: which way is better.
    range : tuple of float
        The least and greatest value that it can take.
    best : float or None
        The value of a perfect clustering, if that does not depend on the data.
    cost : str
        Time, for n objects, k and l clusters and d features.
    default : str
        When reports include it unasked: ``"always"``, for ``"memberships"``, or ``"never"``.
    needs : tuple of str
        Private: the optional statistics that its pass over the data has to gather.
    """

    name: str
    function: Callable[..., Any]
    formula: Callable[[Any], Array]
    kind: Literal["hard", "soft", "internal", "membership"]
    direction: Literal["higher", "lower"]
    range: tuple[float, float]
    best: float | None
    cost: str
    default: Literal["always", "memberships", "never"] = "never"
    needs: tuple[str, ...] = ()

    @property
    def uses_memberships(self) -> bool:
        """Whether it sees more in memberships than their argmax."""
        return self.kind in ("soft", "membership") or self.name in ("xie_beni", "fuzzy_silhouette")
