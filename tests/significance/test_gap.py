"""The gap statistic."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist

import concordant as cc
from concordant.significance import gap, pooled_distances
from tests.clusterings import Recorder, by_rank, null_sets, ring_of_blobs, within_sum


def pooled(X, labels):
    return sum(pdist(X[labels == c]).sum() / np.sum(labels == c) for c in set(labels))


def first_se_max(f, se):
    """The rule "firstSEmax" of R's `maxSE`, but for a curve that has no maximum."""
    for peak in range(len(f) - 1):
        if f[peak + 1] <= f[peak]:
            return min(k for k in range(peak + 1) if f[k] >= f[peak] - se[peak])
    return None


def tibshirani(f, se):
    return next((k for k in range(len(f) - 1) if f[k] >= f[k + 1] - se[k + 1]), None)


@pytest.mark.parametrize(("squared", "oracle"), [(False, pooled), (True, within_sum)])
def test_gap_follows_its_formula(backend, squared, oracle):
    recorder, ks = Recorder(), [1, 3, 2]
    X = backend(ring_of_blobs(2, 20)[0])
    result = cc.gap_statistic(X, ks, recorder, n_resamples=4, squared=squared, rng=0)
    logs = np.log([[oracle(*call) for call in recorder.calls[k]] for k in ks])
    backend.check(result.values, logs[:, 1:].mean(axis=1) - logs[:, 0])
    backend.check(result.stderr, logs[:, 1:].std(axis=1) * np.sqrt(1 + 1 / 4))
    np.testing.assert_array_equal(recorder.calls[1][2][0], recorder.calls[3][2][0])
    assert result.best == 2


def test_the_rules_match_their_definitions(rng):
    for _ in range(300):
        size = rng.integers(1, 7)
        f, se = rng.integers(-1, 4, size).cumsum() / 4, rng.integers(3, size=size) / 4
        assert gap._RULES["first_peak"](f, se) == first_se_max(f, se)
        assert gap._RULES["first_plateau"](f, se) == tibshirani(f, se)


@pytest.mark.parametrize(
    ("options", "same"), [({}, {"null": "pca"}), ({"bounds": (-20, 20)}, {"bounds": (-20, 20)})]
)
def test_the_default_null_is_the_principal_box_or_the_given_one(options, same):
    X, recorder = ring_of_blobs(3, 8)[0], Recorder()
    cc.gap_statistic(X, [2], recorder, n_resamples=3, rng=0, **options)
    np.testing.assert_array_equal([x for x, _ in recorder.calls[2][1:]], null_sets(X, 3, **same))


def test_the_unimodal_null_gives_the_lesser_gap(backend):
    recorder, X = Recorder(), backend(ring_of_blobs(2, 20)[0])
    result = cc.gap_statistic(X, [2, 4], recorder, null="unimodal", n_resamples=3, rng=0)
    logs = np.log([[pooled(*call) for call in recorder.calls[k]] for k in (2, 4)])
    backend.check(result.values, logs[:, 1:].reshape(2, 2, 3).mean(axis=2).min(axis=1) - logs[:, 0])


@pytest.mark.parametrize("rule", ["first_peak", "first_plateau"])
def test_the_end_of_the_range_is_no_choice(rule):
    X = 4.0 ** np.repeat(np.arange(6), 20) + np.linspace(0, 0.1, 120)
    result = cc.gap_statistic(X, [4, 1, 2, 3], rule=rule, n_resamples=10, rng=0)
    assert result.best is None
    assert repr(result).endswith("Best: None\nThe gap has no peak below k = 4")
    assert cc.gap_statistic(X, [3], rule=rule, n_resamples=2, rng=0).best is None


def test_one_gaussian_with_a_falling_spectrum_is_one_cluster(rng):
    axes = np.linalg.qr(rng.normal(size=(24, 24)))[0]
    X = rng.normal(size=(300, 24)) * np.arange(1, 25) ** -0.7 @ axes
    assert cc.gap_statistic(X, range(1, 6), n_resamples=10, rng=0).best == 1


def test_many_objects_get_an_estimate_of_their_distances(backend, monkeypatch):
    monkeypatch.setattr(pooled_distances, "_MOST_EXACT", 10)
    X, recorder = (
        ring_of_blobs(3, 200)[0],
        Recorder(lambda X, k: np.minimum(np.arange(600) ** 2 // 9, k - 1)),
    )
    result = cc.gap_statistic(backend(X), [1, 4], recorder, n_resamples=3, rng=0)
    logs = np.log([[pooled(*call) for call in recorder.calls[k]] for k in (1, 4)])
    # About three standard errors of a mean of 4,800 distances that vary by two thirds.
    backend.check(result.values, logs[:, 1:].mean(axis=1) - logs[:, 0], 0.03)


@pytest.mark.parametrize("held_as", [np.array, sparse.csr_array])
def test_the_estimate_is_exact_where_the_partners_are_the_whole_cluster(rng, monkeypatch, held_as):
    monkeypatch.setattr(pooled_distances, "_MOST_EXACT", 10)
    labels = rng.permutation(np.repeat(range(5), [1, 2, 3, 5, 9]))
    X, Z = rng.random((2, 20, 3))
    result = cc.gap_statistic(
        held_as(X), [5], lambda *_: labels, null=lambda *_: held_as(Z), n_resamples=2, rng=0
    )
    assert result.values[0] == pytest.approx(np.log(pooled(Z, labels) / pooled(X, labels)))


def test_gap_refuses_an_unknown_rule():
    with pytest.raises(ValueError, match="rule must be one of 'first_peak'"):
        cc.gap_statistic([1, 2, 3], [1, 2], rule="firstSEmax")


@pytest.mark.parametrize("d", [2, 24])
def test_gap_says_one_on_uniform_data(rng, d):
    answers = [cc.gap_statistic(rng.random((150, d)), range(1, 4), rng=rng).best for _ in range(30)]
    assert answers.count(1) >= 0.8 * len(answers)


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_gap_finds_blobs_in_any_units(scale):
    assert cc.gap_statistic(ring_of_blobs(3)[0] * scale, range(1, 6), rng=0).best == 3


def test_gap_where_clusters_fit_exactly():
    X = [0, 0, 0, 9, 9, 9]
    with pytest.warns(cc.UndefinedIndexWarning):
        result = cc.gap_statistic(X, [1, 2, 3, 6], by_rank, rng=0)
    assert result.values[1] == np.inf
    assert np.isnan(result.values[3])
    assert result.best == 2
