"""`compare` over mini-batches and ranks."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from .._backend.counting import bounds
from .._backend.ops import numbers
from .._backend.placement import ArrayLike, for_work
from .._core.labels import NOISE_LABEL
from .._core.options import check_count
from .._core.resolve import COMPARISONS, Indices, are_unnamed
from .._inputs.counts import weights_vector
from .._inputs.frames import check_alignment
from .._inputs.layout import check_lengths, objects_in
from .._inputs.values import read_ignored
from .._reports.compare import compare_with
from .._results import Report
from . import cells
from .pieces import (
    are_plain_labels,
    can_hold,
    extent_of_piece,
    is_empty,
    is_soft,
    joined,
    number_of,
    on_one_device,
    partition_piece,
    read_tensor,
    top_scores,
)
from .ranks import Ranks
from .stream import Flaw, State, Stream, flaws_in, note

# Labels wait to be counted until there are this many, or as many as the table has cells.
_MOST_WAITING = 2**14
_MOST_WAITING_FOR_FIXED = 2**12
_MOST_WAITING_PIECES = 16
_SIZE_NAMES = ("num_classes", "num_clusters")
_TABLES = ("tables", "cells", "waiting", "weighted")


class Comparison(Stream):
    """Keeps a table, fixed if both `sizes` are known, or else the rows if an index needs them."""

    kinds = COMPARISONS
    ignored: Sequence[int] = ()  # Format 1 stored none.

    def __init__(
        self,
        names: tuple[str, str],
        indices: Indices,
        noise: str,
        sizes: tuple[int | None, int | None] = (None, None),
        ignore_index: ArrayLike = None,
    ) -> None:
        super().__init__(names, indices, noise)
        self.sizes = [k if k is None else check_count(n, k) for n, k in zip(_SIZE_NAMES, sizes)]
        self.ignored = sorted(map(number_of, read_ignored(ignore_index)))
        self.fixed = () if None in sizes else tuple(size for size in self.sizes if size)
        self.has_soft_indices = any(index.kind == "soft" for index in self.chosen().values())

    @property
    def state_names(self) -> tuple[str, ...]:
        table: tuple[str, ...] = ("tables" if self.fixed else "cells", "waiting", "weighted")
        if self.fixed and self.ignored:  # Only a fixed table ignores labels as it counts.
            table += (f"ignoring {self.ignored}",)
        rows = self.names if self.has_callables or self.has_soft_indices else ()
        return "flaws", *(() if self.has_callables else table), *rows

    @property
    def settings(self) -> str:
        return super().settings + (f", ignore_index={self.ignored}" if self.ignored else "")

    def add(
        self, state: State, first: ArrayLike, second: ArrayLike, sample_weight: ArrayLike = None
    ) -> None:
        is_weighted = sample_weight is not None
        if is_weighted or self.has_callables or not are_plain_labels(first, second):
            if is_empty(first) and is_empty(second):
                return
            check_alignment(
                dict(zip((*self.names, "sample_weight"), (first, second, sample_weight)))
            )
            pieces = self._read(state, first, second)
            needs_rows = self.has_callables or (self.has_soft_indices and any(map(is_soft, pieces)))
            if needs_rows and is_weighted and not are_unnamed(self.indices):
                raise ValueError(
                    "Indices of memberships, and callables, take no sample_weight in a stream. "
                    "Name hard indices, or repeat the rows."
                )
            if needs_rows and not is_weighted:
                if any(map(state.get, _TABLES)):
                    raise self._mixture_error()
                self._keep(state, on_one_device(pieces))
                return
            first, second = torch.broadcast_tensors(*on_one_device([*map(_labels_of, pieces)]))
        if state.get(self.names[0]):
            raise self._mixture_error()
        pairs = torch.stack((first, second), dim=-1)
        if is_weighted:
            _queue_weighted(state, pairs, read_tensor(sample_weight, "sample_weight"))
        else:
            self._queue(state, pairs)

    def _read(self, state: State, first: ArrayLike, second: ArrayLike) -> list[Tensor]:
        a, b = (read_tensor(x, name, self.noise) for x, name in zip((first, second), self.names))
        true = partition_piece(a, self.names[0], objects_in(b, self.names[1]), self.habits)
        pred = partition_piece(b, self.names[1], objects_in(a, self.names[0]), self.habits)
        check_lengths(self.names, extent_of_piece(true), extent_of_piece(pred))
        thorough = not self.fixed and not any(state.values())
        are_hard = not (self.has_soft_indices or self.has_callables)
        if not (are_hard and b.is_floating_point() and is_soft(pred)):
            return [self._screen(state, x, side, thorough) for side, x in enumerate((true, pred))]
        true = self._screen(state, true, 0, thorough)
        best, labels = top_scores(pred)
        note(state, Flaw.SECOND, (best - best).any())  # NaN or ∞, in two launches.
        return [true, labels]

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
            table, pairs = on_one_device([counted[-1], joined(waiting)])
            counted[-1] = cells.count_into(table, pairs, self.ignored)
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
        if weighted := state.get("weighted"):
            parts = on_one_device([*weighted, *parts])
            counted = parts[len(weighted) :]
            parts[len(weighted) :] = [cells.with_weights(x[..., :2], x[..., 2]) for x in counted]
        if parts and pieces:
            raise self._mixture_error()
        if parts:
            for part in parts:
                _check_heads(part, parts[0])
            pieces = {"table": cells.without(joined(parts), self.ignored)}
        if weighted:
            is_fractional = Flaw.FRACTIONAL_WEIGHT in flaws_in(state)
            pieces["weights are fractional"] = parts[0].new_full((1, 1), is_fractional)
        for side, size in enumerate(self.sizes):
            if size and pieces:
                self._check_range(pieces, side, size)
        return pieces

    def score(self, pieces: dict[str, Tensor], ranks: Ranks) -> Report:
        if (table := pieces.get("table")) is None:
            a, b = (self._gathered(pieces[name], ranks) for name in self.names)
            return compare_with(ranks, a, b, self.indices, self.noise, self.ignored or None)
        flags = pieces.get("weights are fractional")
        is_fractional = flags is not None and bool(ranks.gather(flags).any())
        if flags is not None and not is_fractional:
            table = torch.cat([table[..., :2], cells.weights_in(table).long()[..., None]], dim=-1)
        table = ranks.gather(table) if is_fractional else cells.all_reduced(table, ranks)
        contingency = cells.to_contingency(table, self.noise, is_fractional)
        return compare_with(ranks, contingency, None, self.indices)

    def _check_range(self, pieces: dict[str, Tensor], side: int, size: int) -> None:
        if (table := pieces.get("table")) is None:
            labels = _labels_of(pieces[self.names[side]])
            if self.ignored:
                labels = labels * ~cells.is_among(_labels_of(pieces[self.names[0]]), self.ignored)
        else:
            labels = table[..., side] * (table[..., 2] > 0)
        least = 0 if self.noise == "cluster" else NOISE_LABEL
        low, high = numbers(*bounds(for_work(labels)))
        if low < least or high >= size:
            raise ValueError(
                f"{self.names[side]} held a label out of range: with {_SIZE_NAMES[side]}={size}, "
                f"labels are {least} … {size - 1}. Correct it or leave it out; if the label -1 "
                "marks noise, set noise=, and if one marks objects to skip, ignore_index=."
            )

    def _mixture_error(self) -> ValueError:
        return ValueError(
            f"{' and '.join(self.names)} were labels in some mini-batches and memberships in "
            "others. Pass the same kind throughout, or call reset() first."
        )


def _queue_weighted(state: State, pairs: Tensor, weights: Tensor) -> None:
    pairs, weights = on_one_device([pairs, weights_vector(weights, pairs.size(-2))])
    if not can_hold(pairs.device, torch.float64):
        pairs, weights = pairs.cpu(), weights.cpu()
    held, weights = state["weighted"], weights.double()
    if held:
        _check_heads(pairs, held[0])
    note(state, Flaw.BAD_WEIGHT, ~((weights >= 0) & weights.isfinite()).all())
    note(state, Flaw.FRACTIONAL_WEIGHT, (weights != weights.round()).any())
    held.append(cells.with_weights(pairs, weights))
    if sum([x.size(-2) for x in held[1:]]) >= max(_MOST_WAITING, held[0].size(-2)):
        held[:] = [cells.merged(joined(held), weighted=True)]
    elif len(held) > _MOST_WAITING_PIECES:
        held[1:] = [joined(held[1:])]


def _labels_of(piece: Tensor) -> Tensor:
    return (top_scores(piece)[1] if is_soft(piece) else piece).squeeze(-1)


def _check_heads(piece: Tensor, earlier: Tensor) -> None:
    if piece.ndim + earlier.ndim > 4 and piece.shape[:-2] != earlier.shape[:-2]:
        raise ValueError(
            f"This mini-batch has the batch axis {tuple(piece.shape[:-2])}, but earlier ones had "
            f"{tuple(earlier.shape[:-2])}. Keep the same heads, or call reset() first."
        )
