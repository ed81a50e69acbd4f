"""Error bars, against the binomial's and against fresh test sets; and each object's NDC."""

import pickle

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import concordant as cc
from benchmarks import error_bars
from tests.samples import labelings, memberships

TRUE = np.arange(400) % 4
RNG = np.random.default_rng(8)
GOOD, POOR = (np.where(RNG.random(400) < share, TRUE, (TRUE + 1) % 4) for share in (0.85, 0.7))
SOFT = memberships(GOOD, 4)


def binomial_error(outcomes):
    return np.std(outcomes, ddof=1) / len(outcomes) ** 0.5


def test_accuracy_has_the_binomial_error(backend):
    indices = {"table": "acc", "own": lambda a, b: cc.clustering_accuracy(a, b)}
    result = cc.confidence_interval(backend(TRUE), backend(np.stack([GOOD, POOR])), indices, rng=0)
    errors = np.array([binomial_error(pred == TRUE) for pred in (GOOD, POOR)])
    for name in indices:
        backend.check(result.estimate[name], [np.mean(pred == TRUE) for pred in (GOOD, POOR)])
        # With 40 degrees of freedom, a standard error is itself good to 11%.
        stderr = backend.host(result.stderr[name])
        assert stderr / errors == pytest.approx(1, abs=0.35)
        backend.check(result.high[name] - result.low[name], 2 * 2.02107539 * stderr, 1e-6)


def test_a_paired_test_sees_only_where_the_models_differ(backend):
    close = np.where(np.arange(400) < 30, POOR, GOOD)
    result = cc.paired_test(TRUE, backend(GOOD), np.stack([POOR, close, GOOD]), "acc", rng=0)
    gaps = [1.0 * (GOOD == TRUE) - (other == TRUE) for other in (POOR, close, GOOD)]
    backend.check(result.difference["acc"], np.mean(gaps, axis=1))
    assert backend.host(result.stderr["acc"]) == pytest.approx([*map(binomial_error, gaps)], 0.35)
    pvalues = backend.host(result.pvalue["acc"])
    assert pvalues[0] < 0.001 and 0.05 < pvalues[1] < 1 == pvalues[2]


@pytest.mark.parametrize("noise", ["cluster", "drop", "singletons"])
def test_estimates_are_those_of_compare(backend, noise):
    weights, true = np.arange(120) % 3, TRUE[:120] - 1
    options = {"noise": noise, "ignore_index": 2}
    for pred in (GOOD[:120] - 1, SOFT[:120]):
        given = true, backend(pred), ["ari", "aci"]
        found = cc.confidence_interval(*given, sample_weight=weights, rng=0, **options)
        repeated = *(np.repeat(x, weights, 0) for x in (true, pred)), given[2]
        errors = cc.confidence_interval(*repeated, rng=1, **options).stderr
        for name, value in cc.compare(*repeated, **options).items():
            backend.check(found.estimate[name], value)
            # Two estimates, each good to 11%.
            assert backend.host(found.stderr[name]) == pytest.approx(errors[name], 0.5)


def test_a_table_is_enough_at_any_size(backend):
    counts = cc.contingency_matrix(TRUE, GOOD)
    for scale in (1, 10**10):
        table = cc.Contingency.from_counts(backend(counts * scale))
        result = cc.confidence_interval(table, indices=["acc", "ari"], rng=0)
        backend.check(result.estimate["ari"], backend.host(cc.adjusted_rand_score(table)))
        error = backend.host(result.stderr["acc"]) * scale**0.5
        assert error == pytest.approx(binomial_error(GOOD == TRUE), 0.35)


def test_intervals_stay_in_range():
    perfect = cc.confidence_interval(TRUE, TRUE, "all", rng=0)
    assert perfect.low["adjusted_rand"] == perfect.high["adjusted_rand"] == 1
    nearly = cc.confidence_interval(TRUE, np.append(TRUE[:-1], 0), ["acc", "hamming"], rng=0)
    assert nearly.low["acc"] < nearly.high["acc"] == 1 and nearly.low["hamming"] == 0
    same = cc.paired_test(TRUE, SOFT, SOFT[:, ::-1], rng=0)
    assert set(same.pvalue.to_dict().values()) == {1} and "aci" in same.pvalue


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((TRUE[:9], GOOD[:9]), {}, "at least 10"),
        ((TRUE, SOFT), {"ignore_index": range(4)}, "there are 0"),
        ((TRUE, GOOD), {"level": 95}, "level"),
        ((TRUE, GOOD), {"sample_weight": TRUE / 2}, "whole"),
        ((cc.soft_contingency(TRUE, SOFT),), {}, "whole"),
        ((cc.contingency(TRUE, GOOD),), {"indices": lambda a, b: 0}, "two partitions"),
    ],
)
def test_what_has_no_error_bars_is_refused(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        cc.confidence_interval(*arguments, **options)


def test_results_print_convert_and_plot():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    result = cc.confidence_interval(TRUE, GOOD, {"<i>$\\x$": "acc"}, rng=0)
    (row,) = result.to_frame().itertuples()
    assert f"{row.estimate:.3f} ± {row.high - row.estimate:.3f}" in repr(result)
    assert "<i>" not in result._repr_html_()
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    (ax := result.plot()).figure.canvas.draw()
    assert ax.collections[0].get_segments()[0][:, 0].tolist() == [row.low, row.high]
    tested = cc.paired_test(TRUE, GOOD, np.stack([POOR, GOOD]), "ari", rng=0)
    assert tested.to_frame()["index"].tolist() == ["ari/0", "ari/1"] and "pvalue" in repr(tested)
    assert len(tested.plot().get_yticks()) == 2
    pyplot.close("all")


@pytest.mark.slow
def test_coverage_of_fresh_test_sets():
    covered, width, rejected, _ = error_bars.measure(900, 3, True, 0.6, trials=200, resamples=0)
    assert all(covered >= 0.92) and all(width <= 1.25) and all(rejected <= 0.07)


def distances(x):
    return cdist(x, x, "cityblock") / 2 if x.ndim == 2 else 1.0 * (x[:, None] != x)


@pytest.mark.parametrize("soft", [(), (0,), (1,), (0, 1)], ids=str)
@pytest.mark.parametrize("n", [1, 2, 45])
def test_each_objects_ndc(backend, small_blocks, soft, n):
    sides = [memberships(x, 5, "votes") if i in soft else x for i, x in enumerate(labelings(45, 5))]
    a, b = (x[:n] for x in sides)
    expected = 1 - abs(distances(a) - distances(b)).sum(axis=1) / max(1, n - 1)
    backend.check(cc.concordance_samples(backend(a), backend(b)), expected)
    assert expected.mean() == pytest.approx(cc.ndc_score(a, b))


def test_objects_that_are_left_out_have_no_ndc(backend):
    heads, kept = np.stack([SOFT[:40], SOFT[40:80]]), TRUE[:40] != 1
    expected = np.full((2, 40), np.nan)
    expected[:, kept] = [cc.concordance_samples(TRUE[:40][kept], head[kept]) for head in heads]
    backend.check(cc.concordance_samples(TRUE[:40], backend(heads), ignore_index=1), expected)
