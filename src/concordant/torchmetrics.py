"""`torchmetrics` classes whose `compute()` scores all the data, however it was split."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import Any, cast

from ._backend.placement import ArrayLike
from ._core.options import Metric as Distance, Noise
from ._core.resolve import Indices
from ._extras import needs_extra
from ._results import Report

with needs_extra("torch"):
    import torch
    from torchmetrics import Metric

from ._streaming.comparison import Comparison
from ._streaming.evaluation import Evaluation
from ._streaming.pieces import can_hold
from ._streaming.ranks import Ranks
from ._streaming.stream import State, Stream

__all__ = ["ExternalScores", "InternalScores"]


def _where_it_fits(x: torch.Tensor, device: torch.device) -> torch.Tensor:
    return x.to(device) if can_hold(device, x.dtype) else x


class _Scores(Metric):
    """A `Stream` whose state torchmetrics holds. The ranks meet in `compute`, not before it."""

    is_differentiable = False
    full_state_update = False

    def __init__(self, stream: Stream, progress: bool, **options: Any) -> None:
        if options.get("dist_sync_fn") is not None:
            raise ValueError("dist_sync_fn is not supported. Choose the ranks with process_group=.")
        # A rank that answered from its cache would leave the others waiting for it.
        super().__init__(**{"compute_with_cache": False} | options)
        self._to_sync = False
        self._stream, self._progress = stream, progress
        self._add_states()

    def _add_states(self) -> None:
        for name in (*self._stream.state_names, "refusals"):
            if name not in self._defaults:
                self.add_state(name, [], dist_reduce_fx=None)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._add_states()  # Format 1 had no weights.

    def __setattr__(self, name: str, value: Any) -> None:
        # Every update sets these, and Module's search for parameters would be a fifth of its time.
        if name in ("_computed", "_update_count"):
            self.__dict__[name] = value
        else:
            super().__setattr__(name, value)

    @property
    def _state(self) -> State:
        return cast(State, self.metric_state)

    def _ranks(self, wanted: bool) -> Ranks:
        alone = not wanted or self._is_synced or not self.distributed_available_fn()
        return Ranks(self.process_group, self._progress, alone)

    def _add(self, *batch: ArrayLike) -> None:
        state = self._state
        try:
            self._stream.add(state, *batch)
        except (ValueError, TypeError) as error:
            if self._ranks(self.sync_on_compute or self.dist_sync_on_step).workers == 1:
                raise
            # Raising now, on one rank, would leave the others waiting in compute().
            if not state["refusals"]:
                state["refusals"].append(torch.tensor(list(str(error).encode()), dtype=torch.uint8))

    def _report(self, ranks: Ranks) -> Report:
        state = self._state
        with ranks.failing_together():
            if state["refusals"]:
                raise ValueError(bytes(state["refusals"][0].tolist()).decode())
            pieces = self._stream.summary(state)
        return self._stream.score(ranks.aligned(self._stream.settings, pieces, self.device), ranks)

    def compute(self) -> Report:
        """The indices of all objects since the last `reset()`, on all ranks."""
        return self._report(self._ranks(self.sync_on_compute))

    def forward(self, *args: Any, **kwargs: Any) -> Report:
        """`update`, and return the indices of this mini-batch alone. Do not average them."""
        batch = copy.copy(self)
        for name, held in self._state.items():
            setattr(batch, name, [])
            # The members of a MetricCollection share lists and tables, and each gets this call.
            setattr(self, name, [x.clone() for x in held] if name == "tables" else list(held))
        batch.update(*args, **kwargs)
        self.update(*args, **kwargs)
        ranks = self._ranks(self.dist_sync_on_step)
        try:
            report = batch._report(ranks)
        except (ValueError, TypeError):
            if ranks.workers > 1 or self._ranks(self.sync_on_compute).workers == 1:
                raise
            undefined = torch.tensor(torch.nan, device=self.device)  # compute() says why.
            report = Report(dict.fromkeys(self._stream.chosen(), undefined))
        self._forward_cache = report  # type: ignore[assignment]
        return report

    def reset(self) -> None:
        """Forget all objects."""
        super().reset()
        self._stream.habits.clear()

    def merge_state(self, incoming_state: dict[str, Any] | Metric) -> None:
        """Add the objects that another metric with the same arguments has seen."""
        super().merge_state(copy.deepcopy(incoming_state))  # Tables are updated in place.
        self._computed = None

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        # Format 1 kept the rows for a partial of one of our functions, where a table now serves.
        names = [name for name in self._stream.names if name not in self._state]
        rows = [state_dict.pop(prefix + name, []) for name in names] if len(names) == 2 else []
        super()._load_from_state_dict(state_dict, prefix, *rest)
        if any(rows):
            for name in self._state.keys() - {"flaws", "refusals"}:
                setattr(self, name, [])
        for pieces in zip(*rows):
            self._stream.add(self._state, *pieces)

    def _sync_dist(self, dist_sync_fn: Any = None, process_group: Any = None) -> None:
        """Serves a call of `sync()`. Ranks hold lists of unequal lengths, or none."""
        own = {name: [x.cpu() for x in held] for name, held in self._state.items()}
        states = Ranks(process_group or self.process_group).exchange(own)
        for name in own:
            held = [x for state in states for x in state[name]]
            setattr(self, name, [_where_it_fits(x, self.device) for x in held])

    def _apply(self, fn: Callable[..., Any], exclude_state: Sequence[str] = "") -> torch.nn.Module:
        """Follow the parent module's device, but never its dtype."""

        def move(x: torch.Tensor) -> torch.Tensor:
            if x.dtype != torch.float64:
                moved = fn(x)
                return moved if moved.dtype == x.dtype else x.to(moved.device)
            return _where_it_fits(x, fn(x.new_empty(0, dtype=torch.int64)).device)

        return super()._apply(move, exclude_state)


