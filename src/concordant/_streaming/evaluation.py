"""`evaluate` over mini-batches and ranks."""

from __future__ import annotations

from torch import Tensor

from .._backend.placement import ArrayLike
from .._core.index import Index
from .._core.metrics import MetricLike, read_metric
from .._core.resolve import EVALUATIONS, Indices, select
from .._inputs.frames import check_alignment
from .._inputs.layout import check_lengths, data_sets, objects_in
from .._reports.evaluate import defaults_for, evaluate_with
from .._results import Report
from .pieces import extent_of_piece, is_empty, on_one_device, partition_piece, read_tensor
from .ranks import Ranks
from .stream import LOST, State, Stream


class Evaluation(Stream):
    """Keeps the partition, and the data if an index needs them."""

    kinds = EVALUATIONS

    def __init__(
        self,
        names: tuple[str, str],
        indices: Indices,
        noise: str,
        metric: MetricLike,
        from_logits: bool = False,
    ) -> None:
        self.metric = read_metric(metric)
        super().__init__(names, indices, noise, from_logits)
        self.wants_data = any(index.kind != "membership" for index in self.chosen().values())

    @property
    def state_names(self) -> tuple[str, ...]:
        return "flaws", LOST, *(self.names if self.wants_data else self.names[1:])

    @property
    def settings(self) -> str:
        return f"{super().settings}, metric={self.metric!r}"

    def chosen(self) -> dict[str, Index]:
        return select(self.indices, self.kinds, defaults_for(self.metric, memberships=True))

    def add(self, state: State, first: ArrayLike, second: ArrayLike) -> None:
        if is_empty(first) and is_empty(second):
            return
        check_alignment(dict(zip(self.names, (first, second))))
        data = None
        if first is not None:
            data = data_sets(read_tensor(first, self.names[0]), self.names[0])
        given = read_tensor(second, self.names[1], self.noise)
        objects_in(given, self.names[1])
        n = None if data is None else data.shape[-2]
        partition = self._as_shares(partition_piece(given, self.names[1], n, self.habits), given)
        if data is not None:
            check_lengths(self.names, extent_of_piece(data), extent_of_piece(partition))
        partition = self._screen(state, partition, 1, thorough=not any(state.values()))
        if data is not None:
            data, partition = on_one_device([data, partition])
        self._keep(state, [data if self.wants_data else None, partition])

    def score(self, pieces: dict[str, Tensor], ranks: Ranks) -> Report:
        data, partition = (pieces.get(name) for name in self.names)
        assert partition is not None
        X, a = None if data is None else ranks.gather(data), self._gathered(partition, ranks)
        return evaluate_with(ranks, X, a, self.indices, self.metric, self.noise)
