"""The Xie–Beni index: a fuzzy partition's compactness over the separation of its centres."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Annotated, TypeAlias

from .._backend.blocks import batches, blocks, map_blocks, require_room
from .._backend.distances import cancellation_limit
from .._backend.ops import (
    at_least,
    join,
    lookup_rows,
    matmul,
    ratio,
    row_sums,
    squared_norms,
    total,
)
from .._backend.placement import Array, ArrayLike, namespace, place, widen
from .._backend.segments import segment_sum
from .._backend.sparse import Targets, csr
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
from .._core.sparse_features import SparseFeatures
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
    if centres is None and isinstance(u, Labels):
        return _of_centroids(clustering)
    xp, origin = namespace(data.array), data.reference()
    given = None if centres is None else _in_coordinates_of(centres, data) - origin
    if isinstance(u, Labels):
        means, masses, squares = given, widen(u.sizes()), _squares_to_own(data, origin, u, given)
    elif isinstance(data, SparseFeatures):
        means, masses, squares = _sparse_fuzzy_moments(data, u, m, given)
    else:
        means, masses, squares = _fuzzy_moments(data, origin, u, m, given)
    used = masses > 0 if given is None else xp.isfinite(given[..., 0])
    rivals, compactness = rivals_of_centres(means, used, clustering.job), total(squares)
    variances = ratio(at_least(squares, 0.0), masses, if_empty=0.0)
    gap = _least_gap(_squared_gaps(means, rivals), rivals, variances, used)
    score = ratio(compactness / u.n, gap**2, if_empty=xp.inf)
    undefined = (xp.count_nonzero(used, axis=1) < 2) | ((compactness == 0) & (gap == 0))
    reason = f"{_NAME} needs 2 clusters, and points that are not all equal"
    return nan_where(undefined, score, reason)


def _of_centroids(clustering: Clustering) -> Array:
    moments = moments_of(clustering)
    rivals, variances = moments.rivals(clustering.job), moments.cluster_means(moments.residuals)
    gap = _least_gap(moments.squared_gaps(rivals), rivals, variances, moments.clusters.sizes > 0)
    score = ratio(moments.within / clustering.n, gap**2, if_empty=float("inf"))
    return where_defined(clustering, score, moments.coincide, _NAME)


def _least_gap(squared_gaps: Array, rivals: Array, variances: Array, used: Array) -> Array:
    """Of the gaps (B, k) from each centre to its rival."""
    xp = namespace(squared_gaps)
    gaps = resolved(xp.sqrt(squared_gaps), xp.sqrt(variances + lookup_rows(variances, rivals)))
    return xp.min(xp.where(used, gaps, xp.inf), axis=1)


def _squared_gaps(centres: Array, others: Array) -> Array:
    return squared_norms(centres - lookup_rows(centres, others))


def _squares_to_own(data: Features, origin: Array, labels: Labels, centres: Array) -> Array:
    """Σ‖x − centre‖² (B, k) of each cluster."""

    def squares(objects: slice) -> Array:
        own = lookup_rows(centres, labels.codes[:, objects])
        return squared_norms(data.block(objects) - origin - own)

    width = max(centres.shape[0], labels.batch) * centres.shape[2]
    parts = map_blocks(squares, blocks(labels.n, width, origin), origin)
    return segment_sum(join(parts, axis=1), labels.codes, labels.size)


def _sparse_fuzzy_moments(
    data: SparseFeatures, u: Memberships, m: float, centres: Array
) -> tuple[Array, Array, Array]:
    """`_fuzzy_moments` of one partition, relative to 0."""
    remedy = "Reduce X, or pass U.argmax(-1): the centroids of labels stay sparse."
    require_room((u.size, data.d), 40, data.array, remedy)
    parts = batches(u.n, u.size, data.array)
    masses: Array = sum((u.block(part) ** m).sum(axis=1) for part in parts)
    if centres is None:
        sums = sum((u.block(part)[0] ** m).T @ data.matrix[part] for part in parts)
        centres = ratio(sums, masses[..., None], if_empty=0.0)
    targets = Targets(csr(centres[0]))
    terms = (u.block(part) ** m * targets.squares(data.matrix[part]) for part in parts)
    return centres, masses, sum(term.sum(axis=1) for term in terms)


def _fuzzy_moments(
    data: Features, origin: Array, u: Memberships, m: float, centres: Array
) -> tuple[Array, Array, Array]:
    """The centres (B, k, d) from `origin`, and each one's Σ u^m and Σ u^m ‖x − centre‖²."""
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
    masses, squares = scalars[..., 0], scalars[..., 1]
    means = ratio(sums, masses[..., None], if_empty=0.0)
    centres = means if centres is None else centres
    compactness = squares + masses * (squared_norms(means - centres) - squared_norms(means))
    if bool(xp.any(total(compactness) < cancellation_limit(total(squares)))):
        tiles = tiles_for(centres, d, "sqeuclidean", batch * u.n * u.size)
        (compactness,) = add_up(
            lambda x, weights: (row_sums(weights * tiles.distances(centres, x)),)
        )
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
            f"centers has shape {(centres.batch, *shape) if centres.batched else shape}, but it "
            "needs one row for each cluster of U and one column for each feature of X: "
            f"{expected}, or one such matrix for each batch row."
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
    X : array of shape (n, d), (n,) or (B, n, d), or sparse matrix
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
