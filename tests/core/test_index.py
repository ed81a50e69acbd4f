"""Every way to name an index means the same thing, wherever an index is taken."""

import pickle
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from sklearn import metrics
from sklearn.cluster import KMeans

import concordant as cc
from concordant import catalog
from concordant._backend.ops import total
from concordant._backend.placement import widen
from concordant._core.calling import Caller
from concordant.hard import table
from concordant.hard.arguments import score_table
from tests.clusterings import by_rank, ring_of_blobs
from tests.samples import labelings, memberships, soft_pair

TRUE, PRED = labelings(90, 3, 5)
X = ring_of_blobs(3)[0]
STRICT = metrics.normalized_mutual_info_score(TRUE, PRED, average_method="max")
SPELLINGS = {
    "options": cc.index("nmi", average_method="max"),
    "partial": partial(cc.normalized_mutual_info_score, average_method="max"),
    "function": cc.index(cc.normalized_mutual_info_score, average_method="max"),
    "overridden": cc.index(cc.index("nmi", average_method="min"), average_method="max"),
    "own": cc.index(metrics.normalized_mutual_info_score, direction="higher", average_method="max"),
}
every_spelling = pytest.mark.parametrize("index", SPELLINGS.values(), ids=SPELLINGS)


@every_spelling
def test_every_taker_treats_a_spelling_alike(index):
    index = pickle.loads(pickle.dumps(index))
    assert index(TRUE, PRED) == pytest.approx(STRICT)
    assert cc.compare(TRUE, PRED, {"strict": index}) == pytest.approx({"strict": STRICT})
    assert cc.instability_score(np.stack([TRUE, TRUE]), index) == pytest.approx(0)
    assert cc.instability_score(np.stack([TRUE, PRED]), index) == pytest.approx(1 - STRICT)
    assert cc.instability(X, [3], distance=index, n_copies=3, rng=0).values == pytest.approx(0)
    test = cc.permutation_test(TRUE, PRED, index, 19, rng=0)
    assert (test.statistic, test.pvalue) == pytest.approx((STRICT, 0.05))
    model = KMeans(3, n_init=1, random_state=0).fit(X)
    assert cc.scorer(index, against="y")(model, X, TRUE) == pytest.approx(
        index(TRUE, model.labels_)
    )


@every_spelling
def test_metrics_take_every_spelling(index):
    pytest.importorskip("torchmetrics")
    metric = cc.torchmetrics.ExternalScores({"strict": index, "plain": "nmi"})
    for part in (slice(40), slice(40, None)):
        metric = pickle.loads(pickle.dumps(metric))
        metric.update(PRED[part], TRUE[part])
    assert float(metric.compute()["strict"]) == pytest.approx(STRICT)
    assert ("preds" in metric.metric_state) == (index is SPELLINGS["own"])


def test_options_keep_statistics_shared_and_draws_batched(backend, monkeypatch):
    counted, count = [], table.count_pairs
    monkeypatch.setattr(table, "count_pairs", lambda *given: counted.append(1) or count(*given))
    monkeypatch.setattr(Caller, "_ask", None)
    report = cc.compare(backend(TRUE), backend(PRED), ["nmi", SPELLINGS["partial"]])
    backend.check(report["normalized_mutual_info"], STRICT)
    assert len(counted) == 1
    cc.permutation_test(backend(TRUE), backend(PRED), SPELLINGS["partial"], 50)
    assert len(counted) <= 3


def test_keys_are_the_names_as_given():
    wanted = ["ari", "rand_score", cc.purity_score, len_of, catalog.INDICES["v_measure"], "ari"]
    assert list(cc.compare(TRUE, PRED, wanted)) == ["ari", "rand", "purity", "len_of", "v_measure"]
    variants = cc.compare(TRUE, PRED, ["nmi", SPELLINGS["options"], cc.index("nmi", name="again")])
    assert list(variants) == ["nmi", "nmi(average_method='max')", "again"]
    assert cc.compare(TRUE, PRED, {"rand": len_of}) == {"rand": 90}


def len_of(a, b):
    return len(a)


def test_an_index_has_its_own_metric(backend):
    labels = np.arange(90) // 30
    wanted = {name: cc.index("silhouette", metric=name) for name in ("cosine", "euclidean")}
    report = cc.evaluate(backend(X), backend(labels), wanted | {"l1": "silhouette"}, metric="l1")
    for name, value in report.items():
        backend.check(value, metrics.silhouette_score(X, labels, metric=name))


def test_a_metric_adds_the_silhouette_and_works_in_procedures():
    expected = metrics.silhouette_score(X, by_rank(X, 3), metric="cityblock")
    assert "silhouette" not in cc.evaluate(X, by_rank(X, 3))
    found = [
        cc.evaluate(X, by_rank(X, 3), metric="cityblock")["silhouette"],
        cc.sweep(X, [3], by_rank, metric="cityblock").scores["silhouette"][0],
        cc.sweep(X, [3], by_rank, {"s": cc.index("silhouette", metric="l1")}).scores["s"][0],
        cc.monte_carlo_test(X, 3, "silhouette", by_rank, n_resamples=2, metric="l1").statistic,
    ]
    assert found == pytest.approx([expected] * 4)


