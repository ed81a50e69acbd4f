"""Reports over all ranks of a `torch.distributed` group, each of which passes its own rows."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from array_api_compat import is_array_api_obj

from ._backend.placement import ArrayLike, place, to_host
from ._core.metrics import MetricLike
from ._core.options import Noise
from ._core.resolve import Indices
from ._extras import needs_extra
from ._results import Report

with needs_extra("torch"):
    import torch

from ._streaming.comparison import Comparison
from ._streaming.evaluation import Evaluation
from ._streaming.ranks import Ranks
from ._streaming.stream import State, Stream

__all__ = ["compare", "evaluate"]


def compare(
    a: ArrayLike,
    b: ArrayLike,
    indices: Indices = None,
    *,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
    group: Any = None,
    progress: bool = True,
) -> Report:
    """`concordant.compare` of all ranks' objects together. All call it, and all get the result.

    Hard indices all-reduce a contingency table. For the others every rank gathers all the rows,
    and the pairs of objects are split evenly among the ranks. Bad input on one rank raises on all.
    Outside a process group it scores this process's objects.

    Parameters
    ----------
    a, b : array
        This rank's part of the true and the predicted partition, as labels or memberships. Ranks
        may hold different numbers of objects; one with none passes empty arrays, or None.
    indices : an index, or a list or dict of them, optional
        As for `concordant.compare`, and the same on all ranks. Callables get all rows, as tensors.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.
    sample_weight : array of shape (n,), optional
        How much each object counts. A whole weight repeats it.
    group : torch.distributed.ProcessGroup, optional
        By default, all processes.
    progress : bool
        Whether long work shows a progress bar on the group's first rank.

    Returns
    -------
    Report

    Examples
    --------
    >>> compare(torch.tensor([0, 0, 1, 2]), torch.tensor([5, 5, 7, 7]), "adjusted_rand")
    adjusted_rand  0.571429
    """
    stream = partial(Comparison, ("a", "b"), indices, noise, ignore_index=ignore_index)
    return _report(stream, Ranks(group, progress), a, b, sample_weight)


def evaluate(
    X: ArrayLike,
    a: ArrayLike,
    indices: Indices = None,
    *,
    metric: MetricLike = "euclidean",
    noise: Noise = "cluster",
    group: Any = None,
    progress: bool = True,
) -> Report:
    """`concordant.evaluate` of all ranks' objects together. All call it, and all get the result.

    Every rank gathers all the rows, and the pass over distances is split evenly among the ranks.
    Bad input on one rank raises on all. Outside a process group it scores this process's objects.

    Parameters
    ----------
    X, a : array
        This rank's data, and its labels or memberships. Ranks may hold different numbers of
        objects; one with none passes empty arrays, or None.
    indices : an index, or a list or dict of them, optional
        As for `concordant.evaluate`, and the same on all ranks. Callables get all rows, as tensors.
    metric : str or callable
        With "precomputed", `X` is this rank's rows of the matrix, whose columns are all the
        objects in the order of the ranks.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    group : torch.distributed.ProcessGroup, optional
        By default, all processes.
    progress : bool
        Whether long work shows a progress bar on the group's first rank.

    Returns
    -------
    Report

    Examples
    --------
    >>> evaluate(torch.tensor([0.0, 2.0, 10.0, 12.0]), torch.tensor([0, 0, 1, 1]), "within_ss")
    within_ss  4
    """
    stream = partial(Evaluation, ("X", "a"), indices, noise, metric)
    return _report(stream, Ranks(group, progress), X, a)


def _report(make_stream: Callable[[], Stream], ranks: Ranks, *given: ArrayLike) -> Report:
    with ranks.failing_together():
        stream = make_stream()
        state: State = {name: [] for name in stream.state_names}
        stream.add(state, *given)
        pieces = stream.pieces_of(state)
        placement = place(*filter(is_array_api_obj, given))
    home = placement.home.device if isinstance(placement.home, torch.Tensor) else "cpu"
    report = stream.report(ranks.aligned(stream.settings, pieces, torch.device(home)), ranks)
    for name, value in report.items():
        if isinstance(value, torch.Tensor):
            report[name] = placement.give(to_host(value))
    return report
