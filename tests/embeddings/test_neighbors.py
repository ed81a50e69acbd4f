from collections import Counter
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.neighbors import KNeighborsClassifier

import concordant as cc
from concordant._backend.cpu import nearest as kernels

PORTABLE = "euclidean sqeuclidean cosine manhattan correlation chebyshev hamming jaccard".split()  # noqa: SIM905


def distances_of(X, queries, metric):
    X, others = np.asarray(X, float), np.asarray(X if queries is None else queries, float)
    if metric == "jaccard":
        X, others = X != 0, others != 0
    matrix = cdist(others, X, "cityblock" if metric == "manhattan" else metric)
    if metric in ("cosine", "correlation"):
        matrix = np.nan_to_num(matrix, nan=1.0)
    if queries is None:
        np.fill_diagonal(matrix, np.inf)
    return matrix


def oracle(X, count, queries=None, metric="euclidean", digits=None):
    """Rounding to so many `digits` restores the ties that SciPy's own rounding breaks."""
    matrix = distances_of(X, queries, metric)
    order = np.argsort(matrix.round(digits) if digits else matrix, kind="stable")[:, :count]
    return order, np.take_along_axis(matrix, order, axis=1)


def check(backend, found, expected, dtype="f4"):
    backend.check(found.indices, expected[0])
    backend.check(found.distances, expected[1], 1e-5 if dtype == "f4" else 0)
    assert (np.diff(backend.host(found.distances)) >= 0).all()


@pytest.mark.parametrize("metric", PORTABLE)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_ties_go_to_the_lower_index_under_every_metric(backend, rng, metric, dtype):
    X, queries = (rng.integers(0, 3, (n, 5)).astype(dtype) for n in (70, 9))
    X[[3, 40]] = queries[2] = 0
    found = cc.neighbors(backend(X), 6, metric=metric)
    check(backend, found, oracle(X, 6, None, metric, 11), dtype)
    found = cc.neighbors(backend(X), 6, backend(queries), metric=metric)
    check(backend, found, oracle(X, 6, queries, metric, 11), dtype)


@pytest.mark.parametrize(("metric", "d"), [("euclidean", 2), ("euclidean", 40), ("cosine", 6)])
def test_lists_cross_blocks(backend, small_blocks, rng, metric, d):
    X = rng.normal(size=(45, d)).astype("f4")
    X[rng.integers(45, size=12)] = X[7]
    check(backend, cc.neighbors(backend(X), 3, metric=metric), oracle(X, 3, None, metric, 12))


@pytest.mark.parametrize("backend", ["kernels"], indirect=True)
@pytest.mark.parametrize("threads", [1, 2, 3])
@pytest.mark.parametrize(("n", "dtype"), [(2, "f4"), (65, "f8"), (193, "f4"), (701, "f4")])
def test_the_kernel_meets_every_pair_once(backend, rng, monkeypatch, threads, n, dtype):
    monkeypatch.setattr(kernels, "_SIDE", 64)
    monkeypatch.setattr(kernels, "_PAIRS_PER_ROUND", 1)
    monkeypatch.setattr(kernels, "thread_count", lambda: threads)
    X = rng.normal(size=(n, 9)).astype(dtype)
    for count, queries in (n - 1, None), (min(5, n - 1), None), (n, X[::3] + 1):
        found = cc.neighbors(X, count, queries, metric="manhattan")
        check(backend, found, oracle(X, count, queries, "manhattan"), dtype)


def test_near_ties_that_float32_cannot_order(backend, rng):
    directions = rng.normal(size=(60, 50))
    X = (directions / np.linalg.norm(directions, axis=1, keepdims=True)).astype("f4")
    X[12:] *= np.linspace(2, 3, 48, dtype="f4")[:, None]
    exact = [sum(Fraction(float(x)) ** 2 for x in row) for row in X]
    order, origin = sorted(range(60), key=exact.__getitem__), backend(np.zeros((1, 50), "f4"))
    assert min(np.diff([float(exact[i]) for i in order])) > 2e-10
    for count in (5, 35):
        backend.check(cc.neighbors(backend(X), count, origin).indices, [order[:count]])


def test_equal_points_list_the_first_others(backend):
    found = cc.neighbors(backend(np.full((30, 4), 0.1, "f4")), 2)
    backend.check(found.indices, [[1, 2], [0, 2]] + [[0, 1]] * 28)
    assert not backend.host(found.distances).any()


@pytest.mark.parametrize(("scale", "shift"), [(1, 1e4), (1e-20, 0), (1e20, 0), (1e9, 1e12)])
def test_lists_ignore_shift_and_units(backend, rng, scale, shift):
    X, queries = ((rng.normal(size=(n, 20)) * scale + shift).astype("f4") for n in (40, 5))
    for others in (None, queries):
        indices, distances = oracle(X, 4, others)
        found = cc.neighbors(backend(X), 4, others if others is None else backend(others))
        backend.check(found.indices, indices)
        np.testing.assert_allclose(backend.host(found.distances), distances, rtol=1e-5)


def test_tight_clusters_far_apart(backend, rng):
    X = (rng.normal(size=(4, 64))[np.arange(80) % 4] * 1e3 + rng.normal(size=(80, 64))).astype("f4")
    check(backend, cc.neighbors(backend(X), 5), oracle(X, 5))


def test_ready_distances_and_batches(backend, rng):
    sets = rng.integers(0, 9, (2, 25, 2)).astype(float)
    expected = [oracle(X, 4, metric="manhattan") for X in sets]
    found = cc.neighbors(backend(sets), 4, metric="manhattan")
    check(backend, found, np.stack(expected, axis=1))
    condensed = pdist(sets[0], "cityblock")
    for given in (condensed, squareform(condensed)):
        check(backend, cc.neighbors(backend(given), 4, metric="precomputed"), expected[0])


