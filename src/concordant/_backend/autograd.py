"""The sums over pairs as steps of a torch graph, which keep nothing but their inputs.

Left to itself, autograd would keep every difference: n × n × k of them.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from torch import Tensor
from torch.autograd import Function
from torch.autograd.function import once_differentiable

from .pair_gradients import TRAINING_STEPS, distance_gradient, gap_gradients, mean_gap_gradient
from .pair_pass import all_distances, pair_pass
from .placement import Array, for_work, to_device_of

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
        ctx.save_for_backward(p, q)
        sides = for_work(p), for_work(q)[None, ...]
        return to_device_of(pair_pass(*sides, job, calls=TRAINING_STEPS)[0], p)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        p, q = ctx.saved_tensors
        gradients = gap_gradients(for_work(p), for_work(q), ctx.needs_input_grad[:2])
        return *(None if x is None else to_device_of(x, p) * scale[0] for x in gradients), None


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
