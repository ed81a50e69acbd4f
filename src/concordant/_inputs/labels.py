"""Hard partitions: labels of any kind, encoded as small integers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from .._backend.counting import bounds, count, encode
from .._backend.ops import arange, as_int, batch_rows, cast, lookup, numbers, widen
from .._backend.placement import Array, Placement, beside, namespace, on_host, to_host, wide
from .._backend.segments import segment_sum
from .arrays import is_missing, kind_of, missing_error

NOISE_LABEL = -1
_ALWAYS_NARROW_RANGE = 1024
_SAMPLE = 2048


@dataclass(eq=False)
class Labels:
    """A batch of labelings of n objects.

    `codes` (B, n) lie in 0 … size − 1; some of them may be unused. `values[code]` is the user's
    label. Codes from `len(values)` on are noise objects, each made a cluster of its own.
    `present` (B, n), if there is one, marks the objects that count.

    `stored` may be the user's own integers, which are the codes plus `offset`: counting reads
    them as they are, and int64 codes are made only if something else asks for them.
    """

    stored: Array
    size: int
    values: range | Array
    present: Array = None
    from_memberships: bool = False
    offset: int = 0

    @cached_property
    def codes(self) -> Array:
        return as_int(self.stored) - self.offset if self.offset else as_int(self.stored)

    @property
    def array(self) -> Array:
        return self.stored

    @property
    def batch(self) -> int:
        return self.stored.shape[0]

    @property
    def n(self) -> int:
        return self.stored.shape[1]

    @property
    def named(self) -> int:
        """How many codes stand for a label of the user's."""
        return len(self.values) if isinstance(self.values, range) else int(self.values.shape[0])

    def sizes(self) -> Array:
        """The number of objects (B, size) that have each code."""
        if self.present is None:
            return count(self.codes, self.size)
        return segment_sum(as_int(self.present), self.codes, self.size)

    def label_values(self) -> Array:
        """The user's label for every code, on the host."""
        if isinstance(self.values, range):
            values = np.arange(self.named) + self.values.start
        else:
            values = to_host(self.values)
        singletons = self.size - self.named
        return np.append(values, np.full(singletons, NOISE_LABEL)) if singletons else values

    def noise_code(self) -> int | None:
        """The code of the label −1, if it has one."""
        if isinstance(self.values, range):
            return self.values.index(NOISE_LABEL) if NOISE_LABEL in self.values else None
        if on_host(self.values) and self.values.dtype.kind not in "ifO":
            return None
        found = namespace(self.values).nonzero(self.values == NOISE_LABEL)[0]
        return int(found[0]) if found.shape[0] else None

    def rows(self, rows: slice) -> Labels:
        present = None if self.present is None else batch_rows(self.present, rows)
        return replace(self, stored=batch_rows(self.stored, rows), present=present)

    def recoded(self, codes: Array, **changes: Any) -> Labels:
        return replace(self, stored=codes, offset=0, **changes)

    def subset(self, objects: Array) -> Labels:
        return self.recoded(namespace(objects).take(self.codes, objects, axis=1), present=None)

    def permuted(self, orders: Array) -> Labels:
        """A batch of this one labeling, with its objects in each of the `orders` (B, n)."""
        return self.recoded(lookup(self.codes[0, :], orders))

    def moved(self, placement: Placement) -> Labels:
        stored = placement.bring(self.stored)
        return self if stored is self.stored else replace(self, stored=stored)

    def hardened(self) -> Labels:
        return self

    def block(self, objects: slice) -> Array:
        """One-hot memberships (B, objects, size) in the widest float."""
        one_hot = self.codes[:, objects, None] == arange(self.size, self.codes)
        return cast(one_hot, wide(self.codes))

    def compacted(self) -> Labels:
        """The same labelings, without the codes that no row uses."""
        xp = namespace(self.codes)
        used = xp.any(self.sizes() > 0, axis=0)
        kept = xp.nonzero(used)[0]
        if kept.shape[0] in (0, self.size):
            return self
        numbering = xp.cumulative_sum(as_int(used)) - 1
        codes = lookup(xp.where(used, numbering, 0), self.codes)
        return self.recoded(codes, size=kept.shape[0], values=self.values_of(kept))

    def values_of(self, codes: Array) -> Array:
        """The user's labels for some sorted codes, leaving out those of noise singletons."""
        codes = codes[codes < self.named] if self.size > self.named else codes
        if isinstance(self.values, range):
            return codes + self.values.start
        return lookup(self.values, beside(codes, self.values))

    def with_noise(self, noise: str) -> Labels:
        """Apply a noise policy: mark the −1 objects absent, or give each a code of its own."""
        if noise == "cluster" or (code := self.noise_code()) is None:
            return self
        xp, is_noise = namespace(self.codes), self.stored == code + self.offset
        if noise == "drop":
            present = ~is_noise if self.present is None else ~is_noise & self.present
            return replace(self, present=present)
        ranks = xp.cumulative_sum(as_int(is_noise), axis=1)
        size = self.size + int(xp.max(ranks[:, -1]))
        ranks += self.size - 1 + self.offset
        return replace(self, stored=xp.where(is_noise, ranks, self.stored), size=size)


