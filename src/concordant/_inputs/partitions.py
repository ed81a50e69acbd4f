"""The one rule by which an array is read as labels, a batch of labelings, or memberships."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from .._backend.blocks import blocks
from .._backend.ops import as_int, cast, lookup
from .._backend.placement import Array, ArrayLike, for_work, namespace, place
from .._core.labels import Labels, from_codes
from .._core.memberships import Partition
from .._core.options import NOISE, check_choice
from .._core.scoring import Delivery
from .arrays import as_array, as_numbers, kind_of, missing_error
from .encoding import encode_labels
from .layout import check_lengths, objects_in
from .memberships import read_memberships


def read_partitions(
    given: Mapping[str, ArrayLike],
    noise: str = "cluster",
    *,
    hard: bool = False,
    others: Sequence[Array] = (),
) -> tuple[list[Partition], Delivery]:
    """Read partitions of the same objects, by argument name, onto the device of the call.

    `hard` refuses memberships. `others` are the call's other arrays, which share in choosing
    the device.
    """
    check_choice("noise", noise, NOISE)
    names = list(given)
    arrays = list(map(_as_array_or_labels, given.values(), names))
    placement = place(*[x for x in arrays if not isinstance(x, Labels)], *others)
    classified, batched = zip(*map(_classify, arrays, names, [hard] * len(names)))
    partitions: list[Partition] = encode_labels(classified, names, noise)
    if len(partitions) == 2:
        check_lengths(names, *map(extent_of, partitions))
    if placement.home is not None:
        partitions = [partition.moved(placement) for partition in partitions]
    return partitions, Delivery(placement, any(batched))


def _as_array_or_labels(x: ArrayLike, name: str) -> Array | Labels:
    if not (hasattr(x, "factorize") and x.dtype.kind == "O"):
        return as_array(x, name)
    # pandas encodes its strings and categoricals far faster than it exports them.
    codes, distinct = x.factorize()
    if as_array(codes, name).min() < 0:
        raise missing_error(name)
    labels = encode_labels([np.asarray(distinct)[None, :]], [name])[0]
    return Labels(lookup(labels.codes[0, :], codes[None, :]), labels.size, labels.values)


def _classify(x: Array, name: str, hard: bool) -> tuple[Partition | Array, bool]:
    """Memberships, or labels (B, n) still to be encoded; and whether there is a batch axis."""
    if isinstance(x, Labels):
        return x, False
    x = for_work(x)
    objects_in(x, name)
    if x.ndim == 1:
        return x[None, :], False
    if x.shape[-1] == 1:
        return namespace(x).reshape(x, (-1, x.shape[-2])), x.ndim == 3
    kind = kind_of(x)
    if kind == "other" and isinstance(x.flat[0], float):
        x, kind = as_numbers(x, name), "float"
    if kind == "float" or (kind == "int" and _is_one_hot(x)):
        if hard:
            raise ValueError(
                f"{name} of shape {tuple(x.shape)} is read as memberships or a one-hot matrix, but "
                f"this needs labels. Use {name}.argmax(-1), or an index of memberships (aci_score "
                "against a partition, evaluate against data). A batch of labelings must have an "
                "integer type."
            )
        if kind == "float":
            return read_memberships(x, name), x.ndim == 3
        xp = namespace(x)
        codes = xp.reshape(xp.argmax(cast(x, xp.int8), axis=-1), (-1, x.shape[-2]))
        return from_codes(codes, x.shape[-1], from_memberships=True), x.ndim == 3
    if x.ndim == 3:
        raise ValueError(
            f"{name} has shape {tuple(x.shape)} and is neither floating nor one-hot. A batch of "
            "labelings is (B, n): flatten its leading axes into one."
        )
    return x, True


def _is_one_hot(x: Array) -> bool:
    xp = namespace(x)
    rows = xp.reshape(x, (-1, x.shape[-1]))
    # A batch of labelings nearly always gives itself away in its first few entries.
    head = as_int(rows[:1, : min(x.shape[-1], 4096)])
    if bool(xp.sum(xp.abs(head)) > 1):
        return False
    for part in blocks(rows.shape[0], rows.shape[1], x):
        block = as_int(rows[part, :])
        if not bool(xp.all((xp.sum(block, axis=1) == 1) & (xp.count_nonzero(block, axis=1) == 1))):
            return False
    return True


def extent_of(partition: Partition) -> tuple[int, int, int]:
    return partition.batch, partition.n, partition.size if partition.from_memberships else 1
