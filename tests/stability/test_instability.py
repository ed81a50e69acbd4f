import pickle
from functools import partial
from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import pdist
from scipy.special import softmax
from sklearn import metrics
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.datasets import make_circles, make_moons
from sklearn.mixture import GaussianMixture

import concordant as cc
from benchmarks import choosing_k
from concordant._backend.placement import to_host
from concordant.stability.instability import local_minima
from tests.clusterings import Recorder, by_rank, ring_of_blobs

N = 40
# The second feature is the object's number, so that a copy shows which objects it holds.
TAGGED = np.column_stack([np.random.default_rng(0).normal(size=N), np.arange(N)])


def hamming(a, b):
    table = metrics.cluster.contingency_matrix(a, b)
    return 1 - table[linear_sum_assignment(table, maximize=True)].sum() / len(a)


def rand_distance(a, b):
    return 1 - metrics.adjusted_rand_score(a, b)


def ndc_distance(a, b):
    return np.abs(pdist(a, "cityblock") - pdist(b, "cityblock")).mean() / 2


def best_overlaps(a, b):
    def jaccard(x, y):
        return np.sum(x & y) / np.sum(x | y)

    return {
        c: max((jaccard(a == c, b == e) for e in set(b) - {-1}), default=0) for c in set(a) - {-1}
    }


def worst_overlap(a, b):
    sides = best_overlaps(a, b), best_overlaps(b, a)
    return min(min(side.values()) if len(side) > 1 else 0 for side in sides)


def slices_and_noise(X, k):
    labels = by_rank(X, k)
    return np.where(np.argsort(np.argsort(to_host(X)[:, 1])) % 7 == 0, -1, labels)


def soft_slices(X, k):
    first = to_host(X)[:, :1].astype(float)
    return softmax(-3 * (first - np.quantile(first, np.linspace(0.1, 0.9, k))) ** 2, axis=1)


def copies_of(recorder, param):
    """Each copy's answer, by object."""
    return [dict(zip(X[:, 1].astype(int), answer)) for X, answer in recorder.calls[param][:-1]]


def mean_over_pairs(copies, distance):
    values = []
    for a, b in combinations(copies, 2):
        if both := sorted(a.keys() & b.keys()):
            values.append(distance(*(np.array([copy[i] for i in both]) for copy in (a, b))))
    return np.mean(values)


