"""NDC and ACI as differentiable losses for PyTorch."""

from __future__ import annotations

import math
from collections.abc import Callable

from ._backend.ops import row_sums
from ._backend.placement import Array, ArrayLike, Placement, to_host, wide
from ._core.job import Job
from ._core.memberships import Memberships, Partition
from ._core.options import Noise
from ._core.pair import Pair
from ._core.scoring import score_all
from ._extras import needs_extra
from ._inputs.arrays import as_array, kind_of
from ._inputs.partitions import read_partitions
from .soft.disagreement import aci, ndc

with needs_extra("torch"):
    import torch

__all__ = ["MAX_SOFT_BATCH", "aci_loss", "ndc_loss"]

MAX_SOFT_BATCH = 4096
"""The most objects that `aci_loss` takes when both sides are memberships."""


@torch.compiler.disable
def ndc_loss(
    a: ArrayLike,
    b: ArrayLike,
    *,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    from_logits: bool = False,
) -> torch.Tensor:
    """1 − NDC: the mean over pairs of objects of |d_a − d_b|, with d = ½‖p_i − p_j‖₁.

    It lies in [0, 1], and lower is better. Two outputs that both ignore their input have the loss
    0, so use `aci_loss` unless one side is fixed. One object has the loss 0.
    Cost: O(n l log n) against labels, and otherwise O(n²(k + l)) time in O(n(k + l)) memory.

    Parameters
    ----------
    a, b : tensor
        Labels (n,) or (B, n), or memberships (n, k) or (B, n, k).
        Gradients reach the memberships on either side. One side may be any other array.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means. If "drop" leaves no objects, the loss is 0.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.
    from_logits : bool
        Whether floating matrices are logits, of which the softmax is the memberships.

    Returns
    -------
    tensor of shape () or (B,)
        float32, or float64 if an argument is.

    References
    ----------
    Hüllermeier, Rifqi, Henzgen and Senge (2012), IEEE Transactions on Fuzzy Systems 20(3).

    Examples
    --------
    >>> shares = torch.tensor([[0.9, 0.1], [0.8, 0.2], [0.3, 0.7]], requires_grad=True)
    >>> loss = ndc_loss([0, 0, 1], shares)
    >>> loss.backward()
    >>> round(loss.item(), 4)
    0.3333
    """
    return _loss(ndc, a, b, noise, ignore_index, from_logits)


@torch.compiler.disable
def aci_loss(
    a: ArrayLike,
    b: ArrayLike,
    *,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    from_logits: bool = False,
) -> torch.Tensor:
    """1 − ACI: `ndc_loss` divided by its mean over all permutations of the objects.

    It is 0 for equal partitions and 1 at chance, and can exceed 1. One object has the loss 0.
    Labels that are all alike, or all distinct, give the loss 1 and no gradient.
    Cost: O(n l log n) against labels. Otherwise O(n²(k + l + log n)) time and O(n²) memory, and
    more than `MAX_SOFT_BATCH` = 4,096 objects are refused.

    Parameters
    ----------
    a, b : tensor
        Labels (n,) or (B, n), or memberships (n, k) or (B, n, k).
        Gradients reach the memberships on either side. One side may be any other array.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means. If "drop" leaves no objects, the loss is 0.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.
    from_logits : bool
        Whether floating matrices are logits, of which the softmax is the memberships.

    Returns
    -------
    tensor of shape () or (B,)
        float32, or float64 if an argument is.

    References
    ----------
    D'Ambrosio, Amodio, Iorio, Pandolfo and Siciliano (2021), Journal of Classification 38.

    Examples
    --------
    >>> shares = torch.tensor([[0.9, 0.1], [0.8, 0.2], [0.3, 0.7]], requires_grad=True)
    >>> round(aci_loss([0, 0, 1], shares).item(), 4)
    0.625
    """
    return _loss(aci, a, b, noise, ignore_index, from_logits, MAX_SOFT_BATCH)


class _InTorch(Placement):
    """Keeps the work in torch even on the CPU, where scores go through NumPy."""

    def bring(self, x: Array) -> Array:
        return self.give(x)


def _loss(
    score: Callable[[Pair], Array],
    a: ArrayLike,
    b: ArrayLike,
    noise: str,
    ignore_index: ArrayLike,
    from_logits: bool,
    most: float = math.inf,
) -> torch.Tensor:
    given = {"a": _stacked(a), "b": _stacked(b)}
    tensors = [x for x in given.values() if isinstance(x, torch.Tensor)]
    if not tensors:
        raise TypeError(
            f"a or b must be a torch tensor. Otherwise use 1 - {score.__name__}_score(a, b)."
        )
    if from_logits:
        given = {name: _softmax(x, name) for name, x in given.items()}
    partitions, delivery = read_partitions(given, noise, ignore_index=ignore_index)
    if not isinstance(home := delivery.placement.home, torch.Tensor):
        raise TypeError("a and b come from different array libraries. Pass both as torch tensors.")
    first, second = (
        _attached(partition, x, _InTorch(home)) for partition, x in zip(partitions, given.values())
    )
    pair = Pair(first, second, Job(progress=False), differentiable=True)
    _check_size(pair, most)
    loss = 1 - score_all(pair, [score], if_empty=1.0)[0]
    if not loss.requires_grad:  # A single object has no pairs, yet backward() has to work.
        loss = sum((0 * _brought(x, home).sum() for x in tensors if x.requires_grad), loss)
    is_double = any(x.dtype == torch.float64 for x in tensors)
    return delivery.give(loss.to(wide(home) if is_double else torch.float32))


def _stacked(x: ArrayLike) -> ArrayLike:
    """A list of heads as one tensor, which keeps their graphs."""
    if isinstance(x, list | tuple) and all(isinstance(head, torch.Tensor) for head in x):
        return torch.stack(list(x)) if len({head.shape for head in x}) == 1 else x
    return x


def _softmax(x: ArrayLike, name: str) -> ArrayLike:
    """Memberships in at least float32, if `x` is a floating matrix."""
    array = as_array(x, name)
    if array.ndim < 2 or array.shape[-1] == 1 or kind_of(array) != "float":
        return x
    logits = array if isinstance(array, torch.Tensor) else torch.tensor(to_host(array))
    return logits.softmax(-1, torch.promote_types(logits.dtype, torch.float32))


def _brought(x: torch.Tensor, home: torch.Tensor) -> torch.Tensor:
    """On the device of the call, in a float that it has, and still in the caller's graph."""
    return (x.to(wide(home)) if x.dtype == torch.float64 else x).to(home.device)


def _attached(checked: Partition, x: ArrayLike, placement: _InTorch) -> Partition:
    """A partition in torch, over the caller's own tensor if that holds a graph."""
    if not (checked.from_memberships and getattr(x, "requires_grad", False)):
        return checked.moved(placement)
    # One-hot rows were read as labels, but here they need a gradient like any others.
    values = _brought(x, placement.home).reshape(-1, *x.shape[-2:])
    if checked.present is not None:
        raise ValueError("ignore_index names labels of a, but that is memberships with a gradient.")
    has_negatives = isinstance(checked, Memberships) and checked.has_negatives
    return Memberships(values, row_sums(values), has_negatives)


def _check_size(pair: Pair, most: float) -> None:
    if pair.n > most and all(isinstance(x, Memberships) for x in (pair.a, pair.b)):
        raise ValueError(
            f"aci_loss keeps a distance for every pair of objects, so with memberships on both "
            f"sides it takes at most {most:,} objects, and a and b have {pair.n:,}. "
            "Split the batch, pass labels on one side, or use ndc_loss."
        )
