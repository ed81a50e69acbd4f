"""Sparse data get the scores of the same data held densely."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn import metrics
from sklearn.cluster import KMeans

import concordant as cc
from concordant.internal import sparse_moments
from tests import internal_oracles as oracle
from tests.internal_oracles import blobs

METRICS = [
    *("euclidean", "sqeuclidean", "cosine", "manhattan"),
    *("correlation", "chebyshev", "hamming", "jaccard", "canberra", "seuclidean"),
]


def documents(rng, sizes=(1, 3, 25, 43, 9), d=12):
    X, labels = blobs(rng, sizes, d, spacing=1.5)
    X = np.where(X > 0.5, np.round(4 * X) / 4, 0)
    X[[3, 17]], X[8], X[9] = 0, X[7], 0.1
    return X, labels


def check_same(backend, S, X, a, indices="all", **options):
    report = cc.evaluate(S, backend(a), indices, **options)
    for name, value in cc.evaluate(X, a, indices, **options).items():
        backend.check(report[name], value)


@pytest.mark.parametrize("metric", METRICS)
def test_sparse_data_under_every_metric(backend, rng, small_blocks, metric):
    X, labels = documents(rng)
    check_same(backend, sparse.csr_array(X), X, labels, metric=metric)


@pytest.mark.parametrize("kind", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
@pytest.mark.parametrize("family", ["array", "matrix"])
@pytest.mark.parametrize("dtype", ["float32", "int8", "bool"])
def test_every_sparse_format(rng, kind, family, dtype):
    X, labels = documents(rng)
    X = X.astype(dtype)
    S = getattr(sparse, f"{kind}_{family}")(X)
    assert cc.evaluate(S, labels, "all") == pytest.approx(
        cc.evaluate(X * np.float64(1), labels, "all")
    )


@pytest.mark.parametrize("noise", ["cluster", "drop", "singletons"])
def test_sparse_data_with_batches_and_noise(backend, rng, noise):
    X, labels = documents(rng)
    labelings = np.where(rng.random((3, len(X))) < 0.2, -1, labels)
    check_same(backend, sparse.csr_array(X), X, labelings, noise=noise, metric="cosine")


def test_sparse_data_with_memberships_and_centres(backend, rng, small_blocks):
    X, labels = documents(rng)
    S, U = sparse.csr_array(X), softmax(rng.normal(size=(len(X), 5)), axis=1)
    check_same(backend, S, X, U)
    for a in U, labels:
        backend.check(cc.xie_beni_score(S, backend(a), X[20:25]), cc.xie_beni_score(X, a, X[20:25]))


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine"])
@pytest.mark.parametrize("backend", ["numpy", "kernels"], indirect=True)
def test_many_clusters_of_hashed_features(backend, rng, small_blocks, monkeypatch, metric):
    monkeypatch.setattr(sparse_moments, "_LONGEST_TABLE", 200)
    X, labels = documents(rng, [2] * 30 + [1, 5], d=60)
    X[X < 2] = 0
    S = sparse.coo_array(X)
    wide = sparse.coo_array((S.data, (S.row, S.col.astype(int) * 2**34)), shape=(len(X), 2**40))
    check_same(backend, wide, X, labels, metric=metric)


@pytest.mark.parametrize(("shift", "scale"), [(1e9, 1), (0, 2.0**-600), (0, 2.0**600)])
def test_sparse_data_far_from_zero_or_in_extreme_units(rng, shift, scale):
    X, labels = documents(rng)
    X[:, 0], X[:, 1] = np.round(X[:, 0]) + shift, np.round(X[:, 1]) + 1e4 * (labels > 5)
    expected = oracle.of_centroids(X, labels) | oracle.of_distances(oracle.distances(X), labels)
    del expected["within_ss"], expected["between_ss"]
    report = cc.evaluate(sparse.csr_array(X * scale), labels, list(expected))
    assert report == pytest.approx(expected, rel=1e-9)


def test_sparse_clusters_without_spread():
    X, labels = np.repeat([[0.1, 0, 0.7], [0, 0.3, 0.1]], 7, axis=0), np.arange(14) // 7
    assert cc.evaluate(sparse.csr_array(X), labels, "all") == pytest.approx(
        cc.evaluate(X, labels, "all"), abs=0
    )
    with pytest.warns(cc.UndefinedIndexWarning):
        report = cc.evaluate(sparse.csr_array((14, 3)), labels, ["silhouette", "davies_bouldin"])
    assert np.isnan(list(report.values())).all()


def test_an_untidy_matrix_is_summed_and_left_as_it_was():
    parts = (
        np.array([1.0, 2, 3, 0, 4, 5, -5, 6]),
        np.array([1, 0, 1, 0, 1, 0, 0, 1]),
        [0, 3, 5, 7, 8],
    )
    S, labels = sparse.csr_array(parts, shape=(4, 2), copy=True), [0, 0, 1, 1]
    X = S.toarray()
    for metric in "euclidean", "jaccard", "hamming":
        assert cc.dunn_score(S, labels, metric=metric) == cc.dunn_score(X, labels, metric=metric)
    for held, given in zip((S.data, S.indices, S.indptr), parts):
        np.testing.assert_array_equal(held, given)
    assert cc.sum_of_squares(sparse.coo_array(np.array([0, 2.0, 0, 4])), labels).within == 10


@pytest.mark.parametrize("k", [5, 1500])
def test_sparse_data_are_never_dense_whole(rng, k):
    S, labels = sparse.random_array((3000, 100_000), density=2e-4, rng=rng), np.arange(3000) % k
    cc.evaluate(S, labels, "all", metric="cosine")  # The compiler's memory is not ours.
    tracemalloc.start()
    report = cc.evaluate(S, labels, "all", metric="cosine")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**28
    assert report["silhouette"] == pytest.approx(
        metrics.silhouette_score(S, labels, metric="cosine")
    )


@pytest.mark.parametrize(
    ("S", "message"),
    [
        (sparse.csr_array([[1, np.nan]] * 4), "X contains NaN"),
        (sparse.csr_array([[1j, 0]] * 4), "real numbers"),
        (sparse.csr_array((4, 0)), "X is empty"),
        (sparse.eye_array(5), "same length"),
        (sparse.coo_array(np.ones((2, 4, 2))), "sparse data are"),
    ],
)
def test_bad_sparse_data_are_explained(S, message):
    with pytest.raises((ValueError, TypeError), match=message):
        cc.silhouette_score(S, [0, 0, 1, 1])


def test_sparse_data_in_a_scorer_and_in_plots(rng):
    plot, pyplot = pytest.importorskip("concordant.plot"), pytest.importorskip("matplotlib.pyplot")
    X, labels = documents(rng)
    S = sparse.csr_array(X)
    model = KMeans(3, random_state=0).fit(S)
    expected = metrics.silhouette_score(S, model.labels_, metric="cosine")
    assert cc.scorer("silhouette", metric="cosine")(model, S) == pytest.approx(expected)
    legend = plot.silhouette(S, model.labels_, metric="cosine").get_legend()
    assert legend.get_texts()[0].get_text() == f"Mean {expected:.3f}"
    shown = [
        plot.similarity_matrix(x, labels, metric=metric, max_objects=30).images[0].get_array()
        for x, metric in [(S, "seuclidean"), (X / X.std(axis=0), "euclidean")]
    ]
    np.testing.assert_allclose(*shown, atol=1e-9)
    pyplot.close("all")


def by_largest(X, k):
    X = X.toarray() if sparse.issparse(X) else X
    return X[:, :k].argmax(axis=1)


def shuffled(X, rng):
    order = rng.permutation(X.shape[1])
    return X[:, order]


def total_of(X, labels):
    return X[labels == 0].sum()


@pytest.mark.parametrize("scale", [1, 2.0**120])
def test_procedures_hand_sparse_data_to_the_callers_code(rng, scale):
    X, seen = documents(rng)[0] * scale, set()

    def results(X):
        def cluster(X, k):
            seen.add(type(X))
            return by_largest(X, k)

        sweep = cc.sweep(X, [2, 3], cluster, ["silhouette", total_of])
        return [
            *sweep.scores.values(),
            cc.instability(X, [2, 3], cluster, n_copies=3, rng=0).values,
            cc.instability(X, [2, 3], cluster, shuffled, n_copies=3, rng=0).values,
            cc.monte_carlo_test(
                X, 3, cluster=cluster, null=shuffled, n_resamples=4, rng=0
            ).null_distribution,
            cc.gap_statistic(X, [2, 3], cluster, null=shuffled, n_resamples=3, rng=0).values,
        ]

    found = results(sparse.csr_matrix(X))
    assert seen == {sparse.csr_matrix}
    for ours, expected in zip(found, results(X)):
        np.testing.assert_allclose(ours, expected, rtol=1e-9, atol=1e-9)


def test_an_estimator_finds_the_clusters_of_sparse_data(rng):
    labels = np.arange(90) % 3
    X = np.repeat(np.eye(3), 4, axis=1)[labels] * rng.normal(5, 1, (90, 12))
    result = cc.instability(sparse.coo_array(X), [2, 3, 4], KMeans(n_init=3), n_copies=6, rng=0)
    assert result.best == 3


@pytest.mark.parametrize("sparsely", [False, True])
def test_a_null_may_be_sparse_or_reuse_its_array(rng, sparsely):
    X = documents(rng)[0]
    held = np.empty_like(X)

    def null(X, rng):
        rng.permuted(X, axis=0, out=held)
        return sparse.csr_array(held) if sparsely else held

    found, expected = (
        cc.monte_carlo_test(X, 2, null=draw, n_resamples=3, rng=0).null_distribution
        for draw in (null, lambda X, rng: rng.permuted(X, axis=0))
    )
    np.testing.assert_array_equal(found, expected)
