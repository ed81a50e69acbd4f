"""What all plots share: axes, colours, and text that shows names as they are."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis

# From Okabe and Ito's palette, which stays distinct under every kind of colour blindness.
BLUE, SKY, VERMILION = "#0072B2", "#56B4E9", "#D55E00"

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Text properties under which `$`, `_` and `\\` are characters like any other."""

_LONGEST_NAME = 48
# Font sizes in points, and the room that a name takes in multiples of the size.
_LARGEST_FONT, _SMALLEST_FONT = 10.0, 6.5
_LINE, _CHARACTER = 1.2, 0.7
_MARGIN_INCHES, _INCHES_PER_NAME, _MOST_INCHES = 2.5, 0.12, 15.5


def axes_for(ax: Axes | None, size: tuple[float, float] | None = None) -> Axes:
    if ax is None:
        from matplotlib import pyplot  # Those who bring their own axes need no GUI backend.

        return pyplot.subplots(figsize=size, layout="constrained")[1]
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes, not a {type(ax).__name__}.")
    return ax


def inches_for(names: int, least: float) -> float:
    """The length of a figure's side that has room for so many names, within reason."""
    return max(least, min(_MARGIN_INCHES + _INCHES_PER_NAME * names, _MOST_INCHES))


def short(name: object) -> str:
    """A name on one line. A long one loses its middle, as names tend to differ at the ends."""
    text = " ".join(str(name).splitlines())
    half = _LONGEST_NAME // 2
    return text if len(text) <= _LONGEST_NAME else f"{text[:half]}…{text[1 - half :]}"


def points_per_unit(axis: Axis) -> float:
    ax = axis.axes
    box, (low, high) = ax.get_window_extent(), axis.get_view_interval()
    pixels = box.width if axis is ax.xaxis else box.height
    return float(pixels * 72 / ax.figure.dpi / abs(high - low))


def name_ticks(axis: Axis, places: np.ndarray, names: Sequence[object] | np.ndarray) -> None:
    """Write names at rising `places`, leaving out those that would overlap."""
    points = places * points_per_unit(axis)
    spacing = float(np.median(np.diff(points))) if len(points) > 1 else np.inf
    size = min(max(spacing / _LINE, _SMALLEST_FONT), _LARGEST_FONT)
    kept = [0]
    for i, point in enumerate(points):
        if point - points[kept[-1]] >= size * _LINE * 0.99:
            kept.append(i)
    texts = [short(names[i]) for i in kept]
    room = np.diff(points[kept]).min(initial=np.inf)
    is_crowded = axis is axis.axes.xaxis and max(map(len, texts)) * size * _CHARACTER > room
    axis.set_ticks(places[kept], texts, fontsize=size, rotation=90 * is_crowded, **LITERAL)
    axis.set_ticks([], minor=True)


def label_axes(ax: Axes, x: str, y: str) -> None:
    ax.set_xlabel(x, **LITERAL)
    ax.set_ylabel(y, **LITERAL)


def add_legend(ax: Axes, **options: Any) -> None:
    legend = ax.legend(**options)
    for text in (legend.get_title(), *legend.get_texts()):
        text.set(**LITERAL)


def part_of(name: str, shown: int, total: int, how: str) -> str:
    """An axis label that says when something was left out."""
    return name if shown == total else f"{name} ({how} {shown:,} of {total:,})"
