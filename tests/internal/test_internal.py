"""Internal indices of hard labels, against their definitions and scikit-learn."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import concordant as cc
from tests import internal_oracles as oracle
from tests.internal_oracles import METRICS, blobs

RATIOS = ["calinski_harabasz", "davies_bouldin", "xie_beni"]
QUADRATIC = ["silhouette", "dunn", "incidence_correlation"]
# Under `small_blocks`: singletons, clusters that share a block, and neighbours that span several.
UNEVEN = [1, 3, 45, 43, 2, 1, 7, 12, 41, 5]


def check_report(backend, X, labels, expected, tolerance=0.0, **options):
    report = cc.evaluate(backend(X), backend(labels), list(expected), **options)
    for name, value in expected.items():
        backend.check(report[name], value, tolerance)


def by_definition(X, labels):
    return oracle.of_centroids(X, labels) | oracle.of_distances(oracle.distances(X), labels)


def stacked(reports):
    return {name: [report[name] for report in reports] for name in reports[0]}


@pytest.mark.parametrize(
    ("labels", "within"), [([0, 0, 0, 0], 10), ([0, 0, 1, 1], 1), ([0, 1, 2, 3], 0)]
)
def test_textbook_sums_of_squares(backend, labels, within):
    found = cc.sum_of_squares(backend([1.0, 2, 4, 5]), backend(labels))
    for value, expected in zip(found, (within, 10 - within, 10)):
        backend.check(value, expected)


@pytest.mark.parametrize("d", [1, 2, 6, 40])
def test_internal_indices_match_their_definitions(backend, rng, d):
    X, labels = blobs(rng, [20, 1, 9, 30], d)
    check_report(backend, X, labels, by_definition(X, labels))


@pytest.mark.parametrize("d", [2, 30])
def test_centroid_indices_across_blocks(backend, rng, small_blocks, d):
    X, labels = blobs(rng, [2] * 24 + [1, 9], d)
    check_report(backend, X, labels, oracle.of_centroids(X, labels))


@pytest.mark.parametrize("metric", METRICS)
def test_every_metric_across_blocks(backend, rng, small_blocks, metric):
    sizes = UNEVEN if backend.name in ("numpy", "kernels") else [1, 3, 22, 21, 2, 7, 12]
    X, labels = blobs(rng, sizes, 26 if metric == "euclidean" else 3)
    X[[3, 17]] = 0
    X = oracle.distances(X) if metric == "precomputed" else X
    D = oracle.distances(X, metric)
    check_report(backend, X, labels, oracle.of_distances(D, labels), metric=metric)
    samples = cc.silhouette_samples(backend(X), backend(labels), metric=metric)
    backend.check(samples, oracle.silhouettes(D, labels))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("batched", ["data", "labels", "both"])
def test_internal_batches_match_their_rows(backend, rng, metric, batched):
    sets = rng.normal(size=(3, 40, 5))
    sets = np.array([oracle.distances(X) for X in sets]) if metric == "precomputed" else sets
    labelings = np.array([rng.integers(low, high, 40) for low, high in [(0, 2), (1, 5), (3, 60)]])
    X = sets[0] if batched == "labels" else sets
    labels = labelings[1] if batched == "data" else labelings
    rows = list(zip(np.broadcast_to(X, sets.shape), np.broadcast_to(labels, labelings.shape)))
    expected = stacked([oracle.of_distances(oracle.distances(x, metric), y) for x, y in rows])
    if metric == "euclidean":
        expected |= stacked([oracle.of_centroids(x, y) for x, y in rows])
    check_report(backend, X, labels, expected, metric=metric)


def test_batches_of_sets_larger_than_a_tile(backend, rng, small_blocks):
    X, labels = rng.normal(size=(2, 45, 2)), np.array([np.arange(45) % 3, np.arange(45) % 2 * 5])
    check_report(backend, X, labels, stacked([by_definition(*row) for row in zip(X, labels)]))


@pytest.mark.parametrize("seed", range(4))
def test_internal_indices_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    X, labels = blobs(rng, rng.integers(1, 90, 30), d=[2, 8, 33, 64][seed])
    for name in ("calinski_harabasz_score", "davies_bouldin_score", "silhouette_samples"):
        expected = getattr(metrics, name)(X, labels)
        np.testing.assert_allclose(getattr(cc, name)(X, labels), expected, rtol=1e-7, atol=1e-7)
    for metric in ("cosine", "sqeuclidean", "cityblock", "l2"):
        options = {"metric": metric, "sample_size": 300, "random_state": seed}
        expected = metrics.silhouette_score(X, labels, **options)
        assert cc.silhouette_score(X, labels, **options) == pytest.approx(expected, abs=1e-8)


def test_silhouette_sample_is_seeded_and_follows_dropping(backend, rng):
    X, labels = blobs(rng, [30, 30, 30], 2)
    labels[:20] = -1
    options = {"sample_size": 40, "random_state": 3}
    found = cc.silhouette_score(backend(X), backend(labels), noise="drop", **options)
    backend.check(found, metrics.silhouette_score(X[20:], labels[20:], **options))


@pytest.mark.parametrize(
    ("dtype", "shift", "scale"),
    [
        ("float64", 1e8, 1),
        ("float64", 0, 1e-170),
        ("float64", 0, 1e170),
        ("float32", 1e4, 1),
        ("float32", 1e4, 2.0**80),
        ("float32", 0, 2.0**-100),
        ("float16", 1000, 1),
        ("float16", 0, 512),
        ("int64", 2**62, 1),
        ("uint8", 100, 1),
    ],
)
def test_shift_and_units_change_no_internal_index(backend, rng, dtype, shift, scale):
    base, labels = blobs(rng, [12, 15, 9], 5)
    base = np.round(2 * base).astype(int)
    X = ((base + shift) * scale).astype(dtype)
    expected = by_definition(base, labels)
    # From the host, so that a device without float64 is handed the shifted signal intact.
    report = cc.evaluate(X, backend(labels), RATIOS + QUADRATIC)
    for name, value in report.items():
        backend.check(value, expected[name], 1e-5 if dtype in ("float32", "float16") else 0)


def test_sums_of_squares_are_in_the_units_given():
    X, labels = np.array([1.0, 2, 4, 5]), [0, 0, 1, 1]
    assert cc.sum_of_squares(X * 2.0**300, labels).between == 9 * 2.0**600
    assert cc.sum_of_squares((X * 2.0**-70).astype("f4"), labels).within == 2.0**-140
    assert cc.sum_of_squares(X * 1e200, labels).total == np.inf


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean"])
@pytest.mark.parametrize(("d", "apart"), [(8, 1e4), (32, 1e4), (8, 1e7)])
def test_near_clusters_in_far_groups(backend, rng, metric, d, apart):
    labels = np.arange(120) % 6
    X = rng.normal(size=(120, d)) + 3 * (labels[:, None] % 3) + apart * (labels[:, None] // 3)
    X = X.astype("float32")
    expected = oracle.silhouettes(oracle.distances(X, metric), labels)
    backend.check(cc.silhouette_samples(backend(X), backend(labels), metric=metric), expected, 1e-5)
    check_report(backend, X, labels, oracle.of_centroids(X, labels), 1e-5)


def test_cosine_of_nearly_parallel_rows(backend, rng):
    X, labels = blobs(rng, [20, 20], 6)
    X = (X + 3000).astype("float32")
    unit = X / np.linalg.norm(X.astype(float), axis=1, keepdims=True)
    expected = oracle.of_distances(oracle.distances(unit, "sqeuclidean"), labels)
    report = cc.evaluate(backend(X), backend(labels), QUADRATIC, metric="cosine")
    assert {name: backend.host(x) for name, x in report.items()} == pytest.approx(
        expected, rel=1e-5
    )


def test_long_float32_sums_stay_accurate(backend, rng):
    labels = np.arange(40_000) % 2
    X = (rng.normal(size=(40_000, 2)) + 3 * labels[:, None] + 1000).astype("float32")
    check_report(backend, X, labels, oracle.of_centroids(X, labels), 1e-5)


@pytest.mark.parametrize("name", [*RATIOS, *QUADRATIC, "fuzzy_silhouette"])
def test_undefined_internal_indices_are_nan(backend, name):
    X = np.stack([np.arange(12.0).reshape(6, 2)] * 2 + [np.full((6, 2), 0.1)])
    labels = np.array([[0] * 6, range(6), [0, 0, 0, 1, 1, 1]])
    function = cc.catalog.INDICES[name].function
    with pytest.warns(cc.UndefinedIndexWarning):
        backend.check(function(backend(X), backend(labels)), [np.nan] * 3)
    for x, y in [*zip(X, labels), (X[0, :1], labels[0, :1])]:
        with pytest.warns(cc.UndefinedIndexWarning):
            backend.check(function(backend(x), backend(y)), np.nan)


def test_clusters_without_spread(backend):
    X, labels = np.repeat([[0.1] * 5, [0.7] * 5], 3, axis=0), [0, 0, 0, 1, 1, 1]
    expected = dict(zip(RATIOS + QUADRATIC, [np.inf, 0, 0, 1, np.inf, -1]))
    check_report(backend, X, labels, expected | {"within_ss": 0})


def test_coincident_centroids(backend):
    angles = np.arange(12) * np.pi / 6
    ring = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    X, labels = np.vstack([ring, 3 * ring, ring + 10]), np.arange(36) // 12
    check_report(backend, X, labels, {"davies_bouldin": np.inf, "xie_beni": np.inf})


def test_a_point_shared_by_two_clusters(backend):
    expected = {"silhouette": -0.0125, "calinski_harabasz": 1.8, "davies_bouldin": 1, "dunn": 0}
    check_report(backend, [0.0, 1, 1, 3], [0, 0, 1, 1], expected)


def test_equal_distances_have_no_correlation():
    with pytest.warns(cc.UndefinedIndexWarning, match="not all equal"):
        assert np.isnan(cc.incidence_correlation(0.3 * np.eye(9), np.arange(9) % 2))


def test_noise_in_internal_indices(backend, rng):
    X, labels = blobs(rng, [15, 15, 15], 4)
    labelings = np.where(rng.random((2, 45)) < 0.2, -1, labels)
    dropped = stacked([by_definition(X[y >= 0], y[y >= 0]) for y in labelings])
    check_report(backend, X, labelings, dropped, noise="drop")
    quadratic = {name: dropped[name] for name in QUADRATIC}
    check_report(
        backend, oracle.distances(X), labelings, quadratic, noise="drop", metric="precomputed"
    )
    alone = stacked([by_definition(X, np.where(y < 0, -1 - np.arange(45), y)) for y in labelings])
    check_report(backend, X, labelings, alone, noise="singletons")

    kept, expected = labelings[0] >= 0, np.full(45, np.nan)
    expected[kept] = oracle.silhouettes(oracle.distances(X[kept]), labels[kept])
    backend.check(cc.silhouette_samples(backend(X), backend(labelings[0]), noise="drop"), expected)


def test_nothing_but_noise_is_nan_throughout(backend):
    with pytest.warns(cc.UndefinedIndexWarning):
        report = cc.evaluate(backend([1.0, 2, 3]), backend([-1, -1, -1]), "all", noise="drop")
    for value in report.values():
        backend.check(value, np.nan)


@pytest.mark.parametrize("backend", ["numpy", "kernels"], indirect=True)
def test_features_as_users_hold_them(backend, rng):
    X, labels = blobs(rng, [10, 12, 8], 3)
    frozen, expected = X.copy(), cc.evaluate(X, labels, "all")
    frozen.flags.writeable = False
    names = pd.Series(labels).map("cluster {}".format)
    for data, a in [
        (X.tolist(), labels.tolist()),
        (pd.DataFrame(X), names),
        (pd.DataFrame(X).astype("Float64"), names.astype("category")),
        (np.repeat(X, 2, axis=1)[::-1, ::2], labels[::-1, None]),
        (frozen, labels * 10**15),
    ]:
        assert cc.evaluate(data, a, "all") == pytest.approx(expected, rel=1e-12)


def test_bfloat16_features_with_gradients_under_autocast(backend, rng):
    if backend.library != "torch":
        pytest.skip("Only torch has these.")
    import torch

    X, labels = blobs(rng, [12, 15], 6)
    X = backend(X).bfloat16().requires_grad_()
    with torch.autocast(X.device.type):
        report = cc.evaluate(X, backend(labels), RATIOS + QUADRATIC)
    expected = by_definition(X.detach().cpu().double().numpy(), labels)
    for name, value in report.items():
        assert not value.requires_grad
        backend.check(value, expected[name], 1e-5)


SQUARE = 1 - np.eye(4)


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ([1, np.nan, 3, 4], {}, "X contains NaN"),
        ([1, -np.inf, 3, 4], {}, "X contains NaN"),
        ([1, None, 3, 4], {}, "X contains NaN"),
        (list("abcd"), {}, "X must hold real numbers"),
        (np.ones(4, complex), {}, "X must hold real numbers"),
        ([], {}, "X is empty"),
        (None, {}, "X is None"),
        (np.ones(5), {}, "same length"),
        (np.ones((2, 4)), {}, "transpose"),
        (np.ones((4, 2, 2, 2)), {}, "Flatten"),
        (SQUARE, {"metric": "taxicab"}, "metric must be one of"),
        (SQUARE, {"noise": "ignore"}, "noise must be one of"),
        (SQUARE, {"sample_size": 0}, "sample_size must be at least 1"),
        (SQUARE, {"sample_size": 3, "random_state": "x"}, "random_state must be"),
        (SQUARE[:, :3], {"metric": "precomputed"}, "square"),
        (np.eye(4), {"metric": "precomputed"}, "diagonal"),
        (-SQUARE, {"metric": "precomputed"}, "negative"),
        (np.tril(SQUARE), {"metric": "precomputed"}, "not symmetric"),
    ],
)
def test_bad_features_are_explained(X, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        cc.silhouette_score(X, [0, 0, 1, 1], **options)


def test_hard_internal_indices_take_the_argmax_of_memberships():
    score = cc.davies_bouldin_score([1, 2, 4], [[0.6, 0.4], [0.9, 0.1], [0.2, 0.8]])
    assert score == cc.davies_bouldin_score([1, 2, 4], [0, 0, 1]) == pytest.approx(0.2)


def test_many_clusters_need_no_table_of_objects_by_clusters(rng):
    X, labels = rng.normal(size=(8000, 2)), np.arange(8000) // 2
    names = ["silhouette", "davies_bouldin"]
    cc.evaluate(X[:3000], labels[:3000], names)  # The compiler's memory is not ours.
    tracemalloc.start()
    cc.evaluate(X, labels, names)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8000 * 4000 * 8
