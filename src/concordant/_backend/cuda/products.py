"""A tile of distances in a kernel's registers.

In float32 with many features, it is first a product on the tensor cores, with each factor split in
two so that it keeps all its digits. If any entry cancelled, it is taken afresh by differences.
"""

from typing import NamedTuple

import triton
import triton.language as tl

from ..distances import cancellation_limit
from ..ops import full, squared_norms
from ..placement import Array, namespace
from .distances import differences, padded

FEATURES, STAGES = 32, 3
# A launch is a fraction of a second of work, unless it would then be too narrow to fill the card.
STRIP_STEPS, NARROWEST_STRIP = 2**41, 2**15
_FEW_FEATURES = 16


class Operands(NamedTuple):
    """Points as `padded` columns; and for a product, centred rows with their norms and limits."""

    columns: Array
    centred: Array
    norms: Array
    limits: Array

    @property
    def by_product(self) -> bool:
        return self.centred is not self.columns


def operands_of(points: Array, metric: str) -> Operands:
    xp, (n, d), columns = namespace(points), points.shape, padded(points.mT)
    if points.dtype != xp.float32 or metric == "manhattan" or d <= _FEW_FEATURES:
        return Operands(columns, columns, columns, columns)
    centred = full((columns.shape[1], d + -d % FEATURES), 0, points, points.dtype)
    centred[:n, :d] = points
    centred[:n, :d] -= xp.mean(points, axis=0)
    norms = squared_norms(centred)
    return Operands(columns, centred, norms, cancellation_limit(norms))


@triton.jit
def _products(centred, norms, rows, cols, depth, FEATURES: tl.constexpr):
    products = tl.zeros((rows.shape[0], cols.shape[0]), tl.float32)
    x = centred + rows[:, None].to(tl.int64) * depth + tl.arange(0, FEATURES)[None, :]
    y = centred + cols[None, :].to(tl.int64) * depth + tl.arange(0, FEATURES)[:, None]
    for start in range(0, depth, FEATURES):
        products += tl.dot(tl.load(x + start), tl.load(y + start), input_precision="tf32x3")
    return tl.load(norms + rows)[:, None] + tl.load(norms + cols)[None, :] - 2 * products


@triton.jit
def distance_tile(
    columns, centred, norms, limits, rows, cols, d, width, depth,
    METRIC: tl.constexpr, BY_PRODUCT: tl.constexpr, FEATURES: tl.constexpr,
):  # fmt: skip
    if BY_PRODUCT:
        tile = _products(centred, norms, rows, cols, depth, FEATURES)
        if tl.max(tl.load(limits + rows)[:, None] - tile) > 0:
            tile = differences(columns, cols, width, columns, rows, width, d, True).T
    else:
        tile = differences(columns, cols, width, columns, rows, width, d, METRIC != "manhattan").T
    if METRIC == "euclidean":
        tile = tl.sqrt(tile)
    return tile
