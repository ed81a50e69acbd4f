"""The one working copy of memberships: renormalised, and stored cluster by cluster."""

from __future__ import annotations

from .._backend.blocks import blocks, fill_columns
from .._backend.ops import cast
from .._backend.placement import Array, namespace, working
from .._inputs.memberships import Memberships
from .._subject import shared

_OBJECTS_IN_CENTRE = 256


def columns_of(memberships: Memberships) -> Array:
    """The memberships as (B, k, n)."""
    return _working_copy(memberships, False)


def coordinates_of(memberships: Memberships) -> Array:
    """Points (B, k, n) whose Manhattan distances are the d = ½‖p − q‖₁ of the NDC.

    They are centred before they are rounded, so near-uniform memberships keep their differences.
    """
    return _working_copy(memberships, True)


@shared
def _working_copy(memberships: Memberships, centred: bool) -> Array:
    values, n = memberships.values, memberships.n
    xp, dtype = namespace(values), working(values)
    if memberships.source is not None:
        columns, orders = _working_copy(memberships.source, centred), memberships.orders
        gathered = xp.take(columns[0, ...], xp.reshape(orders, (-1,)), axis=1)
        return xp.permute_dims(xp.reshape(gathered, (-1, *orders.shape)), (1, 0, 2))
    if centred:
        sample = memberships.block(slice(None, None, max(1, n // _OBJECTS_IN_CENTRE)))
        centre = xp.mean(sample, axis=1, keepdims=True)

    def block(objects: slice) -> Array:
        shares = memberships.block(objects)
        return cast((shares - centre) * 0.5 if centred else shares, dtype).mT

    shape = memberships.batch, memberships.size, n
    return fill_columns(block, blocks(n, shape[0] * shape[1], values), shape, dtype, values)
