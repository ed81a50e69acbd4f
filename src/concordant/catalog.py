"""Every index, by name. Reports, procedures, wrappers, tests and docs all read this."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from types import MappingProxyType
from typing import Any, TypeAlias

from ._index import Index
from .hard.records import RECORDS as _HARD
from .internal.records import RECORDS as _INTERNAL
from .soft.records import RECORDS as _SOFT

__all__ = ["COMPARISONS", "EVALUATIONS", "INDICES", "Index"]

INDICES = MappingProxyType({index.name: index for index in (*_HARD, *_SOFT, *_INTERNAL)})
"""All indices, by name."""

COMPARISONS = ("hard", "soft")
"""The kinds of index that `compare` takes."""

EVALUATIONS = ("internal", "membership")
"""The kinds of index that `evaluate` takes."""

IndexLike: TypeAlias = str | Callable[..., Any]
Indices: TypeAlias = IndexLike | Iterable[IndexLike] | None


def find(index: IndexLike, kinds: Collection[str]) -> Index | None:
    """The record for a name or for one of our functions. None for any other callable."""
    known = {name: record for name, record in INDICES.items() if record.kind in kinds}
    if callable(index):
        ours = [record for record in INDICES.values() if record.function is index]
        if len(ours) != 1:
            return None
        index = ours[0].name
    if not isinstance(index, str):
        raise TypeError(f"An index is a name or a callable, not {index!r}.")
    if (name := index.removesuffix("_score")) in known:
        return known[name]
    cause = "does not apply here" if name in INDICES else "is unknown"
    raise ValueError(f"The index {index!r} {cause}. Choose from: {', '.join(known)}.")


def select(
    indices: Indices, kinds: Collection[str], memberships: bool
) -> tuple[list[Index], dict[str, Callable[..., Any]]]:
    """The records that a report's `indices=` asks for, and the caller's own functions by name."""
    if indices is None or (isinstance(indices, str) and indices == "all"):
        defaults = ("always", "memberships") if memberships else ("always",)
        known = [record for record in INDICES.values() if record.kind in kinds]
        return [record for record in known if indices or record.default in defaults], {}
    wanted = [indices] if isinstance(indices, str) or callable(indices) else list(indices)
    if not wanted:
        raise ValueError(
            "indices is empty. Name at least one index, or pass None for the defaults."
        )
    records: dict[str, Index] = {}
    own: dict[str, Any] = {}
    for index in wanted:
        if record := find(index, kinds):
            records[record.name] = record
        elif own.setdefault(name := name_of(index), index) is not index:
            raise ValueError(f"Two callables in indices are named {name!r}. Rename one of them.")
    if clash := own.keys() & records.keys():
        raise ValueError(
            f"A callable in indices has the name of the index {min(clash)!r} beside it."
        )
    return list(records.values()), own


def name_of(function: Any) -> str:
    """A callable's name as an index; for a `functools.partial`, that of its function."""
    function = getattr(function, "func", function)
    return str(getattr(function, "__name__", type(function).__name__)).removesuffix("_score")
