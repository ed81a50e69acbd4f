"""From labels of any kind to small integer codes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._backend.counting import bounds, encode
from .._backend.ops import as_int
from .._backend.placement import Array, namespace, on_host, to_host, widen
from .._backend.readings import Reading, read_together
from .._core.labels import LONG_LABELS, NOISE_LABEL, Labels, most_in_a_row
from .arrays import kind_of, missing_error
from .values import MISSING, encode_objects, fraction_error

_ALWAYS_NARROW_RANGE = 1024
_SAMPLE = 2048


def encode_labels(items: Sequence[Any], names: Sequence[str], noise: str = "cluster") -> list[Any]:
    """Encode several (B, n) arrays under a `noise` policy, in at most two waits for their device.

    Items that are partitions already only meet the policy.
    """
    return read_together([_encoded(x, name, noise) for x, name in zip(items, names)])


def _encoded(x: Any, name: str, noise: str) -> Reading[Any]:
    if not hasattr(x, "dtype"):
        return x.with_noise(noise)
    xp = namespace(x)
    if x.dtype == xp.uint64:
        x = to_host(x)  # torch can do next to nothing with uint64.
    if on_host(x) and (labels := (yield from _without_a_range(x, name, noise))) is not None:
        return labels.with_noise(noise)
    return (yield from _numbers(x, name, noise))


def _without_a_range(x: np.ndarray, name: str, noise: str) -> Reading[Labels | None]:
    """Encode host labels that are not numbers, or are too far apart for a table of their range."""
    if x.dtype == np.bool:
        return Labels(_countable(x.view(np.uint8)), 2, np.array([False, True]))
    if x.dtype == np.uint64:
        return None if x.max() < 2**63 else (yield from _by_sorting(x))
    if kind_of(x) != "other":
        is_wide = x.dtype in (np.int64, np.int32) and has_wide_gaps(x)
        return (yield from _by_sorting(as_int(x))) if is_wide else None
    if x.dtype.kind == "V":
        raise _type_error(x, name)
    if x.dtype.kind not in "mM":
        return _by_hashing(x, name, noise)
    is_date = ~np.isnat(x)
    codes = np.full(x.shape, MISSING)
    values, codes[is_date] = np.unique_inverse(x[is_date])
    return from_places(codes, values, name, noise)


def _countable(x: Array) -> Array:
    """Integers in a type that they can be counted in. Long ones on the host are not copied."""
    return x if on_host(x) and x.size > LONG_LABELS and x.itemsize < 4 else as_int(x)


def _numbers(x: Array, name: str, noise: str) -> Reading[Labels]:
    xp, facts = namespace(x), {}
    if x.dtype == xp.int64 or x.dtype == xp.int32:
        whole = x
    elif (kind := kind_of(x)) == "int":
        whole = _countable(x)
    elif kind == "float":
        x = widen(x) if xp.finfo(x.dtype).bits < 32 else x
        x = xp.where(xp.isnan(x), float(NOISE_LABEL), x) if noise == "drop" else x
        fits = xp.abs(x) < 2.0**63
        whole = as_int(xp.where(fits, x, 0.0))
        tests = {"finite": xp.isfinite(x), "whole": x == xp.round(x), "fits": fits}
        facts = {fact: xp.all(test) for fact, test in tests.items()}
    else:
        raise _type_error(x, name)
    if noise != "cluster":
        facts["noise"] = most_in_a_row(is_noise := whole == NOISE_LABEL)
    low, high, *answers = yield [*bounds(whole), *facts.values()]
    known = dict(zip(facts, answers))
    if not known.get("finite", True):
        raise missing_error(name) if noise == "drop" else _missing_labels(name)
    if not known.get("whole", True):
        raise fraction_error(name)
    if not known.get("fits", True):
        labels = yield from _by_sorting(x)
    else:
        labels = in_range(whole, low, high) or (yield from _by_sorting(as_int(whole)))
    return labels.marked(noise, is_noise, known["noise"]) if known.get("noise") else labels


def _type_error(x: Array, name: str) -> TypeError:
    return TypeError(f"{name} has dtype {x.dtype}, but labels are integers or strings.")


def has_wide_gaps(x: np.ndarray) -> bool:
    """Whether a sample shows ids so far apart that hashing them beats a table of their range."""
    if (n := x.shape[1]) < 2**16:
        return False
    glance = x[0, :: n // 16].tolist()
    if (span := max(glance) - min(glance)) ** 2 < n:
        return False
    sample = np.sort(x[0, :: n // _SAMPLE])
    distinct = int(np.count_nonzero(sample[1:] != sample[:-1])) + 1
    return _is_sparse(0, span, n) or (distinct < _SAMPLE / 2 and span > 4 * distinct)


def _is_sparse(low: int, high: int, n: int) -> bool:
    return high - low >= max(2 * n, _ALWAYS_NARROW_RANGE)


def in_range(x: Array, low: int, high: int) -> Labels | None:
    """Integer labels (B, n) as their own codes, unless their range is too wide for that."""
    # Leaving codes unused is cheaper than a pass over the labels to close the gaps.
    if 0 <= low <= min(high - low, _ALWAYS_NARROW_RANGE):
        low = 0
    if _is_sparse(low, high, x.shape[1]):
        return None
    return Labels(x, high - low + 1, range(low, high + 1), offset=low)


def _by_sorting(x: Array) -> Reading[Labels]:
    values, codes = yield from encode(x)
    return Labels(codes, values.shape[0], values)


def _by_hashing(x: np.ndarray, name: str, noise: str) -> Labels:
    values, codes = encode_objects(x, name)
    return from_places(codes, values, name, noise)


def from_places(codes: np.ndarray, values: np.ndarray, name: str, noise: str) -> Labels:
    """Labels from each object's place (B, n) among the `values`, which may be `MISSING`."""
    if codes.min() > MISSING:
        return Labels(codes, len(values), values)
    if noise != "drop":
        raise _missing_labels(name)
    values, absent = values if len(values) else np.zeros(1, np.int64), codes == MISSING
    labels = Labels(np.maximum(codes, 0), len(values), values)
    return labels.marked(noise, absent, int(most_in_a_row(absent)))


def _missing_labels(name: str) -> ValueError:
    return missing_error(name, 'Leave out the missing ones with noise="drop"')
