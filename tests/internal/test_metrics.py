"""Every metric that scikit-learn's silhouette takes, and condensed distances."""

import pickle
import threading
import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn import metrics

import concordant as cc
from concordant._backend import routes
from concordant._backend.space import Space
from concordant._backend.tile_statistics import MEANS, Tiler, tiler_for
from concordant._backend.tiles import Tiles
from concordant._core.metrics import HOST_METRICS
from tests import internal_oracles as oracle
from tests.internal.test_internal import QUADRATIC, check_report, stacked
from tests.internal_oracles import blobs

PORTABLE = ["correlation", "chebyshev", "hamming", "jaccard"]


def counts(rng, sizes=(1, 3, 22, 21, 9), d=7):
    X, labels = blobs(rng, sizes, d, spacing=1.0)
    return np.round(2 * np.maximum(X, 0)), labels


@pytest.mark.parametrize("metric", PORTABLE)
@pytest.mark.parametrize("blocks", ["whole", "small"])
def test_portable_metrics_match_scipy(backend, rng, request, metric, blocks):
    if blocks == "small":
        request.getfixturevalue("small_blocks")
    X, labels = counts(rng)
    X[[3, 17]], X[5] = 0, 0.1 if backend.has_float64 else 2
    D = oracle.distances(X, metric)
    if metric == "correlation":
        D[5], D[:, 5], D[5, 5] = 1, 1, 0
    check_report(backend, X, labels, oracle.of_distances(D, labels), metric=metric)
    samples = cc.silhouette_samples(backend(X), backend(labels), metric=metric)
    backend.check(samples, oracle.silhouettes(D, labels))


@pytest.mark.parametrize("metric", PORTABLE)
def test_portable_metrics_of_batches_and_of_shifted_columns(backend, rng, metric):
    sets = np.stack([counts(rng)[0] for _ in range(2)])
    sets[..., 0] += 8
    labels = np.arange(sets.shape[1]) % 3
    expected = stacked([oracle.of_distances(oracle.distances(x, metric), labels) for x in sets])
    check_report(backend, (sets * 2.0**60).astype("f4"), labels, expected, 1e-5, metric=metric)


@pytest.mark.parametrize("metric", ["chebyshev", "hamming", "jaccard"])
def test_no_device_kernel_is_asked_for_a_metric_that_it_lacks(monkeypatch, rng, metric):
    torch = pytest.importorskip("torch")
    monkeypatch.setattr(routes, "KERNEL_WORK", 0)
    monkeypatch.setattr(routes, "_suits_triton", lambda *_: pytest.fail("A kernel was wanted."))
    space = Space(torch.tensor(rng.random((1, 9, 4))), metric)
    assert type(tiles := space.tiles()) is Tiles
    assert type(tiler_for(space, [MEANS], tiles)) is Tiler


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")
@pytest.mark.parametrize("metric", [*HOST_METRICS, "matching"])
@pytest.mark.parametrize("backend", ["numpy", "kernels", "torch"], indirect=True)
def test_host_metrics_match_scikit_learn(backend, rng, small_blocks, metric):
    X, labels = counts(rng, d=2 if metric == "haversine" else 7)
    X[:, 0] += 1 + rng.random(len(X))
    D = squareform(pdist(X, metric)) if metric == "jensenshannon" else None
    D = metrics.pairwise_distances(X, metric=metric) if D is None else D
    np.fill_diagonal(D, 0)
    check_report(backend, X, labels, oracle.of_distances(D, labels), metric=metric)


def test_every_name_of_scikit_learn_is_known():
    # Some of its releases still list these, which SciPy has removed.
    for name in set(metrics.pairwise._VALID_METRICS) - {"wminkowski", "sokalmichener", "kulsinski"}:
        cc.index("silhouette", metric=name)


@pytest.mark.parametrize(
    "options",
    [
        {"metric": "minkowski", "p": 3},
        {"metric": "minkowski", "p": 1.5, "w": [1.0, 2, 0.5]},
        {"metric": "chebyshev", "w": [1.0, 0, 1]},
        {"metric": "seuclidean", "V": np.array([1.0, 4, 9])},
        {"metric": "mahalanobis", "VI": np.diag([1.0, 4, 9])},
        {"metric": "euclidean", "squared": True, "n_jobs": 1, "working_memory": 64},
        {"metric": lambda x, y, power: np.abs(x - y).sum() ** power, "power": 0.5},
    ],
)
def test_options_of_a_metric(rng, small_blocks, options):
    X, labels = blobs(rng, [30, 14, 9], 3)
    expected = metrics.silhouette_samples(X, labels, **options)
    np.testing.assert_allclose(cc.silhouette_samples(X, labels, **options), expected, atol=1e-9)
    report = cc.evaluate(X, labels, cc.index("silhouette", **options))
    assert report["silhouette"] == pytest.approx(expected.mean())


