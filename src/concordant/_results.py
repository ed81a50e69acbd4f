"""How results print."""

from __future__ import annotations

from dataclasses import fields
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from array_api_compat import is_array_api_obj

from ._backend.placement import Array, to_host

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

    def __repr__(self) -> str:
        width = max(map(len, self), default=0)
        return "\n".join(f"{name:<{width}}  {describe(value)}" for name, value in self.items())
