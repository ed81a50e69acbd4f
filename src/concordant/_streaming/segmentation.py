"""`compare_segmentations` over mini-batches and ranks."""

from __future__ import annotations

import torch
from torch import Tensor

from .._backend.placement import ArrayLike, Placement, for_work
from .._core.calling import Caller
from .._core.resolve import Indices
from .._inputs.maps import Maps, as_batches, read_maps
from .._reports.segmentation import image_sums, means_of, segmentation_indices
from .._results import Report
from ..hard.table import Table
from . import cells
from .comparison import Comparison, Sizes
from .pieces import as_tensor, is_empty, joined, on_one_device, read_tensor
from .ranks import Ranks
from .stream import Flaw, State, note

# Matching needs the host, so a device's tables wait until they have this many cells.
_MOST_WAITING_CELLS = 2**20


class PooledMaps(Comparison):
    """Keeps one table of all pixels."""

    average = "pooled"

    def __init__(self, indices: Indices, sizes: Sizes, ignore_index: ArrayLike) -> None:
        chosen = segmentation_indices(indices, self.average)
        super().__init__(("target", "preds"), chosen, "cluster", sizes, ignore_index)
        if self.has_callables:
            raise ValueError(
                "A function of your own, or an index with noise=, would need every pixel to be "
                "kept. Call it on contingency(), or use compare_segmentations."
            )

    def add(self, state: State, first: ArrayLike, second: ArrayLike) -> None:  # type: ignore[override]
        if is_empty(first) and is_empty(second):
            return
        sizes = [read_maps(a, b, self.names) for a, b in as_batches(first, second, self.names)]
        for maps in sizes:
            if maps.is_flawed is not None:
                note(state, Flaw.SECOND, as_tensor(maps.is_flawed))
            given = (
                read_tensor(x[..., None], name, self.noise) for x, name in zip(maps, self.names)
            )
            true, pred = (self._screen(state, x, side, False) for side, x in enumerate(given))
            self._add_maps(state, *on_one_device([true[..., 0], pred[..., 0]]))

    def _add_maps(self, state: State, true: Tensor, pred: Tensor) -> None:
        self._add_labels(state, true.flatten(), pred.flatten())


class SeparateMaps(PooledMaps):
    """Keeps each index's sum over the images, and the tables of those not yet scored."""

    average = "image"

    @property
    def state_names(self) -> tuple[str, ...]:
        return "flaws", "sums", "images", f"means of {self.settings} {self.sizes}"

    def _add_maps(self, state: State, true: Tensor, pred: Tensor) -> None:
        for side, (labels, size) in enumerate(zip((true, pred), self.sizes)):
            if size is not None:
                is_out = (labels < 0) | (labels >= size)
                is_out = is_out & ~cells.is_among(true, self.ignored) if self.ignored else is_out
                note(state, (Flaw.FIRST_OUT, Flaw.SECOND_OUT)[side], is_out.any())
        sums, images = state["sums"], state["images"]
        if not self.fixed or true.is_cpu:
            found = image_sums(Maps(true, pred), self.chosen(), self.ignored, Caller(Placement()))
            sums[:] = [_added([*sums, as_tensor(found)[None, :]])]
            return
        pairs = torch.stack((true, pred), dim=-1)
        images.append(cells.count_into(cells.fixed_table(self.fixed, pairs), pairs, self.ignored))
        if sum([x.numel() for x in images]) >= _MOST_WAITING_CELLS:
            sums[:] = [_added([*sums, self._sums_of(images)])]
            images.clear()

    def _sums_of(self, tables: list[Tensor]) -> Tensor:
        counts = for_work(torch.cat(on_one_device(tables)))
        table = Table(counts, tuple(counts.shape[1:]))
        scores = torch.stack([as_tensor(index.score(table)) for index in self.chosen().values()])
        scores = torch.nn.functional.pad(scores, (0, 0, 0, 1), value=1)
        return scores.where(as_tensor(table.weight > 0), 0).sum(dim=1)[None, :]

    def summary(self, state: State) -> dict[str, Tensor]:
        self.check_flaws(state)
        sums = [*state["sums"], *([self._sums_of(state["images"])] if state["images"] else [])]
        return {"sums": _added(sums)} if sums else {}

    def score(self, pieces: dict[str, Tensor], ranks: Ranks) -> Report:
        return Report(zip(self.chosen(), means_of(ranks.combine(pieces["sums"].sum(dim=0)))))


def _added(sums: list[Tensor]) -> Tensor:
    return joined(sums).sum(dim=0, keepdim=True)
