"""The fixtures of `tests/` and `gpu_tests/`."""

import os
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pytest

from concordant._backend import blocks, placement
from tests.backends import CPU, CUDA, Backend, chooses_its_backends

os.environ.setdefault("MPLBACKEND", "Agg")

# Doctest collection imports every module, and these need optional libraries.
collect_ignore_glob = ["src/concordant/_backend/cuda/*"]
if find_spec("torchmetrics") is None:
    _TORCH_ONLY = ("losses", "torchmetrics", "distributed", "_streaming", "_backend/autograd")
    collect_ignore_glob += [f"src/concordant/{name}*" for name in _TORCH_ONLY]


def pytest_generate_tests(metafunc):
    test = metafunc.definition
    if "backend" in metafunc.fixturenames and not chooses_its_backends(test.iter_markers()):
        on_gpu = test.nodeid.startswith("gpu_tests")
        metafunc.parametrize("backend", CUDA if on_gpu else CPU, indirect=True)


@pytest.fixture
def backend(request, monkeypatch):
    backend = Backend(request.param)
    # The CPU lane may run without torch; the GPU lane must fail rather than skip.
    (import_module if backend.name in CUDA else pytest.importorskip)(backend.library)
    backend([0])
    if backend.name == "kernels":
        monkeypatch.setattr(blocks, "KERNEL_WORK", 0)
    if backend.name == "torch-native":
        monkeypatch.setattr(placement, "runs_through_numpy", lambda x: False)
    return backend


@pytest.fixture
def small_blocks(monkeypatch):
    """Shrink every memory budget, so that small inputs cross block boundaries."""
    for name in ("HOST_BLOCK", "DEVICE_BLOCK", "HOST_BATCH"):
        monkeypatch.setattr(blocks, name, 200)


@pytest.fixture
def rng():
    return np.random.default_rng(0)
