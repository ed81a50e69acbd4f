"""A matrix as an image with a colour bar."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from ._canvas import LITERAL

# Lightness alone carries the value, so it reads in grey and under any colour blindness.
_COLOURS = "Blues"


def draw_heatmap(ax: Axes, matrix: np.ndarray, title: str, scale: Normalize) -> None:
    """Cell (i, j) is centred on x = j, y = i."""
    image = ax.imshow(matrix, cmap=_COLOURS, norm=scale, origin="upper", aspect="auto")
    ax.grid(False)
    extend = "max" if (matrix > scale.vmax).any() else "neither"
    bar = ax.figure.colorbar(image, ax=ax, fraction=0.04, pad=0.02, aspect=30, extend=extend)
    bar.set_label(title, **LITERAL)


def ink_on(values: np.ndarray, scale: Normalize) -> np.ndarray:
    """The colours that can be read on cells of these values."""
    return np.where(scale(values) > 0.6, "white", "black")