def test_options_of_reading_go_through_the_function():
    dropping, noisy = cc.index("ari", noise="drop"), PRED - 1
    expected = cc.adjusted_rand_score(TRUE, noisy, noise="drop")
    report = cc.compare(TRUE, noisy, {"drop": dropping, "apart": "ari"}, noise="singletons")
    assert report["drop"] == expected != report["apart"]
    assert cc.permutation_test(TRUE, noisy, dropping, 9).statistic == expected
    sampled = cc.index("silhouette", sample_size=40, random_state=0)
    found = cc.sweep(X, [3], by_rank, sampled, metric="cosine").scores["silhouette"]
    assert found == pytest.approx(sampled(X, by_rank(X, 3), metric="cosine"))
    ready = partial(cc.silhouette_score, metric="precomputed")
    assert cc.evaluate(metrics.pairwise_distances(X), TRUE, ready) == pytest.approx(
        cc.evaluate(X, TRUE, "silhouette")
    )


def test_options_can_make_another_record():
    campello = cc.index(partial(cc.fuzzy_rand_score, method="campello"), t_norm="product")
    assert (campello.name, campello.cost) == ("fuzzy_rand", catalog.INDICES["campello_rand"].cost)
    assert pickle.loads(pickle.dumps(campello)) == campello != cc.index("fuzzy_rand")
    p, q = soft_pair(20, 3)
    assert cc.compare(p, q, campello) == {
        "fuzzy_rand": cc.fuzzy_rand_score(p, q, "campello", t_norm="product")
    }


def test_a_hard_index_tests_the_argmax_of_memberships(backend):
    soft = memberships(TRUE, 4)
    found, expected = (
        cc.permutation_test(TRUE, backend(b), "ari", 9, rng=0) for b in (soft, soft.argmax(1))
    )
    backend.check(found.statistic, backend.host(expected.statistic))


@pytest.mark.parametrize("name", [name for name, index in catalog.INDICES.items() if index.needs])
def test_needs_is_only_a_hint(name):
    index, (p, q) = catalog.INDICES[name], soft_pair(90, 3)
    report = partial(cc.compare, p, q) if index.kind == "soft" else partial(cc.evaluate, X, q)
    assert report(replace(index, needs=())) == pytest.approx(report(name), rel=1e-12)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: cc.index("nmi", average_method="median"), ValueError, "average_method must be"),
        (lambda: cc.index("nmi", beta=2), TypeError, "unexpected keyword argument 'beta'"),
        (lambda: cc.index("v_measure", beta=-1), ValueError, "beta must be"),
        (lambda: cc.index("dunn", metric="nearest"), ValueError, "metric must be"),
        (lambda: cc.index("ari", noise="skip"), ValueError, "noise must be"),
        (lambda: cc.index(len_of, direction="up"), ValueError, "direction must be"),
        (lambda: cc.index(["ari"]), TypeError, "one name"),
        (lambda: cc.compare(TRUE, PRED, cc.index("dunn")), ValueError, "does not apply"),
        (lambda: cc.compare(TRUE, PRED, {1: "ari"}), TypeError, "strings"),
        (lambda: cc.compare(TRUE, PRED, [lambda a, b: 0, lambda a, b: 1]), ValueError, "Rename"),
        (
            lambda: cc.instability_score(np.stack([TRUE, PRED]), "mutual_info"),
            ValueError,
            "no best",
        ),
        (lambda: cc.permutation_test(TRUE, PRED, len_of), ValueError, "direction="),
        (
            lambda: cc.evaluate(
                1 - np.eye(90), TRUE, cc.index("dunn", metric="l1"), metric="precomputed"
            ),
            ValueError,
            "precomputed",
        ),
    ],
)
def test_bad_indices_are_explained(call, error, message):
    with pytest.raises(error, match=message):
        call()


def fill(table):
    """The formula of a new index: the share of the cells that are occupied."""
    occupied, rows, cols = (
        total(widen(x > 0)) for x in (table.counts, table.row_totals, table.col_totals)
    )
    return occupied / (rows * cols)


def fill_score(labels_true, labels_pred=None, *, noise="cluster"):
    return score_table(fill, labels_true, labels_pred, noise)


def test_a_new_index_is_one_formula_and_one_record(monkeypatch):
    record = catalog._of_table(fill_score, fill, direction="lower", best=0.0)
    monkeypatch.setitem(catalog._BY_NAME, "fill", record)
    truth, heads = np.arange(90) // 30, np.stack([np.arange(90) // 30, np.arange(90) % 3])
    assert cc.compare(truth, heads, "all")["fill"].tolist() == [1 / 3, 1]
    assert cc.compare(cc.contingency(truth, truth), indices=fill_score) == {"fill": 1 / 3}
    assert cc.permutation_test(truth, truth, "fill", 99, rng=0).pvalue == 0.01
    assert cc.instability(X, [3], distance="fill", n_copies=3, rng=0).values == pytest.approx(1 / 3)
    assert cc.scorer("fill")(KMeans(3, random_state=0).fit(X), X, truth) == -1 / 3
    pytest.importorskip("torchmetrics")
    metric = cc.torchmetrics.ExternalScores("fill", num_classes=3, num_clusters=3)
    metric.update(heads, truth)
    assert metric.compute() == {"fill/0": 1 / 3, "fill/1": 1}
