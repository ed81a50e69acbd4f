"""Scoring a subject by any indices: through their formulas, or else by calling their functions."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from array_api_compat import is_array_api_obj

from .._backend.placement import Array, Placement, to_device_of, to_host
from .._backend.threads import split
from .._results import Report
from .clustering import Clustering
from .index import Index
from .memberships import Partition
from .pair import Pair
from .scoring import Delivery, Subject, score_all


class Caller(NamedTuple):
    """What a function gets of a subject that a procedure made: arrays in the caller's library.

    `renumbers` counts each labeling's clusters from 0, `hardens` gives the caller's own functions
    the argmax of memberships, and a `vectorized` one takes a whole batch as its second argument.
    """

    placement: Placement
    renumbers: bool = True
    hardens: bool = False
    vectorized: bool = False

    def formula(self, index: Index) -> Callable[[Any], Array]:
        return partial(self._ask, index) if index.formula is None else index.score

    def score(self, subject: Pair | Clustering, indices: Mapping[str, Index]) -> dict[str, Array]:
        """Each index's values (B,)."""
        subject.needs = needs_of(indices.values())
        return dict(zip(indices, score_all(subject, [*map(self.formula, indices.values())])))

    def _ask(self, index: Index, subject: Pair | Clustering) -> Array:
        def show(partition: Partition) -> Array:
            if self.hardens if index.kind is None else not index.uses_memberships:
                partition = replace(partition.hardened(), from_memberships=False)
            return (partition.numbered() if self.renumbers else partition).as_given()

        is_internal = index.kind is not None and isinstance(subject, Clustering)
        settings = {"metric": subject.metric} if is_internal else {}  # type: ignore[union-attr]
        values = []
        for rows in split(subject.batch, 1 if self.vectorized else subject.batch):
            first, second = subject.rows(rows).arguments(show)
            given = first[0, ...], second if self.vectorized else second[0, ...]
            value = index.call(*map(self.placement.give, given), **settings)
            values.append(np.ravel(to_host(value) if is_array_api_obj(value) else value))
        scores = np.concatenate(values).astype(float)
        if len(scores) != subject.batch:
            raise ValueError(
                f"The index {index.name!r} returned {len(scores)} values for {subject.batch} "
                "partitions. It must return one number for each."
            )
        return to_device_of(scores, subject.array)


def needs_of(indices: Iterable[Index]) -> set[Hashable]:
    asked = [(need, index.options) for index in indices for need in index.needs]
    return {(need, options[need]) if need in options else need for need, options in asked}


def report(
    subject: Subject,
    delivery: Delivery,
    indices: Mapping[str, Index],
    given: tuple[Any, Any],
    **settings: Any,
) -> Report:
    """Score a subject that was read from the `given` arguments, which functions get as they are."""
    subject.needs = needs_of(indices.values())
    formulas = {key: index.score for key, index in indices.items() if index.formula}
    scores = dict(zip(formulas, score_all(subject, [*formulas.values()])))
    return Report(
        (key, delivery.give(scores[key]) if key in scores else index.call(*given, **settings))
        for key, index in indices.items()
    )
