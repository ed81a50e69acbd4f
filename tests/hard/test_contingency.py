import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.metrics.cluster import contingency_matrix

import concordant as cc
from tests.samples import labelings


@pytest.mark.parametrize(("k", "gap", "sparse"), [(5, 1, False), (5, 90, False), (200, 1, True)])
def test_table_matches_scikit_learn(backend, k, gap, sparse):
    a, b = (x * gap + 3 for x in labelings(400, k, k + 2))
    table = cc.contingency(backend(a), backend(b))
    assert table.is_sparse == sparse
    np.testing.assert_array_equal(backend.host(table.to_dense()), contingency_matrix(a, b))
    assert backend.host(table.to_dense()).dtype == np.int64
    np.testing.assert_array_equal(backend.host(table.classes), np.unique(a))
    np.testing.assert_array_equal(backend.host(table.clusters), np.unique(b))


@pytest.mark.parametrize("noise", ["cluster", "drop", "singletons"])
@pytest.mark.parametrize("k", [6, 150])
def test_tables_of_mini_batches_add_up(backend, noise, k):
    a, b = labelings(300, k)
    a, b = np.sort(a) - 1, np.stack([b - 1, b[::-1]])
    parts = [
        cc.contingency(backend(a[s]), backend(b[:, s]), noise=noise)
        for s in np.split(np.arange(300), [2, 170])
    ]
    merged = cc.compare(sum(parts), indices="all")
    for name, expected in cc.compare(a, b, "all", noise=noise).items():
        backend.check(merged[name], expected)


def test_merging_keeps_distinct_labels_distinct():
    table = cc.contingency([1, 2], ["x", "x"]) + cc.contingency(["1", "1"], ["x", "longer"])
    assert table.classes.tolist() == [1, 2, "1"]
    assert table.clusters.tolist() == ["longer", "x"]
    assert table.to_dense().tolist() == [[0, 1], [0, 1], [1, 1]]


def test_batches_of_different_size_do_not_merge():
    with pytest.raises(ValueError, match="batch axes"):
        cc.contingency([0, 2], [0, 2]) + cc.contingency([0, 2], [[0, 2], [2, 2]])


def test_from_counts(backend):
    a, b = labelings(100, 4, 6)
    counts = contingency_matrix(a, b)
    expected = cc.adjusted_mutual_info_score(a, b)
    for matrix in (counts, counts.astype(float), np.pad(counts, 1)):
        table = cc.Contingency.from_counts(backend(matrix))
        backend.check(cc.adjusted_mutual_info_score(table), expected)
    batch = cc.Contingency.from_counts(backend(np.stack([counts, counts[::-1]])))
    backend.check(cc.adjusted_mutual_info_score(batch), [expected] * 2)


def test_from_counts_of_scipy_and_pandas():
    a, b = labelings(200, 60)
    expected = cc.compare(a, b)
    crosstab = cc.Contingency.from_counts(pd.crosstab(a.astype(str), b))
    assert crosstab.classes.tolist() == sorted(set(a.astype(str)))
    for table in (
        crosstab,
        cc.Contingency.from_counts(scipy.sparse.coo_array((np.ones(200), (a, b)))),
    ):
        assert cc.compare(table) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([[1, -1]],), "negative"),
        (([[1, np.nan]],), "NaN"),
        (([1, 2],), "shape"),
        (([[1, 2]], None, ["x", "x"]), "distinct"),
    ],
)
def test_bad_counts(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        cc.Contingency.from_counts(*arguments)


def test_a_table_owns_its_counts():
    counts = np.array([[2, 0], [0, 2]])
    table = cc.Contingency.from_counts(counts)
    counts[0, 1] = table.to_dense()[1, 0] = 9
    assert cc.rand_score(table) == 1


def test_a_table_is_passed_alone():
    table = cc.contingency([0, 1], [0, 1])
    with pytest.raises(ValueError, match="alone"):
        cc.rand_score(table, noise="drop")
    with pytest.raises(TypeError, match="from_counts"):
        cc.rand_score(table.to_dense())


def test_a_table_pickles_after_use():
    table = cc.contingency(*labelings(50, 3))
    report = cc.compare(table)
    assert cc.compare(pickle.loads(pickle.dumps(table))) == report


def test_table_of_nothing(backend):
    table = cc.contingency(backend([-1, 0]), backend([0, -1]), noise="drop")
    assert backend.host(table.to_dense()).shape == (0, 0)
    with pytest.warns(cc.UndefinedIndexWarning):
        assert all(np.isnan(backend.host(x)) for x in cc.compare(table, indices="all").values())


def test_dense_results_that_cannot_fit_are_refused():
    labels = np.arange(2_000_000)
    for dense in (cc.contingency_matrix, lambda a, b: cc.incidence_matrix(a)):
        with pytest.raises(ValueError, match="GiB"):
            dense(labels, labels)


def test_contingency_matrix_options():
    a, b = labelings(80, 30)
    for options in ({"eps": 0.5}, {"dtype": np.float32}):
        ours, theirs = cc.contingency_matrix(a, b, **options), contingency_matrix(a, b, **options)
        np.testing.assert_array_equal(ours, theirs, strict=True)
    assert (
        cc.contingency_matrix(a, b, sparse=True) != contingency_matrix(a, b, sparse=True)
    ).nnz == 0


def test_incidence_matrix(backend):
    labels = np.array([5, -1, 5, -1])
    same = labels[:, None] == labels
    apart = same & ((labels > 0) | np.eye(4, dtype=bool))
    for noise, expected in {"cluster": same, "singletons": apart, "drop": same[::2, ::2]}.items():
        matrix = backend.host(cc.incidence_matrix(backend(labels), noise=noise))
        np.testing.assert_array_equal(matrix, expected, strict=True)
