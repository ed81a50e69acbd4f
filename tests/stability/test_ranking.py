"""The candidates of `instability`, and its verdict on whether there are clusters."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import DBSCAN, KMeans
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.neighbors import kneighbors_graph

import concordant as cc
from benchmarks import choosing_k
from concordant._backend.random import Random
from concordant._inputs.data import read_data
from concordant.stability import sketch, stadion
from concordant.stability.ranking import Curves, candidates
from tests.clusterings import Recorder, ring_of_blobs


def sketch_of(X):
    data, _ = read_data(X)
    return sketch.Sketch(data, 2, Random(0, data.array))


def plain_stadion(X, labelings, rng):
    """From its definition, with every point and scikit-learn's k-means."""

    def stability(points, labels):
        centres = [points[labels == c].mean(axis=0) for c in range(labels.max() + 1)]
        points, labels = np.tile(points, (20, 1)), np.tile(labels, 20)
        noise = rng.uniform(-1, 1, points.shape)
        noisy = (points + level * noise for level in np.linspace(0, 1, 10))
        return np.array([adjusted_rand_score(labels, cdist(x, centres).argmin(1)) for x in noisy])

    def path(labels):
        parts = [X[labels == c] for c in range(labels.max() + 1)]
        splits = [(x, KMeans(k, random_state=0).fit_predict(x)) for x in parts for k in range(2, 6)]
        within = sum(stability(x, split) * len(x) / len(X) / 4 for x, split in splits)
        return stability(X, labels) - within

    one, *paths = map(path, [np.zeros(len(X), int), *labelings])
    return np.array(paths)[:, : np.flatnonzero((paths > one).any(axis=0))[-1] + 1].max(axis=1)