@pytest.mark.parametrize("metric", [*PORTABLE, "canberra"])
def test_sparse_data_give_the_lists_of_dense(rng, metric):
    X, queries = (rng.integers(1, 4, (n, 12)) * (rng.random((n, 12)) < 0.3) for n in (50, 6))
    for data, others in (
        (sparse.csr_array(X), None),
        (sparse.coo_matrix(X), queries),
        (X, sparse.csr_array(queries)),
    ):
        indices, distances = oracle(X, 5, others if others is None else queries, metric, 11)
        found = cc.neighbors(data, 5, others, metric=metric)
        np.testing.assert_array_equal(found.indices, indices)
        np.testing.assert_allclose(found.distances, distances, atol=1e-12)


def test_a_metric_of_the_host_is_fitted_to_the_data_alone(rng):
    X, queries = rng.normal(size=(30, 3)) * [1, 10, 100], rng.normal(size=(4, 3)) * 50
    expected = cdist(queries, X, "seuclidean", V=X.var(axis=0, ddof=1))
    found = cc.neighbors(X, 30, queries, metric="seuclidean")
    np.testing.assert_allclose(found.distances, np.sort(expected))
    own = cc.neighbors(X, 3, metric=lambda a, b: abs(a - b).sum())
    np.testing.assert_array_equal(own.indices, oracle(X, 3, metric="manhattan")[0])


def test_data_as_users_hold_them(rng):
    X = rng.integers(-9, 9, (40, 3)).astype(float)
    X.flags.writeable = False
    expected = oracle(X, 4, X[:5] + 0.5)[0]
    for held in (
        X,
        X.tolist(),
        pd.DataFrame(X),
        np.asfortranarray(X),
        X.astype("f2"),
        X.astype("i1"),
    ):
        np.testing.assert_array_equal(
            cc.neighbors(held, 4, (X[:5] + 0.5).tolist()).indices, expected
        )


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"n_neighbors": 0}, ValueError, "n_neighbors must be at least 1"),
        ({"n_neighbors": 1.5}, TypeError, "n_neighbors must be an integer"),
        ({"n_neighbors": 3}, ValueError, "X has 3 objects, so each has 2 others"),
        ({"n_neighbors": 4, "queries": np.eye(3)}, ValueError, "X has 3 objects. Ask"),
        ({"queries": [1, 0, 0]}, ValueError, r"queries has 1.*\[point\]"),
        ({"queries": [[0, np.nan, 0]]}, ValueError, "queries contains NaN"),
        ({"queries": np.eye(3), "metric": "precomputed"}, ValueError, "no distances to other"),
        ({"metric": "nearest"}, ValueError, "metric must be one of"),
    ],
)
def test_neighbors_refuses_bad_input(arguments, error, message):
    with pytest.raises(error, match=message):
        cc.neighbors(**{"X": np.eye(3), "n_neighbors": 1} | arguments)


def left_out_accuracy(X, labels, count, temperature):
    right = []
    for own, indices, distances in zip(labels, *oracle(X, count, metric="cosine")):
        votes = Counter()
        for label, distance in zip(labels[indices], distances):
            votes[label] += np.exp((1 - distance) / temperature)
        right.append(votes.most_common(1)[0][0] == own)
    return np.mean(right)


@pytest.mark.parametrize("temperature", [0.07, 5])
def test_knn_accuracy_leaves_each_object_out(backend, rng, temperature):
    heads = rng.integers(4, size=(2, 90))
    X = rng.normal(size=(90, 4)) + np.eye(4)[heads[0]] * 2
    found = cc.knn_accuracy(backend(X), backend(heads), n_neighbors=9, temperature=temperature)
    backend.check(found, [left_out_accuracy(X, labels, 9, temperature) for labels in heads])


def test_knn_accuracy_matches_scikit_learn_on_named_classes(backend, rng):
    names, truth = np.array(["emu", "cat", "dog", "yak"]), rng.integers(4, size=160)
    truth[:100] %= 3
    X = rng.normal(size=(160, 4)) + np.eye(4)[truth] * 2
    model = KNeighborsClassifier(20, weights=lambda d: np.exp(-d / 0.07), metric="cosine")
    expected = model.fit(X[:100], names[truth[:100]]).score(X[100:], names[truth[100:]])
    train, test = (backend(X[:100]), names[truth[:100]]), (backend(X[100:]), names[truth[100:]])
    backend.check(cc.knn_accuracy(*train, *test), expected)


def test_a_cold_vote_is_the_nearest_neighbours_and_a_tie_the_first_labels(rng):
    X, labels = rng.normal(size=(50, 3)), rng.integers(3, size=50)
    assert cc.knn_accuracy(X, labels, temperature=1e-9) == cc.knn_accuracy(X, labels, n_neighbors=1)
    assert cc.knn_accuracy([[1, 0], [0, 1]], ["b", "a"], [[1, 1]], ["a"], n_neighbors=2) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"temperature": 0}, "temperature must be above 0"),
        ({"queries": np.eye(3)}, "Pass both"),
        ({"queries": np.eye(3), "query_labels": [0, 1]}, "queries and query_labels must have"),
        ({"queries": np.eye(3), "query_labels": ["0", "1", "1"]}, "Name the classes alike"),
        ({"n_neighbors": 20}, "Ask for fewer"),
    ],
)
def test_knn_accuracy_refuses_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        cc.knn_accuracy(**{"X": np.eye(3), "labels": [0, 1, 1], "n_neighbors": 1} | arguments)
