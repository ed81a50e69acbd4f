"""The sums over pairs as steps of a torch graph, which keep no more than their inputs' size.

Left to itself, autograd would keep every difference: n × n × k of them.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from torch import Tensor
from torch.autograd import Function
from torch.autograd.function import once_differentiable

from .pair_gradients import (
    TRAINING_STEPS,
    distance_gradient,
    gaps_with_gradients,
    mean_gap_gradient,
)
from .pair_pass import all_distances, pair_pass
from .placement import Array, for_work, to_device_of
from .shares import as_columns

if TYPE_CHECKING:
    from .._core.job import Job


class PairDistances(Function):
    """`all_distances` of points (k, n)."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        ctx.save_for_backward(x)
        return to_device_of(all_distances(for_work(x), TRAINING_STEPS), x)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, weights: Tensor) -> Tensor:
        (x,) = ctx.saved_tensors
        return to_device_of(distance_gradient(for_work(x), for_work(weights)), x)


class PairGaps(Function):
    """Σ |d_p − d_q| over all pairs, as (1,), for points (k, n) and (l, n)."""

    @staticmethod
    def forward(ctx: Any, p: Tensor, q: Tensor, job: Job) -> Tensor:
        sides, wanted = (for_work(p), for_work(q)), ctx.needs_input_grad[:2]
        if not any(wanted):
            gaps = pair_pass(sides[0], sides[1][None, ...], job, calls=TRAINING_STEPS)[0]
            return to_device_of(gaps, p)
        # The gradients need the same distances, which are too many to keep.
        found: list[Array] = [
            x if x is None else to_device_of(x, p) for x in gaps_with_gradients(*sides, wanted)
        ]
        ctx.save_for_backward(*found[1:])
        return found[0]

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        return *(x if x is None else x * scale[0] for x in ctx.saved_tensors), None


class MeanGap(Function):
    """The mean of |x[s] − y[t]| over all s and t, as `mean_gap` computes it."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, y: Tensor, mean_gap: Callable[[Array, Array], Array]
    ) -> Tensor:
        ctx.save_for_backward(x, y)
        return to_device_of(mean_gap(for_work(x), for_work(y))[None], x)[0]

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        x, y = ctx.saved_tensors
        gradients = (
            to_device_of(mean_gap_gradient(for_work(own), for_work(other)), x) * scale
            if asked
            else None
            for own, other, asked in zip((x, y), (y, x), ctx.needs_input_grad)
        )
        return *gradients, None


class ShareColumns(Function):
    """`as_columns`, by its kernel, and with a backward pass in working precision."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, totals: Tensor, clip: bool, centre: Tensor) -> Tensor:
        ctx.save_for_backward(values, totals)
        ctx.clip, ctx.slope = clip, 1.0 if centre is None else 0.5
        centre = centre if centre is None else for_work(centre)
        return to_device_of(as_columns(for_work(values), for_work(totals), clip, centre), values)

    @staticmethod
    def backward(ctx: Any, on_columns: Tensor) -> tuple[Tensor | None, ...]:
        values, totals = ctx.saved_tensors
        on_values = (ctx.slope / totals).to(on_columns.dtype)[..., None] * on_columns.mT
        on_values = on_values * (values >= 0) if ctx.clip else on_values
        return on_values, -(on_values * values).sum(-1) / totals, None, None
