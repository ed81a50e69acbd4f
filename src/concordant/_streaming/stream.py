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

from .._backend.placement import ArrayLike, for_work
from .._core.index import Index, Kind
from .._core.options import NOISE, check_choice
from .._core.resolve import Indices, reusable, select
from .._core.scoring import nan_where
from .._inputs.memberships import lost_heads
from .._inputs.partitions import read_partitions
from .._results import Report
from .pieces import as_given, as_tensor, check_layout, is_soft, joined, on_one_device, screened
from .ranks import Ranks

State: TypeAlias = dict[str, list[Tensor]]
"""All that a stream has seen, as lists of tensors. Two states merge by joining their lists."""

LOST = "lost heads"


class Flaw(IntFlag):
    """What a stream has seen, noted on the device so that `add` need not wait for it."""

    FIRST = 1
    SECOND = 2
    BAD_WEIGHT = 4
    FRACTIONAL_WEIGHT = 8
    FIRST_OUT = 16
    SECOND_OUT = 32


def note(state: State, flaw: int, is_seen: Tensor) -> None:
    bits, flaws = is_seen * int(flaw), state["flaws"]
    flaws[-1:] = [torch.bitwise_or(*on_one_device([bits, flaws[-1]])) if flaws else bits]


def note_lost(state: State, heads: Tensor) -> None:
    """Mark the heads (B,) that held NaN or infinite values."""
    held = state[LOST]
    if not held or held[-1].shape == heads.shape:  # Otherwise the mini-batch is refused.
        held[-1:] = [reduce(or_, on_one_device([heads, *held[-1:]]))]


def flaws_in(state: State) -> Flaw:
    return Flaw(reduce(or_, map(int, state["flaws"]), 0))


class Stream(ABC):
    """Scores two arguments, called `names`, that arrive in pieces. The caller holds the state."""

    kinds: ClassVar[tuple[Kind, ...]]
    from_logits = False  # Format 1 stored none.

    def __init__(
        self, names: tuple[str, str], indices: Indices, noise: str, from_logits: bool = False
    ) -> None:
        self.from_logits = from_logits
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

    def report(self, pieces: dict[str, Tensor], ranks: Ranks) -> Report:
        """`score`, with NaN for the heads that were lost on any rank."""
        report = self.score(pieces, ranks)
        if LOST not in pieces or not (lost := ranks.gather(pieces[LOST]).any(dim=0)).any():
            return report
        heads = ", ".join(map(str, lost.nonzero().flatten().tolist()))
        reason = f"Head {heads} of {self.names[1]} held NaN or infinite values"
        return Report(
            (name, nan_where(lost.to(x.device), x, reason) if isinstance(x, Tensor) else x)
            for name, x in report.items()
        )

    def check_flaws(self, state: State) -> None:
        flaws = flaws_in(state)
        for name, flaw in zip(self.names, (Flaw.FIRST, Flaw.SECOND)):
            if flaw in flaws:
                raise ValueError(
                    f"A mini-batch of {name} held neither labels (whole numbers) nor memberships "
                    "(finite, non-negative rows that sum to 1). For logits, apply softmax or set "
                    "from_logits=True; to rows that sum to less, add a column for noise; "
                    "otherwise look for NaN."
                )
        if Flaw.BAD_WEIGHT in flaws:
            raise ValueError("A mini-batch of sample_weight held a negative or missing value.")

    def summary(self, state: State) -> dict[str, Tensor]:
        """One checked piece for each thing that was kept. `state` stays as it is."""
        self.check_flaws(state)
        for name in self.names:
            for piece in state.get(name, ()):
                check_layout(piece, state[name], name)
        return {name: joined(state[name]) for name in self.names if state.get(name)}

    def pieces_of(self, state: State) -> dict[str, Tensor]:
        """The `summary`, and where it has heads, which (1, B) of them were lost."""
        pieces = self.summary(state)
        if heads := max((x.shape[0] for x in pieces.values() if x.ndim == 3), default=0):
            none = next(iter(pieces.values())).new_zeros((1, heads), dtype=torch.bool)
            pieces[LOST] = reduce(or_, on_one_device([none, *state.get(LOST, ())]))
        return pieces

    def chosen(self) -> dict[str, Index]:
        """The indices, or the most that the defaults could come to."""
        return select(self.indices, self.kinds, ("always", "memberships"))

    @property
    def settings(self) -> str:
        # The caller's own options may print differently in each process.
        names = [f"{key}: {x}" if x.kind and x.options else key for key, x in self.chosen().items()]
        return f"indices={names}, noise={self.noise!r}"

    def _as_shares(self, piece: Tensor, given: Tensor) -> Tensor:
        """Memberships, if what was `given` is logits. One-hot integers never are."""
        if not (self.from_logits and is_soft(piece) and given.is_floating_point()):
            return piece
        return piece.softmax(-1, torch.promote_types(piece.dtype, torch.float32))

    def _screen(self, state: State, piece: Tensor, side: int, thorough: bool) -> Tensor:
        """Flag a partition's bad values on the device; or raise at once, if `thorough`."""
        if side and piece.ndim == 3 and is_soft(piece) and piece.is_floating_point():
            lost = as_tensor(lost_heads(for_work(piece)))
            note_lost(state, lost)
            piece = piece.masked_fill(lost[:, None, None], 1 / piece.shape[-1])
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
