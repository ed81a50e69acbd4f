"""`compare` over mini-batches and ranks."""

from __future__ import annotations

import torch
from torch import Tensor

from .._backend.counting import bounds
from .._backend.ops import numbers
from .._backend.placement import ArrayLike, for_work, to_device_of
from .._core.labels import NOISE_LABEL
from .._core.options import check_count
from .._core.resolve import COMPARISONS, Indices
from .._inputs.layout import check_lengths, objects_in
from .._reports.compare import compare_with
from .._results import Report
from . import cells
from .pieces import (
    are_plain_labels,
    as_given,
    extent_of_piece,
    is_empty,
    is_soft,
    joined,
    on_one_device,
    partition_piece,
    read_tensor,
)
from .ranks import Ranks
from .stream import State, Stream

# Labels wait to be counted until there are this many, or as many as the table has cells.
_MOST_WAITING = 2**14
_MOST_WAITING_FOR_FIXED = 2**12
_MOST_WAITING_PIECES = 16
_SIZE_NAMES = ("num_classes", "num_clusters")
_TABLES = ("tables", "cells", "waiting")


class Comparison(Stream):
    """Keeps a table, fixed if both `sizes` are known, or else the rows if an index needs them."""

    kinds = COMPARISONS

    def __init__(
        self,
        names: tuple[str, str],
        indices: Indices,
        noise: str,
        sizes: tuple[int | None, int | None] = (None, None),
    ) -> None:
        super().__init__(names, indices, noise)
        self.sizes = [k if k is None else check_count(n, k) for n, k in zip(_SIZE_NAMES, sizes)]
        self.fixed = () if None in sizes else tuple(size for size in self.sizes if size)
        self.has_soft_indices = any(index.kind == "soft" for index in self.chosen().values())

    @property
    def state_names(self) -> tuple[str, ...]:
        table = () if self.has_callables else ("tables" if self.fixed else "cells", "waiting")
        rows = self.names if self.has_callables or self.has_soft_indices else ()
        return "flaws", *table, *rows

    def add(self, state: State, first: ArrayLike, second: ArrayLike) -> None:
        if self.has_callables or not are_plain_labels(first, second):
            if is_empty(first) and is_empty(second):
                return
            pieces = self._read(state, first, second)
            if self.has_callables or (self.has_soft_indices and any(map(is_soft, pieces))):
                if any(map(state.get, _TABLES)):
                    raise self._mixture_error()
                self._keep(state, on_one_device(pieces))
                return
            first, second = torch.broadcast_tensors(*on_one_device([*map(_labels_of, pieces)]))
        if state.get(self.names[0]):
            raise self._mixture_error()
        self._queue(state, torch.stack((first, second), dim=-1))

    def _read(self, state: State, first: ArrayLike, second: ArrayLike) -> list[Tensor]:
        a, b = (read_tensor(x, name, labels=True) for x, name in zip((first, second), self.names))
        pieces = [
            partition_piece(a, self.names[0], objects_in(b, self.names[1]), self.habits),
            partition_piece(b, self.names[1], objects_in(a, self.names[0]), self.habits),
        ]
        check_lengths(self.names, *map(extent_of_piece, pieces))
        thorough = not self.fixed and not any(state.values())
        return [self._screen(state, x, side, thorough) for side, x in enumerate(pieces)]

    def _queue(self, state: State, pairs: Tensor) -> None:
        """Counting each small mini-batch by itself would cost more than all the rest."""
        waiting, counted = state["waiting"], state["tables" if self.fixed else "cells"]
        if earlier := waiting or counted:
            _check_heads(pairs, earlier[0])
        if self.fixed and not counted:
            counted.append(cells.fixed_table(self.fixed, pairs))
        waiting.append(pairs)
        objects = sum([x.size(-2) for x in waiting])
        if self.fixed and objects >= _MOST_WAITING_FOR_FIXED:
            counted[-1] = cells.count_into(*on_one_device([counted[-1], joined(waiting)]))
            waiting.clear()
        elif objects >= _MOST_WAITING and objects >= sum([x.size(-2) for x in counted]):
            counted[:] = [cells.merged(joined([*counted, cells.from_objects(joined(waiting))]))]
            waiting.clear()
        elif len(waiting) > _MOST_WAITING_PIECES:
            waiting[:] = [joined(waiting)]

    def summary(self, state: State) -> dict[str, Tensor]:
        pieces = super().summary(state)
        parts = [*state.get("cells", ()), *map(cells.from_fixed, state.get("tables", ()))]
        if state.get("waiting"):
            parts.append(cells.from_objects(joined(state["waiting"])))
        if parts and pieces:
            raise self._mixture_error()
        if parts:
            pieces = {"table": joined(parts)}
        for side, size in enumerate(self.sizes):
            if size and pieces:
                self._check_range(pieces, side, size)
        return pieces

    def score(self, pieces: dict[str, Tensor], ranks: Ranks) -> Report:
        if "table" in pieces:
            table = cells.to_contingency(cells.all_reduced(pieces["table"], ranks), self.noise)
            return compare_with(ranks, table, None, self.indices, "cluster")
        a, b = (as_given(ranks.gather(pieces[name])) for name in self.names)
        return compare_with(ranks, a, b, self.indices, self.noise)

    def _check_range(self, pieces: dict[str, Tensor], side: int, size: int) -> None:
        if (table := pieces.get("table")) is None:
            labels = _labels_of(pieces[self.names[side]])
        else:
            labels = table[..., side] * (table[..., 2] > 0)
        least = 0 if self.noise == "cluster" else NOISE_LABEL
        low, high = numbers(*bounds(for_work(labels)))
        if low < least or high >= size:
            raise ValueError(
                f"{self.names[side]} held a label out of range: with {_SIZE_NAMES[side]}={size}, "
                f"labels are {least} … {size - 1}. Correct it or leave it out; if the label -1 "
                "marks noise, set noise=."
            )

    def _mixture_error(self) -> ValueError:
        return ValueError(
            f"{' and '.join(self.names)} were labels in some mini-batches and memberships in "
            "others. Pass the same kind throughout, or call reset() first."
        )


def _labels_of(piece: Tensor) -> Tensor:
    # On the CPU, NumPy's argmax is several times as fast as torch's.
    return to_device_of(for_work(piece).argmax(-1), piece) if is_soft(piece) else piece.squeeze(-1)


def _check_heads(piece: Tensor, earlier: Tensor) -> None:
    if piece.ndim + earlier.ndim > 4 and piece.shape[:-2] != earlier.shape[:-2]:
        raise ValueError(
            f"This mini-batch has the batch axis {tuple(piece.shape[:-2])}, but earlier ones had "
            f"{tuple(earlier.shape[:-2])}. Keep the same heads, or call reset() first."
        )
