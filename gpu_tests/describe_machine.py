"""Print what a report from a card needs in order to be read: the hardware and the versions."""

import os
import platform
import subprocess
from importlib.metadata import distributions

import concordant

NAMES = ("array", "cupy", "jax", "numba", "numpy", "scikit-learn", "scipy", "torch", "triton")

if __name__ == "__main__":
    print(f"concordant {concordant.__version__}, Python {platform.python_version()}")
    print(f"{platform.system()} on {os.cpu_count()} cores")
    print(
        *sorted({f"{x.name} {x.version}" for x in distributions() if x.name.startswith(NAMES)}),
        sep=", ",
    )
    query = "--query-gpu=name,memory.total,compute_cap,driver_version"
    subprocess.run(["nvidia-smi", query, "--format=csv,noheader"], check=True)