class ExternalScores(_Scores):
    """`concordant.compare` over mini-batches and ranks.

    For hard indices, and for any index of two labelings, the state is a contingency table. Soft
    indices of memberships, and callables, keep a detached copy of the rows.

    Parameters
    ----------
    indices : an index, or a list or dict of them, optional
        As for `concordant.compare`. With memberships the defaults include ndc and aci.
    num_classes, num_clusters : int, optional
        The targets are 0 … num_classes − 1, and the predictions 0 … num_clusters − 1; `compute`
        raises otherwise. With both given, `update` never synchronises with the host.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a target are left out.
    progress : bool
        Whether a long `compute` shows a progress bar.
    **options
        For `torchmetrics.Metric`, such as `process_group` or `sync_on_compute`.

    Examples
    --------
    >>> metric = ExternalScores(["clustering_accuracy", "adjusted_rand"])
    >>> metric.update(torch.tensor([5, 5]), torch.tensor([0, 0]))
    >>> metric.update(torch.tensor([7, 7]), torch.tensor([1, 2]))
    >>> metric.compute()
    clustering_accuracy  0.75
    adjusted_rand        0.571429
    """

    def __init__(
        self,
        indices: Indices = None,
        *,
        num_classes: int | None = None,
        num_clusters: int | None = None,
        noise: Noise = "cluster",
        ignore_index: ArrayLike = None,
        progress: bool = True,
        **options: Any,
    ) -> None:
        sizes = num_classes, num_clusters
        stream = Comparison(("target", "preds"), indices, noise, sizes, ignore_index)
        super().__init__(stream, progress, **options)

    def update(self, preds: ArrayLike, target: ArrayLike, sample_weight: ArrayLike = None) -> None:
        """Add a mini-batch of labels (n,) or (B, n), or memberships (n, k) or (B, n, k).

        If all indices are hard, `preds` may be any scores. `sample_weight` (n,) is as for
        `concordant.compare`; with it, one update in some 16,000 objects waits for the device.
        """
        self._add(target, preds, sample_weight)


class InternalScores(_Scores):
    """`concordant.evaluate` over mini-batches and ranks.

    It keeps a detached copy of the partition, and of the data if an index needs them.

    Parameters
    ----------
    indices : an index, or a list or dict of them, optional
        As for `concordant.evaluate`.
    metric : {"euclidean", "sqeuclidean", "cosine", "manhattan"}
        The distance, for the indices that take one.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    progress : bool
        Whether a long `compute` shows a progress bar.
    **options
        For `torchmetrics.Metric`, such as `process_group` or `compute_on_cpu`.

    Examples
    --------
    >>> metric = InternalScores("within_ss")
    >>> metric.update(torch.tensor([[0.0], [10.0]]), torch.tensor([0, 1]))
    >>> metric.update(torch.tensor([[2.0], [12.0]]), torch.tensor([0, 1]))
    >>> metric.compute()
    within_ss  4
    """

    def __init__(
        self,
        indices: Indices = None,
        *,
        metric: Distance = "euclidean",
        noise: Noise = "cluster",
        progress: bool = True,
        **options: Any,
    ) -> None:
        if metric == "precomputed":
            raise ValueError(
                'metric="precomputed" needs the distances between mini-batches too. Pass the '
                "features as data, or the whole matrix to concordant.evaluate."
            )
        stream = Evaluation(("data", "labels"), indices, noise, metric)
        super().__init__(stream, progress, **options)

    def update(self, data: ArrayLike, labels: ArrayLike) -> None:
        """Add a mini-batch: features (n, d), and labels (n,) or (B, n) or memberships (n, k)."""
        self._add(data, labels)
