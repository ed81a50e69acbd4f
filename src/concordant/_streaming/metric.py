"""A `Stream` as a `torchmetrics.Metric`."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, cast

import torch
from torchmetrics import Metric
from torchmetrics.utilities.plot import plot_single_or_multi_val

from .._backend.placement import ArrayLike
from .._results import Report, flattened
from ..hard.contingency import Contingency
from .comparison import Comparison
from .pieces import can_hold
from .ranks import Ranks
from .stream import State, Stream


def _where_it_fits(x: torch.Tensor, device: torch.device) -> torch.Tensor:
    return x.to(device) if can_hold(device, x.dtype) else x


class Scores(Metric):
    """A `Stream` whose state torchmetrics holds. The ranks meet in `compute`, not before it."""

    is_differentiable = False
    full_state_update = False

    def __init__(self, stream: Stream, progress: bool, **options: Any) -> None:
        if options.get("dist_sync_fn") is not None:
            raise ValueError("dist_sync_fn is not supported. Choose the ranks with process_group=.")
        # A rank that answered from its cache would leave the others waiting for it.
        options = {"compute_with_cache": False, "sync_on_compute": True} | options
        # The base class would gather the state before `compute`.
        super().__init__(**options | {"sync_on_compute": False})
        self.sync_on_compute, self._stream = options["sync_on_compute"], stream
        self._progress = progress
        self._set_up()

    def _set_up(self) -> None:
        for name in (*self._stream.state_names, "refusals"):
            if name not in self.metric_state:  # A pickle has them, but format 1 had fewer.
                self.add_state(name, [], dist_reduce_fx=None)
        # Traced, the growing state and the count of updates would force a compilation each step.
        self.update = torch.compiler.disable(self.update)  # type: ignore[method-assign]

    def __getstate__(self) -> dict[str, Any]:
        return {name: x for name, x in super().__getstate__().items() if name != "_state"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._set_up()

    def __setattr__(self, name: str, value: Any) -> None:
        # Each update sets two, and Module's search for parameters would be a fifth of its time.
        if (value is None or type(value) is int) and name in self.__dict__:
            self.__dict__[name] = value
        else:
            self.__dict__.pop("_state", None)
            super().__setattr__(name, value)

    @cached_property
    def _state(self) -> State:
        """The lists themselves, which are looked up again whenever an attribute is set."""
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

    def _pieces(self, ranks: Ranks) -> dict[str, torch.Tensor]:
        state = self._state
        with ranks.failing_together():
            if state["refusals"]:
                raise ValueError(bytes(state["refusals"][0].tolist()).decode())
            pieces = self._stream.pieces_of(state)
        return ranks.aligned(self._stream.settings, pieces, self.device)

    def _report(self, ranks: Ranks) -> Any:
        return self._as_result(self._stream.report(self._pieces(ranks), ranks))

    def _as_result(self, report: Report) -> Any:
        return flattened(report, lambda value: value)

    def compute(self) -> Any:
        """The scores of all objects since the last `reset()`, on all ranks."""
        return self._report(self._ranks(self.sync_on_compute))

    def contingency(self) -> Contingency:
        """The table of all ranks' objects, by their argmax if soft. Every rank must call it."""
        if not isinstance(self._stream, Comparison) or "sums" in self._state:
            raise ValueError('Only a comparison keeps a table, and not with average="image".')
        ranks = self._ranks(self.sync_on_compute)
        return self._stream.contingency(self._pieces(ranks), ranks)

    def plot(self, val: Any = None, ax: Any = None) -> tuple[Any, Any]:
        """Draw `compute()`, or a result or list of results, and return the figure and the axes."""

        def as_text(result: Any) -> Any:
            if not isinstance(result, dict):
                return result
            return {name.replace("$", r"\$"): value for name, value in result.items()}

        val = self.compute() if val is None else val
        val = [*map(as_text, val)] if isinstance(val, list | tuple) else as_text(val)
        bounds = self.plot_lower_bound, self.plot_upper_bound
        return plot_single_or_multi_val(
            val, ax, self.higher_is_better, *bounds, name=type(self).__name__
        )

    @torch.compiler.disable
    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """`update`, and return the scores of this mini-batch alone. Do not average them."""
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
            report = self._as_result(Report(dict.fromkeys(self._stream.chosen(), undefined)))
        self._forward_cache = report
        return report

    def reset(self) -> None:
        """Forget all objects."""
        super().reset()
        self._stream.habits.clear()

    def merge_state(self, incoming_state: dict[str, Any] | Metric) -> None:
        """Add the objects that another metric with the same arguments has seen."""
        super().merge_state(copy.deepcopy(incoming_state))  # Tables are updated in place.
        self.update(None, None)  # It adds nothing, and clears the cached result.

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        # Format 1 kept the rows for a partial of one of our functions, where a table now serves.
        names = [name for name in self._stream.names if name not in self._state]
        rows = [state_dict.pop(prefix + name, []) for name in names] if len(names) == 2 else []
        # The base class would keep the checkpoint's own lists and tables, which updates change.
        keys = state_dict.keys() & {prefix + name for name in self._state}
        state_dict.update({key: copy.deepcopy(state_dict[key]) for key in keys})
        if keys or any(rows):
            self.reset()
        super()._load_from_state_dict(state_dict, prefix, *rest)
        for pieces in zip(*rows):
            self._stream.add(self._state, *pieces)
        if any(self._state.values()):
            self.update(None, None)  # Or `compute` warns that there was none.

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
