"""An index over the values of a clusterer's parameter."""

from __future__ import annotations

from textwrap import fill
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.markers import CARETUP, MarkerStyle
from matplotlib.ticker import MaxNLocator

from .._backend.placement import Array, to_host
from .._core.options import check_choice
from .._inputs.params import along_axis, are_numbers
from ..significance.gap import GapResult
from ..significance.sweep import SweepResult
from ..stability.result import InstabilityResult
from ._canvas import BLUE, VERMILION, add_legend, axes_for, label_axes, name_ticks, short

# Up to so many whole numbers each get a tick.
_MOST_TICKS = 20
_NOTE_WIDTH = 36


class _Curve(NamedTuple):
    param_name: str
    params: list[Any]
    title: str
    values: Array
    stderr: Array
    choice_name: str
    choice: Any
    note: str = ""


def curve(
    result: SweepResult | GapResult | InstabilityResult,
    ax: Axes | None = None,
    *,
    index: str | None = None,
) -> Axes:
    """Draw an index over k or another parameter, with a line at the chosen value.

    A band shows one standard error, where the result has one. On an instability curve the stable
    parameters have filled markers, the local minima a triangle and the candidates a numbered ring,
    and the legend gives the reason for the verdict. Values that are not finite leave a gap.

    Parameters
    ----------
    result : the result of `sweep`, `gap_statistic` or `instability`
    ax : matplotlib Axes, optional
    index : str, optional
        Which of a sweep's scores to draw; by default ``"within_ss"``.

    Examples
    --------
    >>> import concordant as cc
    >>> ax = curve(cc.sweep([1, 2, 4, 5], [1, 2, 4], rng=0))
    >>> ax.lines[0].get_ydata().tolist()
    [10.0, 1.0, 0.0]
    """
    shown = _read(result, index)
    order = along_axis(shown.params)
    params = [shown.params[i] for i in order]
    values = to_host(shown.values)[order]
    values = np.where(np.isfinite(values), values, np.nan)
    is_numeric = are_numbers(params) and np.isfinite(np.array(params, float)).all()
    x = np.array(params, float) if is_numeric else np.arange(len(params))

    ax = axes_for(ax)
    marker: dict[str, Any] = {"marker": "o", "markersize": 6 if len(x) <= 40 else 3, "color": BLUE}
    is_instability = isinstance(result, InstabilityResult)
    ax.plot(x, values, markerfacecolor="white" if is_instability else BLUE, **marker)
    if shown.stderr is not None:
        error = to_host(shown.stderr)[order]
        band = values - error, values + error
        ax.fill_between(x, *band, color=BLUE, alpha=0.2, linewidth=0, label="± 1 standard error")
    if isinstance(result, InstabilityResult):
        _mark_ranking(ax, result, params, np.stack([x, values]))
        filled = [param in result.stable for param in params]
        label = "Stable" if result.stable else "Stable: none"
        ax.plot(x[filled], values[filled], linestyle="none", label=label, **marker)
    if shown.choice is not None:
        label = f"{shown.choice_name}: {shown.param_name} = {short(shown.choice)}"
        ax.axvline(x[params.index(shown.choice)], color=VERMILION, linestyle="--", label=label)

    ax.update_datalim(np.stack([x, x], axis=1), updatey=False)  # Gaps at the ends stay in view.
    ax.autoscale_view()
    if not is_numeric:
        name_ticks(ax.xaxis, x, params)
    elif (x % 1 == 0).all():
        few = np.ptp(x) < _MOST_TICKS
        ax.xaxis.set_major_locator(MaxNLocator(_MOST_TICKS + 2 if few else "auto", integer=True))
    label_axes(ax, shown.param_name, shown.title)
    if ax.get_legend_handles_labels()[0]:
        title = fill(shown.note, _NOTE_WIDTH) or None
        add_legend(ax, loc="best", fontsize="small", title=title, title_fontsize="small")
    return ax


def _mark_ranking(
    ax: Axes, result: InstabilityResult, params: list[Any], points: np.ndarray
) -> None:
    """`points` (2, len(params)) are where the parameters lie on the curve."""
    (dip_x, dip_y), ranked = (
        points[:, [*map(params.index, chosen)]]
        for chosen in (result.local_minima, result.candidates)
    )
    label = "Local minima" if result.local_minima else "Local minima: none"
    ax.scatter(dip_x, dip_y, s=100, color="0.3", marker=MarkerStyle(CARETUP), label=label)
    label = f"Candidates: {', '.join(map(short, result.candidates))}"
    ax.scatter(ranked[0], ranked[1], s=170, facecolors="none", edgecolors=VERMILION, label=label)
    for rank, (x, y) in enumerate(ranked.T, 1):
        ax.annotate(str(rank), (x, y), (7, 7), textcoords="offset points", color=VERMILION)


def _read(result: object, index: str | None) -> _Curve:
    if isinstance(result, SweepResult):
        name = "within_ss" if index is None else index
        check_choice("index", name, result.scores)
        title, chosen = name, "Elbow of within_ss"
        if name == "within_ss":
            title, chosen = "Within sum of squares", "Elbow"
        scores = result.scores[name]
        return _Curve(result.param_name, result.params, title, scores, None, chosen, result.elbow)
    if not isinstance(result, GapResult | InstabilityResult):
        raise TypeError(
            "result must come from sweep, gap_statistic or instability, "
            f"not be a {type(result).__name__}."
        )
    if index is not None:
        raise ValueError("index chooses among the scores of a sweep. This result has one curve.")
    measured = result.values, result.stderr, "Best", result.best
    if isinstance(result, GapResult):
        return _Curve("k", result.ks, "Gap", *measured, " ".join(result._caveats()))
    title = f"Instability ({result.distance})"
    verdict = "No clusters" if result.best is None else "Clusters"
    return _Curve(result.param_name, result.params, title, *measured, f"{verdict}: {result.reason}")
