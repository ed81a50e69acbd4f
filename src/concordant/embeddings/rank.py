"""How many directions the data span: the check for a collapsed embedding."""

from __future__ import annotations

from collections.abc import Iterator

from .._backend.blocks import batches, require_room
from .._backend.ops import at_least, join, matmul, ratio, total
from .._backend.placement import (
    Array,
    ArrayLike,
    Placement,
    has_float64,
    namespace,
    to_device_of,
    widen,
)
from .._backend.sparse import Sparse, compacted
from .._core.clustering import Clustering
from .._core.features import Features
from .._core.job import Job
from .._core.sparse_features import SparseFeatures
from .._inputs.queries import read_searched
from ..internal.fuzziness import entropies

MOST_SPARSE_SIDE = 4096
# The root of an eigenvalue below this share of the largest has lost too many digits.
_SMALL = 2.0**-26
# Below this density, a sparse product beats a dense one.
_THIN = 0.04


def _tall(data: SparseFeatures) -> Sparse:
    matrix = compacted(data.matrix)
    return matrix if matrix.shape[0] >= matrix.shape[1] else matrix.T.tocsr()


def _tall_blocks(data: Features, job: Job) -> Iterator[Array]:
    """Runs of rows (B, m, side) of the data or their transpose, whichever has fewer columns."""
    if isinstance(data, SparseFeatures):
        matrix = _tall(data)
        for rows in job.track(batches(matrix.shape[0], matrix.shape[1], data.array), "Rank"):
            yield matrix[rows].toarray()[None, ...]
        return
    values, is_wide = data.dense(), data.d > data.n
    length, side = max(data.n, data.d), min(data.n, data.d)
    # A block shorter than it is wide would spend its time adding to the sum.
    for part in job.track(batches(length, min(data.batch * side, 2**11), values), "Rank"):
        features, objects = (part, slice(None)) if is_wide else (slice(None), part)
        block = widen(values[:, objects, features])
        block = block if data.origin is None else block + data.origin[:, :, features]
        yield block.mT if is_wide else block


def _gram(data: Features, job: Job) -> Array:
    if isinstance(data, SparseFeatures):
        matrix = _tall(data)
        if matrix.nnz < _THIN * matrix.shape[0] * matrix.shape[1]:
            return (matrix.T @ matrix).toarray()[None, ...]
    return sum(matmul(block.mT, block) for block in _tall_blocks(data, job))


def _singular_values(data: Features, job: Job) -> Array:
    """From the eigenvalues of XᵀX, and again of X in the directions where those are too small."""
    xp, gram = namespace(data.array), _gram(data, job)
    squares = xp.linalg.eigvalsh(gram)
    is_small = squares < _SMALL * xp.max(squares, axis=1, keepdims=True)
    if not (most := int(xp.max(xp.count_nonzero(is_small, axis=1)))):
        return xp.sqrt(squares)
    # They come in rising order.
    axes = xp.where(is_small[:, None, :most], xp.linalg.eigh(gram)[1][:, :, :most], 0.0)
    rest = (matmul(block, axes) for block in _tall_blocks(data, job))
    small = xp.linalg.eigvalsh(sum(matmul(block.mT, block) for block in rest))
    return xp.sqrt(join([at_least(small, 0.0), xp.where(is_small, 0.0, squares)], axis=1))


def is_small_enough(data: Features) -> bool:
    return not data.is_sparse or min(data.n, data.d) <= MOST_SPARSE_SIDE


def _rank_of(data: Features, job: Job) -> Array:
    if not is_small_enough(data):
        raise ValueError(
            f"X is sparse and {data.n:,} by {data.d:,}, but effective_rank decomposes a dense "
            f"square of its shorter side, which can be at most {MOST_SPARSE_SIDE:,}. Pass a sample "
            "of the rows."
        )
    side = min(data.n, data.d)
    require_room((data.batch, side, side), 32, data.array, "Pass a sample of the rows.")
    values = _singular_values(data if has_float64(data.array) else data.moved(Placement()), job)
    xp, sums = namespace(values), total(values)
    rank = xp.exp(entropies(ratio(values, sums[:, None], 0.0), xp.ones_like(sums)))
    return to_device_of(xp.where(sums > 0, rank, 0.0), data.array)


def rank(clustering: Clustering) -> Array:
    data = clustering.coordinates
    if rank not in data.memo:
        data.memo[rank] = _rank_of(data, clustering.job)
    return namespace(data.memo[rank]).broadcast_to(data.memo[rank], (clustering.batch,))


def effective_rank(X: ArrayLike, *, progress: bool = True) -> Array:
    """exp of the entropy of the singular values of `X`, scaled to sum to 1. `X` is not centred.

    From 1, for data on one line through the origin, to min(n, d); a fall shows an embedding that
    collapses. Data that are all 0 have the rank 0. Cost: O(nd · min(n, d)).

    Parameters
    ----------
    X : array of shape (n, d), (n,) or (B, n, d), or sparse matrix
        The shorter side of a sparse matrix can be at most 4,096.
    progress : bool
        Whether long work may show a progress bar.

    Returns
    -------
    array of shape () or (B,)

    References
    ----------
    Roy and Vetterli (2007), The effective rank: a measure of effective dimensionality.

    Examples
    --------
    >>> round(float(effective_rank([[1, 0, 0], [0, 1, 0], [1, 1, 0], [1, -1, 0]])), 9)
    2.0
    """
    data, _, delivery = read_searched(X, None, "euclidean")
    job, parts = Job(progress), batches(data.batch, data.n * data.d, data.array)
    return delivery.give(join([_rank_of(data.rows(rows), job) for rows in parts]))
