"""Reading two partitions of the same objects."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from operator import or_
from typing import Any

import numpy as np
from array_api_compat import is_torch_array

from .._backend.blocks import require_room
from .._backend.counting import host_bounds
from .._backend.ops import arange, at_least, join, lookup, search_rows
from .._backend.placement import Array, ArrayLike, for_work, namespace, on_host, place
from .._core.job import Job
from .._core.labels import Labels
from .._core.pair import Pair
from .._core.scoring import Delivery, score_all
from .arrays import as_array
from .counts import read_counts, weights_vector
from .encoding import has_wide_gaps, in_range
from .frames import check_alignment
from .partitions import read_partitions

_INT64 = np.dtype(np.int64)
WITHOUT_SINGLETONS = 'Use noise="drop" or "cluster".'


def _plain_labels(x: ArrayLike) -> Labels | None:
    """A vector of int64 in host memory, on which all other checks would outweigh the counting."""
    if type(x) is not np.ndarray:
        if not (is_torch_array(x) and str(x.layout) == "torch.strided" and x.ndim == 1):
            return None
        x = for_work(x)
    if not (on_host(x) and x.dtype == _INT64 and x.ndim == 1 and x.size):
        return None
    return None if has_wide_gaps(x[None]) else in_range(x[None], *host_bounds(x))


def read_pair(
    a: ArrayLike,
    b: ArrayLike,
    noise: str,
    ignore_index: Any = None,
    sample_weight: ArrayLike = None,
    *,
    names: tuple[str, str] = ("a", "b"),
    hard: bool = False,
    job: Job | None = None,
) -> tuple[Pair, Delivery]:
    """The true and the predicted partition. For `hard` indices, the second may be logits."""
    job, is_plain = job or Job(), ignore_index is sample_weight is None
    is_plain = is_plain and noise == "cluster" and type(a) is type(b)
    true = _plain_labels(a) if is_plain and getattr(b, "ndim", 0) == 1 else None
    if true and (pred := _plain_labels(b)) and true.n == pred.n:
        return Pair(true, pred, job), Delivery(place(a, b), batched=False)
    given = dict(zip(names, (a, b)))
    read = partial(read_partitions, given, hard=hard, logits=hard, ignore_index=ignore_index)
    if sample_weight is None:
        (first, second), delivery = read(noise)
        return Pair(first, second, job), delivery
    check_alignment(given | {"sample_weight": sample_weight})
    weights, are_apart = as_array(sample_weight, "sample_weight"), noise == "singletons"
    (first, second), delivery = read("cluster" if are_apart else noise, others=[weights])
    weights = read_counts(weights_vector(weights, first.n), "sample_weight")
    pair = Pair(first, second, job, sample_weight=delivery.placement.bring(weights)[None, :])
    return _as_singletons(pair) if are_apart else pair, delivery


def fractional_singletons_error() -> ValueError:
    return ValueError(
        'noise="singletons" makes a cluster of each noise object, so sample_weight must be '
        'whole. With fractional weights, use noise="drop" or "cluster".'
    )


def repeats(counts: Array, remedy: str) -> Array:
    """Each of 0 … n − 1, as often as `counts` (B, n) says, and then n to fill the shorter rows."""
    xp = namespace(counts)
    ends = xp.cumulative_sum(counts, axis=1)  # CuPy's `repeat` takes no array.
    require_room(shape := (ends.shape[0], int(xp.max(ends[:, -1]))), 64, ends, remedy)
    return search_rows(ends, xp.broadcast_to(arange(shape[1], ends), shape))


def _as_singletons(pair: Pair) -> Pair:
    """Give each noise object a cluster, after listing it as often as its weight says."""
    found = [side.noise_objects() for side in (pair.a, pair.b) if isinstance(side, Labels)]
    masks = [mask for mask, most in found if most]
    if not masks:
        return pair
    xp, weights = namespace(pair.array), pair.sample_weight
    if weights.dtype != xp.int64:
        raise fractional_singletons_error()
    is_noise = reduce(or_, (xp.any(mask, axis=0) for mask in masks))
    extra = xp.where(is_noise, at_least(weights - 1, 0), 0)
    objects = join([arange(pair.n, extra), repeats(extra, WITHOUT_SINGLETONS)[0, :]])
    a, b = (
        x.repeated(objects).with_noise("singletons") if isinstance(x, Labels) else x.subset(objects)
        for x in (pair.a, pair.b)
    )
    return Pair(a, b, pair.job, sample_weight=lookup(weights - extra, objects, axis=1))


def score_pair(
    formula: Callable[[Pair], Array],
    a: ArrayLike,
    b: ArrayLike,
    noise: str,
    ignore_index: Any,
    progress: bool = True,
) -> Array:
    """Read two partitions, hard or soft, and return one index of them to the caller."""
    pair, delivery = read_pair(a, b, noise, ignore_index, job=Job(progress))
    return delivery.give(score_all(pair, [formula])[0])
