"""From whatever names an index to its `Index`."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias, get_args

from .index import Direction, Index, Kind
from .options import check_choice

IndexLike: TypeAlias = str | Index | Callable[..., Any]
Indices: TypeAlias = IndexLike | Iterable[IndexLike] | Mapping[str, IndexLike] | None

COMPARISONS: tuple[Kind, ...] = ("hard", "soft")
EVALUATIONS: tuple[Kind, ...] = ("internal", "membership", "data")


def index(
    name_or_function: IndexLike,
    *,
    name: str | None = None,
    direction: Direction | None = None,
    **options: Any,
) -> Index:
    """An index with options, for wherever `index=`, `indices=` or `distance=` appears.

    One of concordant's own keeps its direction, its shared statistics and its batching.

    Parameters
    ----------
    name_or_function : str, callable or Index
        A name from `concordant.catalog`, one of concordant's functions or a `functools.partial`
        of one, or a function of your own.
    name : str, optional
        Its key in a report.
    direction : {"higher", "lower"}, optional
        Which way is better. Tests, scorers and `distance=` go by it.
    **options
        Keyword arguments of the function.

    Returns
    -------
    Index
        It can be called, and pickled if its function can.

    Examples
    --------
    >>> import concordant as cc
    >>> strict = cc.index("nmi", name="strict_nmi", average_method="max")
    >>> cc.compare([0, 0, 1, 2], [0, 0, 1, 1], ["nmi", strict])
    nmi         0.8
    strict_nmi  0.666667
    """
    found = resolve(name_or_function, **options)
    if direction is not None and direction != found.direction:
        check_choice("direction", direction, get_args(Direction))
        found = replace(found, direction=direction, best=None)
    if not isinstance(name, str | None):
        raise TypeError(f"name must be a string, not {name!r}.")
    return replace(found, name=name or _key(name_or_function, found))


def resolve(
    given: IndexLike, kinds: Collection[Kind] = COMPARISONS + EVALUATIONS, /, **options: Any
) -> Index:
    """The index that is meant, with more `options`. It has to be of one of the `kinds`."""
    records = _records()
    if isinstance(given, Index):
        found = given.with_options(**options)
    elif isinstance(given, str):
        name = given.removesuffix("_score")
        named = [record for record in records if name == record.name or name in record.aliases]
        if not named:
            raise _choice_error(given, "is unknown", kinds)
        found = _most_specific(named[0], options)
    elif callable(given):
        found = _of_function(given, options)
    else:
        raise TypeError(f"An index is one name, one callable or an Index, not {given!r}.")
    if found.kind is not None and found.kind not in kinds:
        raise _choice_error(found.name, "does not apply here", kinds)
    return found


def _records() -> Collection[Index]:
    from ..catalog import INDICES  # It imports every formula, and they import this package.

    return INDICES.values()


def _of_function(function: Callable[..., Any], options: dict[str, Any]) -> Index:
    is_partial = isinstance(function, partial) and not function.args
    inner, preset = (function.func, function.keywords) if is_partial else (function, {})  # type: ignore[attr-defined]
    for record in _records():
        if record.function is inner:
            return _most_specific(record, preset | options)
    named = getattr(inner, "func", inner)
    name = str(getattr(named, "__name__", type(named).__name__)).removesuffix("_score")
    return Index(name, inner).with_options(**preset | options)


def _most_specific(record: Index, options: dict[str, Any]) -> Index:
    """With some options a function is another record, whose facts then hold."""
    for other in _records() if options else ():
        is_variant = getattr(other.function, "func", None) is record.function
        if is_variant and all(options.get(name) == value for name, value in other.options.items()):
            return replace(other, name=record.name).with_options(**options)
    return record.with_options(**options)


def _choice_error(name: str, cause: str, kinds: Collection[Kind]) -> ValueError:
    known = ", ".join(record.name for record in _records() if record.kind in kinds)
    return ValueError(f"The index {name!r} {cause}. Choose from: {known}.")


def _key(given: IndexLike, found: Index) -> str:
    return given.removesuffix("_score") if isinstance(given, str) else found.name


def are_unnamed(indices: Indices) -> bool:
    """Whether a report may choose, and so leave out the indices that do not fit its input."""
    return indices is None or (isinstance(indices, str) and indices == "all")


def reusable(indices: Indices) -> Indices:
    """A copy that can be selected from many times, and that the caller cannot change."""
    if indices is None or isinstance(indices, str) or callable(indices):
        return indices
    return dict(indices) if isinstance(indices, Mapping) else list(indices)


def select(
    indices: Indices, kinds: Collection[Kind], defaults: Collection[str] = ("always",)
) -> dict[str, Index]:
    """What a report's `indices=` asks for, by key. None asks for those with these `defaults`."""
    if are_unnamed(indices):
        known = (record for record in _records() if record.kind in kinds)
        return {record.name: record for record in known if indices or record.default in defaults}
    if isinstance(indices, Mapping):
        if strays := [key for key in indices if not isinstance(key, str)]:
            raise TypeError(f"The keys of indices must be strings, not {strays[0]!r}.")
        chosen = {key: resolve(given, kinds) for key, given in indices.items()}
    else:
        is_one = isinstance(indices, str) or not isinstance(indices, Iterable)
        chosen = _by_key([indices] if is_one else list(indices), kinds)  # type: ignore[arg-type, list-item]
    if not chosen:
        raise ValueError(
            "indices is empty. Name at least one index, or pass None for the defaults."
        )
    return chosen


def _by_key(wanted: Sequence[IndexLike], kinds: Collection[Kind]) -> dict[str, Index]:
    keyed = [(_key(given, found := resolve(given, kinds)), found) for given in wanted]
    chosen: dict[str, Index] = {}
    for key, found in keyed:
        if found.options and any(key == other and found != rival for other, rival in keyed):
            key = found.long_name
        if chosen.setdefault(key, found) != found:
            raise ValueError(
                f"Two different indices are named {key!r}. Rename one of them with "
                "concordant.index(..., name=), or pass a dict from names to indices."
            )
    return chosen
