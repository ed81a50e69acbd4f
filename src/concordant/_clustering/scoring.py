"""Scoring a clusterer's partitions with internal indices, ours or the caller's."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._backend.job import Job
from .._backend.placement import Array, Placement, beside
from .._backend.threads import split
from .._index import Index
from .._inputs.clustering import METRICS, Clustering
from .._inputs.features import Features
from .._inputs.options import NOISE, check_choice
from .._inputs.partitions import Partition
from .._subject import score_all
from .clusterer import shown
from .data import handed_over


class Scorer:
    """Catalog `records`, and the caller's `own` functions `(X, partition) -> number` by name.

    With `own_take_labels`, those functions get the argmax of memberships.
    """

    def __init__(
        self,
        records: Iterable[Index],
        own: Mapping[str, Callable[..., Any]],
        placement: Placement,
        job: Job,
        noise: str,
        metric: str = "euclidean",
        own_take_labels: bool = False,
    ) -> None:
        check_choice("noise", noise, NOISE)
        check_choice("metric", metric, [name for name in METRICS if name != "precomputed"])
        records = list(records)
        self.soft = any(record.uses_memberships for record in records)
        self._formulas = {record.name: record.formula for record in records}
        self._formulas |= {
            name: partial(_ask, index, placement, own_take_labels) for name, index in own.items()
        }
        self._needs = {need for record in records for need in record.needs}
        self._job, self._noise, self._metric = job, noise, metric

    def __call__(self, features: Features, partition: Partition) -> dict[str, Array]:
        """Each index's values (B,)."""
        partition = partition.with_noise(self._noise)
        clustering = Clustering(features, partition, self._job, self._needs, self._metric)
        return dict(zip(self._formulas, score_all(clustering, list(self._formulas.values()))))


def _ask(
    index: Callable[..., Any], placement: Placement, hard: bool, clustering: Clustering
) -> Array:
    if hard:
        clustering = replace(clustering, partition=clustering.partition.hardened())
    values = [
        float(index(handed_over(one.data, placement), shown(one.partition, placement)))
        for one in map(clustering.rows, split(clustering.batch, clustering.batch))
    ]
    return beside(np.array(values), clustering.partition.array)
