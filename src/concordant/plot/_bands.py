"""Objects in the order of their clusters, thinned to as many as a picture can show."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._backend.placement import to_host
from .._core.labels import Labels


class Bands(NamedTuple):
    """The cluster `names[c]` holds `objects[edges[c] : edges[c + 1]]`, out of `total` in all."""

    objects: np.ndarray
    edges: np.ndarray
    names: np.ndarray
    total: int

    @property
    def centres(self) -> np.ndarray:
        """The middle of each band, if the i-th object is drawn at i."""
        return (self.edges[:-1] + self.edges[1:] - 1) / 2


def bands_of(labels: Labels, most: int, within: np.ndarray | None = None) -> Bands:
    """Take evenly spaced objects, so that clusters keep their proportions.

    Each cluster is in the order of `within`, or else of the data. Noise singletons share a band.
    """
    codes = np.minimum(to_host(labels.codes)[0], labels.named)
    order = np.lexsort((codes,) if within is None else (within, codes))
    if labels.present is not None:
        order = order[to_host(labels.present)[0][order]]
    if (total := len(order)) == 0:
        raise ValueError('noise="drop" left no objects to plot.')
    if total > most:
        order = order[(2 * np.arange(most) + 1) * total // (2 * most)]
    used, starts = np.unique(codes[order], return_index=True)
    return Bands(order, np.append(starts, len(order)), labels.label_values()[used], total)
