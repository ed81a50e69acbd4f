"""A growing contingency table as a piece (m, 3) or (B, m, 3): each cell's labels and count.

Such tables add up by being joined. The label −1 is stored like any other, and `noise` is applied
last, so that noise singletons take no room until then. A *weighted* piece holds, in place of each
count, the bits of a float64.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from operator import or_

import torch
from torch import Tensor

from .._backend.blocks import require_room
from .._backend.ops import lookup
from .._backend.placement import for_work, namespace, to_device_of
from .._core.labels import NOISE_LABEL, Labels
from .._core.scoring import Delivery
from .._inputs.pair import WITHOUT_SINGLETONS, fractional_singletons_error, read_pair, repeats
from ..hard.contingency import Contingency, labelled
from ..hard.table import Table, labels_of, table_of, tabulate
from .pieces import as_tensor
from .ranks import Ranks

_SMALL_TABLE = 1024
# A fixed table's axis runs: too low, noise, 0 … size − 1, too high. Its ends are the error flags.
_TOO_LOW = NOISE_LABEL - 1
_MARGINS = 3


def fixed_table(sizes: Sequence[int], like: Tensor) -> Tensor:
    """An empty dense table for labels below `sizes`, with the batch axis of the piece `like`."""
    shape = *like.shape[:-2], *(size + _MARGINS for size in sizes)
    require_room(shape, 8, like, "Leave out num_classes and num_clusters.")
    return like.new_zeros(shape)


def is_among(labels: Tensor, ignored: Sequence[int]) -> Tensor:
    # `torch.isin` would first have to send the labels to the device, and wait for it.
    return reduce(or_, (labels == label for label in ignored))


def without(cells: Tensor, ignored: Sequence[int]) -> Tensor:
    """The same cells, empty where the true label is ignored."""
    return cells.masked_fill(is_among(cells[..., :1], ignored), 0) if ignored else cells


def count_into(table: Tensor, pairs: Tensor, ignored: Sequence[int]) -> Tensor:
    """Add objects (..., n, 2) or cells to a fixed table, without waiting for the device.

    Use the result.
    """
    if table.is_inference() and not torch.is_inference_mode_enabled():
        table = table.clone()
    rows, cols = (
        labels.clamp(_TOO_LOW, _TOO_LOW + length - 1) - _TOO_LOW
        for labels, length in zip(pairs.unbind(-1), table.shape[-2:])
    )
    keys = cols.add_(rows, alpha=table.shape[-1])
    counts = pairs[..., 2] if pairs.size(-1) == 3 else torch.ones_like(keys)
    counts = counts.masked_fill(is_among(pairs[..., 0], ignored), 0) if ignored else counts
    table.flatten(-2).scatter_add_(-1, keys, counts)
    return table


def from_fixed(table: Tensor) -> Tensor:
    axes = [torch.arange(length, device=table.device) + _TOO_LOW for length in table.shape[-2:]]
    return from_dense(table, axes)


def from_objects(pairs: Tensor) -> Tensor:
    """A cell for each object's two labels (..., n, 2)."""
    return torch.nn.functional.pad(pairs, (0, 1), value=1)


def with_weights(pairs: Tensor, weights: Tensor) -> Tensor:
    """A weighted cell for each pair of labels (..., m, 2)."""
    bits = weights.double().view(torch.int64).expand(pairs.shape[:-1])
    return torch.cat([pairs, bits[..., None]], dim=-1)


def weights_in(cells: Tensor) -> Tensor:
    return cells[..., 2].contiguous().view(torch.float64)


def from_dense(counts: Tensor, axes: Sequence[Tensor]) -> Tensor:
    """The occupied cells of a table (..., k, l), with these labels along its axes."""
    rows, cols = counts.reshape(-1, *counts.shape[-2:]).any(dim=0).nonzero(as_tuple=True)
    columns = torch.broadcast_tensors(axes[0][rows], axes[1][cols], counts[..., rows, cols])
    return torch.stack(columns, dim=-1)


