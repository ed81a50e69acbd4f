"""The options of the built-in k-means, which `kmeans` and the procedures share."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, TypeAlias, get_args

from .._backend.ops import cast, join, squared_norms
from .._backend.placement import Array, namespace, widen
from .._backend.random import Random
from .._core.features import Features, largest_magnitude, unit_for
from .._core.job import Job
from .._core.options import MOST_CLUSTERS, check_choice, check_count
from .lloyd import MOST_ITERATIONS, RESTARTS, Fit, fit_kmeans

KMeansMetric: TypeAlias = Literal["euclidean", "cosine"]

_MOST_RESTARTS = 10_000


class Settings(NamedTuple):
    restarts: int
    iterations: int
    is_spherical: bool

    @classmethod
    def checked(
        cls, n_init: int = RESTARTS, max_iter: int = MOST_ITERATIONS, metric: str = "euclidean"
    ) -> Settings:
        check_choice("metric", metric, get_args(KMeansMetric))
        restarts = check_count("n_init", n_init, most=_MOST_RESTARTS)
        return cls(restarts, check_count("max_iter", max_iter), metric == "cosine")

    def points(self, features: Features, name: str = "X") -> tuple[Array, Array]:
        """The `values` and `scales` of `Runs`."""
        return with_scales(features, name) if self.is_spherical else (features.dense(), None)

    def fit(
        self,
        features: Features,
        k: int,
        random: Random,
        job: Job,
        planned: int = 1,
        starts: Array = None,
        name: str = "X",
    ) -> Fit:
        values, scales = self.points(features, name)
        counts = self.restarts, self.iterations, planned
        return fit_kmeans(values, k, random, job, *counts, scales=scales, starts=starts)


def with_scales(features: Features, name: str) -> tuple[Array, Array]:
    """Points (B, n, d) in the user's directions, and the factors (B, n, 1) to unit length."""
    values = features.dense()
    if features.origin is not None:
        points = widen(values) + features.origin
        values = cast(points / unit_for(largest_magnitude(points), points), values.dtype)
    xp = namespace(values)
    lengths = xp.sqrt(join([*map(squared_norms, Features(values).each_block())], axis=1))
    is_zero = lengths < float(xp.finfo(values.dtype).smallest_normal)
    if bool(xp.any(is_zero)):
        row = int(xp.argmax(cast(xp.any(is_zero, axis=0), xp.int8)))
        raise ValueError(
            f'Row {row} of {name} is zero, so it has no direction for metric="cosine" to cluster '
            "by. Remove the rows of zeros."
        )
    return values, cast(1 / lengths, values.dtype)[..., None]


def check_k(k: Any, n: int, source: str = "X", name: str = "k") -> int:
    if check_count(name, k) > n:
        raise ValueError(
            f"{name}={k} is more than the {n} objects in {source}. Ask for fewer clusters."
        )
    return check_count(name, k, most=MOST_CLUSTERS)
