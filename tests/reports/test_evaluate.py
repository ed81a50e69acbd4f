"""`evaluate`, its sharing of work, and `scorer`."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
from sklearn import metrics
from sklearn.cluster import DBSCAN, KMeans
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV

import concordant as cc
from concordant._backend.space import Space
from concordant._backend.tiles import Tiles
from concordant._core.features import Features
from concordant._core.job import Job
from concordant._reports.evaluate import evaluate_with
from tests import internal_oracles as oracle
from tests.internal_oracles import blobs

HARD_DEFAULTS = ["within_ss", "between_ss", "calinski_harabasz", "davies_bouldin"]
CRISPNESS = ["partition_coefficient", "partition_entropy"]
QUADRATIC = ["silhouette", "dunn", "incidence_correlation"]


def test_evaluate_defaults(rng):
    X, U = rng.normal(size=(30, 2)), rng.dirichlet(np.ones(3), 30)
    assert list(cc.evaluate(X, U.argmax(1))) == HARD_DEFAULTS
    assert list(cc.evaluate(X, U)) == [*HARD_DEFAULTS, *CRISPNESS, "xie_beni"]
    assert list(cc.evaluate(None, U)) == CRISPNESS
    D = oracle.distances(X)
    assert list(cc.evaluate(D, U.argmax(1), metric="precomputed")) == QUADRATIC
    with pytest.raises(ValueError, match="needs centroids"):
        cc.evaluate(D, U, "davies_bouldin", metric="precomputed")
    with pytest.raises(ValueError, match="X is None"):
        cc.evaluate(None, U.argmax(1))
    with pytest.raises(ValueError, match="does not apply"):
        cc.evaluate(X, U, "rand")


def test_evaluate_agrees_with_each_function(backend, rng):
    X, U = rng.normal(size=(2, 30, 2)), rng.dirichlet(np.ones(3), 30)
    report = cc.evaluate(backend(X), backend(U), "all")
    assert len(report) == 17
    for name, value in report.items():
        record = cc.catalog.INDICES[name]
        a = U.argmax(1) if name in HARD_DEFAULTS + QUADRATIC else U
        given = [{"membership": [a], "data": [x]}.get(record.kind, [x, a]) for x in X]
        backend.check(value, [record.function(*arguments) for arguments in given])


def test_evaluate_takes_callables():
    report = cc.evaluate([1, 2, 4, 5], [0, 0, 1, 1], [cc.dunn_score, lambda X, a: len(X)])
    assert report == {"dunn": 2, "<lambda>": 4}


def count_calls(monkeypatch, owner, name):
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or function(*given))
    return calls


def test_evaluate_computes_each_statistic_once(rng, monkeypatch):
    sums = count_calls(monkeypatch, Features, "deviation_sums")
    tiles = count_calls(monkeypatch, Space, "tile")
    indices = [*HARD_DEFAULTS, *QUADRATIC, "xie_beni", "fuzzy_silhouette"]
    cc.evaluate(rng.normal(size=(20, 100, 3)), rng.integers(4, size=(20, 100)), indices)
    assert len(sums) == 1
    # A sample and one row, which set the scale of the correlation, and then the one pass.
    shapes = [(space.batch, rows.stop, space.n) for space, rows, *_ in tiles]
    assert shapes == [(20, 32, 32), (20, 1, 100), (20, 100, 100)]


@pytest.mark.parametrize("metric", ["cosine", "sqeuclidean"])
def test_these_silhouettes_take_no_pairwise_distances(rng, monkeypatch, metric):
    tiles = count_calls(monkeypatch, Space, "tile")
    assert cc.silhouette_score(*blobs(rng, [30, 30], 8), metric=metric) > 0.5
    assert not tiles


class ThreadJob(Job):
    """One of several threads that stand in for the ranks of a distributed run."""

    def __init__(self, rank, slots, barrier):
        super().__init__(progress=False)
        self.rank, self.workers, self.slots, self.barrier = rank, len(slots), slots, barrier

    def combine(self, x, op="sum"):
        self.slots[self.rank] = x
        self.barrier.wait()
        merged = getattr(np, op)(self.slots, axis=0)
        self.barrier.wait()
        return merged


@pytest.mark.parametrize("sizes", [[2, 1], [60, 50, 1, 3, 70], [2] * 50])
def test_workers_split_the_distances_and_agree(rng, monkeypatch, sizes):
    X, labels = blobs(rng, sizes, 4)
    tiles = count_calls(monkeypatch, Tiles, "distances")
    slots, barrier = [None] * 3, Barrier(3, timeout=20)
    jobs = [ThreadJob(rank, slots, barrier) for rank in range(3)]
    with ThreadPoolExecutor(3) as pool:
        reports = list(pool.map(lambda job: evaluate_with(job, X, labels, QUADRATIC), jobs))
    for report in reports:
        assert report == pytest.approx(oracle.of_distances(oracle.distances(X), labels), rel=1e-9)
    samples = 3 * min(len(X), 32) ** 2
    assert sum(a.shape[1] * b.shape[1] for _, a, b in tiles) - samples < 0.7 * len(X) ** 2


def three_blobs():
    y = np.arange(90) % 3
    return 10 * np.eye(3)[y] + np.random.default_rng(0).normal(size=(90, 3)), y


@pytest.mark.parametrize(
    "index", ["silhouette", "davies_bouldin", "adjusted_rand", "variation_of_information"]
)
def test_grid_search_finds_the_clusters(index):
    scoring = pickle.loads(pickle.dumps(cc.scorer(index)))
    grid = {"n_clusters": [2, 3, 6]}
    search = GridSearchCV(KMeans(n_init=2, random_state=0), grid, scoring=scoring, cv=2)
    X, y = three_blobs()
    search.fit(X, y if cc.catalog.INDICES[index].kind == "hard" else None)
    assert search.best_params_ == {"n_clusters": 3}


def test_scorer_takes_memberships_where_the_index_does():
    X, y = three_blobs()
    model = GaussianMixture(5, random_state=0).fit(X)
    U = model.predict_proba(X)
    assert cc.scorer("aci")(model, X, y) == cc.aci_score(y, U)
    assert cc.scorer("xie_beni", m=3)(model, X) == -cc.xie_beni_score(X, U, m=3)
    assert cc.scorer(cc.partition_entropy)(model, X) == -cc.partition_entropy(U)


def test_scorer_clusters_afresh_without_predict():
    X, y = three_blobs()
    model = DBSCAN(eps=3).fit(X[:45])
    before = model.labels_.copy()
    assert cc.scorer("adjusted_rand", noise="drop")(model, X[45:][::-1], y[45:][::-1]) == 1
    np.testing.assert_array_equal(model.labels_, before)


def test_scorer_of_a_callable_and_its_errors():
    X, _ = three_blobs()
    model = KMeans(3, random_state=0).fit(X)
    own = cc.scorer(metrics.davies_bouldin_score, direction="lower", against="X")
    assert own(model, X) == pytest.approx(cc.scorer("davies_bouldin")(model, X))
    with pytest.raises(ValueError, match="direction"):
        cc.scorer(metrics.davies_bouldin_score)
    with pytest.raises(ValueError, match="y is None"):
        cc.scorer("rand")(model, X)
    with pytest.raises(TypeError, match="metric"):
        cc.scorer("davies_bouldin", metric="cosine")
