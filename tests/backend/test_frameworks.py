"""What torch, JAX and the process around us can do to a call."""

import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import concordant as cc
from concordant._backend import ops, placement, threads
from tests import oracles
from tests.samples import labelings, soft_pair

P, Q = soft_pair(40, 4, dtype=np.float32)
LABELS = P.argmax(1)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def modules_after(code):
    script = f"from concordant import *; import numpy, sys; {code}; print(*sys.modules)"
    output = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, check=True, text=True
    )
    return set(output.stdout.split())


def test_import_and_small_calls_load_nothing_heavy():
    call = "p = numpy.random.dirichlet([1] * 10, 500); aci_score(p, p)"
    assert not modules_after(call) & {"numba", "scipy", "torch", "cupy", "matplotlib", "tqdm"}


def test_numpy_results_are_float64_scalars():
    assert all(type(value) is np.float64 for value in cc.compare(P, Q, "all").values())


@pytest.mark.parametrize("backend", ["torch", "torch-native"], indirect=True)
def test_scores_hold_no_graph_and_ignore_autocast(backend, torch):
    p, q = backend(P).requires_grad_(), backend(Q)
    with torch.autocast("cpu", dtype=torch.bfloat16):
        report = cc.compare(p, q, "all")
    for name, expected in cc.compare(P, Q, "all").items():
        assert not report[name].requires_grad
        assert report[name].dtype == torch.float64
        backend.check(report[name], expected, 1e-5)


@pytest.mark.parametrize("backend", ["torch", "torch-native"], indirect=True)
def test_bfloat16_softmax(backend, torch):
    p = torch.log(backend(P)).bfloat16().softmax(1)
    backend.check(cc.aci_score(p, Q), oracles.concordance(p.double().numpy(), Q)[2], 1e-5)


def test_list_of_tensors_is_a_batch(torch):
    heads = [torch.tensor(LABELS), torch.tensor(Q.argmax(1))]
    assert torch.equal(cc.rand_score(LABELS, heads), cc.rand_score(LABELS, torch.stack(heads)))


@pytest.mark.parametrize("x64", [False, True])
def test_jax(x64):
    jax = pytest.importorskip("jax")
    with jax.enable_x64(x64):
        report = cc.compare(jax.numpy.asarray(LABELS), jax.numpy.asarray(Q), "all")
        test = cc.permutation_test(jax.numpy.asarray(P), Q, n_resamples=9, rng=0)
    for name, expected in cc.compare(LABELS, Q, "all").items():
        assert isinstance(report[name], jax.Array)
        assert float(report[name]) == pytest.approx(expected, abs=1e-6)
    assert isinstance(test.null_distribution, jax.Array)


def test_jax_as_on_an_accelerator(monkeypatch):
    jax = pytest.importorskip("jax")
    monkeypatch.setattr(placement, "runs_through_numpy", lambda x: False)
    with jax.enable_x64(True):
        score = cc.ndc_score(jax.numpy.asarray(P), jax.numpy.asarray(Q))
    assert float(score) == pytest.approx(oracles.ndc(P, Q), abs=1e-5)


def test_jax_products_are_not_rounded_to_tf32():
    jax = pytest.importorskip("jax")
    x = jax.numpy.ones((2, 2), "float32")
    assert "Precision.HIGHEST" in str(jax.make_jaxpr(ops.matmul)(x, x))


def large_score(seed):
    return float(cc.adjusted_rand_score(*labelings(300_000, 10, seed=seed)))


def test_kernels_run_from_several_threads():
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(large_score, range(3))) == [large_score(seed) for seed in range(3)]


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_kernels_run_after_a_fork():
    expected = large_score(0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(large_score, [0]).get(timeout=60) == expected


def test_omp_num_threads_is_respected(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert threads.thread_count() == 1


@pytest.mark.parametrize(("watched", "progress"), [(True, True), (True, False), (False, True)])
def test_progress_bar_shows_only_when_wanted(monkeypatch, small_blocks, watched, progress):
    bars = []
    monkeypatch.setattr("tqdm.tqdm", lambda items, **options: bars.append(options) or items)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: watched)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    cc.permutation_test(P, Q, n_resamples=4, progress=progress)
    assert [bar["delay"] for bar in bars] == ([2] if watched and progress else [])