def from_codes(codes: Array, size: int, from_memberships: bool = False) -> Labels:
    """Labels (B, n) that are known to lie in 0 … size − 1."""
    return Labels(as_int(codes), size, range(size), None, from_memberships)


def encode_labels(items: Sequence[Any], names: Sequence[str]) -> list[Any]:
    """Encode several (B, n) arrays, reading the ranges of all with one synchronisation.

    Items that are partitions already pass through.
    """
    encoded = list(map(_to_integers, items, names))
    pending = [place for place, x in enumerate(encoded) if hasattr(x, "dtype")]
    for place, (low, high) in zip(pending, bounds([encoded[place] for place in pending])):
        encoded[place] = from_integers(encoded[place], low, high)
    return encoded


def _to_integers(x: Any, name: str) -> Any:
    """The labels as int32 or int64 where that keeps their values, and otherwise fully encoded."""
    if not hasattr(x, "dtype"):
        return x
    xp = namespace(x)
    if x.dtype == xp.int64 or x.dtype == xp.int32:
        return _by_sorting(as_int(x)) if x.shape[1] >= 2**16 and _has_wide_gaps(x) else x
    if on_host(x) and x.dtype == np.bool:
        return Labels(as_int(x), 2, np.array([False, True]))
    if x.dtype == xp.uint64:
        x = to_host(x)  # torch can do next to nothing with uint64.
        return x.view(np.int64) if x.max() < 2**63 else _by_sorting(x)
    if (kind := kind_of(x)) == "int":
        return as_int(x)
    if kind == "float":
        x = widen(x) if xp.finfo(x.dtype).bits < 32 else x
        largest, fractional = numbers(xp.max(xp.abs(x)), xp.any(x != xp.round(x)))
        if not math.isfinite(largest):
            raise missing_error(name)
        if fractional:
            raise _fraction_error(name)
        return as_int(x) if largest < 2**63 else _by_sorting(x)
    if kind == "complex" or x.dtype.kind == "V":
        raise TypeError(f"{name} has dtype {x.dtype}, but labels are integers or strings.")
    if x.dtype.kind in "mM":
        if np.isnat(x).any():
            raise missing_error(name)
        return _by_sorting(x)
    return _by_hashing(x, name)


def _has_wide_gaps(x: Array) -> bool:
    """Whether a sample shows ids so far apart that hashing them beats a table of their range."""
    if not on_host(x):
        return False
    n = x.shape[1]
    glance = x[0, :: n // 16].tolist()
    if (span := max(glance) - min(glance)) ** 2 < n:
        return False
    sample = np.sort(x[0, :: n // _SAMPLE])
    distinct = int(np.count_nonzero(sample[1:] != sample[:-1])) + 1
    return _is_sparse(0, span, n) or (distinct < _SAMPLE / 2 and span > 4 * distinct)


def _is_sparse(low: int, high: int, n: int) -> bool:
    return high - low >= max(2 * n, _ALWAYS_NARROW_RANGE)


def _fraction_error(name: str) -> ValueError:
    return ValueError(
        f"{name} holds fractional numbers, which are not labels. Pass whole numbers, or "
        "memberships with one column per cluster (for one probability p, the columns 1 - p and p)."
    )


def from_integers(x: Array, low: int, high: int) -> Labels:
    """Encode int32 or int64 labels (B, n), given their least and greatest value."""
    # Leaving codes unused is cheaper than a pass over the labels to close the gaps.
    if 0 <= low <= min(high - low, _ALWAYS_NARROW_RANGE):
        low = 0
    if _is_sparse(low, high, x.shape[1]):
        return _by_sorting(as_int(x))
    return Labels(x, high - low + 1, range(low, high + 1), offset=low)


def _by_sorting(x: Array) -> Labels:
    values, codes = encode(x)
    return Labels(codes, values.shape[0], values)


def _by_hashing(x: np.ndarray, name: str) -> Labels:
    items = x.ravel().tolist()
    try:
        distinct = list(dict.fromkeys(items))
    except TypeError as error:
        raise TypeError(f"{name} holds values that cannot be labels: {error}.") from error
    if not all(type(value) is str for value in distinct):
        for value in distinct:
            if is_missing(value) or value in (math.inf, -math.inf):
                raise missing_error(name)
            if isinstance(value, Real) and value % 1:
                raise _fraction_error(name)
    values = sorted_labels(distinct)
    code_of = dict(zip(values.tolist(), range(len(distinct))))
    codes = np.fromiter(map(code_of.__getitem__, items), np.int64, len(items))
    values = values if x.dtype == object else values.astype(x.dtype)
    return Labels(codes.reshape(x.shape), len(distinct), values)


def sorted_labels(distinct: list[object]) -> np.ndarray:
    """Distinct Python values as a sorted object array; by type first, if their types differ."""
    try:
        ordered = sorted(distinct)  # type: ignore[type-var]
    except TypeError:
        ordered = sorted(distinct, key=lambda value: (type(value).__name__, repr(value)))
    return np.fromiter(ordered, dtype=object, count=len(ordered))
