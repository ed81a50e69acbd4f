"""`neighbors`, and the accuracy of their vote."""

from __future__ import annotations

from dataclasses import dataclass

from .._backend.blocks import batches
from .._backend.ops import as_int, cast, epsilon, lookup_rows, total
from .._backend.placement import Array, ArrayLike, namespace, widen
from .._backend.segments import segment_sum
from .._core.job import Job
from .._core.metrics import MetricLike, read_metric
from .._core.options import check_number
from .._inputs.queries import check_neighbor_count, read_labelled, read_searched
from .._results import Result
from .search import lists_of


@dataclass(frozen=True, repr=False, eq=False)
class Neighbors(Result):
    """The result of `neighbors`. A batch of data sets adds a leading axis to each field.

    Attributes
    ----------
    indices : array of shape (q, n_neighbors)
        For each query, the rows of `X` that are nearest to it, nearest first.
    distances : array of shape (q, n_neighbors)
    """

    indices: Array
    distances: Array


def neighbors(
    X: ArrayLike,
    n_neighbors: int,
    queries: ArrayLike = None,
    *,
    metric: MetricLike = "euclidean",
    progress: bool = True,
) -> Neighbors:
    """The exact nearest neighbours, on the device of `X` and without a matrix of all distances.

    Of objects at the same distance, the one with the lower index comes first. Distances are the
    same if they agree to 32 binary digits, so every backend gives the same lists. Cost: O(qnd).

    Parameters
    ----------
    X : array of shape (n, d), (n,) or (B, n, d), or sparse matrix
        The data, or with ``metric="precomputed"`` their distances, (n, n) or condensed.
    n_neighbors : int
        At most n, or n − 1 without `queries`.
    queries : array of shape (q, d), (q,) or (B, q, d), or sparse matrix, optional
        By default the objects of `X`, each of which is left out of its own list.
    metric : str or callable
        The distance between objects, as in `silhouette_score`.
    progress : bool
        Whether long work may show a progress bar.

    Returns
    -------
    Neighbors

    Examples
    --------
    >>> neighbors([0, 1, 2, 7], 2)
    Neighbors(
        indices=[[1, 2], [0, 2], [1, 0], [2, 1]],
        distances=[[1, 2], [1, 1], [1, 2], [5, 6]],
    )
    """
    distance = read_metric(metric)
    data, asking, delivery = read_searched(X, queries, distance)
    count = check_neighbor_count(n_neighbors, data.n, asking is None)
    found = lists_of(data, asking, distance, count, Job(progress))
    return Neighbors(delivery.give(found.indices), delivery.give(found.distances))


def knn_accuracy(
    X: ArrayLike,
    labels: ArrayLike,
    queries: ArrayLike = None,
    query_labels: ArrayLike = None,
    *,
    n_neighbors: int = 20,
    temperature: float = 0.07,
    progress: bool = True,
) -> Array:
    """The share of queries whose label wins the weighted vote of their nearest neighbours.

    Each neighbour by cosine votes for its label with the weight exp(similarity / temperature), and
    a tie goes to the label that sorts first. From 0 to 1; higher is better. Cost: O(qnd).

    Parameters
    ----------
    X : array of shape (n, d) or (B, n, d), or sparse matrix
        The embeddings that vote, usually those of the training set.
    labels : array of shape (n,) or (B, n)
        Their classes.
    queries : array of shape (q, d) or (B, q, d), or sparse matrix, optional
        The embeddings to classify. By default each object of `X` is, by the others.
    query_labels : array of shape (q,) or (B, q), optional
        The classes of the `queries`. One that `labels` lacks is never predicted.
    n_neighbors : int
    temperature : float
        The lower, the more that the nearest neighbour decides.
    progress : bool
        Whether long work may show a progress bar.

    Returns
    -------
    array of shape () or (B,)

    References
    ----------
    Wu, Xiong, Yu and Lin (2018), Unsupervised feature learning via non-parametric instance
    discrimination.

    Examples
    --------
    >>> X, labels = [[1, 0], [3, 1], [0, 2]], ["cat", "cat", "dog"]
    >>> float(knn_accuracy(X, labels, [[5, 1], [1, 4]], ["cat", "cat"], n_neighbors=3))
    0.5
    """
    if not check_number("temperature", temperature):
        raise ValueError("temperature must be above 0. For the nearest alone, pass n_neighbors=1.")
    (data, voters), (asking, truth), delivery = read_labelled(X, labels, queries, query_labels)
    count = check_neighbor_count(n_neighbors, data.n, asking is None)
    found = lists_of(data, asking, "cosine", count, Job(progress))
    batch, length = max(found.indices.shape[0], voters.shape[0], truth.shape[0]), truth.shape[1]

    def right(part: slice) -> Array:
        xp, distances = namespace(truth), widen(found.distances[:, part, :])
        indices = xp.reshape(found.indices[:, part, :], (distances.shape[0], -1))
        votes = xp.reshape(lookup_rows(voters, indices), (-1, *distances.shape[1:]))
        weights = xp.exp((distances[..., :1] - distances) / float(temperature))
        votes, weights = (xp.reshape(x, (-1, count)) for x in xp.broadcast_arrays(votes, weights))
        winners = xp.reshape(_winners(votes, weights), (-1, part.stop - part.start))
        return total(cast(winners == truth[:, part], xp.int8))

    return delivery.give(sum(map(right, batches(length, 8 * batch * count, truth))) / length)


def _winners(votes: Array, weights: Array) -> Array:
    """Each row's label (r,) with the most weight. However many classes there are, a row has few."""
    xp, count = namespace(votes), votes.shape[1]
    order = xp.argsort(votes, axis=1, stable=True)
    votes, weights = lookup_rows(votes, order), lookup_rows(weights, order)
    ranks = xp.cumulative_sum(as_int(votes[:, 1:] != votes[:, :-1]), axis=1, include_initial=True)
    sums = lookup_rows(segment_sum(weights, ranks, count), ranks)
    is_most = sums >= xp.max(sums, axis=1, keepdims=True) * (1 - count * epsilon(sums))
    return lookup_rows(votes, xp.argmax(cast(is_most, xp.int8), axis=1, keepdims=True))[:, 0]
