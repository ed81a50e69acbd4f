"""Internal indices of memberships, and `cluster_usage`."""

import numpy as np
import pytest
from scipy.special import softmax, xlogy

import concordant as cc
from tests import internal_oracles as oracle


def soft_blobs(rng, n=50, k=4, d=5):
    centres = 2 * rng.normal(size=(k, d))
    X = centres[np.arange(n) % k] + rng.normal(size=(n, d))
    return X, softmax(-np.linalg.norm(X[:, None] - centres, axis=2), axis=1), centres


def test_partition_coefficient_and_entropy(backend, rng, small_blocks):
    U = rng.dirichlet(np.ones(4), size=(2, 70))
    U[:, 0] = [0, 1, 0, 0]
    coefficient = (U**2).sum(2).mean(1)
    backend.check(cc.partition_coefficient(backend(U)), coefficient)
    backend.check(cc.partition_coefficient(backend(U), True), 1 - 4 * (1 - coefficient) / 3)
    backend.check(cc.partition_entropy(backend(U)), -xlogy(U, U).sum(2).mean(1))


def test_crispness_at_its_ends(backend):
    for U, coefficient, entropy in [(np.full((5, 4), 0.25), 0, np.log(4)), (np.eye(3), 1, 0)]:
        backend.check(cc.partition_coefficient(backend(U), normalize=True), coefficient)
        backend.check(cc.partition_entropy(backend(U)), entropy)
    with pytest.warns(cc.UndefinedIndexWarning):
        backend.check(cc.partition_coefficient(backend([3, 3]), normalize=True), np.nan)


@pytest.mark.parametrize(("m", "d"), [(1, 2), (2, 5), (2.5, 30)])
def test_xie_beni_by_definition(backend, rng, small_blocks, m, d):
    X, U, centres = soft_blobs(rng, d=d)
    backend.check(cc.xie_beni_score(backend(X), backend(U), m=m), oracle.xie_beni(X, U, m=m))
    found = cc.xie_beni_score(backend(X), backend(U), backend(centres), m)
    backend.check(found, oracle.xie_beni(X, U, centres, m))


def test_xie_beni_of_batches(backend, rng):
    X, U, centres = (np.array(x) for x in zip(soft_blobs(rng), soft_blobs(rng)))
    found = cc.xie_beni_score(backend(X), backend(U), backend(centres))
    backend.check(found, [oracle.xie_beni(*row) for row in zip(X, U, centres)])
    found = cc.xie_beni_score(backend(X[0]), backend(U))
    backend.check(found, [oracle.xie_beni(X[0], u) for u in U])
    found = cc.xie_beni_score(backend(X), backend(U[0]), backend(centres[0]))
    backend.check(found, [oracle.xie_beni(x, U[0], centres[0]) for x in X])


def test_xie_beni_of_labels_with_centres(backend, rng):
    X, U, centres = soft_blobs(rng)
    labels = U.argmax(1)
    expected = oracle.xie_beni(X, np.eye(4)[labels], centres)
    for a in (np.eye(4)[labels], 3 * labels + 5):
        backend.check(cc.xie_beni_score(backend(X), backend(a), centres), expected)
    labels[:5] = -1
    found = cc.xie_beni_score(backend(X), backend(labels), centres, noise="drop")
    backend.check(found, oracle.xie_beni(X[5:], np.eye(4)[labels[5:]], centres))


@pytest.mark.parametrize(("shift", "scale"), [(2.0**30, 1), (0, 2.0**400), (2.0**30, 2.0**-400)])
def test_xie_beni_ignores_shift_and_units(rng, shift, scale):
    X, U, centres = soft_blobs(rng)
    X, centres = np.round(X * 64) / 64, np.round(centres * 64) / 64
    for given in (None, centres):
        moved = None if given is None else (given + shift) * scale
        found = cc.xie_beni_score((X + shift) * scale, U, moved)
        assert found == pytest.approx(oracle.xie_beni(X, U, given), rel=1e-9)


def test_xie_beni_of_degenerate_memberships(backend, rng):
    X, U, _ = soft_blobs(rng)
    with_empty = np.hstack([U, np.zeros((50, 1))])
    backend.check(cc.xie_beni_score(backend(X), backend(with_empty)), oracle.xie_beni(X, U))
    backend.check(cc.xie_beni_score(backend(X), backend(np.tile(U[0], (50, 1)))), np.inf)
    with pytest.warns(cc.UndefinedIndexWarning):
        backend.check(cc.xie_beni_score(backend(0 * X + 0.1), backend(U)), np.nan)


