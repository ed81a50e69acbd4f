"""The Xie–Beni index: a fuzzy partition's compactness over the separation of its centres."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from .._backend.blocks import blocks, map_blocks
from .._backend.distances import cancellation_limit
from .._backend.job import Job
from .._backend.ops import (
    join,
    lookup_rows,
    matmul,
    ratio,
    sum_of_squares,
    total,
    widen,
)
from .._backend.placement import Array, ArrayLike, namespace, place
from .._backend.threads import split, thread_count
from .._backend.tiles import tiles_for
from .._inputs.arrays import as_array
from .._inputs.clustering import Clustering, read_clustering, score_clustering
from .._inputs.features import Features, read_features
from .._inputs.labels import Labels
from .._inputs.memberships import Memberships
from .._inputs.options import Noise, check_number
from .._subject import blank_empty, in_float64, nan_where
from .clusters import where_defined
from .dispersion import resolved
from .moments import moments_of
from .rivals import rivals_of_centres

_NAME = "Xie–Beni"


@in_float64
def xie_beni(clustering: Clustering, centres: Features | None = None, m: float = 2.0) -> Array:
    u, points = clustering.partition, clustering.coordinates.values
    xp, origin = namespace(points), widen(points[:, :1, :])
    given = None if centres is None else _in_coordinates_of(centres, clustering.data) - origin
    if isinstance(u, Memberships):
        means, masses, compactness = _fuzzy_moments(points, origin, u, m, given)
    elif given is not None:
        means, masses = given, widen(u.sizes())
        compactness = _squares_to_own(points, origin, u, given)
    else:
        return _of_centroids(clustering)
    used = masses > 0 if given is None else xp.isfinite(given[..., 0])
    gap = _least_gap(means, used, partial(_squared_gaps, means), clustering.job)
    gap = resolved(gap, xp.sqrt(ratio(compactness, total(masses), if_empty=0.0)))
    score = ratio(compactness / u.n, gap**2, if_empty=xp.inf)
    undefined = (xp.count_nonzero(used, axis=1) < 2) | ((compactness == 0) & (gap == 0))
    reason = f"{_NAME} needs 2 clusters, and points that are not all equal"
    return nan_where(undefined, score, reason)


def _of_centroids(clustering: Clustering) -> Array:
    moments = moments_of(clustering)
    xp, variance = namespace(moments.points), moments.within / clustering.n
    used = moments.clusters.sizes > 0
    gap = _least_gap(moments.centroids(), used, moments.squared_gaps, clustering.job)
    score = ratio(variance, resolved(gap, xp.sqrt(variance)) ** 2, if_empty=xp.inf)
    return where_defined(clustering, score, moments.coincide, _NAME)


def _least_gap(
    centres: Array, used: Array, squared_gaps: Callable[[Array], Array], job: Job
) -> Array:
    xp, rivals = namespace(centres), rivals_of_centres(centres, used, job)
    return xp.sqrt(xp.min(xp.where(used, squared_gaps(rivals), xp.inf), axis=1))


def _squared_gaps(centres: Array, others: Array) -> Array:
    return sum_of_squares(centres - lookup_rows(centres, others))


def _squares_to_own(points: Array, origin: Array, labels: Labels, centres: Array) -> Array:
    def add(objects: slice) -> Array:
        own = lookup_rows(centres, labels.codes[:, objects])
        return total(sum_of_squares(points[:, objects, :] - origin - own))

    width = max(centres.shape[0], labels.batch) * centres.shape[2]
    return sum(map_blocks(add, blocks(labels.n, width, points), points))


def _fuzzy_moments(
    points: Array, origin: Array, u: Memberships, m: float, centres: Array
) -> tuple[Array, Array, Array]:
    """The centres (B, k, d) relative to `origin`, their weights (B, k), and Σ u^m ‖x − centre‖²."""
    xp, batch, d = namespace(points), max(points.shape[0], u.batch), points.shape[2]
    parts = blocks(u.n, batch * max(u.size, d), points)

    def add_up(work: Callable[[Array, Array], tuple[Array, ...]]) -> list[Array]:
        def run(share: slice) -> list[Array]:
            sums: list[Array] = []
            for objects in parts[share]:
                terms = work(widen(points[:, objects, :]) - origin, (u.block(objects) ** m).mT)
                sums = [a + b for a, b in zip(sums, terms)] if sums else list(terms)
            return sums

        shares = map_blocks(run, split(len(parts), thread_count()), points)
        return [sum(terms) for terms in zip(*shares)]

    def moments(x: Array, weights: Array) -> tuple[Array, ...]:
        norms = sum_of_squares(x)
        scalars = xp.stack([xp.ones_like(norms), norms], axis=2)
        return matmul(weights, x), matmul(weights, scalars)

    sums, scalars = add_up(moments)
    masses, squares = scalars[..., 0], total(scalars[..., 1])
    means = ratio(sums, masses[..., None], if_empty=0.0)
    centres = means if centres is None else centres
    compactness = squares + total(
        masses * (sum_of_squares(means - centres) - sum_of_squares(means))
    )
    if bool(xp.any(compactness < cancellation_limit(squares))):
        tiles = tiles_for(centres, d, "sqeuclidean", batch * u.n * u.size)
        (compactness,) = add_up(lambda x, weights: (total(weights * tiles.distances(centres, x)),))
    return centres, masses, compactness


def _in_coordinates_of(centres: Features, data: Features) -> Array:
    centres = centres.moved(place(data.values))
    scale = centres.unit / data.unit
    origins = [0.0 if f.origin is None else f.origin for f in (centres, data)]
    return widen(centres.values) * scale + (origins[0] * scale - origins[1])


def _check_centres(centres: Array, clustering: Clustering) -> None:
    expected = clustering.partition.size, clustering.data.d
    if tuple(centres.shape[1:]) != expected or centres.shape[0] not in (1, clustering.batch):
        shape = tuple(centres.shape[1:] if centres.shape[0] == 1 else centres.shape)
        raise ValueError(
            f"centers has shape {shape}, but it needs one row for each cluster of U and one "
            f"column for each feature of X: {expected}, or one such matrix for each batch row."
        )


def xie_beni_score(
    X: ArrayLike,
    U: ArrayLike,
    centers: ArrayLike = None,
    m: float = 2.0,
    *,
    noise: Noise = "cluster",
    progress: bool = True,
) -> Array:
    """Σ u^m ‖x − h‖² / (n · min ‖h − h′‖²), over all objects x and centres h.

    From 0 up; lower is better. It is inf if two centres coincide, and NaN with an
    `UndefinedIndexWarning` for one cluster, equal points, or labels that are all distinct.
    Cost: O(nkd).

    Parameters
    ----------
    X : array of shape (n, d), (n,) or (B, n, d)
        The data.
    U : array of shape (n, k) or (B, n, k)
        Memberships, or labels.
    centers : array of shape (k, d) or (B, k, d), optional
        One for each column of `U`, or for each distinct label in sorted order. By default, the
        means weighted by u^m; a cluster without any weight then has none.
    m : float
        The fuzzifier, at least 1.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means, if `U` holds labels.
    progress : bool
        Whether long work may show a progress bar.

    Returns
    -------
    array of shape () or (B,)

    References
    ----------
    Xie and Beni (1991), A validity measure for fuzzy clustering.

    Examples
    --------
    >>> U = [[0.9, 0.1], [0.8, 0.2], [0.2, 0.8], [0.1, 0.9]]
    >>> round(float(xie_beni_score([1, 2, 4, 5], U)), 4)
    0.0426
    """
    m = check_number("m", m, least=1.0)
    if centers is None:
        return score_clustering(partial(xie_beni, m=m), X, U, noise, progress, name="U")
    given = as_array(centers, "centers")
    clustering, delivery = read_clustering(X, U, noise, name="U", job=Job(progress), others=[given])
    centres = read_features(given, "centers")
    if not (u := clustering.partition).from_memberships:
        # From here on, a code is a row of the centres.
        clustering.partition = u.hardened().compacted()
    _check_centres(centres.values, clustering)
    scores = []
    for rows in clustering.chunks():
        chunk, empty = clustering.chunk(rows)
        score = xie_beni(chunk, centres.rows(rows), m)
        scores.append(score if empty is None else blank_empty(empty, score))
    return delivery.give(join(scores))
