import math
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import concordant as cc
from concordant.significance.hypergeometric import log_upper_tail


def annotated(n=300, k=5, width=12, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.integers(k, size=n)
    rates = rng.uniform(0, 1, width) * rng.uniform(0.6, 1, (k, width))
    return labels, rng.random((n, width)) < rates[labels]


def scipy_tables(labels, terms):
    members = (np.unique(labels)[:, None] == labels).astype(int)
    counts, sizes = members @ terms.astype(int), members.sum(axis=1)[:, None]
    null = stats.hypergeom(len(labels), terms.sum(axis=0), sizes)
    return counts, sizes * terms.mean(axis=0), null.sf(counts - 1)


def exact_log_tail(count, draws, marked, population):
    term = math.comb(marked, count) * math.comb(population - marked, draws - count)
    ways = 0
    for x in range(count, min(draws, marked) + 1):
        ways += term
        term = (
            term * (marked - x) * (draws - x) // ((x + 1) * (population - marked - draws + x + 1))
        )
    total = math.comb(population, draws)
    if 2 * ways > total:
        return math.log1p((ways - total) / total)
    return math.log(ways / total) if ways / total > 1e-300 else math.log(ways) - math.log(total)


def assert_same(result, expected):
    for name in ("counts", "expected", "fold", "log_pvalues", "qvalues"):
        np.testing.assert_allclose(getattr(result, name), getattr(expected, name), rtol=1e-12)


@pytest.mark.parametrize("dtype", [bool, np.int64, np.uint8, np.float16])
def test_enrichment_agrees_with_scipy(backend, dtype):
    labels, terms = annotated()
    result = cc.enrichment(backend(labels * 7 - 3), backend(terms.astype(dtype)))
    counts, expected, pvalues = scipy_tables(labels, terms)
    backend.check(result.clusters, np.arange(5) * 7 - 3)
    backend.check(result.terms, np.arange(12))
    backend.check(result.counts, counts)
    backend.check(result.expected, expected)
    backend.check(result.fold, counts / expected)
    backend.check(result.pvalues, pvalues)
    backend.check(result.log_pvalues, np.log(pvalues))
    qvalues = stats.false_discovery_control(pvalues.ravel()).reshape(pvalues.shape)
    backend.check(result.qvalues, qvalues)
    backend.check(result.log_qvalues, np.log(qvalues))


@pytest.mark.parametrize("hold", [np.asarray, np.asfortranarray, sparse.csr_array])
def test_enrichment_across_blocks_with_host_terms(backend, small_blocks, hold):
    labels, terms = annotated(n=250, k=7, width=9)
    result = cc.enrichment(backend(labels), hold(terms))
    counts, _, pvalues = scipy_tables(labels, terms)
    backend.check(result.counts, counts)
    backend.check(result.pvalues, pvalues)


def test_enrichment_of_one_term(backend):
    objects = np.arange(1000)
    labels, term = (objects >= 100).astype(int), (objects >= 85) & (objects < 135)
    result = cc.enrichment(backend(labels), backend(term[:, None]))
    backend.check(result.counts, [[15], [35]])
    backend.check(result.log_pvalues[0, 0], exact_log_tail(15, 100, 50, 1000))


def test_enrichment_far_below_the_smallest_float(backend):
    labels = np.repeat([0, 1], [2000, 8000])
    term = np.repeat([True, False, True, False], [1900, 100, 50, 7950])
    result = cc.enrichment(backend(labels), backend(term[:, None]))
    exact = exact_log_tail(1900, 2000, 1950, 10_000)
    assert exact < -4000
    backend.check(result.log_pvalues, [[exact], [0]])
    backend.check(result.log_qvalues, [[exact + math.log(2)], [0]])
    backend.check(result.pvalues, [[0], [1]])


@pytest.mark.parametrize("population", [2, 9, 70, 3000, 10**6, 10**9])
def test_hypergeometric_tail_against_integers(backend, population):
    if backend.name == "torch":
        pytest.skip("Only public functions view CPU tensors through NumPy.")
    rng, cases = np.random.default_rng(population), []
    for _ in range(40):
        draws = int(rng.integers(min(population, 600) + 1))
        marked = int(population * rng.random() ** rng.choice([1, 8]))
        low, high = max(0, draws + marked - population), min(draws, marked)
        mean = draws * marked // population
        for count in (low, high, mean, mean + 1, mean + 9, int(rng.integers(low, high + 1))):
            cases.append((min(max(count, low), high), draws, marked))
    found = log_upper_tail(*map(backend, np.transpose(cases)), population)
    backend.check(found, [exact_log_tail(*case, population) for case in cases])


def test_hypergeometric_tail_of_a_wide_distribution(backend):
    # By symmetry about the mean m, P(X ≥ m) + P(X ≥ m + 1) = 1.
    half, mean = 5_000_000, 2_500_000
    found = log_upper_tail(backend([mean, mean + 1]), backend([half]), backend([half]), 2 * half)
    tails = np.exp(backend.host(found).astype(float))
    assert tails.sum() == pytest.approx(1, abs=backend.tolerance)
    peak = stats.hypergeom.pmf(mean, 2 * half, half, half)
    assert tails[0] == pytest.approx((1 + peak) / 2, abs=backend.tolerance)


def test_enrichment_of_constant_terms(backend):
    terms = np.array([[False, True]] * 4)
    result = cc.enrichment(backend([0, 0, 1, 1]), backend(terms))
    backend.check(result.pvalues, np.ones((2, 2)))
    backend.check(result.qvalues, np.ones((2, 2)))
    backend.check(result.fold, [[np.nan, 1], [np.nan, 1]])


def test_enrichment_of_a_label_vector(backend, rng):
    labels, classes = rng.integers(4, size=200), rng.choice([3, 8, 500], size=200)
    result = cc.enrichment(backend(labels), backend(classes))
    backend.check(result.terms, [3, 8, 500])
    backend.check(result.pvalues, scipy_tables(labels, classes[:, None] == [3, 8, 500])[2])


def test_enrichment_noise_policies(backend):
    labels, terms = annotated(n=80)
    labels -= 1
    kept = labels != -1
    for held in (backend(terms), sparse.csc_array(terms)):
        dropped = cc.enrichment(backend(labels), held, noise="drop")
        backend.check(dropped.clusters, np.arange(4))
        backend.check(dropped.pvalues, scipy_tables(labels[kept], terms[kept])[2])
    alone = cc.enrichment(backend(labels), backend(terms), noise="singletons")
    backend.check(alone.clusters, [0, 1, 2, 3] + [-1] * (~kept).sum())
    backend.check(alone.pvalues, scipy_tables(np.where(kept, labels, 9 + np.arange(80)), terms)[2])


def test_enrichment_drops_noise_on_either_side(backend):
    labels, classes = [0, 0, 1, 1, -1, 2], [5, 5, 6, 6, 7, -1]
    result = cc.enrichment(backend(labels), backend(classes), noise="drop")
    backend.check(result.clusters, [0, 1])
    backend.check(result.terms, [5, 6])
    backend.check(result.pvalues, [[1 / 6, 1], [1, 1 / 6]])


def test_enrichment_with_nothing_left(backend):
    with pytest.warns(cc.UndefinedIndexWarning, match="no objects"):
        result = cc.enrichment(backend([-1, -1]), backend([[1, 0], [1, 1]]), noise="drop")
    backend.check(result.pvalues, [[np.nan, np.nan]])
    backend.check(result.qvalues, [[np.nan, np.nan]])


HOLDERS = {
    "list": lambda x: x.tolist(),
    "objects": lambda x: x.astype(object),
    "strided": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "csr_matrix": sparse.csr_matrix,
    "coo of floats": lambda x: sparse.coo_array(x.astype(float)),
    "lil": sparse.lil_array,
    "dok": sparse.dok_array,
    "pandas": pd.DataFrame,
    "pandas integers": lambda x: pd.DataFrame(x.astype(int)),
    "pandas nullable": lambda x: pd.DataFrame(x).astype("boolean"),
    "pandas mixed": lambda x: pd.DataFrame(x).astype({0: int, 1: float}),
    "pandas sparse": lambda x: pd.DataFrame(x).astype(pd.SparseDtype(bool)),
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_enrichment_terms_as_users_hold_them(holder):
    labels, terms = annotated(n=700, k=2)  # Counts above 255 would wrap in a narrow type.
    assert_same(cc.enrichment(labels, HOLDERS[holder](terms)), cc.enrichment(labels, terms))


@pytest.mark.parametrize("hold", [list, np.array, pd.Series, pd.Categorical, pd.DataFrame])
def test_enrichment_string_terms(hold):
    result = cc.enrichment(["y", "y", "x", "x", "x"], hold(["b", "b", "a", "a", "c"]))
    assert (result.clusters.tolist(), result.terms.tolist()) == (["x", "y"], ["a", "b", "c"])
    assert result.counts.tolist() == [[2, 0, 1], [0, 2, 0]]


def test_enrichment_keeps_sparse_terms_sparse_and_unchanged():
    n, width = 100_000, 20_000
    rows = np.arange(n)
    terms = sparse.csr_array((np.ones(n), (rows, rows % width)), shape=(n, width))
    terms.data[0] = 0  # A stored zero is no annotation.
    before = terms.data.copy()
    tracemalloc.start()
    result = cc.enrichment(rows % 2, terms)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**26
    assert result.term_sizes[:2].tolist() == [4, 5]
    np.testing.assert_array_equal(terms.data, before)


def test_enrichment_tidy_table():
    terms = pd.DataFrame({"wings": [1, 1, 0, 0], "fins": [0, 0, 1, 0]})
    result = cc.enrichment(["air", "air", "sea", "sea"], terms)
    table = result.to_frame()
    assert table.columns.tolist() == list(result.to_dict())
    assert table[["cluster", "term", "cluster_size", "term_size", "count"]].values.tolist() == [
        ["air", "wings", 2, 2, 2],
        ["air", "fins", 2, 1, 0],
        ["sea", "wings", 2, 2, 0],
        ["sea", "fins", 2, 1, 1],
    ]
    np.testing.assert_allclose(table["pvalue"], [1 / 6, 1, 1, 1 / 2])
    table.loc[0, "count"] = 99
    assert result.counts[0, 0] == 2
    assert "wings" in repr(result)


def test_enrichment_table_without_pandas(backend, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    result = cc.enrichment(backend([0, 1]), backend([[1, 0], [0, 1]]), term_names=["a", ("b", 2)])
    assert result.to_dict()["term"].tolist() == ["a", ("b", 2)] * 2
    with pytest.raises(ModuleNotFoundError, match="pip install pandas"):
        result.to_frame()


@pytest.mark.parametrize(
    ("labels", "terms", "options", "message"),
    [
        ([0, 1, 1], np.ones((2, 3), bool), {}, "Transpose"),
        ([0, 1, 1], sparse.eye_array(4), {}, "same length"),
        ([0, 1, 1], [0, 1], {}, "same length"),
        ([0, 1], [[2, 0], [0, 1]], {}, "holds 2"),
        ([0, 1], [[0.5, 0.5], [0, 1]], {}, "holds 0.5"),
        ([0, 1], sparse.csr_array([[3, 0], [0, 1]]), {}, "holds 3"),
        ([0, 1], pd.DataFrame({"a": ["x", "y"], "b": [1, 0]}), {}, "get_dummies"),
        ([0, 1], [[np.nan, 0], [0, 1]], {}, "NaN"),
        ([0, 1], [[None, 0], [0, 1]], {}, "NaN"),
        ([0, 1], pd.DataFrame([[None, 0], [0, 1]], dtype="Int8"), {}, "NaN"),
        ([0, 1], [0.5, 1.0], {}, "fractional"),
        ([0, 1], np.ones((2, 0)), {}, "empty"),
        ([0, 1], sparse.csr_array((2, 0)), {}, "empty"),
        ([0, 1], np.ones((2, 2, 2)), {}, "shape"),
        ([[0, 2], [1, 2]], np.eye(2), {}, "one partition"),
        ([[0.4, -0.6], [1, 0]], np.eye(2), {}, "argmax"),
        ([0, 1], np.eye(2), {"term_names": ["a"]}, "one name per column"),
        ([0, 1], np.eye(2), {"term_names": "ab"}, "one name per column"),
        ([0, 1], [0, 1], {"term_names": ["a", "b"]}, "own names"),
        ([0, 1], np.eye(2), {"noise": "ignore"}, "noise must be"),
        (np.arange(10**6), np.arange(10**6), {}, "GiB"),
    ],
)
def test_enrichment_refuses(labels, terms, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        cc.enrichment(labels, terms, **options)
