"""The public k-means."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from .._backend.ops import cast
from .._backend.placement import Array, ArrayLike, Placement, namespace, place
from .._backend.random import Random, Seed
from .._core.features import Features, largest_magnitude, unit_for
from .._core.job import Job
from .._core.scoring import Delivery
from .._inputs.features import as_data, read_features
from .._inputs.params import plain
from .._results import Result
from .lloyd import MOST_ITERATIONS, RESTARTS, nearest_centers
from .settings import KMeansMetric, Settings, check_k, with_scales

# In the data's unit. Beyond it, the squares of centres could overflow.
_FARTHEST = 2.0**48


@dataclass(frozen=True, repr=False, eq=False)
class KMeansResult(Result):
    """The result of `kmeans`. A batch of data sets adds a leading axis to each field.

    Attributes
    ----------
    labels : array of shape (n,)
        The number of each object's nearest centre.
    centers : array of shape (k, d)
    inertia : 0-d array
        The sum of the squared distances to the nearest centres, or of the cosine distances.
    metric : str
    """

    labels: Array
    centers: Array
    inertia: Array
    metric: KMeansMetric = field(default="euclidean", repr=False)

    def predict(self, X: ArrayLike) -> Array:
        """Label other data by the nearest centre, in the library and on the device of `X`.

        Parameters
        ----------
        X : array of shape (m,), (m, d) or (B, m, d)

        Returns
        -------
        array of shape (m,) or (B, m)

        Examples
        --------
        >>> kmeans([1, 2, 4, 5], 2, init=[0, 9]).predict([0, 3.1, 7]).tolist()
        [0, 1, 1]
        """
        features, placement = _read(X)
        centers = _read_centers(self.centers, "centers", features, placement)
        values, scales = features.dense(), None
        if self.metric == "cosine":
            (values, scales), starts = with_scales(features, "X"), centers.dense()
        else:
            features, starts = _in_one_frame(features, centers)
            values = features.dense()
        batch = max(features.batch, centers.batch)
        labels = nearest_centers(
            *(x if x is None else _for_each(x, batch) for x in (values, starts, scales))
        )
        return Delivery(placement, features.batched or centers.batched).give(labels)


def kmeans(
    X: ArrayLike,
    k: int,
    n_init: int = RESTARTS,
    rng: Seed = None,
    *,
    metric: KMeansMetric = "euclidean",
    init: ArrayLike = None,
    max_iter: int = MOST_ITERATIONS,
    progress: bool = True,
) -> KMeansResult:
    """Cluster by k-means on the device of `X`, all restarts and data sets together.

    Each restart is seeded by greedy k-means++ (Arthur and Vassilvitskii 2007) and takes Lloyd's
    steps, at O(nkd) each, until its centres' squared shifts sum to 1e-4 of the average feature's
    variance. A cluster that empties moves to the point farthest from its centre. With fewer than
    `k` distinct points, some labels stay unused. Over 32 centres of large data are seeded in
    rounds, which judge their candidates on a sample drawn by the distance to the centres so far.

    Parameters
    ----------
    X : array of shape (n,), (n, d) or (B, n, d)
        The data, or a batch of data sets. Reduce sparse data first, as a truncated SVD does.
    k : int
        The number of clusters, from 1 to n.
    n_init : int
        The number of restarts, up to 10,000. The one with the least inertia is kept.
    rng : None, int or generator
    metric : {"euclidean", "cosine"}
        ``"cosine"`` is spherical k-means (Dhillon and Modha 2001): rows count by their direction
        alone, none may be zero, and the centres have unit length.
    init : array of shape (k, d) or (B, k, d), optional
        Centres to start from, such as the last epoch's. There is then a single run, in which
        cluster j starts at ``init[j]``.
    max_iter : int
        The most steps that a restart may take.
    progress : bool
        Whether long work shows a bar.

    Returns
    -------
    KMeansResult

    Examples
    --------
    >>> import concordant as cc
    >>> result = cc.kmeans([1, 2, 4, 5], 2, rng=0)
    >>> sorted(result.centers[:, 0].tolist()), float(result.inertia)
    ([1.5, 4.5], 1.0)
    """
    settings, (features, placement) = Settings.checked(n_init, max_iter, metric), _read(X)
    k, starts = check_k(plain(k), features.n), None
    if isinstance(init, str):
        raise ValueError(f"init must be the centres, not {init!r}. Leave it out for k-means++.")
    if init is not None:
        given = _read_centers(init, "init", features, placement)
        if given.n != k or given.batch > features.batch:
            raise ValueError(
                f"init has {given.batch} × {given.n} centres, but {features.batch} data sets with "
                f"k={k} need the shape ({k}, {features.d}), or one such for each."
            )
        if settings.is_spherical:
            points, scales = with_scales(given, "init")
            starts = points * scales
        else:
            features, starts = _in_one_frame(features, given)
        starts = _for_each(starts, features.batch)
    fit = settings.fit(features, k, Random(rng, features.array), Job(progress), starts=starts)
    centers, inertia = cast(fit.centers, features.array.dtype), fit.inertia
    if settings.is_spherical:
        inertia = inertia / 2
    else:
        centers, inertia = features.restored(centers), features.restored_squares(inertia)
    give = Delivery(placement, features.batched).give
    return KMeansResult(give(fit.labels), give(centers), give(inertia), metric)


def _read(X: ArrayLike) -> tuple[Features, Placement]:
    x, arrays = as_data(X)
    placement = place(*arrays)
    features = read_features(x).moved(placement)
    features.dense()
    return features, placement


def _read_centers(given: ArrayLike, name: str, data: Features, placement: Placement) -> Features:
    centers = read_features(as_data(given, name)[0], name).moved(placement)
    if centers.d != data.d:
        raise ValueError(
            f"X has {data.d} features, but {name} has {centers.d}. Both need one row for each "
            "point: for a single one, pass [point]."
        )
    if 1 not in (centers.batch, data.batch) and centers.batch != data.batch:
        raise ValueError(f"X is a batch of {data.batch}, but {name} is one of {centers.batch}.")
    return centers


def _in_one_frame(data: Features, centers: Features) -> tuple[Features, Array]:
    """The data, and the centres (B, k, d) in their coordinates."""
    points = centers.restored(centers.dense())
    if (reach := largest_magnitude(points)) > _FARTHEST * data.unit:
        frame = replace(data, unit=unit_for(reach, data.array), origin=None)
        data = frame.holding(frame.coordinates_of(data.restored(data.block(slice(None)))))
    return data, data.coordinates_of(points)


def _for_each(x: Array, batch: int) -> Array:
    return namespace(x).broadcast_to(x, (batch, *x.shape[1:]))