def _column(labels: Tensor) -> Tensor:
    """A vector is the fastest to read, and a batch has only one reading as (B, n, 1)."""
    return labels.contiguous() if labels.ndim == 1 else labels[..., None]


def counted(true: Tensor, pred: Tensor) -> Tensor:
    """The cells of two sets of labels (..., n)."""
    pair, delivery = read_pair(_column(true), _column(pred), "cluster")
    return _cells_of(table_of(pair), labels_of(pair), delivery)


def merged(cells: Tensor, weighted: bool = False) -> Tensor:
    """The same table with each cell once."""
    return _cells_of(*_tabulated(cells, "cluster", weighted))


def _cells_of(table: Table, sides: tuple[Labels, Labels], delivery: Delivery) -> Tensor:
    xp = namespace(table.counts)
    occupied = xp.nonzero(xp.any(table.flat_counts() > 0, axis=0))[0]
    *codes, counts = (xp.take(x, occupied, axis=1) for x in table.cells())
    labels = [lookup(to_device_of(side.label_values(), x), x) for side, x in zip(sides, codes)]
    return delivery.give(xp.stack([*labels, counts.view(xp.int64)], axis=-1))


def all_reduced(cells: Tensor, ranks: Ranks) -> Tensor:
    """The sum of all ranks' tables, over the union of their labels."""
    if ranks.workers == 1:
        return cells
    labels = [cells[..., side].contiguous() for side in (0, 1)]
    axes = [ranks.gather(x.unique()[:, None]).unique() for x in labels]
    shape = len(axes[0]), len(axes[1])
    occupied = int(ranks.combine(cells.new_tensor([cells.shape[-2]])))
    if shape[0] * shape[1] > 3 * occupied + _SMALL_TABLE:  # Then the cells are less to send.
        return ranks.gather(cells)
    rows, cols = map(torch.searchsorted, axes, labels)
    counts = cells.new_zeros((*cells.shape[:-2], shape[0] * shape[1]))
    counts.scatter_add_(-1, rows * shape[1] + cols, cells[..., 2])
    return from_dense(ranks.combine(counts).unflatten(-1, shape), axes)


def to_contingency(cells: Tensor, noise: str, weighted: bool = False) -> Contingency:
    if noise == "singletons" and not weighted:
        cells = _noise_apart(cells)
    elif noise == "singletons" and (cells[..., :2] == NOISE_LABEL).any():
        raise fractional_singletons_error()
    return labelled(*_tabulated(cells, noise, weighted))


def _tabulated(
    cells: Tensor, noise: str, weighted: bool
) -> tuple[Table, tuple[Labels, Labels], Delivery]:
    pair, delivery = read_pair(_column(cells[..., 0]), _column(cells[..., 1]), noise)
    a, b = pair.a.hardened(), pair.b.hardened()
    counts = weights_in(cells) if weighted else cells[..., 2]
    counts = delivery.placement.bring(counts.reshape(pair.batch, -1))
    if (present := pair.present) is not None:
        counts = namespace(counts).where(present, counts, 0)
    table = tabulate(a.codes, b.codes, (a.size, b.size), counts)
    table.is_weighted = weighted
    return table, (a, b), delivery


def _noise_apart(cells: Tensor) -> Tensor:
    """The same table with a cell for each object that is noise on either side."""
    labels, counts = cells[..., :2], cells[..., 2:]
    noisy = counts * (labels == NOISE_LABEL).any(dim=-1, keepdim=True)
    found = repeats(for_work(noisy.reshape(-1, cells.size(-2))), WITHOUT_SINGLETONS)
    owners = as_tensor(found).reshape(*cells.shape[:-2], found.shape[1])
    # Heads with less noise than others are padded with empty cells.
    exists, owners = (owners < cells.size(-2)).long(), owners.clamp(max=cells.size(-2) - 1)
    apart = torch.cat([labels.take_along_dim(owners[..., None], dim=-2), exists[..., None]], dim=-1)
    return torch.cat([torch.cat([labels, counts - noisy], dim=-1), apart], dim=-2)
