"""The one rule by which an array is read as labels, a batch of labelings, or memberships."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._backend.ops import lookup
from .._backend.placement import Array, ArrayLike, for_work, namespace, place
from .._core.labels import Labels, from_codes
from .._core.memberships import Memberships, Partition
from .._core.options import NOISE, check_choice
from .._core.scoring import Delivery
from .arrays import as_array, as_numbers, is_vector, kind_of, offers
from .encoding import encode_labels, from_places
from .frames import as_partition, check_alignment
from .layout import check_lengths, objects_in
from .memberships import read_memberships
from .one_hot import count_ones, hot_columns
from .values import MISSING, read_labels

# Labels of such a shape are more often a few columns of something than many tiny labelings.
_MOST_SUSPECT_COLUMNS = 32
_SUSPECT_ROWS_PER_COLUMN = 8


def read_partitions(
    given: Mapping[str, ArrayLike],
    noise: str = "cluster",
    *,
    hard: bool = False,
    logits: bool = False,
    ignore_index: Any = None,
    n: int | None = None,
    others: Sequence[Array] = (),
) -> tuple[list[Partition], Delivery]:
    """Read partitions of the same objects, by argument name, onto the device of the call.

    `hard` takes the argmax of memberships, and with `logits` that of any in the last argument.
    `ignore_index` applies to the first. `others` are the call's other arrays, which share in
    choosing the device, and may tell the number of objects `n`.
    """
    check_choice("noise", noise, NOISE)
    check_alignment(given)
    names, ignored = list(given), read_labels(ignore_index, "ignore_index")
    arrays = [as_array_or_labels(x, name, noise) for name, x in given.items()]
    placement = place(*[x for x in arrays if not isinstance(x, Labels)], *others)
    read: dict[str, tuple[Any, bool]] = {}
    lengths = [x.n if isinstance(x, Labels) else objects_in(x, k) for x, k in zip(arrays, names)]
    n = next(filter(None, lengths), n)
    for name, x in zip(names, arrays):
        side, _ = read[name] = _classify(x, name, n, logits and name == names[-1])
        n = n or (side.n if isinstance(side, Labels) else None)
    classified, batched = zip(*read.values())
    if hard:
        classified = tuple(map(_argmax, classified))
    # Ignored objects are no singletons, so they have to go first.
    early = "cluster" if ignored and noise == "singletons" else noise
    partitions: list[Partition] = encode_labels(classified, names, early)
    if ignored:
        partitions[0] = _without(partitions[0], ignored, names[0])
        partitions = [x if early == noise else x.with_noise(noise) for x in partitions]
    if len(partitions) == 2:
        check_lengths(names, *map(extent_of, partitions))
    if placement.home is not None:
        partitions = [partition.moved(placement) for partition in partitions]
    return partitions, Delivery(placement, any(batched))


def _argmax(x: Partition | Array) -> Labels | Array:
    if isinstance(x, Labels | Memberships) and x.from_memberships:
        return replace(x.hardened(), from_memberships=False)
    return x


def _without(partition: Partition, ignored: Sequence[Any], name: str) -> Labels:
    if isinstance(partition, Memberships):
        raise ValueError(
            f"ignore_index names labels of {name}, the true partition, but that is memberships. "
            "Pass the true labels first, or leave the objects out of both arguments."
        )
    for label in ignored:
        is_digits = isinstance(label, str) and label.removeprefix("-").isdecimal()
        meant = int(label) if is_digits else str(label)
        if not partition.codes_of([label]) and partition.where_in(partition.codes_of([meant]))[1]:
            raise ValueError(f"ignore_index has {label!r}, but {name} has {meant!r}. Pass that.")
    return partition.without(ignored)


def as_array_or_labels(x: ArrayLike, name: str, noise: str) -> Array | Labels:
    is_pandas_own = offers(x, "factorize") and (
        not isinstance(x.dtype, np.dtype) or x.dtype == object
    )
    if not is_pandas_own or not len(x) or is_vector(x.take([0]).tolist()[0]):
        return as_partition(x, name)
    # pandas encodes its strings and categoricals far faster than it exports them.
    try:
        codes, distinct = x.factorize()
    except TypeError:  # It cannot hash them, and we can say why.
        return as_array(x, name)
    if not len(distinct):
        return from_places(codes[None, :], np.empty(0), name, noise)
    policy = "drop" if noise == "drop" else "cluster"
    labels = encode_labels([np.asarray(distinct)[None, :]], [name], policy)[0]
    places = labels.codes if labels.present is None else np.where(labels.present, labels.codes, -1)
    places = lookup(np.append(places, MISSING), codes[None, :])
    return from_places(places, labels.label_values(), name, noise)


def are_boxed_shares(x: np.ndarray) -> bool:
    """Whether a matrix of objects holds memberships. A batch of labelings may start with NaN."""
    return (
        x.ndim > 1
        and x.shape[-1] > 1
        and isinstance(x.flat[0], float)
        and not math.isnan(x.flat[0])
    )


def _classify(x: Array, name: str, n: int | None, logits: bool) -> tuple[Partition | Array, bool]:
    """Memberships, or labels (B, n) still to be encoded; and whether there is a batch axis."""
    if isinstance(x, Labels):
        return x, False
    x = for_work(x)
    if x.ndim == 1:
        return x[None, :], False
    if x.shape[-1] == 1:
        return namespace(x).reshape(x, (-1, x.shape[-2])), x.ndim == 3
    kind = kind_of(x)
    if kind == "other" and are_boxed_shares(x):
        x, kind = as_numbers(x, name), "float"
    if kind == "float":
        return read_memberships(x, name, logits), x.ndim == 3
    if x.ndim == 2 and x.shape[0] != n == x.shape[1]:
        return x, True
    ones = count_ones(x) if kind == "int" else None
    if ones == math.prod(x.shape[:-1]):
        return from_codes(hot_columns(x), x.shape[-1], from_memberships=True), x.ndim == 3
    if x.ndim == 3:
        raise ValueError(
            f"{name} has shape {tuple(x.shape)} and is neither floating nor one-hot. A batch of "
            "labelings is (B, n): flatten its leading axes into one. For label maps (B, H, W), use "
            "compare_segmentations."
        )
    rows, cols = x.shape
    is_tall = cols <= _MOST_SUSPECT_COLUMNS and rows > _SUSPECT_ROWS_PER_COLUMN * cols
    if rows != cols and (rows == n or (n is None and (is_tall or ones))):
        raise _two_readings(name, rows, cols, bool(ones), could_be_batch=n is None)
    return x, True


def _two_readings(name: str, rows: int, cols: int, gaps: bool, could_be_batch: bool) -> ValueError:
    by_row = (
        "it is one-hot but for some empty rows: remove those objects, or add a column for them"
        if gaps
        else "divide votes by their row's sum, or join the parts of a label into one string"
    )
    batch = (
        f"If it is a batch of {rows} labelings of {cols} objects, pass {name}[:, :, None]."
        if could_be_batch
        else "As a batch it would need the same length as the other argument."
    )
    return ValueError(
        f"{name} is a matrix of labels of shape {(rows, cols)}. {batch} If each row is an object, "
        f"{by_row}; and if each column is a labeling, transpose it: {name}.T[:, :, None]."
    )


def extent_of(partition: Partition) -> tuple[int, int, int]:
    return partition.batch, partition.n, partition.size if partition.from_memberships else 1