def test_instability_matches_its_definition(backend):
    recorder = Recorder(slices_and_noise)
    result = cc.instability(backend(TAGGED), [2, 5], recorder, n_copies=5, rng=0)
    found = [copies_of(recorder, k) for k in (2, 5)]
    assert [len(copy) for copy in found[0]] == [N // 2] * 5
    assert [copy.keys() for copy in found[0]] == [copy.keys() for copy in found[1]]
    backend.check(result.values, [mean_over_pairs(copies, rand_distance) for copies in found])
    backend.check(result.worst_overlap, [mean_over_pairs(c, worst_overlap) for c in found])
    without_one = [
        [mean_over_pairs(rest, rand_distance) for rest in combinations(copies, 4)]
        for copies in found
    ]
    backend.check(result.stderr, np.sqrt(4 * np.var(without_one, axis=1)))
    assert result.n_clusters == [2, 5]


def test_cluster_jaccard_and_consensus_match_their_definitions(backend, small_blocks):
    recorder = Recorder(slices_and_noise)
    result = cc.instability(backend(TAGGED), [4], recorder, n_copies=4, rng=0)
    copies, whole = copies_of(recorder, 4), slices_and_noise(TAGGED, 4)
    backend.check(result.labels, [whole])
    overlaps = [best_overlaps(whole[list(c)], np.array(list(c.values()))) for c in copies]
    expected = [np.mean([found[c] for found in overlaps if c in found]) for c in range(4)]
    backend.check(result.cluster_jaccard(4), expected)
    consensus = np.eye(N)
    for i, j in combinations(range(N), 2):
        votes = [copy[i] == copy[j] != -1 for copy in copies if i in copy and j in copy]
        consensus[i, j] = consensus[j, i] = np.mean(votes or [whole[i] == whole[j] != -1])
    backend.check(result.consensus(4), consensus)
    backend.check(result.consensus(4, [7, 3, 20]), consensus[np.ix_([7, 3, 20], [7, 3, 20])])


@pytest.mark.parametrize(
    ("distance", "noise", "oracle"),
    [
        ("hamming", "cluster", hamming),
        (hamming, "cluster", hamming),
        ("aci", "cluster", rand_distance),
        (cc.rand_score, "cluster", lambda a, b: 1 - metrics.rand_score(a, b)),
        ("hamming", "drop", lambda a, b: hamming(*(x[(a >= 0) & (b >= 0)] for x in (a, b)))),
        (
            "adjusted_rand",
            "singletons",
            lambda a, b: rand_distance(
                *(np.where(x < 0, 9 + np.arange(len(x)), x) for x in (a, b))
            ),
        ),
    ],
)
def test_instability_distances_and_noise(small_blocks, distance, noise, oracle):
    recorder = Recorder(slices_and_noise)
    result = cc.instability(TAGGED, [3], recorder, "subsample", distance, 6, 0, noise=noise)
    copies = copies_of(recorder, 3)
    assert result.values[0] == pytest.approx(mean_over_pairs(copies, oracle))
    assert result.worst_overlap[0] == pytest.approx(mean_over_pairs(copies, worst_overlap))


def test_instability_of_memberships(backend):
    recorder = Recorder(soft_slices)
    result = cc.instability(backend(TAGGED), [3], recorder, distance="ndc", n_copies=3, rng=0)
    backend.check(result.values, [mean_over_pairs(copies_of(recorder, 3), ndc_distance)])


@pytest.mark.parametrize("blocks", [None, "small_blocks"])
def test_pairs_of_copies_with_no_common_object_are_left_out(request, blocks):
    if blocks:
        request.getfixturevalue(blocks)
    recorder = Recorder()
    result = cc.instability(TAGGED, [2], recorder, n_copies=12, fraction=0.2, rng=0)
    copies = copies_of(recorder, 2)
    assert any(a.keys().isdisjoint(b) for a, b in combinations(copies, 2))
    assert result.values[0] == pytest.approx(mean_over_pairs(copies, rand_distance))


def test_a_callable_perturbation_may_resample(backend):
    def bootstrap(X, rng):
        objects = rng.integers(N, size=N)
        return backend.host(X)[objects], objects

    recorder = Recorder(lambda X, k: (to_host(X)[:, 0] > to_host(X)[:, 0].mean()).astype(int))
    result = cc.instability(backend(TAGGED), [2], recorder, bootstrap, n_copies=4, rng=0)
    backend.check(result.values, [mean_over_pairs(copies_of(recorder, 2), rand_distance)])


@pytest.mark.parametrize(
    ("noise_std", "expected"), [(None, [0.1, 5]), (2, [2, 2]), ([0, 3], [0, 3])]
)
def test_the_size_of_the_noise(backend, rng, noise_std, expected):
    X, recorder = rng.normal(size=(2000, 2)) * [1, 50], Recorder()
    no_verdict = {"threshold": 0, "require_valleys": False}
    cc.instability(
        backend(X), [2], recorder, "noise", n_copies=2, noise_std=noise_std, rng=0, **no_verdict
    )
    first, second, _ = (data - X for data, _ in recorder.calls[2])
    np.testing.assert_allclose(first.std(axis=0), expected, rtol=0.08, atol=1e-5)
    assert (first != second).any()


def test_instability_chooses_k(backend):
    result = cc.instability(backend(ring_of_blobs(3)[0]), [1, 2, 3, 4], n_copies=6, rng=0)
    assert (result.stable, result.best) == ([3], 3)
    backend.check(result.cluster_jaccard(3), [1, 1, 1])
    backend.check(result.values[:3:2], [0, 0])


@pytest.mark.parametrize("perturb", ["subsample", "noise", lambda X, rng: X * rng.uniform(1, 2)])
def test_instability_ignores_units(perturb):
    X = ring_of_blobs(4)[0]
    plain, scaled = (
        cc.instability(data, [3, 4, 5], perturb=perturb, n_copies=5, rng=0)
        for data in (X, X * 2.0**-300)
    )
    np.testing.assert_allclose(scaled.values, plain.values)
    assert plain.values[1] == 0


@pytest.mark.parametrize("number", range(6, 12))
def test_instability_on_each_kind_of_benchmark_set(number):
    _, X, k = choosing_k.synthetic(number)
    assert cc.instability(X, range(2, 11), rng=0).best == k


@pytest.mark.parametrize(
    ("estimator", "distance"), [(GaussianMixture(), "aci"), (AgglomerativeClustering(), "hamming")]
)
def test_instability_with_estimators(estimator, distance):
    X = ring_of_blobs(3)[0]
    assert cc.instability(X, [2, 3, 4], estimator, distance=distance, n_copies=6, rng=0).best == 3


def test_dbscan_chooses_the_stable_eps_with_most_clusters():
    X = ring_of_blobs(3, 60, radius=6)[0]
    X = np.concatenate([X, X + 100])
    result = cc.instability(X, [0.01, 2.5, 20, 500], DBSCAN(), param_name="eps", n_copies=5, rng=0)
    assert result.n_clusters == [0, 6, 2, 1]
    assert (result.stable, result.best) == ([2.5, 20], 2.5)
    assert result.cluster_jaccard(0.01).shape == (0,)


def test_one_cluster_and_its_noise_are_not_stable():
    result = cc.instability(TAGGED, [0], lambda X, _: -(X[:, 0] > 0).astype(int), rng=0)
    assert (result.values[0], result.stable, result.best) == (0, [], None)
    with pytest.raises(ValueError, match="nothing is stable"):
        result.consensus(result.best)


def test_local_minima_follow_the_parameters_order():
    assert local_minima([2, 3, 4, 5, 6, 7, 8], np.array([1, 3, 2, 2, 0, 0, 4.0])) == [2, 6, 7]
    assert local_minima([4, 2, 3], np.array([1, 1, 0.5])) == [3]
    assert local_minima([2, 3], np.zeros(2)) == []


def test_instability_result_pickles_prints_and_guards(backend):
    result = cc.instability(backend(TAGGED), [2], by_rank, n_copies=2, rng=0)
    assert np.isnan(backend.host(result.stderr)).all()
    assert f"Best: {result.best}" in repr(result)
    if backend.library != "array_api_strict":
        copy = pickle.loads(pickle.dumps(result))
        backend.check(copy.consensus(2), backend.host(result.consensus(2)))
    with pytest.raises(ValueError, match=r"one of \[2\]"):
        result.cluster_jaccard(3)
    with pytest.raises(ValueError, match="between 0 and 39"):
        result.consensus(2, [N])


def test_a_consensus_too_large_for_memory_is_refused():
    X = np.arange(1_000_000.0)
    result = cc.instability(X, [2], lambda X, k: X[:, 0] > 5e5, n_copies=2, rng=0)
    with pytest.raises(ValueError, match="objects="):
        result.consensus(2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"perturb": "bootstrap"}, "perturb must be one of"),
        ({"perturb": lambda X, rng: X[:9]}, "9 rows for 40 objects"),
        ({"fraction": 1.5}, "at most 1"),
        ({"fraction": 0.01}, "fewer than two"),
        ({"noise_std": 1}, 'perturb="noise" only'),
        ({"perturb": "noise", "noise_std": -1}, "not negative"),
        ({"distance": "silhouette"}, "does not apply"),
        ({"n_copies": 1}, "at least 2"),
        ({"threshold": 90}, "below 1"),
    ],
)
def test_instability_refuses_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        cc.instability(TAGGED, [2], **options)


