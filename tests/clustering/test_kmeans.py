from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import concordant as cc
from concordant._backend.centers import Runs
from concordant._backend.cpu.centers import Runs as TiledRuns
from concordant._clustering import lloyd, seeding, settings
from concordant._clustering.lloyd import iterate
from concordant._clustering.seeding import seed_centers
from concordant._core.job import Job
from tests.clusterings import ring_of_blobs, within_sum

QUIET = Job(progress=False)


def test_kmeans_finds_blobs(backend):
    X, truth = ring_of_blobs(5, d=4)
    result = cc.kmeans(backend(X), 5, rng=0)
    labels = backend.host(result.labels)
    assert labels.dtype == np.int64
    assert adjusted_rand_score(truth, labels) == 1
    backend.check(result.centers, [X[labels == c].mean(axis=0) for c in range(5)])
    backend.check(result.inertia, within_sum(X, truth))


def test_kmeans_batches_data_sets_across_blocks(backend, small_blocks):
    sets = np.stack([ring_of_blobs(3, 15, seed=seed)[0] * (1 + seed) for seed in range(3)])
    result = cc.kmeans(backend(sets), 3, n_init=6, rng=0)
    assert result.labels.shape == (3, 45)
    assert result.centers.shape == (3, 3, 2)
    backend.check(result.inertia, [within_sum(X, np.arange(45) // 15) for X in sets])


@pytest.mark.parametrize("max_iter", [1, 300])
def test_kmeans_labels_and_inertia_belong_to_its_centres(backend, rng, max_iter):
    X = rng.random((531, 5))
    result = cc.kmeans(backend(X), 7, n_init=3, max_iter=max_iter, rng=0)
    squares = cdist(X, backend.host(result.centers), "sqeuclidean")
    backend.check(result.labels, squares.argmin(axis=1))
    backend.check(result.inertia, squares.min(axis=1).sum())


@pytest.mark.parametrize(("k", "inertia"), [(1, 10), (2, 1), (4, 0)])
def test_kmeans_textbook_points(backend, k, inertia):
    backend.check(cc.kmeans(backend([1, 2, 4, 5]), k, rng=0).inertia, inertia)


@pytest.mark.parametrize("distinct", [1, 3])
def test_kmeans_with_fewer_distinct_points_than_clusters(backend, rng, distinct):
    X = np.repeat(rng.random((distinct, 3)), 11, axis=0)
    result = cc.kmeans(backend(X), 5, rng=0)
    backend.check(result.inertia, 0)
    assert len(set(backend.host(result.labels))) == distinct
    assert np.isfinite(backend.host(result.centers)).all()


@pytest.mark.parametrize(
    ("dtype", "scale", "shift"),
    [("f8", 1, 1e9), ("f8", 1e-120, 0), ("f4", 1, 1e4), ("f4", 1e12, 0), ("f2", 100, 0)],
)
def test_kmeans_ignores_shift_and_units(backend, dtype, scale, shift):
    if dtype == "f8" and not backend.has_float64:
        pytest.skip("The device cannot hold these data.")
    X, truth = ring_of_blobs(4)
    X = (X * scale + shift).astype(dtype)
    result = cc.kmeans(backend(X), 4, rng=0)
    labels, exact = backend.host(result.labels), X.astype(float)
    assert adjusted_rand_score(truth, labels) == 1
    assert backend.host(result.inertia) / within_sum(exact, truth) == pytest.approx(1, rel=1e-5)
    means = [exact[labels == c].mean(axis=0) for c in range(4)]
    np.testing.assert_allclose(backend.host(result.centers), means, rtol=1e-6, atol=1e-4 * scale)


@pytest.mark.parametrize(("dtype", "apart"), [("f4", 1e5), ("f8", 1e13)])
@pytest.mark.parametrize("d", [2, 40])
def test_kmeans_tells_near_blobs_apart_in_far_groups(backend, rng, dtype, apart, d):
    if dtype == "f8" and not backend.has_float64:
        pytest.skip("The device cannot hold these data.")
    truth, X = np.arange(400) % 4, rng.normal(size=(400, d))
    X[:, :2] += np.array([[0, 0], [0, 30], [apart, 0], [apart, 30]])[truth]
    X = X.astype(dtype)
    result = cc.kmeans(backend(X), 4, rng=0)
    squares = cdist(X, backend.host(result.centers), "sqeuclidean")
    assert adjusted_rand_score(truth, backend.host(result.labels)) == 1
    backend.check(result.labels, squares.argmin(axis=1))
    backend.check(result.inertia, squares.min(axis=1).sum(), 1e-5)


def test_an_outlier_leaves_the_other_labels_nearest(backend, rng):
    X = np.vstack([[1e12, 1e12], ring_of_blobs(3)[0]]).astype("f4")
    result = cc.kmeans(backend(X), 4, rng=0)
    backend.check(result.labels, cdist(X, backend.host(result.centers)).argmin(axis=1))
    assert sorted(np.bincount(backend.host(result.labels))) == [1, 30, 30, 30]


@pytest.mark.parametrize("runs_on", [Runs, TiledRuns])
def test_lloyd_steps_match_scikit_learn(runs_on, rng):
    X = rng.random((700, 7))
    runs = runs_on(X[None])
    runs.restart(1)
    centers = iterate(runs, X[None, None, :6], 0.0, 300, QUIET)
    expected = KMeans(6, init=X[:6], n_init=1, tol=0).fit(X)
    np.testing.assert_array_equal(runs.labels[0, 0], expected.labels_)
    np.testing.assert_allclose(centers[0, 0], expected.cluster_centers_)


@pytest.mark.parametrize("runs_on", [Runs, TiledRuns])
def test_empty_clusters_are_relocated(runs_on):
    X, truth = ring_of_blobs(3)
    runs = runs_on(X[None])
    runs.restart(1)
    iterate(runs, np.array([[[[0.0, 0.0], [500, 500], [900, 900]]]]), 0.0, 300, QUIET)
    assert adjusted_rand_score(truth, runs.labels[0, 0]) == 1


@pytest.mark.parametrize("n", [5, 256, 257, 1100])
def test_kmeans_kernels_match_their_twin(rng, n):
    X, draws = rng.normal(size=(3, n, 5)), rng.random((3, 5, 3, 3))
    twin, tiled = Runs(X), TiledRuns(X)
    for runs in (twin, tiled):
        iterate(runs, seed_centers(runs, draws, QUIET), 1e-4, 300, QUIET)
    np.testing.assert_allclose(tiled.gaps, twin.gaps, atol=1e-12)
    np.testing.assert_allclose(tiled.variance, X.var(axis=1).mean(axis=1))


def test_kmeans_inertia_is_on_a_par_with_scikit_learn(rng):
    ratios = []
    for d, k in [(2, 4), (2, 12), (6, 8), (20, 5), (20, 15)]:
        X = rng.normal(size=(k, d))[rng.integers(k, size=600)] * 2 + rng.normal(size=(600, d))
        theirs = KMeans(k, n_init=10, random_state=0).fit(X).inertia_
        ratios.append(cc.kmeans(X, k, rng=0).inertia / theirs)
    assert np.mean(ratios) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("backend", ["kernels"], indirect=True)
def test_kmeans_depends_on_the_seed_and_not_on_the_threads(backend, rng, monkeypatch):
    X, labels, shares, fit = rng.random((6, 300, 3)), {}, [], lloyd._best_run
    monkeypatch.setattr(lloyd, "_best_run", lambda *given: shares.append(1) or fit(*given))
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(8), raising=False)
    for threads in (1, 3):
        monkeypatch.setenv("OMP_NUM_THREADS", str(threads))
        shares.clear()
        labels[threads] = cc.kmeans(X, 8, rng=1).labels
        assert len(shares) == threads
    np.testing.assert_array_equal(labels[1], labels[3])
    assert (cc.kmeans(X, 8, rng=2).labels != labels[1]).any()


def test_kmeans_takes_data_as_users_hold_them():
    X = ring_of_blobs(3)[0]
    X.flags.writeable = False
    expected = cc.kmeans(X, 3, rng=0).labels
    for held in (X.tolist(), pd.DataFrame(X), np.asfortranarray(X), np.repeat(X, 2, 1)[:, ::2]):
        np.testing.assert_array_equal(cc.kmeans(held, np.int64(3), rng=0).labels, expected)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"k": 0}, ValueError, "k must be at least 1"),
        ({"k": 2.5}, TypeError, "k must be an integer"),
        ({"k": 5}, ValueError, "more than the 4 objects"),
        ({"n_init": 0}, ValueError, "n_init"),
        ({"max_iter": 0}, ValueError, "max_iter"),
        ({"X": [1, np.nan, 3]}, ValueError, "NaN"),
        ({"rng": "seed"}, TypeError, "rng"),
    ],
)
def test_kmeans_refuses_bad_input(arguments, error, message):
    with pytest.raises(error, match=message):
        cc.kmeans(**{"X": [1, 2, 4, 5], "k": 2} | arguments)


