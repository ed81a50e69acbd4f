"""A fill value takes no digits from the rest of the data."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist

import concordant as cc
from tests import internal_oracles as oracle
from tests.internal_oracles import blobs


def by_definition(X, labels, metric="euclidean"):
    # The oracle takes the data relative to their first row, which has to be an ordinary one.
    order = np.argsort(np.abs(X).max(axis=1))
    X, labels = X[order].astype(float), labels[order]
    distances = oracle.distances(X, metric)
    return oracle.of_centroids(X, labels) | oracle.of_distances(distances, labels)


def check_relative(backend, report, expected):
    for name, value in expected.items():
        # A device without float64 gives what float32 cannot hold as inf or 0.
        if backend.has_float64 or 1e-37 < abs(value) < 1e38:
            assert backend.host(report[name]) == pytest.approx(value, rel=1e-5, abs=0), name


@pytest.mark.filterwarnings("ignore:overflow encountered in cast")
@pytest.mark.parametrize("fill", [1e30, -9.97e36])
@pytest.mark.parametrize("row", [0, 17, -1])
@pytest.mark.parametrize("alone", [True, False])
def test_a_fill_value_in_a_kept_row(backend, rng, fill, row, alone):
    X, labels = blobs(rng, [12, 15, 9, 6], 30 if row else 5, spacing=0.3)
    X = X.astype("float32")
    X[row, 1] = fill
    labels[row] = 99 if alone else labels[row]
    for metric in "euclidean", "sqeuclidean", "cosine", "manhattan":
        expected = by_definition(X, labels, metric)
        report = cc.evaluate(backend(X), backend(labels), list(expected), metric=metric)
        check_relative(backend, report, expected)
    expected = by_definition(X, labels)
    report = cc.evaluate(sparse.csr_array(X), backend(labels), list(expected))
    check_relative(backend, report, expected)


@pytest.mark.parametrize(("dtype", "fill"), [("float32", 1e30), ("float64", 1.7e308)])
@pytest.mark.parametrize("row", [0, 17])
def test_a_fill_value_in_a_dropped_row(backend, rng, dtype, fill, row):
    X, labels = blobs(rng, [12, 15, 9], 5)
    X = X.astype(dtype)
    X[row, 1], labels[row] = fill, -1
    expected = by_definition(X[labels >= 0], labels[labels >= 0])
    for data in backend(X) if dtype == "float32" else X, sparse.csr_array(X):
        report = cc.evaluate(data, backend(labels), list(expected), noise="drop")
        check_relative(backend, report, expected)


def test_a_fill_value_beside_memberships(backend, rng):
    X, _ = blobs(rng, [12, 15, 9], 4)
    X, U = X.astype("float32"), np.pad(rng.dirichlet(np.ones(3), 36), ((0, 0), (0, 1)))
    X[0, 0], U[0] = 1e30, [0, 0, 0, 1]
    found = cc.xie_beni_score(backend(X), backend(U))
    backend.check(found, oracle.xie_beni(X.astype(float), U), 1e-5)


def test_a_fill_value_among_distances(backend, rng):
    X, labels = blobs(rng, [12, 15, 9], 4)
    X[0, 0], labels[0] = 1e30, 99
    expected = oracle.of_distances(cdist(X, X), labels)
    for D in cdist(X, X), pdist(X):
        report = cc.evaluate(backend(D.astype("f4")), backend(labels), metric="precomputed")
        check_relative(backend, report, expected)


def test_an_odd_first_row_leaves_nearly_parallel_rows_their_digits(backend, rng):
    X, labels = blobs(rng, [20, 20], 6)
    X = (X + 3000).astype("float32")
    X[0, 0], labels[0] = -1e7, 99
    unit = X / np.linalg.norm(X.astype(float), axis=1, keepdims=True)
    expected = oracle.silhouettes(oracle.distances(unit, "sqeuclidean"), labels)
    found = cc.silhouette_samples(backend(X), backend(labels), metric="cosine")
    backend.check(found, expected, 1e-5)


@pytest.mark.parametrize(("dtype", "outlier"), [("f8", 1e12), ("f4", 1e12), ("f4", 1e30)])
def test_kmeans_labels_are_the_nearest_centres_beside_an_outlier(backend, rng, dtype, outlier):
    X, _ = blobs(rng, [20, 20, 20], 4)
    X = X.astype(dtype)
    X[0, 0] = outlier
    if outlier > 1e12 and not backend.has_float64:
        with pytest.raises(ValueError, match=r"no float64.*move X to the CPU"):
            cc.kmeans(backend(X), 4, rng=0)
        return
    result = cc.kmeans(backend(X), 4, rng=0)
    labels, centres = backend.host(result.labels), backend.host(result.centers)
    np.testing.assert_array_equal(labels, cdist(X, centres).argmin(axis=1))
    assert len(set(labels)) == 4


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine", "hamming"])
def test_twins_in_other_clusters_are_not_all_equal_points(backend, metric):
    X, labels = np.repeat([[1.0, 0], [5, 5]], [3, 2], axis=0), backend([0, 0, 1, 2, 3])
    for data in backend(X), sparse.csr_array(X):
        backend.check(cc.silhouette_score(data, labels, metric=metric), 0)


@pytest.mark.parametrize("noise", ["cluster", "drop"])
def test_a_modest_fill_value_among_tiny_data(backend, rng, noise):
    X, labels = blobs(rng, [12, 15, 9], 5)
    X = (X * 1e-25).astype("float32")
    X[0, 1], labels[0] = -9999, -1
    kept = slice(1 if noise == "drop" else 0, None)
    expected = oracle.of_distances(oracle.distances(X[kept]), labels[kept])
    report = cc.evaluate(backend(X), backend(labels), list(expected), noise=noise)
    check_relative(backend, report, expected)


def test_an_outlier_that_no_sample_meets_overflows_no_correlation(backend, rng):
    X, labels = blobs(rng, [20, 20, 9], 3)
    X = (X / 1e4).astype("float32")
    X[-1, 0] = 1e7
    expected = oracle.of_distances(oracle.distances(X, "sqeuclidean"), labels)
    found = cc.incidence_correlation(backend(X), backend(labels), metric="sqeuclidean")
    backend.check(found, expected["incidence_correlation"], 1e-5)
