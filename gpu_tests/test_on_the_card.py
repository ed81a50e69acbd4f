"""Placement, training settings, and what only a card can show."""

import runpy
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

import concordant as cc
from benchmarks.harness import peak_bytes
from tests.backends import CUDA
from tests.samples import labelings, memberships, soft_pair

on_torch = pytest.mark.parametrize("backend", ["torch-cuda"], indirect=True)

SETTINGS = ("autocast", "tf32", "deterministic")
GPU_BUDGET = 3 * 2**30


def blobs(n, d, k):
    rng = np.random.default_rng(0)
    labels = rng.integers(k, size=n)
    return (3 * rng.normal(size=(k, d))[labels] + rng.normal(size=(n, d))).astype("f4"), labels


def every_index(convert, n, k):
    p, q = soft_pair(n, k, dtype=np.float32)
    X, labels = blobs(n, 64, k)
    soft = convert(memberships(labels, k, dtype=np.float32))
    report = cc.compare(convert(p), convert(q), "all") | cc.evaluate(convert(X), soft, "all")
    return report | {"aci with labels": cc.aci_score(convert(labels), soft)}


def check_every_index(backend, n=200, k=8):
    expected = every_index(np.asarray, n, k)
    for name, value in every_index(backend, n, k).items():
        backend.check(value, expected[name], 1e-5)


def test_results_stay_on_the_device(backend):
    check_every_index(backend)
    X, labels = map(backend, blobs(60, 4, 3))
    arrays = [
        cc.permutation_test(labels, labels, n_resamples=9).null_distribution,
        cc.monte_carlo_test(X, 3, n_resamples=9).null_distribution,
        cc.instability(X, [2, 3], n_copies=4).values,
        cc.kmeans(X, 3).labels,
        cc.enrichment(labels, labels).pvalues,
    ]
    assert all(backend.host(array).size for array in arrays)


@contextmanager
def setting(name):
    import torch

    if name == "defaults":
        yield
        return
    if name == "autocast":
        with torch.autocast("cuda", dtype=torch.bfloat16):
            yield
        return
    switch, on, off = {
        "tf32": (torch.set_float32_matmul_precision, "high", "highest"),
        "deterministic": (torch.use_deterministic_algorithms, True, False),
    }[name]
    switch(on)
    try:
        yield
    finally:
        switch(off)


@on_torch
@pytest.mark.parametrize("name", SETTINGS)
def test_training_settings_change_nothing(backend, name):
    with setting(name):
        check_every_index(backend)


@pytest.mark.parametrize(
    ("backend", "name"),
    [("cupy", "defaults"), *(("torch-cuda", name) for name in ("defaults", *SETTINGS))],
    indirect=["backend"],
)
def test_every_index_at_a_size_that_takes_the_kernels(backend, name):
    X = backend(blobs(9000, 64, 10)[0])
    with setting(name):
        check_every_index(backend, 9000, 10)
        first, second = (cc.kmeans(X, 12, rng=0) for _ in range(2))
    backend.check(first.labels, backend.host(second.labels))
    backend.check(
        first.inertia, cc.sum_of_squares(backend.host(X), backend.host(first.labels)).within, 1e-5
    )


@on_torch
@pytest.mark.parametrize(
    ("d", "spread"), [(20, 1), (128, 3.5), (768, 3.5), (2048, 3.5), (128, 1e4)]
)
def test_tensor_cores_keep_the_promised_precision(backend, rng, d, spread):
    import torch

    # At a spread of 3.5, distances within clusters are just above those that are taken afresh.
    labels = np.arange(9000) % 5
    X = (spread * rng.normal(size=(5, d))[labels] + rng.normal(size=(9000, d))).astype("f4")
    exact = backend(X).double()
    D = torch.cdist(exact, exact).fill_diagonal_(0)
    D, X, labels = (D + D.T) / 2, backend(X), backend(labels)
    for function in (cc.silhouette_samples, cc.dunn_score, cc.incidence_correlation):
        expected = backend.host(function(D, labels, metric="precomputed"))
        backend.check(function(X, labels), expected, 1e-5)


