"""What an index is computed from, and the loop that every index runs in."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from sys import _getframe
from typing import Any, Protocol, Self, TypeVar

from ._backend.job import Job
from ._backend.ops import as_int, join
from ._backend.placement import Array, beside, has_float64, namespace

Statistic = TypeVar("Statistic", bound=Callable[..., Any])

_PACKAGE = str(Path(__file__).parent)


class UndefinedIndexWarning(UserWarning):
    """An index has no value on this input, so the result is NaN."""


def nan_where(undefined: Array, values: Array, reason: str) -> Array:
    """`values`, with NaN and a warning wherever they are `undefined`."""
    xp = namespace(values)
    if not bool(xp.any(undefined)):
        return values
    level, frame = 1, _getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        level, frame = level + 1, frame.f_back
    warnings.warn(f"{reason}, so the result is NaN.", UndefinedIndexWarning, stacklevel=level)
    return xp.where(undefined, xp.nan, values)


def shared(statistic: Statistic) -> Statistic:
    """Compute a statistic once for each subject, however many indices ask for it."""
    name = f"{statistic.__module__}.{statistic.__qualname__}"

    @wraps(statistic)
    def remembered(subject: Any, *options: Any) -> Any:
        key = (name, options) if options else name
        if key not in (memo := subject.memo):
            memo[key] = statistic(subject, *options)
        return memo[key]

    return remembered  # type: ignore[return-value]


def in_float64(statistic: Statistic) -> Statistic:
    """For an array that float32 cannot get right. A device with nothing wider asks the host."""

    @wraps(statistic)
    def where_wide(subject: Any, *options: Any, **keywords: Any) -> Array:
        if has_float64(subject.array):
            return statistic(subject, *options, **keywords)
        return beside(statistic(_on_host(subject), *options, **keywords), subject.array)

    return where_wide  # type: ignore[return-value]


@shared
def _on_host(subject: Any) -> Any:
    return subject.on_host()


class Subject(Protocol):
    """A batch of things to score: two partitions, or a partition and its data."""

    job: Job

    def chunks(self) -> Sequence[slice]:
        """Runs of batch rows that are small enough to be scored together."""

    def chunk(self, rows: slice) -> tuple[Self, Array]:
        """Those rows, and which of them have no objects left (None if none can be empty)."""


def score_all(subject: Subject, formulas: Sequence[Callable[[Any], Array]]) -> list[Array]:
    """Each formula's values for every row of the batch."""
    parts = []
    for rows in subject.job.track(subject.chunks(), "Partitions"):
        chunk, empty = subject.chunk(rows)
        scores = [formula(chunk) for formula in formulas]
        parts.append(scores if empty is None else [blank_empty(empty, x) for x in scores])
    return parts[0] if len(parts) == 1 else [join(scores) for scores in zip(*parts)]


def blank_empty(empty: Array, scores: Array) -> Array:
    """NaN for the batch rows that have no objects left. Counts are 0 there as they stand."""
    xp = namespace(scores)
    if not xp.isdtype(scores.dtype, "real floating"):
        return scores
    empty = xp.reshape(empty, (-1,) + (1,) * (scores.ndim - 1))
    return nan_where(empty, scores, 'noise="drop" left no objects')


def kept_objects(present: Array) -> tuple[Array, Array]:
    """The objects that a mask (1, n) keeps, and whether there are none.

    With none it keeps the first, so that formulas have something to run on.
    """
    xp = namespace(present)
    objects = as_int(xp.nonzero(present[0, :])[0])
    if objects.shape[0]:
        return objects, None
    return xp.zeros(1, dtype=xp.int64, device=present.device), ~xp.any(present, axis=1)
