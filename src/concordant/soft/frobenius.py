"""The Frobenius Rand index and its adjusted form (Andrews, Browne and Hvingelby 2022).

The index is 1 − ‖αPPᵀ − βQQᵀ‖² / (n(n − 1)), with α = ‖Pᵀ1‖² / ‖PᵀP‖² and β likewise. On
near-uniform memberships the terms of that norm agree to twelve digits and more. So each P is split
into its mean row μ and the rest C, and the constant part of PPᵀ is cancelled in the algebra.
"""

from __future__ import annotations

from typing import NamedTuple

from .._backend.ops import at_least, ratio, row_sums, total
from .._backend.placement import Array, namespace, widen
from .._core.labels import Labels
from .._core.memberships import Memberships, Partition
from .._core.pair import Pair
from .._core.shared import in_float64, shared
from ..hard.table import Table, has_memberships
from .disagreement import aci, ndc
from .products import object_blocks, product_strips


class _Side(NamedTuple):
    mean: Array  # μ, as (B, 1, k)
    variation: Array  # ‖C‖² / n
    structure: Array  # ‖PPᵀ‖² / n², less that of its constant part
    constant: Array  # ‖μ‖²

    @property
    def norm(self) -> Array:
        return self.constant**2 + self.structure


def _structure(a: Partition, b: Memberships, a_mean: Array, b_mean: Array) -> Array:
    """⟨PPᵀ, QQᵀ⟩ / n² without the constant parts, from the covariance of P and Q."""
    # Its rows and columns sum to 0, so the uniform part of a mean would add nothing but rounding.
    left, right = (mean - 1 / mean.shape[-1] for mean in (a_mean, b_mean))
    structure = 0
    for clusters, sums in product_strips(a, b, lambda p: p - a_mean, lambda q: q - b_mean):
        covariance = sums / a.n
        structure += total(covariance * (covariance + 2 * left.mT * right[..., clusters]))
    return structure


def _side(side: Partition) -> _Side:
    if isinstance(side, Labels):
        mean = widen(side.sizes())[:, None, :] / side.n
        constant, variation = total(mean * mean), total(mean * (1 - mean))
        return _Side(mean, variation, constant * variation, constant)
    return _soft_side(side.unpermuted or side)


@shared
def _soft_side(side: Memberships) -> _Side:
    xp = namespace(side.array)
    # Averaging offsets from the first row leaves equal rows exactly at their mean.
    first = side.block(slice(0, 1))
    offsets = sum(row_sums((side.block(part) - first).mT) for part in object_blocks(side))
    mean = first + xp.reshape(offsets, first.shape) / side.n
    variation = sum(total((side.block(part) - mean) ** 2) for part in object_blocks(side)) / side.n
    return _Side(mean, variation, _structure(side, side, mean, mean), total(mean * mean))


@shared
@in_float64
def _distances(pair: Pair) -> Array:
    """‖αPPᵀ − βQQᵀ‖² / n², and its mean over all permutations of the objects, as (2, B)."""
    a, b = pair.soft_last()
    p, q = _side(a), _side(b)
    alpha, beta = p.constant / p.norm, q.constant / q.norm
    unshared = (p.structure / p.norm - q.structure / q.norm) ** 2
    unshared = unshared + alpha**2 * p.structure + beta**2 * q.structure
    observed = _structure(a, b, p.mean, q.mean)
    by_chance = p.variation * q.variation / max(pair.n - 1, 1)
    xp = namespace(observed)
    structures = xp.stack(xp.broadcast_arrays(observed, by_chance))
    return at_least(unshared - 2 * alpha * beta * structures, 0.0)


def frobenius_rand(pair: Pair | Table) -> Array:
    if not has_memberships(pair):
        return ndc(pair)
    return 1 - _distances(pair)[0, :] * (pair.n / max(pair.n - 1, 1))


def adjusted_frobenius_rand(pair: Pair | Table) -> Array:
    if not has_memberships(pair):
        return aci(pair)
    distances = _distances(pair)
    return 1 - ratio(distances[0, :], distances[1, :], if_empty=0.0)
