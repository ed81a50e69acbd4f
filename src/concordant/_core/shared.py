"""Decorators for statistics: computed once for each subject, and where float64 is."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from .._backend.placement import Array, has_float64, to_device_of

Statistic = TypeVar("Statistic", bound=Callable[..., Any])


def shared(statistic: Statistic) -> Statistic:
    """Compute a statistic once for each subject, however many indices ask for it."""
    name = f"{statistic.__module__}.{statistic.__qualname__}"

    @wraps(statistic)
    def remembered(subject: Any, *options: Any) -> Any:
        key = (name, options) if options else name
        if key not in (memo := subject.memo):
            memo[key] = statistic(subject, *options)
        return memo[key]

    return remembered  # type: ignore[return-value]


def in_float64(statistic: Statistic) -> Statistic:
    """For an array that float32 cannot get right. A device with nothing wider asks the host."""

    @wraps(statistic)
    def where_wide(subject: Any, *options: Any, **keywords: Any) -> Array:
        if has_float64(subject.array):
            return statistic(subject, *options, **keywords)
        return to_device_of(statistic(_on_host(subject), *options, **keywords), subject.array)

    return where_wide  # type: ignore[return-value]


@shared
def _on_host(subject: Any) -> Any:
    return subject.on_host()
