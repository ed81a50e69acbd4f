"""`Tiles` by the kernel for differences."""

from .. import tiles
from ..placement import Array
from .distances import padded, to_padded

# Up to this many coordinates, a product's launches and repairs take longer than differences do.
_FEW_COORDINATES = 2**32


class Tiles(tiles.Tiles):
    few_features = 32

    def distances(self, a: Array, b: Array) -> Array:
        coordinates = max(a.shape[0], b.shape[0]) * a.shape[1] * b.shape[1] * a.shape[2]
        if coordinates <= _FEW_COORDINATES:
            return self._by_differences(a.mT, b.mT)
        return super().distances(a, b)

    def _by_differences(self, a: Array, b: Array) -> Array:
        return to_padded(a, padded(b), b.shape[2], self.metric)