def unit(X):
    return X / np.linalg.norm(X, axis=-1, keepdims=True)


def seed_in_rounds(monkeypatch):
    """However few the centres and the points."""
    for name, value in {"_MANY_CENTERS": 2, "_MANY_COORDINATES": 0, "_CANDIDATES": 40}.items():
        monkeypatch.setattr(seeding, name, value)


def test_seeding_in_rounds_finds_small_and_far_clusters(backend, monkeypatch, rng):
    seed_in_rounds(monkeypatch)
    sizes = [150, 100, 50, 20, 5, 1, 1, 1]
    truth = np.repeat(np.arange(8), sizes)
    centers = np.eye(8) * np.array([40, 40, 40, 60, 100, 1e3, 1e5, 1e7])[:, None]
    sets = (centers[truth] + rng.normal(size=(2, len(truth), 8))).astype("f4")
    labels = backend.host(cc.kmeans(backend(sets), 8, n_init=2, rng=0).labels)
    assert [adjusted_rand_score(truth, row) for row in labels] == [1, 1]


def test_seeding_in_rounds_with_fewer_distinct_points_than_clusters(backend, monkeypatch, rng):
    seed_in_rounds(monkeypatch)
    result = cc.kmeans(backend(np.repeat(rng.random((3, 2)), 20, axis=0)), 6, n_init=1, rng=0)
    backend.check(result.inertia, 0)


