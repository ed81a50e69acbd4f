"""Properties of every comparison index in the catalog, and the report over them."""

from functools import partial

import numpy as np
import pytest

import concordant as cc
from concordant.hard import table
from concordant.soft import disagreement
from tests.samples import labelings, memberships, soft_pair

INDICES = {n: i for n, i in cc.catalog.INDICES.items() if i.kind in cc.catalog.COMPARISONS}
ASYMMETRIC = {
    "balanced_clustering_accuracy",
    "mean_iou",
    "mean_best_overlap",
    "bcubed_precision",
    "bcubed_recall",
    "pair_precision",
    "pair_recall",
    "purity",
    "homogeneity",
    "completeness",
}
DEFAULTS = [
    "clustering_accuracy",
    "rand",
    "adjusted_rand",
    "normalized_mutual_info",
    "adjusted_mutual_info",
]


def sample(route, n=40, seed=0):
    a, b = labelings(n, 4, 5, seed=seed)
    soft_a, soft_b = memberships(a, 4, seed=seed), memberships(b, 5, seed=seed + 1)
    return {"hard": (a, b), "mixed": (a, soft_b), "soft": (soft_a, soft_b)}[route]


def check_report(backend, report, expected, skip=()):
    assert list(report) == list(expected)
    for name in report.keys() - set(skip):
        backend.check(report[name], expected[name])


@pytest.mark.parametrize("route", ["hard", "mixed", "soft"])
def test_report_equals_the_functions(backend, route):
    a, b = sample(route)
    hardened = [x if x.ndim == 1 else x.argmax(1) for x in (a, b)]
    report = cc.compare(backend(a), backend(b), "all")
    for name, index in INDICES.items():
        expected = index.function(*(hardened if index.kind == "hard" else (a, b)))
        backend.check(report[name], expected)
        assert index.range[0] <= expected <= index.range[1]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("route", ["hard", "mixed", "soft"])
def test_symmetric_and_blind_to_names_and_order(backend, route, seed):
    a, b = sample(route, seed=seed)
    rng, expected = np.random.default_rng(seed), cc.compare(a, b, "all")
    order = rng.permutation(len(a))
    renamed = [rng.permutation(9)[x] if x.ndim == 1 else rng.permutation(x, axis=1) for x in (a, b)]
    check_report(backend, cc.compare(*(backend(x[order]) for x in renamed), "all"), expected)
    check_report(backend, cc.compare(backend(b), backend(a), "all"), expected, ASYMMETRIC)


@pytest.mark.parametrize("labels", [[4], [5, 8], [0] * 5, range(7), [0, 0, 1, 2, 2]])
def test_identical_partitions_score_best(backend, labels):
    report = cc.compare(backend(labels), backend(9 - np.array(labels)), "all")
    for name, index in INDICES.items():
        assert index.best is None or backend.host(report[name]) == index.best, name


def test_a_single_soft_object_scores_best(backend):
    soft = [name for name, index in INDICES.items() if index.kind == "soft"]
    report = cc.compare(backend([[0.3, 0.7]]), backend([[0.5, 0.5]]), soft)
    check_report(backend, report, dict.fromkeys(soft, 1))


def without_noise(a, b, noise):
    if noise == "drop":
        kept = np.all([x != -1 for x in (a, b) if x.ndim == 1], axis=0)
        return a[kept], b[kept]
    fresh = 100 + np.arange(len(a))
    return [
        np.where(x == -1, fresh, x) if noise == "singletons" and x.ndim == 1 else x for x in (a, b)
    ]


@pytest.mark.parametrize("noise", ["cluster", "drop", "singletons"])
@pytest.mark.parametrize(
    "layout", ["heads", "both", "sparse heads", "soft heads", "heads and soft"]
)
def test_batches_and_noise(backend, layout, noise):
    k = 60 if layout == "sparse heads" else 4
    true, pred = (np.stack(x) - 1 for x in zip(*(labelings(70, k, seed=s) for s in range(3))))
    soft = np.stack([memberships(row, 3) for row in pred])
    a, b = {
        "both": (true, pred),
        "soft heads": (true[0], soft),
        "heads and soft": (true, soft[0]),
    }.get(layout, (true[0], pred))
    firsts = a if a.ndim == 2 else [a] * 3
    seconds = [b] * 3 if layout == "heads and soft" else b
    rows = [cc.compare(*without_noise(x, y, noise), "all") for x, y in zip(firsts, seconds)]
    expected = {name: [row[name] for row in rows] for name in INDICES}
    check_report(backend, cc.compare(backend(a), backend(b), "all", noise=noise), expected)


def test_batch_larger_than_a_chunk(backend, small_blocks, rng):
    a, heads = rng.integers(3, size=90), rng.integers(4, size=(5, 90))
    expected = [cc.adjusted_mutual_info_score(a, head) for head in heads]
    backend.check(cc.adjusted_mutual_info_score(backend(a), backend(heads)), expected)


@pytest.mark.parametrize("route", ["hard", "mixed"])
def test_nothing_left_is_nan_with_a_warning(backend, route):
    a, b = sample(route)
    heads = backend(np.stack([a, np.full_like(a, -1)]))
    with pytest.warns(cc.UndefinedIndexWarning, match="no objects") as caught:
        report = cc.compare(heads, backend(b), "all", noise="drop")
    assert caught[0].filename == __file__
    expected = {name: [value, np.nan] for name, value in cc.compare(a, b, "all").items()}
    check_report(backend, report, expected)


def test_default_indices():
    assert list(cc.compare(*sample("hard"))) == DEFAULTS
    assert list(cc.compare(*sample("mixed"))) == [*DEFAULTS, "ndc", "aci"]


def test_statistics_are_computed_once(monkeypatch):
    calls = []
    for module, name in [
        (table, "count_pairs"),
        (disagreement, "mean_gap"),
        (disagreement, "pair_pass"),
    ]:
        original = getattr(module, name)
        monkeypatch.setattr(
            module, name, lambda *a, f=original, **k: calls.append(f.__name__) or f(*a, **k)
        )
    cc.compare(*soft_pair(30, 3), "all")
    assert calls == ["count_pairs", "mean_gap"]


def test_indices_by_name_function_or_callable():
    a, b = sample("hard")
    by_max = partial(cc.adjusted_mutual_info_score, average_method="max")
    report = cc.compare(a, b, ["purity_score", cc.rand_score, by_max])
    assert report == {
        "purity": cc.purity_score(a, b),
        "rand": cc.rand_score(a, b),
        "adjusted_mutual_info": by_max(a, b),
    }
    assert list(cc.compare(a, b, "rand")) == ["rand"]


@pytest.mark.parametrize(
    ("indices", "cause"),
    [
        ("randy", "unknown.*adjusted_rand"),
        (["silhouette"], "does not apply"),
        ([], "empty"),
        ([3], "callable"),
    ],
)
def test_bad_indices(indices, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        cc.compare([0, 1], [0, 1], indices)
