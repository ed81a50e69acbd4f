"""What the two kinds of stream share: their indices, their checks, and the rows that they keep."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import IntFlag
from functools import reduce
from operator import or_
from typing import ClassVar, TypeAlias

import torch
from torch import Tensor

from .._backend.placement import ArrayLike
from .._core.index import Index, Kind
from .._core.options import NOISE, check_choice
from .._core.resolve import Indices, reusable, select
from .._inputs.partitions import read_partitions
from .._results import Report
from .pieces import as_given, check_layout, joined, on_one_device, screened
from .ranks import Ranks

State: TypeAlias = dict[str, list[Tensor]]
"""All that a stream has seen, as lists of tensors. Two states merge by joining their lists."""


class Flaw(IntFlag):
    """What a stream has seen, noted on the device so that `add` need not wait for it."""

    FIRST = 1
    SECOND = 2
    BAD_WEIGHT = 4
    FRACTIONAL_WEIGHT = 8


def note(state: State, flaw: int, is_seen: Tensor) -> None:
    bits, flaws = is_seen * int(flaw), state["flaws"]
    flaws[-1:] = [torch.bitwise_or(*on_one_device([bits, flaws[-1]])) if flaws else bits]


def flaws_in(state: State) -> Flaw:
    return Flaw(reduce(or_, map(int, state["flaws"]), 0))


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
        flaws = flaws_in(state)
        for name, flaw in zip(self.names, (Flaw.FIRST, Flaw.SECOND)):
            if flaw in flaws:
                raise ValueError(
                    f"A mini-batch of {name} held neither labels (whole numbers) nor memberships "
                    "(finite, non-negative rows that sum to 1). Apply softmax to logits, take "
                    "the argmin of distances, or add a column for noise to rows that sum to less; "
                    "otherwise look for NaN."
                )
        if Flaw.BAD_WEIGHT in flaws:
            raise ValueError("A mini-batch of sample_weight held a negative or missing value.")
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
            read_partitions({self.names[side]: piece}, self.noise)
        piece, flawed = screened(piece, self.noise)
        if flawed is not None:
            note(state, Flaw.SECOND if side else Flaw.FIRST, flawed)
        return piece

    def _gathered(self, piece: Tensor, ranks: Ranks) -> Tensor:
        """All ranks' objects: as a piece, which has only one reading, but for a callable."""
        return as_given(ranks.gather(piece)) if self.has_callables else ranks.gather(piece)

    def _keep(self, state: State, pieces: Sequence[Tensor | None]) -> None:
        kept = {name: piece for name, piece in zip(self.names, pieces) if piece is not None}
        for name, piece in kept.items():
            check_layout(piece, state[name], name)
        for name, piece in kept.items():  # Callers reuse their buffers.
            state[name].append(piece.clone(memory_format=torch.contiguous_format))
