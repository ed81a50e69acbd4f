"""Pair counting and information, against definitions, scikit-learn and published values."""

from decimal import Decimal, getcontext
from itertools import permutations

import numpy as np
import pytest
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.datasets import load_breast_cancer

import concordant as cc
from tests import oracles
from tests.samples import labelings

SHARED_NAMES = [
    "rand_score",
    "adjusted_rand_score",
    "fowlkes_mallows_score",
    "mutual_info_score",
    "normalized_mutual_info_score",
    "adjusted_mutual_info_score",
    "homogeneity_score",
    "completeness_score",
    "v_measure_score",
    "pair_confusion_matrix",
]
AVERAGES = ["min", "geometric", "arithmetic", "max"]
SHAPES = [(12, 3, 2, False), (300, 4, 9, False), (300, 120, 90, False), (2000, 40, 60, True)]


@pytest.mark.parametrize(("n", "k", "clusters", "zipf"), SHAPES)
def test_agrees_with_scikit_learn(backend, n, k, clusters, zipf):
    a, b = labelings(n, k, clusters, seed=n, zipf=zipf)
    calls = [(name, {}) for name in SHARED_NAMES] + [("v_measure_score", {"beta": 2.5})]
    for name in ("normalized_mutual_info_score", "adjusted_mutual_info_score"):
        calls += [(name, {"average_method": average}) for average in AVERAGES]
    for name, options in calls:
        result = getattr(cc, name)(backend(a), backend(b), **options)
        backend.check(result, getattr(metrics, name)(a, b, **options))
    three = cc.homogeneity_completeness_v_measure(backend(a), backend(b))
    for result, expected in zip(three, metrics.homogeneity_completeness_v_measure(a, b)):
        backend.check(result, expected)


def test_agrees_with_scikit_learn_on_tiny_partitions(rng):
    for _ in range(60):
        n = rng.integers(4, 9)
        a, b = rng.integers(rng.integers(1, 4, (2, 1)), size=(2, n))
        for name in SHARED_NAMES:
            assert getattr(cc, name)(a, b) == pytest.approx(getattr(metrics, name)(a, b), abs=1e-9)


def test_mutual_info_takes_scikit_learns_contingency_argument():
    counts = np.array([[3, 1], [0, 4]])
    expected = metrics.mutual_info_score(None, None, contingency=counts)
    assert cc.mutual_info_score(None, None, contingency=counts) == pytest.approx(expected)


def test_pair_formulas_by_definition(backend):
    true, pred = labelings(40, 3, 5)
    a, b, c, d = oracles.pair_counts(true, pred)
    counts = cc.pair_counts(backend(true), backend(pred))
    assert [backend.host(count).item() for count in counts] == [a, b, c, d]
    assert backend.host(counts.both).dtype == np.int64
    backend.check(cc.rand_score(counts), (a + d) / 780)
    backend.check(cc.pair_jaccard_score(counts), a / (a + b + c))
    backend.check(cc.adjusted_rand_score(counts), oracles.adjusted_rand(true, pred))
    assert cc.fowlkes_mallows_score(cc.PairCounts(a, b, c, d)) == a / np.sqrt((a + b) * (a + c))


def test_table_formulas_by_definition(backend):
    a, b = labelings(60, 3, 5)
    table = metrics.cluster.contingency_matrix(a, b)
    cells, rows, cols = ((x**2).sum() for x in (table, table.sum(1), table.sum(0)))
    chance = rows * cols / 60**2
    backend.check(
        cc.morey_agresti_score(backend(a), b), (cells - chance) / ((rows + cols) / 2 - chance)
    )
    joint = table[table > 0] / 60
    variation = -(joint * np.log(joint)).sum() - metrics.mutual_info_score(a, b)
    backend.check(cc.variation_of_information(backend(a), b), variation)
    backend.check(cc.purity_score(backend(a), b), table.max(0).sum() / 60)


def test_pair_products_do_not_overflow(backend):
    i = np.arange(210_000)
    a, b = i % 2, np.where(i % 7 == 0, 1, i % 2)
    backend.check(cc.adjusted_rand_score(backend(a), backend(b)), oracles.adjusted_rand(a, b))


