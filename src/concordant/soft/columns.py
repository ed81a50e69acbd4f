"""The one working copy of memberships: renormalised, and stored cluster by cluster."""

from __future__ import annotations

from .._backend.ops import lookup
from .._backend.placement import Array, detached, namespace
from .._backend.shares import as_columns, shares_of
from .._core.memberships import Memberships
from .._core.shared import shared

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
    xp, centre = namespace(memberships.values), None
    if memberships.unpermuted is not None:
        columns = _working_copy(memberships.unpermuted, centred)[0, ...]
        return xp.permute_dims(lookup(columns, memberships.orders, axis=1), (1, 0, 2))
    if centred:
        # Any point near the rest will do, and no distance depends on which.
        objects = slice(None, None, max(1, memberships.n // _OBJECTS_IN_CENTRE))
        sample, totals = (
            detached(x)[:, objects, ...] for x in (memberships.values, memberships.totals)
        )
        centre = xp.mean(shares_of(sample, totals, clip=False), axis=1, keepdims=True)
    return as_columns(memberships.values, memberships.totals, memberships.has_negatives, centre)
