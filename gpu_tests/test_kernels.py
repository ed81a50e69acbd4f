"""The Triton kernels against their twins and the oracles, on inputs that an interpreter can run."""

import os
import subprocess
import sys
import warnings
from collections import Counter

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import metrics

import concordant as cc
from concordant._backend import blocks, pair_pass, routes
from concordant._backend.bins import Bins
from concordant._backend.cuda import proof
from concordant._backend.ops import cast
from concordant._backend.placement import namespace, to_host
from concordant._core.job import Job
from concordant.soft import disagreement
from tests import internal_oracles, oracles
from tests.backends import TRITON
from tests.embeddings.test_neighbors import oracle as neighbours_oracle
from tests.integrations.test_losses import LOSSES, plain_loss
from tests.processes import ROOT
from tests.samples import labelings, soft_pair

from .variants import SETTINGS, VARIANTS

on_both = pytest.mark.parametrize("backend", TRITON, indirect=True)
on_torch = pytest.mark.parametrize("backend", TRITON[:1], indirect=True)
QUADRATIC = ["silhouette", "dunn", "incidence_correlation"]


@pytest.fixture
def launched(backend, monkeypatch):
    """How often each kernel was launched. They have all passed their own test of the trials."""
    from concordant._backend.cuda import launch

    names, run = Counter(), launch.start

    def counted(kernel, *arguments):
        names[kernel.__name__] += 1
        run(kernel, *arguments)

    monkeypatch.setattr(launch, "start", counted)
    monkeypatch.setattr(proof, "check", lambda *_: None)
    monkeypatch.setattr(proof, "_VERDICTS", {})
    return names


def test_every_kernel_has_its_variants_listed():
    assert {twin.__name__ for twin in SETTINGS} == {n for n, c in routes.COSTS.items() if c.triton}


@on_both
@pytest.mark.parametrize(
    ("twin", "dtype", "variant"), VARIANTS, ids=lambda x: getattr(x, "__name__", str(x))
)
def test_kernel_passes_its_trial(backend, twin, dtype, variant):
    like = backend([0.0])
    if not hasattr(namespace(like), dtype):
        pytest.skip("CuPy has no bfloat16.")
    like = cast(like, getattr(namespace(like), dtype))
    assert routes.fastest(twin, like, 1, 1, variant) is routes._kernel_of(twin, "cuda")


