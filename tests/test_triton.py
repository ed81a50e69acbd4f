"""The CUDA kernel without a card: run by Triton's interpreter, and compiled for an H100."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import concordant as cc
from concordant._backend import pair_pass
from concordant._backend.job import Job
from concordant.soft import disagreement
from tests import oracles
from tests.samples import soft_pair

pytest.importorskip("triton")
pytest.importorskip("torch")

on_torch = pytest.mark.parametrize("backend", ["torch-native"], indirect=True)


@pytest.fixture
def interpreted(monkeypatch):
    monkeypatch.setattr(pair_pass, "has_triton", lambda x: True)
    monkeypatch.setattr(disagreement, "MOST_SORTED_PAIRS", 0)


@on_torch
@pytest.mark.parametrize("family", ["trained", "near-crisp"])
def test_kernel_equals_its_twin_strip_by_strip(backend, monkeypatch, family):
    p, q = (backend(x.T / 2) for x in soft_pair(141, 5, 2, family))
    twin = pair_pass.pair_pass(p, q[None], Job(), (1.0, 1.0))
    monkeypatch.setattr(pair_pass, "has_triton", lambda x: True)
    monkeypatch.setattr(pair_pass, "DEVICE_STRIP_STEPS", 500_000)
    sums, counts = pair_pass.pair_pass(p, q[None], Job(), (1.0, 1.0))
    backend.check(sums, backend.host(twin[0]))
    np.testing.assert_array_equal(counts, twin[1])


@on_torch
@pytest.mark.parametrize("family", ["trained", "near-uniform", "votes", "collapsed"])
def test_aci_through_the_kernel(backend, interpreted, family):
    p, q = soft_pair(50, 4, 3, family, np.float32)
    for result, expected in zip(cc.concordance(backend(p), backend(q)), oracles.concordance(p, q)):
        backend.check(result, expected, 1e-5)


@on_torch
def test_batch_of_permutations_through_the_kernel(backend, monkeypatch):
    p, q = map(backend, soft_pair(20, 3, 2))
    twin = cc.permutation_test(p, q, n_resamples=5, rng=0).null_distribution
    monkeypatch.setattr(pair_pass, "has_triton", lambda x: True)
    monkeypatch.setattr("concordant._backend.cuda.pair_pass._MOST_GRID_DEPTH", 2)
    backend.check(cc.permutation_test(p, q, n_resamples=5, rng=0).null_distribution, twin)


def test_kernel_compiles_for_an_h100(tmp_path):
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    script = Path(__file__).with_name("compile_for_h100.py")
    run = subprocess.run([sys.executable, script], env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert [int(size) > 0 for size in run.stdout.split()] == [True] * 3
