"""Checks of scalar arguments."""

from __future__ import annotations

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias

Noise: TypeAlias = Literal["cluster", "drop", "singletons"]
NOISE = ("cluster", "drop", "singletons")


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_count(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}.")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, not {value}.")
    return int(value)


def check_number(name: str, value: Any, least: float = 0.0) -> float:
    if not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    if not least <= float(value) < math.inf:
        raise ValueError(f"{name} must be finite and at least {least:g}, not {value}.")
    return float(value)
