"""Columns of values as text, as HTML and as a data frame."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any, TypeAlias

import numpy as np

Columns: TypeAlias = Mapping[Any, Any] | Sequence[tuple[Any, Any]]
"""Sequences of one length, on the host, by heading. As pairs, headings may repeat."""

_MOST_ROWS = 40


def as_frame(data: Any, index: Any = None, columns: Any = None) -> Any:
    try:
        import pandas as pd
    except ModuleNotFoundError as error:
        message = "to_frame needs pandas. Run `pip install pandas`."
        raise ModuleNotFoundError(message, name="pandas") from error
    return pd.DataFrame(data, index, columns)


def _rows(columns: Columns) -> list[list[str]]:
    """The headings and the first rows, as text."""
    pairs = columns.items() if isinstance(columns, Mapping) else columns
    cells = [[str(name), *map(_cell, values[:_MOST_ROWS])] for name, values in pairs]
    is_cut = any(len(values) > _MOST_ROWS for _, values in pairs)
    return [*map(list, zip(*cells)), *[["…"] * len(cells)] * is_cut]


def _cell(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float | np.floating) else str(value)


def as_text(columns: Columns, notes: Sequence[str] = ()) -> str:
    rows = _rows(columns)
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join([*("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows), *notes])


def as_html(columns: Columns, notes: Sequence[str] = ()) -> str:
    def line(cells: Sequence[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    head, *body = _rows(columns) or [[]]
    table = (
        f"<thead>{line(head, 'th')}</thead><tbody>{''.join(line(r, 'td') for r in body)}</tbody>"
    )
    text = f"<table>{table}</table>" + "".join(f"<p>{escape(note)}</p>" for note in notes)
    # The classes keep a notebook from typesetting names that hold dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{text}</div>'


class Tabular:
    """A result that is a table, with some notes below it."""

    def _columns(self) -> Columns:
        raise NotImplementedError

    def _shown(self) -> tuple[Columns, Sequence[str]]:
        return self._columns(), ()

    def to_frame(self) -> Any:
        """The table as a pandas DataFrame."""
        return as_frame(self._columns())

    def __repr__(self) -> str:
        return as_text(*self._shown())

    def _repr_html_(self) -> str:
        return as_html(*self._shown())