def test_instability_score_of_labels(backend, rng, small_blocks):
    runs = rng.integers(-1, 3, size=(5, 60))
    pairs = list(combinations(runs, 2))
    backend.check(cc.instability_score(backend(runs)), np.mean([rand_distance(*p) for p in pairs]))
    dropped = [hamming(a[(a >= 0) & (b >= 0)], b[(a >= 0) & (b >= 0)]) for a, b in pairs]
    backend.check(cc.instability_score(backend(runs), "hamming", noise="drop"), np.mean(dropped))


def test_instability_score_of_memberships(backend, rng):
    runs = rng.dirichlet(np.ones(3), size=(3, 30))
    soft = np.mean([ndc_distance(*pair) for pair in combinations(runs, 2)])
    backend.check(cc.instability_score(backend(runs), "ndc"), soft)
    own = cc.instability_score(backend(runs), lambda *ab: ndc_distance(*map(backend.host, ab)))
    backend.check(own, soft)
    hard = np.mean([rand_distance(*pair) for pair in combinations(runs.argmax(axis=2), 2)])
    backend.check(cc.instability_score(backend(runs)), hard)


def test_instability_score_without_pairs():
    with pytest.raises(ValueError, match="at least two"):
        cc.instability_score([0, 0, 1])
    with pytest.warns(cc.UndefinedIndexWarning):
        assert np.isnan(cc.instability_score([[0, 1, -1, -1], [-1, -1, 0, 1]], noise="drop"))


def test_the_classic_experiment_dips_at_six():
    from examples.choose_k import experiment

    result = experiment()
    assert (result.params, result.distance) == (list(range(2, 16)), "hamming_distance")
    assert 6 in result.local_minima
    assert result.values[4] < min(result.values[3], result.values[5]) / 2


def test_instability_score_suspects_partitions_given_as_columns(rng):
    with pytest.warns(UserWarning, match="20 labelings of 3 objects.*transpose"):
        cc.instability_score(rng.integers(3, size=(20, 3)))
    with pytest.raises(ValueError, match="transpose"):
        cc.instability_score(rng.integers(3, size=(10**6, 3)))


@pytest.mark.parametrize("cluster", [None, KMeans(n_init=2)])
def test_stable_cuts_through_dense_data_are_not_chosen(rng, cluster):
    square, long_blob = rng.random((4000, 2)), rng.normal(size=(3000, 3)) * [3, 1, 1]
    for X, k in [(square, 4), (long_blob, 2)]:
        result = cc.instability(X, [k], cluster, n_copies=6, rng=0)
        assert (result.stable, result.separated, result.best) == ([k], [], None)
    assert cc.instability(long_blob, [2], cluster, n_copies=6, require_valleys=False).best == 2


def test_an_elongated_cluster_stays_whole(backend, rng):
    X = rng.normal(size=(3, 400, 2)) * [[[3, 1]], [[1, 1]], [[1, 1]]]
    X = (X + np.array([[[0, 0]], [[0, 15]], [[20, 15]]])).reshape(-1, 2)
    result = cc.instability(backend(X), [2, 3, 4], n_copies=4, threshold=0.8, rng=0)
    assert 4 in result.stable
    assert result.best == 3


@pytest.mark.parametrize("make", [make_moons, partial(make_circles, factor=0.4)])
def test_curved_clusters_need_no_valley_between_their_centroids(make):
    X = make(800, noise=0.02, random_state=0)[0]
    single = AgglomerativeClustering(linkage="single")
    assert cc.instability(X, [2], single, n_copies=4, rng=0).best == 2
