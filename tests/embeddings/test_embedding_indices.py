import numpy as np
import pytest
from scipy import sparse
from scipy.stats import entropy
from sklearn.cluster import KMeans
from sklearn.neighbors import kneighbors_graph

import concordant as cc
from concordant.embeddings import agreement, rank

BOTH = ["neighbor_purity", "neighbor_modularity"]


def by_graph(X, labels, count, metric="euclidean"):
    edges = kneighbors_graph(X, count, metric=metric).tocoo()
    purity = np.mean(labels[edges.row] == labels[edges.col])
    return purity, purity - np.sum((np.unique_counts(labels).counts / len(labels)) ** 2)


def by_svd(X):
    return np.exp(entropy(np.linalg.svd(np.asarray(X, float), compute_uv=False)))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_heads_match_the_graph(backend, rng, metric):
    X, shares = rng.normal(size=(60, 3)), rng.dirichlet(np.ones(4), (3, 60))
    purity, modularity = np.transpose([by_graph(X, u.argmax(1), 7, metric) for u in shares])
    given = backend(X), backend(shares), 7
    backend.check(cc.neighbor_purity_score(*given, metric=metric), purity)
    backend.check(cc.neighbor_modularity_score(*given, metric=metric), modularity)


def test_dropped_objects_are_no_ones_neighbours(backend, rng):
    X, heads = rng.normal(size=(50, 2)), rng.integers(-1, 3, (2, 50))
    expected = [by_graph(X[row >= 0], row[row >= 0], 10)[1] for row in heads]
    backend.check(cc.neighbor_modularity_score(backend(X), backend(heads), noise="drop"), expected)
    with pytest.warns(cc.UndefinedIndexWarning, match="Too few objects"):
        assert np.isnan(cc.neighbor_purity_score(X, [0] * 10 + [-1] * 40, noise="drop"))


@pytest.fixture
def searches(monkeypatch):
    counts, search = [], agreement.lists_of
    monkeypatch.setattr(agreement, "lists_of", lambda *x: counts.append(x[3]) or search(*x))
    return counts


def test_one_search_serves_all_heads_and_indices(small_blocks, searches, rng):
    X, heads = rng.normal(size=(80, 4)), rng.integers(3, size=(6, 80))
    wide = cc.index("neighbor_purity", name="wide", n_neighbors=15)
    report = cc.evaluate(X, heads, [*BOTH, wide])
    assert searches == [15]
    np.testing.assert_allclose(report["wide"], [by_graph(X, row, 15)[0] for row in heads])
    np.testing.assert_allclose(report[BOTH[1]], [by_graph(X, row, 10)[1] for row in heads])


def test_a_sweep_searches_once_and_a_scorer_works(searches, rng):
    X = rng.normal(size=(60, 3))
    curves = cc.sweep(X, [2, 3, 4], indices=[*BOTH, "effective_rank"], rng=0)
    assert searches == [10]
    np.testing.assert_allclose(
        curves.scores[BOTH[0]], [by_graph(X, x, 10)[0] for x in curves.labels]
    )
    np.testing.assert_allclose(curves.scores["effective_rank"], [by_svd(X)] * 3)
    model = KMeans(3, random_state=0).fit(X)
    assert cc.scorer(BOTH[1], n_neighbors=4)(model, X) == pytest.approx(
        by_graph(X, model.labels_, 4)[1]
    )
    assert cc.scorer("effective_rank")(model, X) == pytest.approx(by_svd(X))


def test_all_indices_are_those_that_the_input_allows(monkeypatch, rng):
    monkeypatch.setattr(rank, "MOST_SPARSE_SIDE", 5)
    X, labels = sparse.csr_array(rng.random((8, 6))), np.arange(8) % 2
    assert not cc.evaluate(X, labels, "all").keys() & {*BOTH, "effective_rank"}
    assert cc.sweep(X.toarray(), [2, 3], indices="all", rng=0).scores.keys().isdisjoint(BOTH)
    with pytest.raises(ValueError, match="n_neighbors is 10, but X has 8"):
        cc.evaluate(X, labels, BOTH)
    with pytest.raises(ValueError, match="at most 5"):
        cc.effective_rank(X)


@pytest.mark.parametrize("shape", [(50, 7), (7, 50), (1, 4), (30, 1)])
def test_effective_rank_matches_the_singular_values(backend, small_blocks, rng, shape):
    sets = rng.normal(size=(2, *shape)) + np.array([0, 3])[:, None, None]
    backend.check(cc.effective_rank(backend(sets)), [by_svd(X) for X in sets])


@pytest.mark.parametrize("decay", [0, 1e-3, 0.2])
def test_effective_rank_of_a_collapsed_embedding_keeps_its_digits(backend, rng, decay):
    left, right = (np.linalg.qr(rng.normal(size=(n, 40)))[0] for n in (90, 40))
    values = float(decay) ** np.arange(40)
    sets = np.stack([left * values @ right, left @ right])
    backend.check(cc.effective_rank(backend(sets)), [np.exp(entropy(values)), 40])


@pytest.mark.parametrize(("scale", "shift"), [(1e-25, 0), (1e25, 0), (1e9, 1e12)])
def test_effective_rank_ignores_units_but_not_shifts(backend, rng, scale, shift):
    X = (rng.normal(size=(20, 4)) * scale + shift).astype("f4")
    backend.check(cc.effective_rank(backend(X)), by_svd(X))


@pytest.mark.parametrize("shape", [(40, 9), (9, 4000)])
@pytest.mark.parametrize("density", [0.02, 0.1])
def test_effective_rank_of_sparse_and_of_empty_data(rng, shape, density):
    X = sparse.random_array(shape, density=density, rng=rng)
    assert cc.effective_rank(X) == pytest.approx(by_svd(X.toarray()), rel=1e-9)
    assert cc.effective_rank(np.zeros(shape)) == cc.effective_rank(sparse.csr_array(shape)) == 0
