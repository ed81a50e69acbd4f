"""The fixtures of `tests/` and `gpu_tests/`."""

import os
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pytest

from concordant._backend import blocks, placement, routes
from gpu_tests import emulation
from tests.backends import CPU, CUDA, MPS, TRITON, Backend, chooses_its_backends

os.environ.setdefault("MPLBACKEND", "Agg")
# Workers inherit these. Threads that spin while they wait would starve the other worker.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

# Doctest collection imports every module, and these need optional libraries.
collect_ignore_glob = ["src/concordant/_backend/cuda/*"]
if find_spec("torchmetrics") is None:
    _TORCH_ONLY = ("losses", "torchmetrics", "distributed", "_streaming", "_backend/autograd")
    collect_ignore_glob += [f"src/concordant/{name}*" for name in _TORCH_ONLY]


def pytest_addoption(parser):
    parser.addoption("--emulate", action="store_true", help="run gpu_tests on stand-ins for a card")


def pytest_configure(config):
    if config.getoption("emulate"):
        emulation.install()


def pytest_generate_tests(metafunc):
    test = metafunc.definition
    if "backend" not in metafunc.fixturenames or chooses_its_backends(test.iter_markers()):
        return
    names = CPU
    if test.nodeid.startswith("gpu_tests"):
        # The interpreter is too slow to force the kernels on in every test.
        names = [*CUDA, MPS] if metafunc.config.getoption("emulate") else CUDA + TRITON
    metafunc.parametrize("backend", names, indirect=True)


@pytest.fixture
def device():
    """What a test's backend runs on. `gpu_tests/` puts a card here."""


@pytest.fixture
def backend(request, monkeypatch, device):
    backend = Backend(request.param)
    # The CPU lane may run without torch; the GPU lane must fail rather than skip.
    (pytest.importorskip if backend.name in CPU else import_module)(backend.library)
    backend([0])
    if backend.name.endswith("kernels"):
        monkeypatch.setattr(routes, "KERNEL_WORK", 0)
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
