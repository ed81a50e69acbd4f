"""How results print."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from array_api_compat import is_array_api_obj

from ._backend.placement import Array, to_host
from ._tables import as_frame, as_html

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_VALUES_SHOWN = 20


def describe(value: Any) -> str:
    """A value on one line. Large arrays show their shape, and are not copied to the host."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {describe(item)}" for key, item in value.items()) + "}"
    if not is_array_api_obj(value):
        return repr(value)
    if np.prod(value.shape) > _MOST_VALUES_SHOWN:
        return f"<array of shape {tuple(value.shape)}>"
    text = np.array2string(to_host(value), separator=", ", formatter={"float": "{:.6g}".format})
    return " ".join(text.split())


class Result:
    """Base of the result classes: `@dataclass(frozen=True, repr=False, eq=False)`."""

    def __repr__(self) -> str:
        shown = [field.name for field in fields(self) if field.repr]  # type: ignore[arg-type]
        lines = [f"    {name}={describe(getattr(self, name))}," for name in shown]
        return "\n".join([f"{type(self).__name__}(", *lines, ")"])


class Plotted(Result):
    """A result that the function of `concordant.plot` named `_drawn_by` can draw."""

    _drawn_by: ClassVar[str]

    def plot(self, ax: Axes | None = None, **options: Any) -> Axes:
        """Draw it by its function in `concordant.plot`, with its options, and return the axes."""
        from . import plot

        return getattr(plot, self._drawn_by)(self, ax=ax, **options)


class Report(dict[str, Array]):
    """A dict from index name to value, which prints as a table."""

    def to_dict(self) -> dict[str, Any]:
        """Plain floats, for JSON, YAML or a logger. A batch gets the keys "name/0", "name/1", …"""
        return flattened({name: _on_host(value) for name, value in self.items()}, _as_number)

    def to_frame(self) -> Any:
        """A pandas DataFrame with a column for each index, and a row for each partition."""
        columns = [np.atleast_1d(_on_host(value)) for value in self.values()]
        return as_frame(dict(zip(self, np.broadcast_arrays(*columns))))

    def __repr__(self) -> str:
        width = max(map(len, self), default=0)
        return "\n".join(f"{name:<{width}}  {describe(value)}" for name, value in self.items())

    def _repr_html_(self) -> str:
        return as_html({"index": [*self], "value": [*map(describe, self.values())]})


def flattened(scores: Mapping[str, Any], convert: Callable[[Any], Any]) -> dict[str, Any]:
    """With a key "name/row" for each row of a batch."""
    flat: dict[str, Any] = {}
    for name, value in scores.items():
        if getattr(value, "ndim", 0):
            flat |= flattened({f"{name}/{row}": x for row, x in enumerate(value)}, convert)
        else:
            flat[name] = convert(value)
    return flat


def _on_host(value: Any) -> Any:
    return to_host(value) if is_array_api_obj(value) else value


def _as_number(value: Any) -> Any:
    return float(value) if isinstance(value, np.generic | np.ndarray) else value
