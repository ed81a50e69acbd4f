"""Scalar arguments: their types, their checks, and binding them to a formula."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from functools import cache, partial
from inspect import signature
from numbers import Integral, Real
from typing import Annotated, Any, Literal, TypeAlias, get_args, get_origin, get_type_hints

from .._backend.placement import Array

Noise: TypeAlias = Literal["cluster", "drop", "singletons"]
NOISE = ("cluster", "drop", "singletons")

MOST_CLUSTERS = 10_000_000


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_count(name: str, value: Any, least: int = 1, most: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}.")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, not {value}.")
    if int(value) > most:
        raise ValueError(f"{name} can be at most {most:,}, not {int(value):,}.")
    return int(value)


def check_number(name: str, value: Any, least: float = 0.0) -> float:
    if not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    if not least <= float(value) < math.inf:
        raise ValueError(f"{name} must be finite and at least {least:g}, not {value}.")
    return float(value)


NonNegative: TypeAlias = Annotated[float, check_number]


@cache
def options_of(formula: Callable[..., Any]) -> dict[str, Any]:
    """The types of a formula's options, by name: all its parameters but the first."""
    types = get_type_hints(formula, include_extras=True)
    return {name: types.get(name) for name in list(signature(formula).parameters)[1:]}


def bound(formula: Callable[..., Array], **options: Any) -> Callable[[Any], Array]:
    """A formula with its options set, after the checks that their types call for."""
    types = options_of(getattr(formula, "func", formula))
    for name, value in options.items():
        if get_origin(kind := types[name]) is Literal:
            check_choice(name, value, get_args(kind))
        elif get_origin(kind) is Annotated:
            options[name] = kind.__metadata__[0](name, value)
    return partial(formula, **options)