def test_many_clusters_are_on_a_par_with_scikit_learn(rng):
    X = rng.normal(size=(60, 100))[rng.zipf(1.3, 5000) % 60] + rng.normal(size=(5000, 100))
    assert seeding.pool_size(*X.shape, 60)
    ours = [cc.kmeans(X, 60, 1, seed).inertia for seed in range(4)]
    theirs = [KMeans(60, n_init=1, random_state=seed).fit(X).inertia_ for seed in range(4)]
    assert np.mean(ours) < 1.005 * np.mean(theirs)


@pytest.mark.parametrize("backend", ["kernels"], indirect=True)
@pytest.mark.parametrize("steps", [1, 4, 100])
def test_steps_that_skip_centres_at_rest_match_scikit_learn(backend, rng, steps):
    X = rng.normal(size=(1501, 40))
    result = cc.kmeans(X, 70, init=X[:70], max_iter=steps)
    expected = KMeans(70, init=X[:70], n_init=1, tol=0, max_iter=steps).fit(X)
    np.testing.assert_array_equal(result.labels, expected.labels_)
    np.testing.assert_allclose(result.centers, expected.cluster_centers_, atol=1e-12)


@pytest.mark.parametrize(
    ("dtype", "scale", "shift"), [("f8", 1, 0), ("f4", 1e20, 0), ("i8", 99, 3)]
)
def test_spherical_steps_follow_the_definition(backend, rng, dtype, scale, shift):
    X = ((rng.normal(size=(200, 5)) * rng.lognormal(size=(200, 1)) + shift) * scale).astype(dtype)
    points = unit(X.astype(float))
    centers = points[:4]
    for _ in range(3):
        labels = (points @ centers.T).argmax(axis=1)
        centers = unit(np.array([points[labels == j].sum(axis=0) for j in range(4)]))
    result = cc.kmeans(backend(X), 4, metric="cosine", init=X[:4], max_iter=3)
    distances = cdist(points, centers, "cosine")
    backend.check(result.centers, centers, 1e-5)
    backend.check(result.labels, distances.argmin(axis=1))
    backend.check(result.inertia, distances.min(axis=1).sum(), 1e-5)