@pytest.mark.parametrize("backend", CUDA, indirect=True)
def test_kernels_follow_the_current_stream(backend):
    import cupy
    import torch

    p, q = soft_pair(20_000, 10, dtype=np.float32)
    on_cupy = backend.library == "cupy"
    with cupy.cuda.Stream(non_blocking=True) if on_cupy else torch.cuda.stream(torch.cuda.Stream()):
        scores = [backend.host(cc.ndc_score(backend(p), backend(q))) for _ in range(3)]
    np.testing.assert_allclose(scores, cc.ndc_score(p, q), atol=1e-5)


@pytest.mark.parametrize("backend", CUDA, indirect=True)
@pytest.mark.parametrize("family", ["trained", "near-crisp", "votes"])
def test_more_pairs_than_32_bits_count(backend, family):
    # Each object repeats, so the exact answer follows from the few distinct ones.
    p, q = soft_pair(100, 5, family=family, dtype=np.float32)
    copies, n = 1000, 100_000
    dp, dq = (np.abs(x[:, None] - x).sum(-1, dtype=float).ravel() / 2 for x in (p, q))
    weights = (copies**2 - copies * np.eye(100).ravel()) / (n * (n - 1))
    observed = weights @ np.abs(dp - dq)
    expected = weights @ np.abs(dp[:, None] - dq) @ weights
    result = cc.concordance(*(backend(np.tile(x, (copies, 1))) for x in (p, q)))
    backend.check(result.ndc, 1 - observed, 1e-5)
    backend.check(result.aci, 1 - observed / expected, 1e-5)


@pytest.mark.parametrize("backend", CUDA, indirect=True)
def test_peak_memory(backend):
    p, q = map(backend, soft_pair(70_000, 10, dtype=np.float32))
    a, b = map(backend, labelings(1_281_167, 1000, 25_000))
    X, labels = map(backend, blobs(50_000, 128, 15_000))
    calls = {
        "aci": lambda: cc.aci_score(p, q),
        "permutations": lambda: cc.permutation_test(labels[:50_000], p[:50_000]),
        "compare": lambda: cc.compare(a, b),
        "dense table": lambda: cc.adjusted_rand_score(a, b % 2000),
        "kmeans": lambda: cc.kmeans(X, 100, max_iter=5),
        "evaluate": lambda: cc.evaluate(X, labels, ["silhouette", "davies_bouldin"]),
    }
    interface = "cupy" if backend.name == "cupy" else "cuda"
    for name, call in calls.items():
        assert peak_bytes(call, interface) < GPU_BUDGET, name


@on_torch
def test_torch_beside_cupy_is_refused(backend):
    cupy = pytest.importorskip("cupy")
    with pytest.raises(ValueError, match="different devices"):
        cc.rand_score(backend([0, 1]), cupy.asarray([0, 1]))


@on_torch
def test_jax_on_the_card(backend):
    jax = pytest.importorskip("jax")
    with jax.enable_x64(True):
        X, labels = blobs(500, 64, 5)
        held = jax.numpy.asarray(X), jax.numpy.asarray(labels)
        assert held[0].device.platform == "gpu"
        for name, value in cc.evaluate(*held, ["silhouette", "dunn"]).items():
            assert float(value) == pytest.approx(cc.evaluate(X, labels, name)[name], abs=1e-5)


def test_the_stand_in_has_no_name_that_cupy_lacks():
    import cupy

    with patch.dict(sys.modules):
        stand_in = runpy.run_path(str(Path(__file__).parent / "emulation/stand_ins/cupy.py"))
    assert [name for name in stand_in["__all__"] if not hasattr(cupy, name)] == []
    methods = vars(stand_in["ndarray"]).keys() - {"_data", "__slots__"}
    assert [name for name in methods if not hasattr(cupy.ndarray, name)] == []
