"""Child processes that talk over the loopback interface only, and never outlive a test."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

ROOT = Path(__file__).parents[1]
LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"


def run_together(*commands, timeout=180):
    """Run Python with each list of arguments at once, on the CPU, and return what each printed."""
    env = os.environ | {
        "GLOO_SOCKET_IFNAME": LOOPBACK,
        "OMP_NUM_THREADS": "1",
        "CUDA_VISIBLE_DEVICES": "",
    }
    deadline, outputs = time.monotonic() + timeout, []
    with ExitStack() as stack:
        running = []
        for arguments in commands:
            log = stack.enter_context(tempfile.TemporaryFile("w+"))
            command = [sys.executable, *map(str, arguments)]
            process = subprocess.Popen(command, cwd=ROOT, env=env, stdout=log, stderr=log)
            stack.enter_context(process)
            stack.callback(process.terminate)
            running.append((process, log))
        codes = [process.wait(max(0, deadline - time.monotonic())) for process, _ in running]
        for _, log in running:
            log.seek(0)
            outputs.append(log.read())
    assert not any(codes), "\n".join(outputs)
    return outputs
