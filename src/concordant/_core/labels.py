"""Hard partitions, as small integer codes beside the labels that they stand for."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import or_
from typing import Any

import numpy as np

from .._backend.counting import count
from .._backend.ops import arange, as_int, batch_rows, cast, lookup, lookup_rows, number_marked
from .._backend.placement import Array, Placement, namespace, to_device_of, to_host, wide
from .._backend.segments import segment_sum

NOISE_LABEL = -1
NOISE_LABELS = (NOISE_LABEL, "-1", b"-1")
# More labels than this may be stored in a narrow type, and are widened a block at a time.
LONG_LABELS = 2**22


@dataclass(eq=False)
class Labels:
    """A batch of labelings of n objects.

    `codes` (B, n) lie in 0 … size − 1; some of them may be unused. `values[code]` is the user's
    label. Codes from `len(values)` on are noise objects, each made a cluster of its own.
    `present` (B, n), if there is one, marks the objects that count, and no row lacks more of them
    than `most_absent`.

    `stored` may be the user's own integers, which are the codes plus `offset`: counting reads
    them as they are, and int64 codes are made only if something else asks for them.
    """

    stored: Array
    size: int
    values: range | Array
    present: Array = None
    from_memberships: bool = False
    offset: int = 0
    most_absent: float = math.inf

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

    def codes_of(self, labels: Iterable[Any]) -> list[int]:
        """The codes of those of some `labels` that have one."""
        if isinstance(self.values, range):
            whole = [int(x) for x in labels if isinstance(x, int | float | np.number | np.bool)]
            return [self.values.index(x) for x in whole if x in self.values]
        values = to_host(self.values)
        return [code for x in labels for code in np.flatnonzero(values == _boxed(x)).tolist()]

    def where_in(self, codes: Sequence[int]) -> tuple[Array, int]:
        """The objects (B, n) that count and have any of the `codes`, and the most in one row."""
        if not codes:
            return None, 0
        found = reduce(or_, (self.stored == code + self.offset for code in codes))
        found = found if self.present is None else found & self.present
        return found, int(most_in_a_row(found))

    def run(self, objects: slice) -> Labels:
        """A run of the objects, in a type that they can be counted in."""
        present = None if self.present is None else self.present[:, objects]
        return replace(self, stored=as_int(self.stored[:, objects]), present=present)

    def rows(self, rows: slice) -> Labels:
        present = None if self.present is None else batch_rows(self.present, rows)
        return replace(self, stored=batch_rows(self.stored, rows), present=present)

    def recoded(self, codes: Array, **changes: Any) -> Labels:
        return replace(self, stored=codes, offset=0, **changes)

    def subset(self, objects: Array) -> Labels:
        return self.recoded(lookup(self.codes, objects, axis=1), present=None)

    def repeated(self, objects: Array) -> Labels:
        """Like `subset`, for objects that may be absent."""
        present = None if self.present is None else lookup(self.present, objects, axis=1)
        return replace(self.subset(objects), present=present)

    def permuted(self, orders: Array) -> Labels:
        """A batch of this one labeling, with its objects in each of the `orders` (B, n)."""
        return self.recoded(lookup(self.codes[0, :], orders))

    def moved(self, placement: Placement) -> Labels:
        stored = placement.bring(self.stored)
        if stored is self.stored:
            return self
        present = None if self.present is None else placement.bring(self.present)
        return replace(self, stored=stored, present=present)

    def on_host(self) -> Labels:
        return self.moved(Placement())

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
        codes = lookup(number_marked(used), self.codes)
        return self.recoded(codes, size=kept.shape[0], values=self.values_of(kept))

    def numbered(self) -> Labels:
        """Labels that count each row's clusters from 0, in order. Noise is −1, with the code 0."""
        used = self.sizes() > 0
        for noise in self.codes_of(NOISE_LABELS):
            used = used & (arange(self.size, used) != noise)
        numbers = number_marked(used, NOISE_LABEL)
        return from_numbers(lookup_rows(numbers, self.codes), int(namespace(used).max(numbers)) + 1)

    def as_given(self) -> Array:
        """A new array for the caller's code: their own labels (B, n), or one-hot rows."""
        if self.from_memberships:
            return self.block(slice(None))
        if self.size > self.named:  # Noise singletons all have the label −1, but are distinct.
            return self.codes + 0
        values = self.label_values()
        if values.dtype.kind in "bif":
            return lookup(to_device_of(values, self.codes), self.codes)
        return values[to_host(self.codes)]

    def values_of(self, codes: Array) -> Array:
        """The user's labels for some sorted codes, leaving out those of noise singletons."""
        codes = codes[codes < self.named] if self.size > self.named else codes
        if isinstance(self.values, range):
            return codes + self.values.start
        return lookup(self.values, to_device_of(codes, self.values))

    def with_noise(self, noise: str) -> Labels:
        """Apply a noise policy: mark the −1 objects absent, or give each a code of its own."""
        if noise == "cluster":
            return self
        is_noise, most = self.noise_objects()
        return self.marked(noise, is_noise, most) if most else self

    def noise_objects(self) -> tuple[Array, int]:
        return self.where_in(self.codes_of(NOISE_LABELS))

    def without(self, labels: Sequence[Any]) -> Labels:
        """With the objects that have any of the `labels` marked absent."""
        found, most = self.where_in(self.codes_of(labels))
        return self.marked("drop", found, most) if most else self

    def marked(self, noise: str, is_noise: Array, most: int) -> Labels:
        """`with_noise`, given the noise objects and the `most` of them that a row has."""
        xp = namespace(is_noise)
        if noise == "drop" and self.present is None:
            return replace(self, present=~is_noise, most_absent=most)
        if noise == "drop":
            present = ~is_noise & self.present
            return replace(self, present=present, most_absent=self.most_absent + most)
        ranks = xp.cumulative_sum(as_int(is_noise), axis=1)
        ranks += self.size - 1 + self.offset
        return replace(self, stored=xp.where(is_noise, ranks, self.stored), size=self.size + most)


def _boxed(label: Any) -> Any:
    """A label that NumPy compares as one value, even if it is a tuple."""
    return np.fromiter([label], object) if isinstance(label, tuple) else label


def most_in_a_row(mask: Array) -> Array:
    """How many true places the fullest row of `mask` (B, n) has, as a 0-d array."""
    xp = namespace(mask)
    if mask.shape[0] == 1 and xp is np:  # Along an axis, it is ten times as slow.
        return np.int64(np.count_nonzero(mask))
    return xp.max(xp.count_nonzero(mask, axis=1))


def from_codes(codes: Array, size: int, from_memberships: bool = False) -> Labels:
    """Labels (B, n) that are known to lie in 0 … size − 1."""
    return Labels(as_int(codes), size, range(size), None, from_memberships)


def from_numbers(numbers: Array, clusters: int, present: Array = None) -> Labels:
    """Labels (B, n) that are known to lie in −1 … clusters − 1. They are not copied."""
    values = range(NOISE_LABEL, max(1, clusters))
    return Labels(numbers, len(values), values, present, offset=NOISE_LABEL)
