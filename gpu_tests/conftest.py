import os
import shutil
import subprocess

import pytest

from tests.backends import MPS

# torch's deterministic mode asks for this, and cuBLAS reads it once.
os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

ONLY_A_CARD_DECIDES = {
    "test_more_pairs_than_32_bits_count": "the interpreter would take days",
    "test_peak_memory": "the stand-ins do not know the libraries' workspaces",
    "test_every_index_at_a_size_that_takes_the_kernels": "the interpreter would take hours",
    "test_kernels_follow_the_current_stream": "the stand-ins have no streams",
    "test_tensor_cores_keep_the_promised_precision": "the interpreter does not round as they do",
    "test_the_stand_in_has_no_name_that_cupy_lacks": "it needs the real CuPy",
    "test_jax_on_the_card": "JAX has no stand-in",
    "test_an_update_returns_while_the_card_is_busy": "the stand-ins have no queue",
    "test_lightning_example": "Lightning looks for the driver",
}


def pytest_collection_modifyitems(config, items):
    for item in items if config.getoption("emulate") else ():
        if reason := ONLY_A_CARD_DECIDES.get(item.originalname):
            item.add_marker(pytest.mark.skip(reason=f"Only a card can decide: {reason}."))


@pytest.fixture(scope="session", autouse=True)
def require_gpu(pytestconfig):
    """Without a card this lane fails: a green run must mean that something ran."""
    smi = shutil.which("nvidia-smi")
    has_card = smi and not subprocess.run([smi, "-L"], capture_output=True).returncode
    if not (has_card or pytestconfig.getoption("emulate")):
        pytest.fail("gpu_tests needs an NVIDIA GPU, and none was found. Try --emulate.", False)


@pytest.fixture
def device(request):
    """The emulated card, or None on a real one."""
    if not request.config.getoption("emulate"):
        yield None
        return
    from .emulation.device import emulate

    with emulate("mps" if request.node.callspec.params["backend"] == MPS else "cuda") as card:
        yield card