def test_stadion_matches_its_definition(rng):
    order = rng.permutation(400)
    X, truth = (x[order] for x in ring_of_blobs(4, 100, radius=5))
    X = (X - X.mean(axis=0)) / np.sqrt(X.var(axis=0).sum())
    labelings = [truth // 2, np.minimum(truth, 2), truth]
    found = np.mean([stadion.stadion(X, labelings, Random(seed, X)) for seed in range(8)], axis=0)
    # Both are means over random noise and random splits.
    np.testing.assert_allclose(found, plain_stadion(X, labelings, rng), atol=0.04)


def test_stability_under_given_noise(backend, rng, small_blocks):
    sets, noise, centres = *rng.normal(size=(2, 2, 30, 2)), rng.normal(size=(2, 3, 2))
    labels, levels = rng.integers(3, size=(2, 30)), np.array([0, 0.3, 1])
    expected = [
        [adjusted_rand_score(own, cdist(x + level * e, c).argmin(axis=1)) for level in levels]
        for x, own, c, e in zip(sets, labels, centres, noise)
    ]
    backend.check(
        stadion._stability(*map(backend, (sets, labels, centres, noise)), levels), expected
    )


def test_in_many_dimensions_the_score_is_modularity_times_silhouette(backend, rng):
    X = rng.normal(3 * np.eye(12)[np.arange(100) % 4])
    result = cc.instability(backend(X), [2, 4], n_copies=3, rng=0)
    graph = kneighbors_graph(X, 10).toarray()
    same = [labels[:, None] == labels for labels in backend.host(result.labels)]
    modularity = [(graph * x).sum() / graph.sum() - x.mean() for x in same]
    assert result.ranked_by == "modularity"
    silhouettes = [silhouette_score(X, labels) for labels in backend.host(result.labels)]
    backend.check(result.scores, np.multiply(modularity, silhouettes))


def test_a_cluster_for_each_object_is_no_candidate(rng):
    X = rng.normal(4 * np.eye(12)[np.arange(24) % 6])
    result = cc.instability(X, [5, 24], perturb="noise", n_copies=3, rng=0)
    assert (result.ranked_by, result.scores[1]) == ("modularity", 0)


def test_the_ranking_ignores_the_distance():
    X = ring_of_blobs(3, radius=3)[0]
    plain, other = (cc.instability(X, [2, 3], distance=d, rng=0) for d in ("ari", "hamming"))
    np.testing.assert_array_equal(plain.scores, other.scores)


def test_an_embeddings_classes_beat_its_coarsest_split():
    X, _ = choosing_k.mixture(np.random.default_rng(0), 5, n=400)
    result = cc.instability(X, range(2, 8), n_copies=8, rng=0)
    assert result.params[result.worst_overlap.argmax()] == 2
    assert (result.best, result.ranked_by) == (5, "modularity")


@pytest.mark.parametrize(
    ("scores", "separated", "expected"),
    [
        ([0.9, 0.5, 0.1, 0.8, 0.2, 0.6, 0.1, 0.4], [], [4, 6, 2]),
        ([0.9, 0.5, 0.1, 0.8, 0.2, 0.6, 0.1, 0.4], [2, 3], [4, 3, 6]),
        ([0.9, 0.5, 0.1, 0.8, 0.2, 0.6, 0.1, 0.4], [2, 5], [5, 4, 6]),
        ([0.0, 0.5, 0.9, 0.1, 0.0, 0.1, 0.0, np.nan], [], [3]),
    ],
)
def test_the_order_of_the_candidates(scores, separated, expected):
    ks = list(range(1, 9))
    rows = candidates(
        Curves(ks, ks, np.zeros(8), np.ones(8)), np.array(scores), [k - 1 for k in separated]
    )
    assert [ks[row] for row in rows] == expected


def test_parameters_without_an_order_are_all_peaks():
    curves = Curves([*"abcd"], [2] * 4, np.zeros(4), np.ones(4))
    assert candidates(curves, np.array([0.5, 0.6, 0.7, 0.8]), []) == [3, 2, 1]


def test_clusters_that_are_not_stable_are_found_by_the_test(backend):
    X = ring_of_blobs(3, 100, radius=2.1)[0]
    result = cc.instability(backend(X), [2, 3, 4], n_copies=4, threshold=0.999, rng=0)
    assert (result.stable, result.best, result.ranked_by) == ([], 3, "stadion")
    assert result.pvalue < 0.02
    assert result.reason.startswith("nothing is stable, but 3 clusters are tighter")


def test_one_cloud_has_candidates_but_no_best(rng):
    result = cc.instability(rng.normal(size=(300, 3)), range(1, 6), n_copies=6, rng=0)
    assert result.best is None and result.pvalue > 0.02
    assert 1 <= len(result.candidates) <= 3 and 1 not in result.candidates
    assert result.to_frame()["candidate"].sum() == len(result.candidates)
    assert f"Reason: {result.reason}\nCandidates: {result.candidates[0]}" in repr(result)


@pytest.mark.parametrize("d", [2, 20])
def test_far_outliers_do_not_hide_the_clusters(rng, d):
    classes = np.arange(400) % 4
    centres = 4 * np.eye(d)[:4] if d > 2 else np.array([[0, 0], [7, 0], [0, 7], [7, 7]])
    X = np.concatenate([rng.normal(centres[classes]), 1000 * np.eye(d)[:2]])
    result = cc.instability(X, range(2, 9), n_copies=8, rng=0)
    assert adjusted_rand_score(classes, result.labels[result.best - 2, :400]) > 0.95


def test_chance_dips_along_a_rod_are_no_clusters():
    rods = (np.random.default_rng(seed).random((200, 2)) * [6, 1] for seed in range(10))
    results = [cc.instability(X, [2, 3, 4], rng=0) for X in rods]
    assert sum("faint valleys" in result.reason for result in results) >= 3
    assert sum(result.best is not None for result in results) <= 2
    assert all(result.best or not result.separated for result in results)


def test_equal_points_have_a_candidate_but_no_clusters():
    result = cc.instability(np.ones((20, 2)), [2, 3], n_copies=3, rng=0)
    assert (result.candidates, result.best) == ([2], None)
    assert result.reason == "no parameter yields two clusters"


CUTS = {
    "k-means": lambda X, k: cc.kmeans(X, k, 2, rng=0).labels,
    "slices": lambda X, k: (k * X[:, 0]).astype(int),
    "off centre": lambda X, k: X[:, 0] > 1 / (k + 2),
    "rings": lambda X, k: np.minimum(2 * k * np.hypot(*(X - 0.5).T), k - 1).astype(int),
    "wave": lambda X, k: X[:, 1] > 0.5 + 0.3 * np.sin(3 * k * X[:, 0]),
}


@pytest.mark.parametrize("n", [200, 3000])
@pytest.mark.parametrize("cut", CUTS)
def test_a_function_that_cuts_a_square_finds_no_clusters(rng, cut, n):
    result = cc.instability(rng.random((n, 2)), [2, 3, 4], CUTS[cut], n_copies=4, rng=0)
    assert result.stable or (cut, n) == ("k-means", 200)
    assert (result.separated, result.best) == ([], None)


def test_a_function_that_cuts_a_wide_cloud_finds_no_clusters(rng):
    result = cc.instability(rng.normal(size=(100, 500)), [0], lambda X, _: X[:, 0] > 0, rng=0)
    assert (result.stable, result.best) == ([0], None)


@pytest.mark.parametrize("noise", [0.04, 0.12])
def test_a_function_that_follows_a_bent_valley_finds_clusters(noise):
    X, moon = make_moons(600, noise=noise, random_state=0)
    result = cc.instability(X, [0], lambda copy, _: moon[cdist(copy, X).argmin(axis=1)], rng=0)
    assert (result.separated, result.best, result.ranked_by) == ([0], 0, "worst_overlap")


def test_a_few_objects_far_from_an_estimators_other_clusters_are_separated(rng):
    X = np.concatenate([ring_of_blobs(2, 100)[0], rng.normal([0, 40], size=(7, 2))])
    result = cc.instability(X, [3], KMeans(n_init=3), "noise", n_copies=3, rng=0)
    assert result.separated == [3]


def test_clusterings_with_noise_are_ranked_by_overlap():
    X = ring_of_blobs(3, 80)[0]
    result = cc.instability(X, [0.4, 1.5, 30], DBSCAN(), param_name="eps", n_copies=4, rng=0)
    assert (result.candidates, result.ranked_by) == ([1.5], "worst_overlap")
    np.testing.assert_array_equal(result.scores, result.worst_overlap)


def test_the_clusterer_sees_only_the_copies_and_the_data(rng):
    recorder = Recorder()
    assert cc.instability(rng.random((80, 2)), [2], recorder, n_copies=3, rng=0).pvalue > 0.02
    assert len(recorder.calls[2]) == 4


@pytest.mark.parametrize("held_as", [np.array, sparse.csr_array])
def test_a_sketch_is_a_sample_on_the_leading_components(rng, monkeypatch, held_as):
    monkeypatch.setattr(sketch, "_USUAL_OBJECTS", 120)
    X = rng.normal(size=(300, 70)) * np.linspace(3, 1, 70) + 2
    found = sketch_of(held_as(X))
    assert len(set(found.objects)) == 120
    scores, lengths, _ = np.linalg.svd(X[found.objects] - X[found.objects].mean(axis=0), False)
    expected = scores[:, :64] * lengths[:64] * np.sqrt(120 / np.sum(lengths[:64] ** 2))
    np.testing.assert_allclose(pdist(found.points), pdist(expected))
    variances = expected.var(axis=0)
    assert found.dimension == pytest.approx(variances.sum() ** 2 / np.sum(variances**2))
