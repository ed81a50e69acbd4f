"""What only a card can show."""

import warnings
from contextlib import contextmanager

import numpy as np
import pytest

import concordant as cc
from benchmarks.harness import peak_bytes
from concordant._backend import pair_pass
from tests.samples import labelings, memberships, soft_pair

on_torch = pytest.mark.parametrize("backend", ["torch-cuda"], indirect=True)

GPU_BUDGET = 3 * 2**30


def blobs(n, d, k):
    rng = np.random.default_rng(0)
    labels = rng.integers(k, size=n)
    return (3 * rng.normal(size=(k, d))[labels] + rng.normal(size=(n, d))).astype("f4"), labels


def every_index(convert):
    p, q = soft_pair(4000, 40, dtype=np.float32)
    X, labels = blobs(4000, 64, 40)
    soft = convert(memberships(labels, 40, dtype=np.float32))
    report = cc.compare(convert(p), convert(q), "all") | cc.evaluate(convert(X), soft, "all")
    return report | {"aci with labels": cc.aci_score(convert(labels), soft)}


def check_every_index(backend):
    expected = every_index(np.asarray)
    for name, value in every_index(backend).items():
        backend.check(value, expected[name], 1e-5)


def test_results_stay_on_the_device(backend):
    check_every_index(backend)
    X, labels = map(backend, blobs(500, 4, 3))
    arrays = [
        cc.permutation_test(labels, labels, n_resamples=9).null_distribution,
        cc.monte_carlo_test(X, 3, n_resamples=9).null_distribution,
        cc.instability(X, [2, 3], n_copies=4).values,
        cc.kmeans(X, 3).labels,
        cc.enrichment(labels, labels).pvalues,
    ]
    assert all(backend.host(array).size for array in arrays)


def test_the_triton_kernel_is_in_use(backend):
    pytest.importorskip("triton")
    assert pair_pass.has_triton(backend([0.0]))


@contextmanager
def setting(name):
    import torch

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
@pytest.mark.parametrize("name", ["autocast", "tf32", "deterministic"])
def test_training_settings_change_nothing(backend, monkeypatch, name):
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    with setting(name):
        check_every_index(backend)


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


def test_peak_memory(backend):
    p, q = map(backend, soft_pair(70_000, 10, dtype=np.float32))
    a, b = map(backend, labelings(1_281_167, 1000, 25_000))
    X, labels = map(backend, blobs(50_000, 128, 15_000))
    calls = {
        "aci": lambda: cc.aci_score(p, q),
        "permutations": lambda: cc.permutation_test(labels[:50_000], p[:50_000]),
        "compare": lambda: cc.compare(a, b),
        "evaluate": lambda: cc.evaluate(X, labels, ["silhouette", "davies_bouldin"]),
    }
    interface = "cupy" if backend.name == "cupy" else "cuda"
    for name, call in calls.items():
        assert peak_bytes(call, interface) < GPU_BUDGET, name


@on_torch
@pytest.mark.parametrize("k", [10, 1000])
def test_hard_indices_synchronise_three_times_at_most(backend, k):
    import torch

    a, b = map(backend, labelings(50_000, k))
    for index in (i for i in cc.catalog.INDICES.values() if i.kind == "hard"):
        index.function(a, b)
        torch.cuda.set_sync_debug_mode("warn")
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                index.function(a, b)
        finally:
            torch.cuda.set_sync_debug_mode("default")
        assert 1 <= sum("synchroniz" in str(w.message) for w in caught) <= 3, index.name


@on_torch
def test_streaming_updates_never_synchronise(backend):
    import torch

    metric = cc.torchmetrics.ExternalScores(["adjusted_rand"], num_classes=9, num_clusters=9).cuda()
    a, b = labelings(512, 9)
    target, preds = backend(a), backend(b)
    torch.cuda.set_sync_debug_mode("error")
    try:
        metric.update(preds, target)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert float(metric.compute()["adjusted_rand"]) == pytest.approx(cc.adjusted_rand_score(a, b))


@on_torch
def test_torch_beside_cupy_is_refused(backend):
    cupy = pytest.importorskip("cupy")
    with pytest.raises(ValueError, match="different devices"):
        cc.rand_score(backend([0, 1]), cupy.asarray([0, 1]))
