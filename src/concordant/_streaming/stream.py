"""What the two kinds of stream share: their indices, their checks, and the rows that they keep."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, TypeAlias

import torch
from torch import Tensor

from .._backend.placement import ArrayLike
from .._core.index import Index, Kind
from .._core.options import NOISE, check_choice
from .._core.resolve import Indices, reusable, select
from .._inputs.partitions import read_partitions
from .._results import Report
from .pieces import check_layout, joined, on_one_device, screened
from .ranks import Ranks

State: TypeAlias = dict[str, list[Tensor]]
"""All that a stream has seen, as lists of tensors. Two states merge by joining their lists."""


class Stream(ABC):
    """Scores two arguments, called `names`, that arrive in pieces. The caller holds the state."""

    kinds: ClassVar[tuple[Kind, ...]]

    def __init__(self, names: tuple[str, str], indices: Indices, noise: str) -> None:
        check_choice("noise", noise, NOISE)
        self.names, self.noise, self.indices = names, noise, reusable(indices)
        self.habits: dict[str, bool] = {}
        self.has_callables = any(index.formula is None for index in self.chosen().values())

    @property
    @abstractmethod
    def state_names(self) -> tuple[str, ...]:
        """Streams that keep different things must differ here, or MetricCollection merges them."""

    @abstractmethod
    def add(self, state: State, first: ArrayLike, second: ArrayLike) -> None:
        """Take in one mini-batch. If it is refused, `state` stays as it was."""

    @abstractmethod
    def score(self, pieces: dict[str, Tensor], ranks: Ranks) -> Report:
        """The report over all ranks, from each one's `summary`."""

    def summary(self, state: State) -> dict[str, Tensor]:
        """One checked piece for each thing that was kept. `state` stays as it is."""
        flaws = [int(bits) for bits in state["flaws"]]
        for side, name in enumerate(self.names):
            if any(bits >> side & 1 for bits in flaws):
                raise ValueError(
                    f"A mini-batch of {name} held neither labels (whole numbers) nor memberships "
                    "(finite, non-negative rows that sum to 1). If these are logits or "
                    "log-probabilities, apply softmax; otherwise look for NaN."
                )
        for name in self.names:
            for piece in state.get(name, ()):
                check_layout(piece, state[name], name)
        return {name: joined(state[name]) for name in self.names if state.get(name)}

    def chosen(self) -> dict[str, Index]:
        """The indices, or the most that the defaults could come to."""
        return select(self.indices, self.kinds, ("always", "memberships"))

    @property
    def settings(self) -> str:
        # The caller's own options may print differently in each process.
        names = [f"{key}: {x}" if x.kind and x.options else key for key, x in self.chosen().items()]
        return f"indices={names}, noise={self.noise!r}"

    def _screen(self, state: State, piece: Tensor, side: int, thorough: bool) -> Tensor:
        """Flag a partition's bad values on the device; or raise at once, if `thorough`."""
        if thorough and piece.is_floating_point():
            read_partitions({self.names[side]: piece})
        piece, flawed = screened(piece)
        if flawed is not None:
            bits, flaws = flawed * (1 << side), state["flaws"]
            flaws[-1:] = [torch.bitwise_or(*on_one_device([bits, flaws[-1]])) if flaws else bits]
        return piece

    def _keep(self, state: State, pieces: Sequence[Tensor | None]) -> None:
        kept = {name: piece for name, piece in zip(self.names, pieces) if piece is not None}
        for name, piece in kept.items():
            check_layout(piece, state[name], name)
        for name, piece in kept.items():  # Callers reuse their buffers.
            state[name].append(piece.clone(memory_format=torch.contiguous_format))
