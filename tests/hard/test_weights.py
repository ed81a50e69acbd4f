"""Ignored objects, weights, and tables of very many objects."""

from fractions import Fraction

import numpy as np
import pytest
from sklearn import metrics

import concordant as cc
from concordant._core import labels
from concordant._inputs import encoding
from concordant.hard import expected_entropy, table

RNG = np.random.default_rng(4)
TRUE = RNG.integers(-1, 4, size=80)
PRED = np.where(RNG.random(80) < 0.6, TRUE, RNG.integers(-1, 5, size=80))
SHARES = RNG.dirichlet(np.ones(3), size=80)
WEIGHTS = RNG.integers(4, size=80)
NOISES = ["cluster", "drop", "singletons"]
HARD = [index for index in cc.catalog.INDICES.values() if index.kind == "hard"]


def same_reports(backend, found, expected):
    assert list(found) == list(expected)
    for name, value in expected.items():
        backend.check(found[name], value)


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("ignored", [-1, [0, 2], 255])
def test_ignored_objects_are_left_out(backend, noise, ignored):
    kept = ~np.isin(TRUE, ignored)
    for pred in (PRED, SHARES):
        found = cc.compare(backend(TRUE), backend(pred), "all", noise=noise, ignore_index=ignored)
        same_reports(backend, found, cc.compare(TRUE[kept], pred[kept], "all", noise=noise))


def test_every_comparison_takes_ignore_index():
    kept = TRUE != 2
    for index in cc.catalog.INDICES.values():
        if index.kind in ("hard", "soft"):
            expected = index(TRUE[kept], SHARES[kept])
            assert index(TRUE, SHARES, ignore_index=2) == pytest.approx(expected)
    tested = cc.permutation_test(TRUE, PRED, "ari", 9, rng=0, ignore_index=2)
    assert tested.statistic == pytest.approx(metrics.adjusted_rand_score(TRUE[kept], PRED[kept]))
    assert 2 not in cc.contingency(TRUE, PRED, ignore_index=np.array([2])).classes


def test_text_is_not_taken_for_a_number():
    for true, ignored in ((TRUE.astype(str), -1), (TRUE, "-1")):
        with pytest.raises(ValueError, match="ignore_index has"):
            cc.rand_score(true, PRED, ignore_index=ignored)
    assert cc.rand_score(TRUE.astype(str), PRED, ignore_index=255) == cc.rand_score(TRUE, PRED)


def test_unsigned_labels_do_not_wrap_around(backend):
    true = backend(TRUE.astype(np.uint8))
    backend.check(cc.rand_score(true, PRED, ignore_index=-1), metrics.rand_score(TRUE, PRED))
    expected = metrics.rand_score(TRUE[TRUE >= 0], PRED[TRUE >= 0])
    backend.check(cc.rand_score(true, PRED, ignore_index=255), expected)


@pytest.mark.parametrize("noise", NOISES)
def test_whole_weights_repeat_objects(backend, noise):
    heads, options = np.stack([PRED, PRED[::-1]]), {"noise": noise, "ignore_index": 3}
    found = cc.compare(TRUE, heads, "all", sample_weight=backend(WEIGHTS * 1.0), **options)
    repeated = (np.repeat(x, WEIGHTS, axis=-1) for x in (TRUE, heads))
    same_reports(backend, found, cc.compare(*repeated, "all", **options))


@pytest.mark.parametrize("index", HARD, ids=lambda index: index.name)
def test_fractional_weights_scale_or_are_refused(backend, index):
    repeated = np.repeat(TRUE, WEIGHTS), np.repeat(PRED, WEIGHTS)
    backend.check(index(TRUE, PRED, sample_weight=backend(WEIGHTS)), index(*repeated))
    shares = cc.contingency_matrix(*repeated) / WEIGHTS.sum()
    for call in (
        lambda: index(TRUE, PRED, sample_weight=backend(WEIGHTS / 8)),
        lambda: index(cc.Contingency.from_counts(backend(shares))),
        lambda: index(sum([cc.contingency(TRUE, backend(PRED), sample_weight=WEIGHTS / 8)] * 2)),
    ):
        if index.whole_counts or index.counts_pairs:
            with pytest.raises(ValueError, match="whole"):
                call()
        else:
            backend.check(call(), index(*repeated))


def test_default_reports_leave_out_what_weights_rule_out():
    fractional = cc.compare(TRUE, PRED, sample_weight=WEIGHTS / 8)
    assert list(fractional) == ["clustering_accuracy", "normalized_mutual_info"]
    assert list(cc.compare(TRUE, SHARES, sample_weight=WEIGHTS)) == list(cc.compare(TRUE, PRED))
    assert "adjusted_rand" in cc.compare(cc.soft_contingency(TRUE, SHARES))