@pytest.mark.parametrize(("alpha", "metric"), [(0, "cosine"), (1, "euclidean"), (2, "sqeuclidean")])
def test_fuzzy_silhouette_by_definition(backend, rng, alpha, metric):
    X, U, _ = soft_blobs(rng)
    found = cc.fuzzy_silhouette_score(backend(X), backend(U), alpha, metric)
    backend.check(found, oracle.fuzzy_silhouette(oracle.distances(X, metric), U, alpha))


def test_fuzzy_silhouette_of_ties_is_undefined():
    with pytest.warns(cc.UndefinedIndexWarning, match="differ"):
        assert np.isnan(cc.fuzzy_silhouette_score([1, 2, 3], [[0.5, 0.5, 0]] * 2 + [[0, 0.5, 0.5]]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, U: cc.xie_beni_score(X, U, m=0.5), "m must be"),
        (lambda X, U: cc.xie_beni_score(X, U, X[:3]), r"centers has shape \(3, 5\)"),
        (lambda X, U: cc.xie_beni_score(X, U, X[:4] * np.nan), "centers contains NaN"),
        (lambda X, U: cc.fuzzy_silhouette_score(X, U, alpha=-1), "alpha must be"),
        (lambda X, U: cc.partition_entropy(np.log(U)), "softmax"),
        (lambda X, U: cc.partition_coefficient(U.T), "Transpose"),
        (lambda X, U: cc.cluster_usage(U, n_clusters=3), "n_clusters is 3"),
        (lambda X, U: cc.cluster_usage([0, 1, -1], n_clusters=2), 'noise="drop"'),
    ],
)
def test_bad_membership_arguments_are_explained(rng, call, message):
    with pytest.raises(ValueError, match=message):
        call(*soft_blobs(rng)[:2])


def test_usage_of_memberships(backend):
    U = [[0.7, 0.2, 0.1], [0.5, 0.4, 0.1], [0.1, 0.3, 0.6], [0, 0, 1]]
    usage = cc.cluster_usage(backend(U))
    backend.check(usage.clusters, [0, 1, 2])
    backend.check(usage.sizes, [2, 0, 2])
    backend.check(usage.n_empty, 1)
    backend.check(usage.effective_clusters, 2)
    backend.check(usage.mean_confidence, 0.7)


def test_usage_of_a_batch_with_noise(backend):
    usage = cc.cluster_usage(backend([[3, 3, 3, -1], [0, 1, 3, -1]]), 5, noise="drop")
    backend.check(usage.sizes, [[0, 0, 0, 3, 0], [1, 1, 0, 1, 0]])
    backend.check(usage.n_empty, [4, 2])
    backend.check(usage.effective_clusters, [1, 3])
    backend.check(usage.mean_confidence, [1, 1])


def test_usage_of_named_clusters():
    usage = cc.cluster_usage(["b", "a", "b"], n_clusters=5)
    assert (usage.clusters.tolist(), usage.sizes.tolist(), usage.n_empty) == (["a", "b"], [1, 2], 3)
    assert cc.cluster_usage([7, 9, 9]).n_empty == 0


@pytest.mark.parametrize("backend", ["numpy", "kernels"], indirect=True)
def test_xie_beni_of_tight_clusters_far_apart(backend, rng):
    labels = np.arange(60) % 3
    X = 1e5 * np.eye(3)[labels] + rng.normal(size=(60, 3))
    U = np.where(np.eye(3)[labels], 1 - 2e-7, 1e-7)
    assert cc.xie_beni_score(X, U) == pytest.approx(oracle.xie_beni(X, U), rel=1e-9, abs=0)


@pytest.mark.parametrize("centred", [False, True])
def test_xie_beni_of_near_clusters_in_far_groups(backend, rng, centred):
    labels = np.arange(80) % 4
    centres = np.array([[0, 0], [0, 5], [1e6, 0], [1e6, 5]], "f4")
    X = (centres[labels] + rng.normal(size=(80, 2))).astype("f4")
    U = np.kron(np.eye(2), [[0.75, 0.25], [0.25, 0.75]])[labels]
    given = centres if centred else None
    expected = oracle.xie_beni(X.astype(float), U, given)
    backend.check(cc.xie_beni_score(backend(X), backend(U), given), expected, 1e-5)
