"""The results of `confidence_interval` and `paired_test`."""

from __future__ import annotations

import math
from dataclasses import dataclass, fields
from typing import Any

from .._results import Plotted, Report
from .._tables import Columns, Tabular

_MOST_DIGITS = 8


class _Intervals(Tabular, Plotted):
    """Some reports, of which the first has the values, and their `level`."""

    _drawn_by = "intervals"
    level: float

    def _columns(self) -> dict[str, list[Any]]:
        names = [field.name for field in fields(self) if field.name != "level"]  # type: ignore[arg-type]
        flat = {name: getattr(self, name).to_dict() for name in names}
        return {"index": [*flat["low"]]} | {name: [*x.values()] for name, x in flat.items()}

    def _shown(self) -> tuple[Columns, list[str]]:
        columns = self._columns()
        title = list(columns)[1]
        texts = [*map(_with_margin, columns[title], columns["low"], columns["high"])]
        shown = {"index": columns["index"], title: texts}
        if "pvalue" in columns:
            shown["pvalue"] = [f"{x:.2g}" for x in columns["pvalue"]]
        return shown, [f"Margins of {100 * self.level:g}% intervals."]


def _with_margin(value: float, low: float, high: float) -> str:
    """With three decimals, or as many more as show two digits of the margin."""
    margin = max(high - value, value - low)
    digits = 1 - math.floor(math.log10(margin)) if 10**-_MOST_DIGITS < margin < 0.01 else 3
    return f"{value:.{digits}f} ± {margin:.{digits}f}"


@dataclass(frozen=True, repr=False, eq=False)
class ConfidenceInterval(_Intervals):
    """The result of `confidence_interval`. It prints as ``0.814 ± 0.012``.

    Attributes
    ----------
    estimate, stderr : Report
        Each index of all the objects, and its standard error.
    low, high : Report
        The ends of the interval, within the index's range.
    level : float
    """

    estimate: Report
    stderr: Report
    low: Report
    high: Report
    level: float


@dataclass(frozen=True, repr=False, eq=False)
class PairedTestResult(_Intervals):
    """The result of `paired_test`.

    Attributes
    ----------
    difference, stderr : Report
        Each index of `a` less that of `b`, and its standard error.
    low, high : Report
        The ends of the difference's interval.
    pvalue : Report
        Two-sided, and not adjusted for the number of indices or heads.
    level : float
    """

    difference: Report
    stderr: Report
    low: Report
    high: Report
    pvalue: Report
    level: float