def test_clusters_of_two(backend):
    i = np.arange(20_000)
    a, b = i // 2, (i + 1) // 2
    backend.check(cc.adjusted_rand_score(backend(a), backend(b)), oracles.adjusted_rand(a, b))
    backend.check(cc.clustering_accuracy(backend(a), backend(b)), 0.5)


def test_expected_mutual_info_is_the_mean_over_permutations(backend):
    a, b = np.array([0, 0, 0, 1, 1, 2]), np.array([0, 0, 1, 1, 1, 1])
    mean = np.mean([metrics.mutual_info_score(a, list(p)) for p in set(permutations(b))])
    backend.check(cc.expected_mutual_info(backend(a), backend(b)), mean)


@pytest.mark.parametrize(
    ("rows", "cols"), [([700, 700], [700, 700]), ([1390, 5, 3, 1, 1], [1, 1, 98, 400, 900])]
)
def test_expected_mutual_info_against_exact_probabilities(backend, small_blocks, rows, cols):
    a, b = (backend(np.repeat(np.arange(len(sizes)), sizes)) for sizes in (rows, cols))
    backend.check(cc.expected_mutual_info(a, b), oracles.expected_mutual_info(rows, cols))


def test_ami_keeps_its_precision_with_one_outlier_in_a_billion(backend):
    getcontext().prec = 60
    n = Decimal(10**9)

    def information(table):
        rows, cols = [sum(row) for row in table], [sum(col) for col in zip(*table)]
        cells = [(v, rows[i], cols[j]) for i, row in enumerate(table) for j, v in enumerate(row)]
        return sum(v / n * (n * v / (r * c)).ln() for v, r, c in cells if v)

    hit, miss = [[n - 2, 1], [0, 1]], [[n - 3, 2], [1, 0]]
    chance = 2 / n * information(hit) + (1 - 2 / n) * information(miss)
    entropy = (information([[n - 1, 0], [0, 1]]) + information([[n - 2, 0], [0, 2]])) / 2
    table = cc.Contingency.from_counts(backend(np.array(hit, dtype=np.int64)))
    expected = (information(hit) - chance) / (entropy - chance)
    backend.check(cc.adjusted_mutual_info_score(table), float(expected))


def test_ami_keeps_its_precision_among_singletons(backend):
    a, b = np.arange(50_000), np.arange(50_000)
    a[1], b[1], b[3] = 0, 0, 2
    hit = 2 / (50_000 * 49_999 / 2)  # The chance that a's one pair is one of b's two.
    backend.check(cc.adjusted_mutual_info_score(backend(a), backend(b)), (1 - hit) / (1.5 - hit))


def test_breast_cancer_ami():
    X, y = load_breast_cancer(return_X_y=True)
    labels = KMeans(2, n_init=10, random_state=0).fit_predict(X)
    score = cc.adjusted_mutual_info_score(y, labels, average_method="max")
    assert score == pytest.approx(0.4215174159821, abs=1e-12)


@pytest.mark.parametrize("average", AVERAGES)
def test_degenerate_partitions_under_every_average(backend, average):
    one, some, singletons = backend([0] * 6), backend([0, 0, 0, 1, 1, 2]), backend(np.arange(6))
    for a, b in [(singletons, some), (some, singletons), (one, some), (one, singletons)]:
        assert backend.host(cc.adjusted_mutual_info_score(a, b, average_method=average)) == 0
    for a, b in [(one, some), (singletons, one)]:
        assert backend.host(cc.normalized_mutual_info_score(a, b, average_method=average)) == 0
    for same in (one, singletons):
        assert backend.host(cc.adjusted_mutual_info_score(same, same, average_method=average)) == 1


def test_independent_partitions_share_no_information(backend):
    a, b = backend(np.arange(36) // 6), backend(np.arange(36) % 6)
    for score in (cc.mutual_info_score, cc.normalized_mutual_info_score, cc.v_measure_score):
        backend.check(score(a, b), 0)


def test_bad_options_of_information_indices():
    with pytest.raises(ValueError, match=r"average_method.*'geometric'"):
        cc.adjusted_mutual_info_score([0], [0], average_method="mean")
    with pytest.raises(ValueError, match="beta"):
        cc.v_measure_score([0], [0], beta=-1)