@on_both
@pytest.mark.parametrize("shift", [0, -3, 2**62])
@pytest.mark.parametrize("k", [3, 70, 2000])
def test_counting_kernels(backend, launched, k, shift):
    a, b = labelings(2500, k)
    heads = np.stack([b, b[::-1]])
    counts = cc.pair_counts(backend(a + shift), backend(heads.astype("i4")))
    expected = [metrics.pair_confusion_matrix(a, head).ravel()[::-1] // 2 for head in heads]
    np.testing.assert_array_equal(
        np.stack([backend.host(x) for x in counts], 1), np.array(expected)
    )
    assert launched == {"_count_pairs": 1} | ({"_tally": 1} if k < 100 else {})


@on_both
def test_aci_against_labels_through_the_kernels(backend, launched):
    p, q = soft_pair(90, 4, family="near-uniform", dtype=np.float32)
    labels = p.argmax(1)
    backend.check(
        cc.aci_score(backend(labels), backend(q)), oracles.concordance(labels, q)[2], 1e-5
    )
    assert launched.keys() == {"_screen", "_transpose", "_sum_down"}


def fail_to_build(*_):
    raise subprocess.CalledProcessError(1, "gcc: fatal error: Python.h: No such file")


@on_both
@pytest.mark.parametrize("start", [fail_to_build, lambda *_: None], ids=["fails", "disagrees"])
def test_a_kernel_that_does_not_work_warns_once_and_yields_to_its_twin(backend, monkeypatch, start):
    monkeypatch.setattr("concordant._backend.cuda.launch.start", start)
    monkeypatch.setattr(proof, "_VERDICTS", {})
    monkeypatch.setattr(proof, "_has_warned", False)
    p, q = soft_pair(31, 3)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        scores = [cc.ndc_score(backend(p), backend(q)) for _ in range(2)]
    assert ["failed its trial" in str(w.message) for w in caught] == [True]
    for score in scores:
        backend.check(score, oracles.ndc(p, q))


@on_both
def test_that_warning_fails_this_lane(backend, monkeypatch):
    monkeypatch.setattr("concordant._backend.cuda.launch.start", fail_to_build)
    monkeypatch.setattr(proof, "_VERDICTS", {})
    monkeypatch.setattr(proof, "_has_warned", False)
    with pytest.raises(RuntimeWarning, match=r"Python\.h: No such file"):
        cc.partition_entropy(backend([[0.5, 0.5]]))


@on_both
@pytest.mark.parametrize("family", ["near-crisp", "votes"])
def test_pair_kernel_equals_its_twin_strip_by_strip(backend, launched, monkeypatch, family):
    p, q = (x.T / 2 for x in soft_pair(141, 3, 2, family))
    monkeypatch.setattr(pair_pass, "DEVICE_STRIP_STEPS", 500_000)
    found = pair_pass.pair_pass(backend(p), backend(q[None]), Job(), Bins(1.0))
    sums, counts = pair_pass.Strips(p, q[None], Bins(1.0))(slice(0, 141))
    assert launched["_tiles"] > 2
    backend.check(found[0], sums)
    np.testing.assert_array_equal(backend.host(found[1]), counts)


@on_torch
@pytest.mark.parametrize("family", ["votes", "smoothed", "near-crisp"])
def test_no_address_takes_a_hundredth_of_the_atomics(backend, family):
    from concordant._backend.cuda.pair_pass import Strips

    p, q = (backend(x.T / 2) for x in soft_pair(256, 2, family=family, dtype=np.float32))
    strips = Strips(p, q[None], Bins(1.0))
    addresses = backend.host(strips._run(strips.p, strips.q, 256, slice(0, 128))[1])
    assert 0 < addresses.max() < addresses.sum() / 100


@on_both
@pytest.mark.parametrize("family", ["trained", "near-uniform", "votes", "collapsed"])
@pytest.mark.parametrize("sorted_pairs", [0, 10**6])
def test_aci_through_the_kernels(backend, launched, monkeypatch, family, sorted_pairs):
    monkeypatch.setattr(disagreement, "MOST_SORTED_PAIRS", sorted_pairs)
    p, q = soft_pair(50, 4, 3, family, np.float32)
    for result, expected in zip(cc.concordance(backend(p), backend(q)), oracles.concordance(p, q)):
        backend.check(result, expected, 1e-5)
    assert launched.keys() == {"_screen", "_transpose", "_fill" if sorted_pairs else "_tiles"}


@on_both
def test_permutations_through_the_pair_kernel(backend, launched, monkeypatch):
    p, q = map(backend, soft_pair(20, 3, 2))
    found = cc.permutation_test(p, q, n_resamples=5, rng=0).null_distribution
    assert launched["_tiles"] == 1
    monkeypatch.setattr(routes, "KERNEL_WORK", np.inf)
    backend.check(
        found, backend.host(cc.permutation_test(p, q, n_resamples=5, rng=0).null_distribution)
    )


@on_both
def test_screening_kernel_reads_what_the_twin_reads(backend, launched):
    heads = np.stack(soft_pair(70, 35))
    labels = heads[0].argmax(1)
    expected = [oracles.ndc(labels, head) for head in heads]
    backend.check(cc.ndc_score(labels, backend(heads.transpose(0, 2, 1).copy()).mT), expected)
    assert cc.contingency(backend(np.eye(35)[labels]), labels).shape == (len({*labels}),) * 2
    for spoiled, message in [(np.nan, "NaN"), (-np.inf, "NaN"), (-0.01, "negative"), (1, "sum to")]:
        heads[1, 69, 34] = spoiled
        with pytest.raises(ValueError, match=message):
            cc.partition_entropy(backend(heads))
    assert launched["_screen"] == 6


@on_both
@pytest.mark.parametrize(
    ("metric", "d", "dtype"),
    [("euclidean", 2, "f8"), ("euclidean", 19, "f4"), ("manhattan", 3, "f4"), ("cosine", 3, "f8")],
)
def test_distances_reduced_in_the_tile(backend, launched, monkeypatch, rng, metric, d, dtype):
    monkeypatch.setattr(blocks, "DEVICE_BLOCK", 2000)
    X, labels = internal_oracles.blobs(rng, [1, 3, 70, 2, 1, 64, 12], d)
    # Tight groups far apart, and a second labeling that leaves codes unused.
    X, labels = (X + 1e3 * (labels[:, None] % 2)).astype(dtype), np.stack([labels, labels // 3 * 2])
    D, tolerance = internal_oracles.distances(X, metric), 1e-5 if dtype == "f4" else 1e-9
    report = cc.evaluate(backend(X), backend(labels), QUADRATIC, metric=metric)
    assert launched["_gather"] == 2
    for name, values in report.items():
        expected = [internal_oracles.of_distances(D, row)[name] for row in labels]
        backend.check(values, expected, tolerance)


@on_torch
def test_silhouettes_strip_by_strip(backend, launched, monkeypatch, rng):
    monkeypatch.setattr(blocks, "DEVICE_BLOCK", 2000)
    monkeypatch.setattr("concordant._backend.cuda.tile_statistics.STRIP_STEPS", 1)
    monkeypatch.setattr("concordant._backend.cuda.tile_statistics.NARROWEST_STRIP", 50)
    X, labels = internal_oracles.blobs(rng, [90, 1, 2, 60], 2)
    expected = internal_oracles.silhouettes(internal_oracles.distances(X), labels)
    backend.check(cc.silhouette_samples(backend(X), backend(labels)), expected)
    assert launched["_gather"] == 3


@on_both
@pytest.mark.parametrize("batched", ["data", "labels"])
def test_centroid_indices_through_the_kernels(backend, launched, rng, batched):
    sets, labelings = rng.normal(size=(2, 37, 70)) + 1e6, rng.integers(4, size=(2, 37))
    X, labels = (sets, labelings[0]) if batched == "data" else (sets[0], labelings)
    rows = list(zip(np.broadcast_to(X, sets.shape), np.broadcast_to(labels, labelings.shape)))
    report = cc.evaluate(backend(X), backend(labels))
    assert launched.keys() == {"_add", "_square", "_fill"}
    for name, values in report.items():
        backend.check(values, [internal_oracles.of_centroids(x - 1e6, y)[name] for x, y in rows])


@on_both
@pytest.mark.parametrize("k", [4, 9])
def test_kmeans_through_the_kernels(backend, launched, rng, k):
    truth = np.arange(132) % 4
    X = rng.normal(size=(132, 2)) + np.array([[0, 0], [12, 0], [1e5, 0], [1e5, 12]])[truth]
    X = np.stack([X, X[:, ::-1]]).astype("f4")
    result = cc.kmeans(backend(X), k, n_init=2, rng=0)
    assert launched.keys() == {"_fill", "_assign", "_recentre"}
    for points, labels, centers, inertia in zip(
        X, *map(to_host, (result.labels, result.centers, result.inertia))
    ):
        squares = cdist(points, centers, "sqeuclidean")
        np.testing.assert_array_equal(labels, squares.argmin(1))
        assert inertia == pytest.approx(squares.min(1).sum(), rel=1e-5)
        assert cc.homogeneity_score(truth, labels) == 1
        if k == 4:
            means = [points[labels == c].mean(0, dtype=float) for c in range(k)]
            np.testing.assert_allclose(centers, means, rtol=1e-7, atol=1e-7)


@on_torch
@pytest.mark.parametrize("name", LOSSES)
def test_losses_through_the_kernels(backend, launched, monkeypatch, name):
    import torch

    monkeypatch.setattr(blocks, "DEVICE_BLOCK", 400)
    sides = [backend(x).requires_grad_() for x in soft_pair(27, 3, 5)]
    ours, plain = LOSSES[name](*sides), plain_loss(name, *sides)
    gradients = [torch.autograd.grad(loss, sides) for loss in (ours, plain)]
    torch.testing.assert_close((ours, gradients[0]), (plain, gradients[1]), rtol=0, atol=1e-12)
    assert launched["_pull_both"] == 6


@pytest.mark.parametrize("capability", [80, 90])
def test_kernels_compile_without_spills(capability):
    command = [sys.executable, "-m", "gpu_tests.compile_kernels", str(capability)]
    environment = os.environ | {"TRITON_INTERPRET": "0"}
    run = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert run.stdout.count(", 0 spilled") > len(SETTINGS)


@on_both
@pytest.mark.parametrize(
    ("metric", "d", "count"), [("manhattan", 3, 5), ("cosine", 20, 30), ("euclidean", 20, 3)]
)
def test_neighbours_through_the_kernel(backend, launched, monkeypatch, rng, metric, d, count):
    monkeypatch.setattr(blocks, "DEVICE_BLOCK", 30 * d)  # The lists outlast a launch.
    X = (rng.integers(1, 4, (70, d)) + 500 * (np.arange(70)[:, None] % 2)).astype("f4")
    queries = X[:5] + 1 if count == 3 else None
    found = cc.neighbors(backend(X), count, queries, metric=metric)
    indices, distances = neighbours_oracle(X, count, queries, metric, 14)
    backend.check(found.indices, indices)
    backend.check(found.distances, distances, 1e-5)
    assert launched["_keep_nearest"] > 1
