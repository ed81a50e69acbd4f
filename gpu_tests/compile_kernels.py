"""Compile every Triton kernel to machine code, which needs no card, and print what each uses.

python -m gpu_tests.compile_kernels [CAPABILITY ...] fails if a kernel spills registers.
"""

import re
import subprocess
import sys
from contextlib import nullcontext
from tempfile import NamedTemporaryFile
from types import SimpleNamespace
from unittest.mock import patch

import torch
import triton
from triton.backends.compiler import GPUTarget

from concordant._backend import routes
from concordant._backend.cuda.trials import TRIALS, Inputs

from .variants import VARIANTS

# The most shared memory that a block may have on the smallest supported cards.
MOST_SHARED_BYTES = 99 * 1024


def compiled_kernels(capability):
    """Each trial's launches, compiled and not run."""
    driver = SimpleNamespace(
        get_current_device=lambda: capability,
        get_current_stream=lambda device: 0,
        get_current_target=lambda: GPUTarget("cuda", capability, 32),
    )
    triton.runtime.driver.set_active(driver)
    found, run = {}, triton.JITFunction.run

    def compile_only(function, *args, warmup, **options):
        kernel = run(function, *args, warmup=True, **options)
        found.setdefault(kernel.hash, (kernel, dtype, variant))

    with (
        patch.object(triton.JITFunction, "run", compile_only),
        patch.object(torch.cuda, "device", nullcontext),
    ):
        for twin, dtype, variant in VARIANTS:
            given = Inputs(torch.zeros(1, dtype=getattr(torch, dtype)))
            TRIALS[twin.__name__](routes._kernel_of(twin, "cuda"), given, *variant)
    return found.values()


def resources(kernel):
    """Registers, and bytes of stack, which is where spilled registers go."""
    with NamedTemporaryFile(suffix=".cubin") as file:
        file.write(kernel.asm["cubin"])
        file.flush()
        usage = subprocess.check_output(
            [triton.knobs.nvidia.cuobjdump.path, "-res-usage", file.name]
        )
    return map(int, re.search(rb"REG:(\d+) STACK:(\d+)", usage).groups())


def main(capabilities):
    faults = 0
    for capability in capabilities:
        for kernel, dtype, variant in compiled_kernels(capability):
            (registers, spilled), shared = resources(kernel), kernel.metadata.shared
            faults += bool(spilled) or shared > MOST_SHARED_BYTES
            print(
                f"sm_{capability} {kernel.name} {dtype} {variant or ''}: {registers} registers, "
                f"{shared} bytes shared, {spilled} spilled"
            )
    return faults


if __name__ == "__main__":
    sys.exit(main([int(x) for x in sys.argv[1:]] or [80, 90]))