def test_a_misspelt_option_is_refused():
    with pytest.raises(TypeError, match="unexpected keyword argument 'sampel_size'"):
        cc.silhouette_score([1, 2, 4, 5], [0, 0, 1, 1], sampel_size=3)
    with pytest.raises(TypeError, match="unexpected keyword argument 'p'"):
        cc.scorer("silhouette", p=3)
    assert pickle.loads(pickle.dumps(cc.index("silhouette", metric="minkowski", p=3))).options["p"]


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_each_data_set_has_its_own_variances(rng, metric):
    sets, labels = rng.normal(size=(2, 30, 3)) * rng.random((2, 1, 3)), np.arange(30) % 4 - 1
    for noise, kept in ("cluster", slice(None)), ("drop", labels >= 0):
        expected = [metrics.silhouette_score(x[kept], labels[kept], metric=metric) for x in sets]
        found = cc.silhouette_score(sets * 2.0**120, labels, metric=metric, noise=noise)
        np.testing.assert_allclose(found, expected, atol=1e-9)


def test_a_function_gets_the_users_values_on_the_calling_thread(rng, small_blocks):
    X, labels = blobs(rng, [45, 45], 2)
    X, threads = (X + 100) * 2.0**120, set()

    def relative(x, y):
        threads.add(threading.get_ident())
        return np.abs(np.log(x / y)).sum()

    expected = oracle.of_distances(cdist(X, X, relative), labels)
    assert cc.evaluate(X, labels, QUADRATIC, metric=relative) == pytest.approx(expected)
    assert threads == {threading.get_ident()}


def test_host_metrics_in_a_procedure(rng):
    X, _ = blobs(rng, [12, 12], 3)
    result = cc.sweep(X, [2, 3], metric="canberra", rng=0)
    expected = [metrics.silhouette_score(X, y, metric="canberra") for y in result.labels]
    np.testing.assert_allclose(result.scores["silhouette"], expected)


def test_host_metrics_stay_on_the_host(backend, rng):
    X, labels = blobs(rng, [12, 12], 3)
    expected = metrics.silhouette_score(X, labels, metric="canberra")
    backend.check(cc.silhouette_score(X, backend(labels), metric="canberra"), expected)
    if backend.name not in ("numpy", "kernels", "torch"):
        with pytest.raises(ValueError, match="Move X and the partition to the CPU"):
            cc.silhouette_score(backend(X), labels, metric="canberra")


def test_missing_values_under_nan_euclidean(rng):
    X, labels = blobs(rng, [12, 12, 7], 5)
    X[np.arange(0, 31, 2), rng.integers(5, size=16)] = np.nan
    expected = oracle.of_distances(metrics.pairwise.nan_euclidean_distances(X), labels)
    report = cc.evaluate(X, labels, metric="nan_euclidean")
    assert report == pytest.approx({"silhouette": expected["silhouette"]})
    assert cc.evaluate(X, labels, QUADRATIC, metric="nan_euclidean") == pytest.approx(expected)
    for index in "davies_bouldin", cc.index("dunn", metric="cosine"):
        with pytest.raises(ValueError, match=r"X contains NaN.*choose silhouette"):
            cc.evaluate(X, labels, index, metric="nan_euclidean")


@pytest.mark.parametrize("blocks", ["whole", "small"])
def test_condensed_distances(backend, rng, request, blocks):
    if blocks == "small":
        request.getfixturevalue("small_blocks")
    X, labels = blobs(rng, [1, 22, 21, 7], 3)
    D, labelings = oracle.distances(X), np.stack([labels, np.where(X[:, 0] > X[9, 0], labels, -1)])
    expected = [oracle.of_distances(D[y >= 0][:, y >= 0], y[y >= 0]) for y in labelings]
    options = {"metric": "precomputed", "noise": "drop"}
    check_report(backend, pdist(X), labelings, stacked(expected), **options)
    options = {"metric": "precomputed", "sample_size": 20, "random_state": 1}
    found = cc.silhouette_score(backend(pdist(X)), backend(labels), **options)
    backend.check(found, metrics.silhouette_score(D, labels, **options))


def test_condensed_distances_that_are_all_large(backend, rng):
    condensed, labels = (1 + rng.random(190) / 2) * 2.0**200, np.arange(20) % 3
    found = cc.silhouette_samples(condensed, backend(labels), metric="precomputed")
    backend.check(found, oracle.silhouettes(squareform(condensed), labels))


def test_condensed_distances_are_not_expanded(rng):
    condensed, labels = rng.random(6000 * 5999 // 2), np.arange(6000) % 3
    cc.silhouette_score(condensed[:1999000], labels[:2000], metric="precomputed")
    tracemalloc.start()
    cc.silhouette_score(condensed, labels, metric="precomputed")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * condensed.nbytes


@pytest.mark.parametrize(
    ("X", "metric", "message"),
    [
        (np.ones(5), "precomputed", "the 6 condensed distances of 4 objects"),
        (-np.ones(6), "precomputed", "negative entries"),
        ([1, 1, np.nan, 1, 1, 1], "precomputed", "X contains NaN"),
        (np.eye(4), "haversine", "two features"),
        (np.eye(4), 3, "metric must be one of"),
    ],
)
def test_bad_distances_are_explained(X, metric, message):
    with pytest.raises(ValueError, match=message):
        cc.silhouette_score(X, [0, 0, 1, 1], metric=metric)
