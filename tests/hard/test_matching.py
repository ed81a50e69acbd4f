import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix

import concordant as cc
from concordant.hard import assignment
from tests import oracles
from tests.samples import labelings, memberships

TRUE = np.array([0, 0, 0, 0, 1, 1, 1, 2, 2, 2])
PRED = np.array([3, 3, 3, 1, 0, 0, 3, 2, 2, 1])


def test_accuracy_against_every_matching(backend, rng):
    for _ in range(15):
        a, b = rng.integers(4, size=14), rng.integers(5, size=14)
        best = oracles.best_matching_total(contingency_matrix(a, b)) / 14
        backend.check(cc.clustering_accuracy(backend(a), backend(b)), best)
        backend.check(cc.hamming_distance(backend(a), backend(b)), 1 - best)
        backend.check(cc.match_labels(backend(a), backend(b)).accuracy(), best)


@pytest.mark.parametrize("agreement", [0, 0.3, 0.9])
@pytest.mark.parametrize(
    ("n", "k", "clusters"), [(900, 300, 200), (5000, 150, 1500), (3000, 1500, 1500)]
)
def test_sparse_matching_agrees_with_the_dense_solver(n, k, clusters, agreement):
    a, b = labelings(n, k, clusters, agreement=agreement)
    table = contingency_matrix(a, b)
    best = table[linear_sum_assignment(table, maximize=True)].sum() / n
    assert cc.clustering_accuracy(a, b) == best
    matching = cc.match_labels(a, b)
    assert np.mean(matching.relabel(b) == a) == matching.accuracy() == best
    assert len(set(matching.mapping.values())) == len(matching.mapping) == min(table.shape)


def test_best_matching_need_not_be_full(backend):
    rows, cols = np.repeat([0, 0, 1], [9, 1, 1]), np.repeat([0, 1, 0], [9, 1, 1])
    blocks = 2 * np.arange(1500)[:, None]
    a, b = (blocks + rows).ravel(), (blocks + cols).ravel()
    backend.check(cc.clustering_accuracy(backend(a), backend(b)), 9 / 11)


def test_sparse_solver_leaves_rows_unmatched():
    cells = assignment.Cells(np.array([0, 0, 1]), np.array([0, 1, 0]), np.array([10, 1, 1]))
    assert assignment._solve_sparse(cells, (2, 2)).counts.tolist() == [10]


def test_matching_past_its_limit_is_refused():
    i = np.arange(2 * assignment.MOST_ENTANGLED + 20)
    with pytest.raises(ValueError, match="limited to 100,000"):
        cc.clustering_accuracy(i // 2, (i + 1) // 2)


def test_more_clusters_than_classes(backend):
    matching = cc.match_labels(backend(TRUE), backend(PRED))
    assert matching.mapping == {0: 1, 2: 2, 3: 0}
    backend.check(matching.accuracy(), 0.7)
    backend.check(matching.per_class_accuracy, [3 / 4, 2 / 3, 2 / 3])
    backend.check(matching.relabel(backend([3, 1, 99, 0])), [0, -1, -1, 1])
    backend.check(matching.relabel(backend([[3, 1], [2, 2]]), unmatched=7), [[0, 7], [2, 2]])


def test_many_to_one(backend):
    matching = cc.match_labels(backend(TRUE), backend(PRED), many_to_one=True)
    assert matching.mapping == {0: 1, 1: 0, 2: 2, 3: 0}
    backend.check(matching.accuracy(), cc.purity_score(TRUE, PRED))
    backend.check(matching.per_class_accuracy, [1, 2 / 3, 2 / 3])


def test_old_and_new_classes_share_one_matching(backend):
    matching = cc.match_labels(backend(TRUE), backend(PRED))
    backend.check(matching.accuracy(where=backend(TRUE == 0)), 3 / 4)
    backend.check(matching.accuracy(where=(TRUE > 0).tolist()), 4 / 6)
    with pytest.warns(cc.UndefinedIndexWarning):
        backend.check(matching.accuracy(where=TRUE > 5), np.nan)
    with pytest.raises(ValueError, match="boolean mask"):
        matching.accuracy(where=[0, 1, 2])


@pytest.mark.parametrize("many_to_one", [False, True])
def test_top_k_accuracy(backend, small_blocks, many_to_one):
    true = labelings(120, 6)[0]
    scores = np.round(np.log(memberships(true * 2, 11)))  # Rounded, so that scores tie.
    matching = cc.match_labels(backend(true), backend(scores.argmax(1)), many_to_one=many_to_one)
    ranked = np.argsort(-scores, axis=1, kind="stable")
    classes = np.array([matching.mapping.get(cluster, -1) for cluster in range(11)])[ranked]
    for k in (1, 3, 20):
        hits = (classes[:, :k] == true[:, None]).any(axis=1)
        backend.check(matching.top_k_accuracy(backend(scores), k), hits.mean())
        held_out = matching.top_k_accuracy(backend(scores[:50]), k, labels_true=true[:50])
        backend.check(held_out, hits[:50].mean())
    with pytest.raises(ValueError, match="columns"):
        matching.top_k_accuracy(backend(scores[:, :4]))


def test_ties_break_alike_everywhere(backend, rng):
    a, b = rng.integers(40, size=(2, 90))
    order = rng.permutation(90)
    assert (
        cc.match_labels(backend(a[order]), backend(b[order])).mapping
        == cc.match_labels(a, b).mapping
    )


@pytest.mark.parametrize(
    ("noise", "accuracy"), [("cluster", 0.8), ("drop", 1), ("singletons", 0.6)]
)
def test_matching_with_noise(backend, noise, accuracy):
    matching = cc.match_labels(backend([0, 0, 1, 1, 0]), backend([4, 4, -1, -1, -1]), noise=noise)
    backend.check(matching.accuracy(), accuracy)
    backend.check(matching.accuracy(where=np.ones(5, bool)), accuracy)


def test_unmatched_is_never_a_class():
    matching = cc.match_labels([-1, -1, 0, 0, 0], [0, 0, 1, 1, 2])
    assert matching.relabel([0, 1, 2]).tolist() == [-1, 0, -2]


def test_matching_a_table():
    matching = cc.match_labels(cc.contingency(TRUE, PRED))
    assert matching.accuracy() == 0.7
    with pytest.raises(ValueError, match="matched on a table"):
        matching.accuracy(where=TRUE > 0)
    with pytest.raises(ValueError, match="one row of it"):
        cc.match_labels(TRUE, np.stack([PRED, PRED]))
