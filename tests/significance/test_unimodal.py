"""The unimodal null: its sets, its false alarms and its power."""

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import isotonic_regression
from sklearn.preprocessing import normalize

import concordant as cc
from benchmarks import false_alarms
from concordant.significance import unimodal
from concordant.significance.marginals import UnimodalQuantiles, normal_scores
from tests.clusterings import Recorder, null_sets, ring_of_blobs, within_sum


def test_normal_scores_share_the_ranks_of_ties(backend, rng, small_blocks):
    X = np.column_stack([rng.normal(size=90), rng.integers(3, size=90), np.ones(90)])
    backend.check(normal_scores(backend(X)), stats.norm.ppf((stats.rankdata(X, axis=0) - 0.5) / 90))


def test_quantiles_match_one_regression_for_each_half_of_each_feature(backend, rng, small_blocks):
    X = np.column_stack([ring_of_blobs(2, 40)[0], 1e3 * rng.lognormal(size=80), np.full(80, 7)])
    scores = np.linspace(-4.5, 4.5, 257)
    masses, expected = np.diff(stats.norm.cdf(scores)), []
    for column in X.T:
        slopes = np.diff(np.quantile(column, stats.norm.cdf(scores))) / masses
        for half, increasing in (slice(128), False), (slice(128, None), True):
            fit = isotonic_regression(slopes[half], weights=masses[half], increasing=increasing)
            slopes[half] = fit.x
        quantiles = np.cumulative_sum(slopes * masses, include_initial=True)
        between = np.interp(scores[:-1] + 0.01, scores, quantiles - quantiles[128])
        expected.append(between / (column.std() or 1))
    found = UnimodalQuantiles(backend(X)).at(backend(scores[:-1, None] + np.full(4, 0.01)))
    deviations = backend(np.where(X.std(axis=0), X.std(axis=0), 1))
    backend.check(found / deviations, np.transpose(expected), 1e-7)


@pytest.mark.parametrize("shape", [(60, 2), (60, 6), (12, 30)])
def test_sets_have_the_datas_moments(backend, rng, small_blocks, shape):
    X = rng.random(shape) @ (np.eye(shape[1]) + rng.normal(size=(shape[1], shape[1])) / 9) + 5
    X = np.column_stack([X, np.full(len(X), 0.1)])
    sets, tolerance = null_sets(backend(X), 2), 1e-7 if backend.has_float64 else 1e-3
    assert sets.shape == (4, *X.shape)
    np.testing.assert_allclose(sets.mean(axis=1), [X.mean(axis=0)] * 4, tolerance)
    np.testing.assert_allclose(sets.var(axis=1)[:, :-1], [X.var(axis=0)[:-1]] * 4, tolerance)
    assert (sets[..., -1] == backend.host(backend(X))[0, -1]).all()
    for symmetric in sets[2:]:
        np.testing.assert_allclose(np.cov(symmetric.T), np.cov(X.T), atol=tolerance * X.var())


def test_beyond_the_exact_axes_sets_keep_the_sum_of_squares(rng, monkeypatch):
    monkeypatch.setattr(unimodal, "_EXACT_AXES", 3)
    X = rng.normal(size=(2000, 6)) @ rng.normal(size=(6, 6))
    for points in null_sets(X, 1):
        np.testing.assert_allclose(points.var(axis=0), X.var(axis=0))
        np.testing.assert_allclose(np.corrcoef(points.T), np.corrcoef(X.T), atol=0.05)


def test_the_copula_keeps_skew_and_rank_correlation_and_fills_valleys(rng):
    normal = rng.multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], 3000)
    X = np.column_stack([np.exp(normal / 2), rng.normal(8 * (np.arange(3000) % 2))])
    copula, _ = null_sets(X, 1)
    assert stats.ks_2samp(copula[:, 0], X[:, 0]).statistic < 0.05
    assert stats.spearmanr(copula[:, :2])[0] == pytest.approx(stats.spearmanr(normal)[0], abs=0.02)
    valley, peak = (np.mean(abs(copula[:, 2] - at) < 1) for at in (4, 8))
    assert valley > 0.8 * peak


def test_the_symmetric_sets_are_flat_hollow_or_normal_as_the_data_are(rng):
    rod = false_alarms.turned(rng.random((3000, 2)) * [6, 1], 30)
    along = false_alarms.turned(null_sets(rod, 1)[1], -30)
    np.testing.assert_allclose(stats.kurtosis(along), -1.2, atol=0.1)
    sphere = null_sets(normalize(rng.normal(size=(3000, 5))), 1)[1]
    assert np.linalg.norm(sphere, axis=1).std() < 0.05
    bell = null_sets(rng.standard_t(4, (3000, 5)), 1)[1]
    np.testing.assert_allclose(stats.kurtosis(bell), 0, atol=0.3)


@pytest.mark.parametrize("draw", ["random", "lognormal"])
def test_the_larger_pvalue_counts_with_its_distribution(backend, rng, draw):
    recorder, X = Recorder(), backend(getattr(rng, draw)(size=(50, 2)))
    result = cc.monte_carlo_test(X, 3, cluster=recorder, n_resamples=7, rng=0)
    observed, *null = (within_sum(*call) for call in recorder.calls[3])
    kinds = np.reshape(null, (2, 7))
    pvalues = (1 + (kinds <= observed).sum(axis=1)) / 8
    backend.check(result.pvalue, pvalues.max())
    backend.check(result.null_distribution, kinds[pvalues.argmax()])


@pytest.mark.parametrize("family", false_alarms.STRUCTURELESS)
def test_a_single_cloud_is_seldom_rejected(family):
    # At the 5% level, more than 4 of 16 would come once in a thousand times.
    make = false_alarms.STRUCTURELESS[family]
    assert false_alarms.rejected(make, [2, 3], None, 16, 100, 19) <= 4 / 16


def test_two_blobs_four_deviations_apart_are_found():
    k, make = false_alarms.CLUSTERED["Two blobs 4σ apart"]
    assert false_alarms.rejected(make, [k], None, 30, 200, 39) >= 0.9


def test_more_features_than_objects(rng):
    X = rng.normal(size=(40, 1500)).astype(np.float32)
    assert cc.monte_carlo_test(X, 2, n_resamples=19, rng=0).pvalue > 0.05
    X[::2, :50] += 3
    assert cc.monte_carlo_test(X, 2, n_resamples=19, rng=0).pvalue == 0.05


@pytest.mark.parametrize("X", [np.full((9, 2), 0.1), np.full((3, 8), 0.1), [1.0, 2.0]])
def test_data_with_nothing_to_cluster_are_not_rejected(X):
    assert cc.monte_carlo_test(X, 2, n_resamples=5, rng=0).pvalue == 1