def test_spherical_kmeans_finds_rays_in_a_batch(backend, rng):
    truth = np.arange(90) % 3
    sets = (np.eye(3)[truth] + rng.normal(size=(2, 90, 3)) / 20) * rng.lognormal(0, 2, (2, 90, 1))
    given = sets.copy()
    result = cc.kmeans(backend(sets), 3, metric="cosine", rng=0)
    assert [adjusted_rand_score(truth, row) for row in backend.host(result.labels)] == [1, 1]
    np.testing.assert_allclose(np.linalg.norm(backend.host(result.centers), axis=2), 1, 1e-6)
    backend.check(result.predict(backend(sets * 7)), backend.host(result.labels))
    np.testing.assert_array_equal(sets, given)


def test_opposite_directions_keep_their_centre(backend):
    result = cc.kmeans(backend([[2.0, 0], [-1, 0]]), 1, metric="cosine", init=[[0, 3]])
    backend.check(result.centers, [[0, 1]])
    backend.check(result.inertia, 2)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-20, 0), (1, 1e4), (1e20, 0)])
def test_predict_gives_the_nearest_centre(backend, rng, scale, shift):
    train, test = ((rng.normal(size=(n, 4)) * scale + shift).astype("f4") for n in (80, 30))
    result = cc.kmeans(backend(train), 5, n_init=2, rng=0)
    centers = backend.host(result.centers)
    backend.check(result.predict(backend(train)), backend.host(result.labels))
    backend.check(result.predict(backend(test)), cdist(test, centers).argmin(axis=1))
    for few in (test[:1], np.zeros((1, 4), "f4"), np.stack([test[:2], test[2:4]])):
        nearest = cdist(few.reshape(-1, 4), centers).argmin(axis=1).reshape(few.shape[:-1])
        backend.check(result.predict(backend(few)), nearest)


def test_a_warm_start_keeps_the_clusters_numbers_and_its_input():
    X, _ = ring_of_blobs(4)
    first = cc.kmeans(X, 4, rng=0)
    init = first.centers[::-1].copy()
    again = cc.kmeans(np.stack([X, X + 0.1]), 4, init=init)
    np.testing.assert_array_equal(again.labels, [3 - first.labels] * 2)
    np.testing.assert_array_equal(init, first.centers[::-1])
    np.testing.assert_array_equal(again.predict(X.tolist()), again.labels)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: cc.kmeans(X, 2, metric="manhattan"), "'euclidean', 'cosine'"),
        (lambda X: cc.kmeans(X * [[1], [0], [1]], 2, metric="cosine"), "Row 1 of X is zero"),
        (lambda X: cc.kmeans(X, 2, init=X), "k=2 need the shape"),
        (lambda X: cc.kmeans(X, 2, init=X.T), "X has 2 features, but init has 3"),
        (lambda X: cc.kmeans(X, 2, init=X[:2] * np.nan), "init contains NaN"),
        (lambda X: cc.kmeans(X, 2, init="k-means++"), "init must be the centres"),
        (lambda X: cc.kmeans(X, 2).predict(X[0]), r"pass \[point\]"),
    ],
)
def test_starts_and_metrics_that_do_not_fit(call, message):
    with pytest.raises(ValueError, match=message):
        call(np.array([[1.0, 2], [3, 1], [5, 5]]))


def test_procedures_batch_the_spherical_form(backend, rng, monkeypatch):
    truth, batches, fit = np.arange(120) % 3, [], settings.fit_kmeans
    X = (np.eye(3)[truth] + rng.normal(size=(120, 3)) / 20) * rng.lognormal(0, 2, (120, 1))
    monkeypatch.setattr(
        settings, "fit_kmeans", lambda x, *a, **k: batches.append(x.shape[0]) or fit(x, *a, **k)
    )
    spherical = partial(cc.kmeans, metric="cosine", n_init=3)
    found = cc.sweep(backend(X), [3], cluster=spherical, rng=0)
    assert adjusted_rand_score(truth, backend.host(found.labels)[0]) == 1
    cc.monte_carlo_test(backend(X), 3, cluster=spherical, n_resamples=5, rng=0)
    assert max(batches) >= 5


def test_a_clusterer_may_return_the_whole_result():
    X, truth = ring_of_blobs(3)
    found = cc.sweep(X, [3], cluster=lambda X, k: cc.kmeans(X, k, rng=0))
    assert adjusted_rand_score(truth, found.labels[0]) == 1
