"""Every Triton kernel's twin, with the settings that it is compiled for."""

from itertools import product

from concordant._backend import (
    centers,
    counting,
    deviations,
    distances,
    nearest,
    pair_gradients,
    pair_pass,
    routes,
    shares,
    tile_statistics,
    tiles,
)
from concordant._backend.tile_statistics import GATHERED, MEANS

METRICS = ("euclidean", "sqeuclidean", "manhattan")
SETTINGS = {
    counting.tally_pairs: [()],
    counting.pairs_of_cells: [()],
    shares.sum_rows_widely: [()],
    deviations.sum_deviations: [()],
    deviations.square_residuals: [()],
    shares.screen_rows: [()],
    shares.share_columns: [()],
    centers.Runs: [()],
    pair_pass.Strips: [(False,), (True,)],
    distances.manhattan_columns: [()],
    pair_gradients.tile_gradients: [()],
    tiles.Tiles: [("euclidean",)],
    nearest.find_nearest: [
        *product(METRICS[1:], [3], [32, 64]),
        *product(["sqeuclidean"], [40], [32, 64]),
    ],
    tile_statistics.Tiler: [
        *product(METRICS, [3], [tuple(GATHERED)]),
        *product(["euclidean"], [3, 40], [(MEANS,)]),
        ("sqeuclidean", 40, tuple(GATHERED)),
    ],
}
VARIANTS = [
    (twin, dtype, variant)
    for twin, variants in SETTINGS.items()
    for dtype, variant in product(routes.COSTS[twin.__name__].triton, variants)
]