def test_a_matching_heeds_weights(backend):
    repeated = cc.match_labels(np.repeat(TRUE, WEIGHTS), np.repeat(PRED, WEIGHTS))
    weighted = cc.match_labels(backend(TRUE), PRED, sample_weight=WEIGHTS / 4)
    assert weighted.mapping == repeated.mapping
    backend.check(weighted.accuracy(TRUE > 1), repeated.accuracy(np.repeat(TRUE > 1, WEIGHTS)))
    scores = np.eye(5)[PRED] + SHARES[:, :1]
    expected = repeated.top_k_accuracy(np.repeat(scores, WEIGHTS, axis=0), 2)
    backend.check(weighted.top_k_accuracy(scores, 2), expected)
    of_the_rest = repeated.top_k_accuracy(scores[TRUE != 1], 2, labels_true=TRUE[TRUE != 1])
    assert repeated.top_k_accuracy(scores, 2, labels_true=TRUE, ignore_index=1) == of_the_rest


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_weight": -WEIGHTS}, "negative"),
        ({"sample_weight": WEIGHTS * np.nan}, "NaN"),
        ({"sample_weight": WEIGHTS[1:]}, "each of the 80"),
        ({"sample_weight": WEIGHTS * 1e16}, "Scale it"),
        ({"sample_weight": WEIGHTS * 1e-30}, "Scale it"),
        ({"sample_weight": WEIGHTS / 8, "noise": "singletons"}, "whole"),
        ({"sample_weight": WEIGHTS * 10**12, "noise": "singletons"}, "GiB"),
        ({"sample_weight": WEIGHTS, "indices": "aci"}, "memberships"),
        ({"ignore_index": np.nan}, 'noise="drop"'),
    ],
)
def test_bad_weights_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        cc.compare(TRUE, SHARES, **options)


def test_nothing_left_is_undefined(backend):
    for options in ({"sample_weight": 0 * WEIGHTS}, {"ignore_index": range(-1, 4)}):
        with pytest.warns(cc.UndefinedIndexWarning):
            backend.check(cc.adjusted_rand_score(backend(TRUE), PRED, **options), np.nan)


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "?"])
def test_long_labels_are_counted_in_runs(backend, monkeypatch, small_blocks, noise, dtype):
    true, pred, weights = np.tile(TRUE, 9).astype(dtype), np.tile(PRED, 9), np.tile(WEIGHTS, 9)
    cases = [{"noise": noise, "sample_weight": w, "ignore_index": 3} for w in (None, weights)]
    expected = [cc.compare(true, pred, **options) for options in cases]
    for module in (labels, encoding, table):
        monkeypatch.setattr(module, "LONG_LABELS", 10)
    for options, report in zip(cases, expected):
        same_reports(backend, cc.compare(backend(true), backend(pred), **options), report)


@pytest.mark.parametrize("scale", [10**7, 10**8, 10**10, 10**13])
@pytest.mark.parametrize("counts", [[[30, 2, 0], [5, 20, 9], [1, 1, 32]], [[100, 0], [0, 0]]])
def test_pair_scores_of_very_many_objects(backend, scale, counts):
    cells = np.array(counts, dtype=object) * scale + np.eye(len(counts), dtype=int)[::-1] * 3 + 1
    both, true, pred, every = (
        sum(x * (x - 1) // 2 for x in np.ravel(np.array(part, dtype=object)))
        for part in (cells, cells.sum(axis=1), cells.sum(axis=0), cells.sum())
    )
    chance = Fraction(true * pred, every)
    found = cc.compare(cc.Contingency.from_counts(backend(cells.astype(np.int64))), indices="all")
    backend.check(
        found["adjusted_rand"], float((both - chance) / (Fraction(true + pred, 2) - chance))
    )
    backend.check(found["rand"], (every + 2 * both - true - pred) / every)
    backend.check(found["fowlkes_mallows"], (both**2 / (true * pred)) ** 0.5)
    if np.all(np.diag(counts)):  # Among so many, chance explains nothing.
        backend.check(found["adjusted_mutual_info"], backend.host(found["v_measure"]), 1e-7)


def test_the_series_for_chance_agrees_with_the_sum(monkeypatch):
    counts = cc.Contingency.from_counts
    cells = np.array([[900_000, 2_000_000, 7], [3_000_000, 600_000, 0], [11, 40_000, 3]])
    by_series = cc.expected_mutual_info(counts(cells))
    monkeypatch.setattr(expected_entropy, "_WIDEST_SUMMED_VARIANCE", np.inf)
    assert by_series == pytest.approx(cc.expected_mutual_info(counts(cells)), abs=1e-14)


def test_hullermeier_counts_of_memberships_have_no_adjusted_rand(backend):
    counts = cc.fuzzy_pair_counts(backend(SHARES), SHARES[::-1])
    assert len(counts) == 4
    backend.check(cc.rand_score(counts), cc.ndc_score(SHARES, SHARES[::-1]))
    with pytest.raises(ValueError, match="aci_score"):
        cc.adjusted_rand_score(counts)
    of_labels = cc.fuzzy_pair_counts(backend(TRUE), PRED)
    backend.check(cc.adjusted_rand_score(of_labels), metrics.adjusted_rand_score(TRUE, PRED))


def test_too_many_draws_are_refused():
    with pytest.raises(ValueError, match="n_resamples can be at most 10,000,000"):
        cc.permutation_test(TRUE, PRED, n_resamples=10**12)
    with pytest.raises(ValueError, match="n_pairs can be at most"):
        cc.concordance(SHARES, SHARES, n_pairs=10**12)
