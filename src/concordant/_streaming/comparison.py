"""`compare` over mini-batches and ranks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import torch
from torch import Tensor

from .._backend.counting import bounds
from .._backend.ops import numbers
from .._backend.placement import ArrayLike, for_work
from .._core.labels import NOISE_LABEL
from .._core.options import check_count
from .._core.resolve import COMPARISONS, Indices, are_unnamed
from .._inputs.counts import check_total, weights_vector
from .._inputs.frames import check_alignment
from .._inputs.layout import check_lengths, objects_in
from .._inputs.values import read_labels
from .._reports.compare import compare_with
from .._results import Report
from ..hard.contingency import Contingency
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
    plain_argmax,
    read_tensor,
    top_scores,
)
from .ranks import Ranks
from .stream import LOST, Flaw, State, Stream, flaws_in, note, note_lost

# Labels wait to be counted until there are this many, or as many as the table has cells.
_MOST_WAITING = 2**14
_MOST_WAITING_FOR_FIXED = 2**13
_MOST_WAITING_PIECES = 16
_SIZE_NAMES = ("num_classes", "num_clusters")
_TABLES = ("tables", "cells", "waiting", "weighted")

Sizes: TypeAlias = tuple[int | None, int | None]


class Comparison(Stream):
    """Keeps a table, fixed if both `sizes` are known, or else the rows if an index needs them."""

    kinds = COMPARISONS
    # Format 1 stored none of these.
    ignored: Sequence[int] = ()
    heads: int | None = None
    may_be_images = False

    def __init__(
        self,
        names: tuple[str, str],
        indices: Indices,
        noise: str,
        sizes: Sizes = (None, None),
        ignore_index: ArrayLike = None,
        from_logits: bool = False,
    ) -> None:
        super().__init__(names, indices, noise, from_logits)
        self.sizes = [k if k is None else check_count(n, k) for n, k in zip(_SIZE_NAMES, sizes)]
        self.ignored = sorted(map(number_of, read_labels(ignore_index, "ignore_index")))
        self.fixed = () if None in sizes else tuple(size for size in self.sizes if size)
        self.has_soft_indices = any(index.kind == "soft" for index in self.chosen().values())

    def expect_heads(self, heads: int | None) -> None:
        """Without their number, a batch on both sides may as well be images, and is refused."""
        self.heads = None if heads is None else check_count("num_heads", heads)
        self.may_be_images = heads is None

    @property
    def state_names(self) -> tuple[str, ...]:
        table: tuple[str, ...] = ("tables" if self.fixed else "cells", "waiting", "weighted")
        if self.fixed and self.ignored:  # Only a fixed table ignores labels as it counts.
            table += (f"ignoring {self.ignored}",)
        rows = self.names if self.has_callables or self.has_soft_indices else ()
        return "flaws", LOST, *(() if self.has_callables else table), *rows

    @property
    def settings(self) -> str:
        return super().settings + (f", ignore_index={self.ignored}" if self.ignored else "")

    def add(
        self, state: State, first: ArrayLike, second: ArrayLike, sample_weight: ArrayLike = None
    ) -> None:
        if sample_weight is not None or self.has_callables or self.heads:
            return self._add_any(state, first, second, sample_weight)
        second = second if self.has_soft_indices else plain_argmax(second)
        if state.get(self.names[0]) or not are_plain_labels(first, second):
            return self._add_any(state, first, second, None)
        return self._add_labels(state, first, second)

    def _add_any(
        self, state: State, first: ArrayLike, second: ArrayLike, weights: ArrayLike
    ) -> None:
        if is_empty(first) and is_empty(second):
            return
        check_alignment(dict(zip((*self.names, "sample_weight"), (first, second, weights))))
        pieces = self._read(state, first, second)
        needs_rows = self.has_callables or (self.has_soft_indices and any(map(is_soft, pieces)))
        if needs_rows and weights is not None and not are_unnamed(self.indices):
            raise ValueError(
                "Indices of memberships, and callables, take no sample_weight in a stream. "
                "Name hard indices, or repeat the rows."
            )
        keeps_rows = needs_rows and weights is None
        if any(map(state.get, _TABLES if keeps_rows else self.names[:1])):
            raise self._mixture_error()
        if keeps_rows:
            self._keep(state, on_one_device(pieces))
            return
        labels = torch.broadcast_tensors(*on_one_device([*map(_labels_of, pieces)]))
        if weights is None:
            self._add_labels(state, *labels)
        else:
            _queue_weighted(
                state, torch.stack(labels, dim=-1), read_tensor(weights, "sample_weight")
            )

    def _read(self, state: State, first: ArrayLike, second: ArrayLike) -> list[Tensor]:
        a, b = (read_tensor(x, name, self.noise) for x, name in zip((first, second), self.names))
        true = partition_piece(a, self.names[0], objects_in(b, self.names[1]), self.habits)
        pred = partition_piece(b, self.names[1], objects_in(a, self.names[0]), self.habits)
        self._check_batches(true, pred)
        check_lengths(self.names, extent_of_piece(true), extent_of_piece(pred))
        thorough = not self.fixed and not any(state.values())
        true = self._screen(state, self._as_shares(true, a), 0, thorough)
        are_hard = not (self.has_soft_indices or self.has_callables)
        if not (are_hard and b.is_floating_point() and is_soft(pred)):
            return [true, self._screen(state, self._as_shares(pred, b), 1, thorough)]
        best, labels = top_scores(pred)
        gaps = best - best  # Not 0 for NaN and ∞, in one launch.
        if pred.ndim == 3:
            note_lost(state, gaps.any(dim=(1, 2)))
        else:
            note(state, Flaw.SECOND, gaps.any())
        return [true, labels]

    def _check_batches(self, true: Tensor, pred: Tensor) -> None:
        if self.may_be_images and true.ndim == pred.ndim == 3:
            raise ValueError(
                f"{' and '.join(self.names)} both have a batch axis, which may be images or heads. "
                "For label maps, use SegmentationScores. For heads, pass the one target without "
                "that axis, or set num_heads=."
            )
        heads = max(extent_of_piece(true)[0], extent_of_piece(pred)[0])
        if self.heads not in (None, heads):
            raise ValueError(f"num_heads is {self.heads}, but this mini-batch has {heads}.")

    def _add_labels(self, state: State, true: Tensor, pred: Tensor) -> None:
        if true.numel() < _MOST_WAITING or not true.is_cpu:
            self._queue(state, torch.stack((true, pred), dim=-1))
        else:  # The host's kernel counts so many labels where they lie.
            self._add_cells(state, cells.counted(true, pred))

    def _add_cells(self, state: State, new: Tensor) -> None:
        """A fixed table takes objects too."""
        held = state["tables" if self.fixed else "cells"]
        if earlier := state["waiting"] or held:
            _check_heads(new, earlier[0])
        if self.fixed:
            table = held[-1] if held else cells.fixed_table(self.fixed, new)
            table, new = on_one_device([table, new])
            held[-1:] = [cells.count_into(table, new, self.ignored)]
            return
        held.append(new)
        if 4 * sum([x.size(-2) for x in held[1:]]) >= held[0].size(-2):
            held[:] = [cells.merged(joined(held))]

    def _queue(self, state: State, pairs: Tensor) -> None:
        """Counting each small mini-batch by itself would cost more than all the rest."""
        waiting, counted = state["waiting"], state["tables" if self.fixed else "cells"]
        if earlier := waiting or counted:
            _check_heads(pairs, earlier[0])
        if self.fixed and not counted:
            counted.append(cells.fixed_table(self.fixed, pairs))
        waiting.append(pairs)
        objects = sum(map(Tensor.numel, waiting)) // (2 if pairs.ndim == 2 else 2 * len(pairs))
        if self.fixed:
            is_due = objects >= _MOST_WAITING_FOR_FIXED
        else:
            is_due = objects >= _MOST_WAITING and objects >= sum([x.size(-2) for x in counted])
        if is_due:
            pairs = joined(waiting)
            self._add_cells(state, pairs if self.fixed else cells.counted(*pairs.unbind(-1)))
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
        if "table" in pieces:
            return compare_with(ranks, self.contingency(pieces, ranks), None, self.indices)
        a, b = (self._gathered(pieces[name], ranks) for name in self.names)
        return compare_with(ranks, a, b, self.indices, self.noise, self.ignored or None)

    def contingency(self, pieces: dict[str, Tensor], ranks: Ranks) -> Contingency:
        if (table := pieces.get("table")) is None:
            true, pred = torch.broadcast_tensors(*(_labels_of(pieces[x]) for x in self.names))
            table = cells.without(cells.from_objects(torch.stack((true, pred), -1)), self.ignored)
        flags = pieces.get("weights are fractional")
        is_fractional = flags is not None and bool(ranks.gather(flags).any())
        if flags is not None:
            totals = ranks.combine(cells.weights_in(table).sum(dim=-1).reshape(-1))
            check_total(float(totals.max()), "sample_weight")
        if flags is not None and not is_fractional:
            table = torch.cat([table[..., :2], cells.weights_in(table).long()[..., None]], dim=-1)
        table = ranks.gather(table) if is_fractional else cells.all_reduced(table, ranks)
        return cells.to_contingency(table, self.noise, is_fractional)

    def _check_range(self, pieces: dict[str, Tensor], side: int, size: int) -> None:
        if (table := pieces.get("table")) is None:
            labels = _labels_of(pieces[self.names[side]])
            if self.ignored:
                labels = labels * ~cells.is_among(_labels_of(pieces[self.names[0]]), self.ignored)
        else:
            labels = table[..., side] * (table[..., 2] > 0)
        low, high = numbers(*bounds(for_work(labels)))
        if low < self._least_label or high >= size:
            raise self._range_error(side, size)

    def check_flaws(self, state: State) -> None:
        super().check_flaws(state)
        for side, flaw in enumerate((Flaw.FIRST_OUT, Flaw.SECOND_OUT)):
            if flaw in flaws_in(state):
                raise self._range_error(side, self.sizes[side] or 0)

    @property
    def _least_label(self) -> int:
        return 0 if self.noise == "cluster" else NOISE_LABEL

    def _range_error(self, side: int, size: int) -> ValueError:
        return ValueError(
            f"{self.names[side]} held a label out of range: with {_SIZE_NAMES[side]}={size}, "
            f"labels are {self._least_label} … {size - 1}. Correct it or leave it out. If it marks "
            "objects to skip, set ignore_index=; if the label -1 marks noise, set noise=."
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
