import shutil
import subprocess

import pytest


@pytest.fixture(scope="session", autouse=True)
def require_gpu():
    """Without a card this lane fails: a green run must mean that something ran."""
    smi = shutil.which("nvidia-smi")
    if not smi or subprocess.run([smi, "-L"], capture_output=True).returncode:
        pytest.exit("gpu_tests needs an NVIDIA GPU, and none was found.", returncode=1)
