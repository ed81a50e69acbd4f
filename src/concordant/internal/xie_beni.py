"""The Xie–Beni index: a fuzzy partition's compactness over the separation of its centres."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Annotated, TypeAlias

from .._backend.blocks import blocks, map_blocks
from .._backend.distances import cancellation_limit
from .._backend.ops import lookup_rows, matmul, ratio, squared_norms, total
from .._backend.placement import Array, ArrayLike, namespace, place, widen
from .._backend.threads import split, thread_count
from .._backend.tiles import tiles_for
from .._core.clustering import Clustering
from .._core.features import Features
from .._core.job import Job
from .._core.labels import Labels
from .._core.memberships import Memberships
from .._core.options import Noise, bound, check_number
from .._core.scoring import nan_where, score_all
from .._core.shared import in_float64
from .._inputs.arrays import as_array
from .._inputs.clustering import read_clustering
from .._inputs.features import read_features
from .clusters import where_defined
from .dispersion import resolved
from .moments import moments_of
from .rivals import rivals_of_centres

_NAME = "Xie–Beni"

Fuzzifier: TypeAlias = Annotated[float, partial(check_number, least=1.0)]


@in_float64
def xie_beni(clustering: Clustering, m: Fuzzifier = 2.0) -> Array:
    u, data, centres = clustering.partition, clustering.coordinates, clustering.centres
    xp, origin = namespace(data.array), data.block(slice(0, 1))
    given = None if centres is None else _in_coordinates_of(centres, data) - origin
    if isinstance(u, Memberships):
        means, masses, compactness = _fuzzy_moments(data, origin, u, m, given)
    elif given is not None:
        means, masses = given, widen(u.sizes())
        compactness = _squares_to_own(data, origin, u, given)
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
    xp, variance = namespace(clustering.array), moments.within / clustering.n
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
    return squared_norms(centres - lookup_rows(centres, others))


def _squares_to_own(data: Features, origin: Array, labels: Labels, centres: Array) -> Array:
    def add(objects: slice) -> Array:
        own = lookup_rows(centres, labels.codes[:, objects])
        return total(squared_norms(data.block(objects) - origin - own))

    width = max(centres.shape[0], labels.batch) * centres.shape[2]
    return sum(map_blocks(add, blocks(labels.n, width, origin), origin))


def _fuzzy_moments(
    data: Features, origin: Array, u: Memberships, m: float, centres: Array
) -> tuple[Array, Array, Array]:
    """The centres (B, k, d) relative to `origin`, their weights (B, k), and Σ u^m ‖x − centre‖²."""
    xp, batch, d = namespace(origin), max(data.batch, u.batch), data.d
    parts = blocks(u.n, batch * max(u.size, d), origin)

    def add_up(work: Callable[[Array, Array], tuple[Array, ...]]) -> list[Array]:
        def run(share: slice) -> list[Array]:
            sums: list[Array] = []
            for objects in parts[share]:
                terms = work(data.block(objects) - origin, (u.block(objects) ** m).mT)
                sums = [a + b for a, b in zip(sums, terms)] if sums else list(terms)
            return sums

        shares = map_blocks(run, split(len(parts), thread_count()), origin)
        return [sum(terms) for terms in zip(*shares)]

    def moments(x: Array, weights: Array) -> tuple[Array, ...]:
        norms = squared_norms(x)
        scalars = xp.stack([xp.ones_like(norms), norms], axis=2)
        return matmul(weights, x), matmul(weights, scalars)

    sums, scalars = add_up(moments)
    masses, squares = scalars[..., 0], total(scalars[..., 1])
    means = ratio(sums, masses[..., None], if_empty=0.0)
    centres = means if centres is None else centres
    compactness = squares + total(masses * (squared_norms(means - centres) - squared_norms(means)))
    if bool(xp.any(compactness < cancellation_limit(squares))):
        tiles = tiles_for(centres, d, "sqeuclidean", batch * u.n * u.size)
        (compactness,) = add_up(lambda x, weights: (total(weights * tiles.distances(centres, x)),))
    return centres, masses, compactness


def _in_coordinates_of(centres: Features, data: Features) -> Array:
    centres = centres.moved(place(data.array))
    scale = centres.unit / data.unit
    origins = [0.0 if f.origin is None else f.origin for f in (centres, data)]
    return centres.block(slice(None)) * scale + (origins[0] * scale - origins[1])


def _check_centres(centres: Features, clustering: Clustering) -> None:
    expected, shape = (clustering.partition.size, clustering.data.d), (centres.n, centres.d)
    if shape != expected or centres.batch not in (1, clustering.batch):
        raise ValueError(
            f"centers has shape {(centres.batch, *shape) if centres.batched else shape}, but "
            " it needs one row for each cluster of U and one "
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
    formula, given = bound(xie_beni, m=m), [] if centers is None else [as_array(centers, "centers")]
    clustering, delivery = read_clustering(
        X, U, noise, name="U", hard=False, job=Job(progress), others=given
    )
    if given:
        if not (u := clustering.partition).from_memberships:
            # From here on, a code is a row of the centres.
            clustering.partition = u.hardened().compacted()
        clustering.centres = read_features(given[0], "centers")
        _check_centres(clustering.centres, clustering)
    return delivery.give(score_all(clustering, [formula])[0])
