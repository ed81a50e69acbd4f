"""The Monte Carlo test, its plain nulls, and the sweep."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.cluster import DBSCAN
from sklearn.mixture import GaussianMixture

import concordant as cc
from tests.clusterings import Recorder, null_sets, ring_of_blobs, within_sum


def test_textbook_null_distributions(rng):
    centres = np.array([[0.3, 0.3], [0.7, 0.3], [0.5, 0.7]])
    X = centres[np.arange(100) % 3] + rng.normal(scale=0.05, size=(100, 2))
    sse = cc.monte_carlo_test(X, 3, bounds=(0.2, 0.8), rng=0)
    assert sse.null_distribution.shape == (500,)
    assert sse.null_distribution.mean() / 100 == pytest.approx(0.021, abs=0.001)
    assert sse.statistic / 100 == pytest.approx(0.005, abs=0.001)
    assert sse.pvalue == 1 / 501
    correlation = cc.monte_carlo_test(X, 3, "incidence_correlation", bounds=(0.2, 0.8), rng=0)
    assert correlation.null_distribution.mean() == pytest.approx(-0.60, abs=0.015)
    assert correlation.statistic == pytest.approx(-0.92, abs=0.02)
    assert correlation.pvalue == 1 / 501
    assert np.mean(correlation.null_distribution <= -0.58) > 0.5


@pytest.mark.parametrize("d", [2, 24])
def test_monte_carlo_pvalues_are_uniform_on_uniform_data(rng, d):
    pvalues = [
        cc.monte_carlo_test(rng.random((60, d)), 3, null="box", n_resamples=49, rng=rng).pvalue
        for _ in range(100)
    ]
    assert stats.kstest(np.subtract(pvalues, 0.01), "uniform").pvalue > 0.01


def test_the_gaussian_null_accepts_one_blob_and_the_box_does_not(rng):
    def rejections(null, count):
        blobs = rng.normal(size=(count, 120, 3)) @ [[2, 1, 0], [0, 1, 0], [0, 0, 0.5]]
        tests = [cc.monte_carlo_test(X, 2, null=null, n_resamples=39, rng=rng) for X in blobs]
        return np.mean([test.pvalue <= 0.05 for test in tests])

    assert rejections("gaussian", 60) <= 0.05
    assert rejections("box", 5) == 1


@pytest.mark.parametrize("null", [None, "box", "pca", "gaussian"])
def test_monte_carlo_finds_blobs(backend, null):
    X, truth = ring_of_blobs(3, 15)
    result = cc.monte_carlo_test(backend(X), 3, null=null, n_resamples=19, rng=0)
    backend.check(result.statistic, within_sum(X, truth))
    backend.check(result.pvalue, 1 / 20)
    assert len(set(backend.host(result.null_distribution))) == 19


def test_monte_carlo_scores_what_the_clusterer_made(backend, rng, small_blocks):
    recorder = Recorder()
    X = backend(rng.random((40, 3)))
    result = cc.monte_carlo_test(X, 3, "silhouette", recorder, "box", n_resamples=9, rng=0)
    observed, *null = (metrics.silhouette_score(*call) for call in recorder.calls[3])
    backend.check(result.statistic, observed)
    backend.check(result.null_distribution, null)
    backend.check(result.pvalue, (1 + np.sum(np.array(null) >= observed)) / 10)


def test_a_callable_index_matches_the_named_one(backend, small_blocks):
    def own(X, labels):
        return metrics.davies_bouldin_score(backend.host(X), backend.host(labels))

    X, options = backend(ring_of_blobs(3, 5)[0]), {"n_resamples": 3, "rng": 0}
    named = cc.monte_carlo_test(X, 2, "davies_bouldin", **options)
    called = cc.monte_carlo_test(X, 2, own, alternative="less", **options)
    backend.check(called.null_distribution, backend.host(named.null_distribution), 1e-6)
    assert (named.index, named.alternative, called.index) == ("davies_bouldin", "less", "own")


def test_box_sets_touch_the_datas_bounds(backend, rng):
    X = rng.normal(size=(50, 3)) * [1, 5, 0] + [0, 9, 4]
    sets = null_sets(backend(X), 3, null="box")
    for end in (np.min, np.max):
        np.testing.assert_allclose(end(sets, axis=1), [end(X, axis=0)] * 3, atol=1e-5)


def test_given_bounds_are_filled_but_not_touched(backend, rng):
    sets = null_sets(backend(rng.random((50, 2))), 10, bounds=(backend([-1.0, 0.0]), 3))
    assert stats.kstest(sets[..., 0].ravel(), stats.uniform(-1, 4).cdf).pvalue > 0.001
    assert stats.kstest(sets[..., 1].ravel(), stats.uniform(0, 3).cdf).pvalue > 0.001


def test_bounds_are_in_the_callers_units(rng):
    sets = null_sets(1e-50 * (5 + rng.random((50, 2))), 5, bounds=(4e-50, 7e-50))
    np.testing.assert_allclose([sets.min(), sets.max()], [4e-50, 7e-50], rtol=0.02)


@pytest.mark.parametrize("shape", [(80, 3), (5, 9)])
def test_pca_sets_fill_the_principal_box(rng, shape):
    X = rng.normal(size=shape) @ rng.normal(size=(shape[1], shape[1])) + 3
    axes = np.linalg.svd(X - X.mean(axis=0))[2].T
    sets = null_sets(X, 2, null="pca") @ axes
    for end in (np.min, np.max):
        np.testing.assert_allclose(end(sets, axis=1), [end(X @ axes, axis=0)] * 2, atol=1e-9)


@pytest.mark.parametrize("shape", [(200, 3), (30, 40)])
def test_gaussian_sets_have_the_datas_moments(rng, shape):
    X = rng.random(shape) @ rng.normal(size=(shape[1], shape[1])) + 3
    points = null_sets(X, 12_000 // shape[0], null="gaussian").reshape(-1, shape[1])
    np.testing.assert_allclose(points.mean(axis=0), X.mean(axis=0), atol=0.05 * X.std(0).max())
    np.testing.assert_allclose(np.cov(points.T), np.cov(X.T), atol=0.05 * X.var(0).max())


def test_a_callable_null(backend):
    def shuffled(X, rng):
        return rng.permuted(backend.host(X), axis=0)

    X = ring_of_blobs(3, 10)[0]
    sets = null_sets(backend(X), 2, null=shuffled)
    np.testing.assert_allclose(np.sort(sets, axis=1), [np.sort(X, axis=0)] * 2, rtol=1e-6)
    assert (sets[0] != sets[1]).any()
    same = cc.monte_carlo_test(backend(X), 3, null=lambda X, rng: X, n_resamples=4, rng=0)
    backend.check(same.pvalue, 1)


def test_a_soft_index_gets_an_estimators_memberships():
    X = ring_of_blobs(3, radius=2)[0]
    model = GaussianMixture(3, random_state=0)
    result = cc.monte_carlo_test(X, 3, "partition_coefficient", model, n_resamples=1, rng=0)
    assert result.statistic == pytest.approx(np.sum(model.fit(X).predict_proba(X) ** 2) / len(X))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"null": "uniform"}, "null must be one of"),
        ({"null": "pca", "bounds": (0, 1)}, 'null="box" only'),
        ({"null": "unimodal", "bounds": (0, 1)}, 'null="box" only'),
        ({"null": lambda X, rng: X[1:]}, "shape of X"),
        ({"bounds": 1}, r"\(low, high\)"),
        ({"bounds": ([0, 0, 0], 1)}, "2 features"),
        ({"bounds": (1, 0)}, "low ≤ high"),
        ({"bounds": [(0, 1), (0, 1)]}, "outside"),
        ({"index": "adjusted_rand"}, "does not apply"),
        ({"index": lambda X, labels: 0}, "alternative="),
        ({"metric": "precomputed"}, "features as X"),
        ({"n_resamples": 0}, "n_resamples"),
    ],
)
def test_monte_carlo_refuses_bad_input(rng, options, message):
    with pytest.raises(ValueError, match=message):
        cc.monte_carlo_test(rng.random((20, 2)), 2, **options)


def test_sweep_textbook_points(backend):
    result = cc.sweep(backend([1, 2, 4, 5]), backend([1, 2, 4]), rng=0)
    backend.check(result.scores["within_ss"], [10, 1, 0])
    backend.check(result.scores["between_ss"], [0, 9, 10])
    assert backend.host(result.labels).shape == (3, 4)
    assert (result.params, result.elbow) == ([1, 2, 4], 2)


@pytest.mark.parametrize("k", [3, 6])
def test_sweep_scores_its_labels_and_finds_the_elbow(k):
    X = ring_of_blobs(k)[0]
    indices = ["silhouette", metrics.calinski_harabasz_score]
    result = cc.sweep(X, range(12, 1, -1), indices=indices, metric="manhattan", rng=0)
    assert result.elbow == k
    for row, labels in enumerate(result.labels):
        assert {name: curve[row] for name, curve in result.scores.items()} == pytest.approx(
            {
                "within_ss": within_sum(X, labels),
                "silhouette": metrics.silhouette_score(X, labels, metric="manhattan"),
                "calinski_harabasz": metrics.calinski_harabasz_score(X, labels),
            }
        )


def test_sweep_warns_of_an_undefined_index_that_was_asked_for():
    with pytest.warns(cc.UndefinedIndexWarning):
        result = cc.sweep([1, 2, 4, 5], [1, 2], indices="silhouette", rng=0)
    assert np.isnan(result.scores["silhouette"][0])
    assert result.elbow is None


@pytest.mark.parametrize("noise", ["drop", "singletons"])
def test_sweep_applies_the_noise_policy(noise):
    X = ring_of_blobs(3)[0]
    result = cc.sweep(X, [0.8], DBSCAN(), param_name="eps", noise=noise)
    kept = result.labels[0] >= 0
    assert not kept.all()
    assert result.scores["within_ss"][0] == pytest.approx(
        within_sum(X[kept], result.labels[0][kept])
    )


@pytest.mark.parametrize("scale", [1e-200, 1e-60, 1e200])
def test_monte_carlo_finds_blobs_in_any_units(scale):
    X, truth = ring_of_blobs(3)
    result = cc.monte_carlo_test(X * scale, 3, n_resamples=9, rng=0)
    assert result.pvalue == 1 / 10
    expected = float(within_sum(X, truth)) * scale * scale
    np.testing.assert_allclose([result.statistic, cc.kmeans(X * scale, 3, rng=0).inertia], expected)


def test_a_callable_index_gets_an_estimators_labels_beside_a_soft_index():
    X = ring_of_blobs(3, radius=3)[0]
    result = cc.sweep(X, [3], GaussianMixture(), ["partition_entropy", metrics.silhouette_score], 0)
    assert result.scores["partition_entropy"] > 0
    assert result.scores["silhouette"] == metrics.silhouette_score(X, result.labels[0])


def test_the_elbow_does_not_follow_the_range(rng):
    X = (rng.normal(size=(3, 100, 2)) + np.array([[[0, 0]], [[9, 0]], [[4, 9]]])).reshape(-1, 2)
    assert cc.sweep(X, [*range(1, 10), 20, 50, 100], rng=0).elbow == 3
