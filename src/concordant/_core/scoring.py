"""What an index is computed from, and the loop that every index runs in."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Collection, Hashable, Sequence
from pathlib import Path
from sys import _getframe
from typing import NamedTuple, Protocol, Self, TypeVar

from .._backend.ops import as_int, join
from .._backend.placement import Array, Placement, namespace
from .job import Job

_PACKAGE = str(Path(__file__).parents[1])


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


class Subject(Protocol):
    """A batch of things to score: two partitions, or a partition and its data."""

    job: Job
    needs: Collection[Hashable]

    def chunks(self) -> Sequence[slice]:
        """Runs of batch rows that are small enough to be scored together."""

    def chunk(self, rows: slice) -> tuple[Self, Array]:
        """Those rows, and which of them have no objects left (None if none can be empty)."""


AnySubject = TypeVar("AnySubject", bound=Subject)


def score_all(
    subject: AnySubject,
    formulas: Sequence[Callable[[AnySubject], Array]],
    if_empty: float = math.nan,
) -> list[Array]:
    """Each formula's values for every row of the batch, and `if_empty` for rows with no objects."""
    parts = []
    for rows in subject.job.track(subject.chunks(), "Partitions"):
        chunk, empty = subject.chunk(rows)
        scores = [formula(chunk) for formula in formulas]
        parts.append(scores if empty is None else [blank_empty(empty, x, if_empty) for x in scores])
    return parts[0] if len(parts) == 1 else [join(scores) for scores in zip(*parts)]


def blank_empty(empty: Array, scores: Array, value: float = math.nan) -> Array:
    """`value` for the batch rows that have no objects left. Counts are 0 there as they stand."""
    xp = namespace(scores)
    if not xp.isdtype(scores.dtype, "real floating"):
        return scores
    empty = xp.reshape(empty, (-1,) + (1,) * (scores.ndim - 1))
    if not math.isnan(value):
        return xp.where(empty, value, scores)
    return nan_where(empty, scores, 'noise="drop", ignore_index or weights of 0 left no objects')


def kept_objects(present: Array) -> tuple[Array, Array]:
    """The objects that a mask (1, n) keeps, and whether there are none.

    With none it keeps the first, so that formulas have something to run on.
    """
    xp = namespace(present)
    objects = as_int(xp.nonzero(present[0, :])[0])
    if objects.shape[0]:
        return objects, None
    return xp.zeros(1, dtype=xp.int64, device=present.device), ~xp.any(present, axis=1)


class Delivery(NamedTuple):
    """How results return: in the caller's library, with a batch axis only if they gave one."""

    placement: Placement
    batched: bool

    def give(self, x: Array) -> Array:
        return self.placement.give(x if self.batched else x[0, ...])

    def refuse_batch(self, taker: str) -> None:
        if self.batched:
            raise ValueError(f"{taker} is for one partition, not a batch. Pass one row of it.")
