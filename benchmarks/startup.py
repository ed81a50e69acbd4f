"""Time the import, and first calls in a new process: python -m benchmarks.startup."""

import os
import statistics
import subprocess
import sys
import tempfile

SETUP = "import numpy as np; rng = np.random.default_rng(0)"
LABELS = SETUP + "; a, b = rng.integers(10, size=(2, {n}))"
SOFT = SETUP + "; p, q = rng.dirichlet([1] * 10, (2, {n}))"
POINTS = SETUP + "; X, a = rng.normal(size=({n}, 32)), rng.integers(10, size={n})"
OURS, THEIRS = "import concordant as m; m.", "import sklearn.metrics as m; m."
ROUTES = "pass", "from concordant._backend import routes; routes.KERNEL_WORK = float('inf')"
PDIST = "from scipy.spatial.distance import pdist as d; abs(d(p, 'cityblock') - d(q, 'cityblock'))"

CASES = [
    ("import concordant", "", "import concordant", "import numpy"),
    ("import every name", "", "from concordant import *", "import numpy"),
]
for name, data, call, sizes in [
    ("adjusted Rand", LABELS, "adjusted_rand_score(a, b)", (500, 1_000_000)),
    ("silhouette", POINTS, "silhouette_score(X, a)", (500, 10_000)),
    ("NDC", SOFT, "ndc_score(p, q)", (500, 10_000)),
]:
    peer = PDIST if name == "NDC" else THEIRS + call
    CASES += [(f"{name}, n={n:,}", data.format(n=n), OURS + call, peer) for n in sizes]


def seconds(setup, code, **environment):
    environment |= {"PYTHONDONTWRITEBYTECODE": ""}  # An installed package has its bytecode.
    script = (
        f"import time\n{setup}\nt = time.perf_counter()\n{code}\nprint(time.perf_counter() - t)"
    )
    return float(
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | environment)
    )


if __name__ == "__main__":
    print("| First hard index | Seconds | With no kernels |\n|---|--:|--:|")
    for n, spread in [(33_000, 1), (10**6, 1), (10**6, 10**15), (10**8, 1)]:
        data = f"{LABELS.format(n=n)} * {spread}"
        times = (min(seconds(data, f"{x}; {OURS}rand_score(a, b)") for _ in "abc") for x in ROUTES)
        print(f"| n={n:,}, ids {spread:g} apart | {' | '.join(f'{x:.3f}' for x in times)} |")
    print(
        "\n| Import and first call | First ever, s | New process, s | Peer, s |\n|---|--:|--:|--:|"
    )
    for name, setup, ours, peer in CASES:
        repeats = 3 if setup else 15
        with tempfile.TemporaryDirectory() as cache:
            cold, *warm = (seconds(setup, ours, NUMBA_CACHE_DIR=cache) for _ in range(1 + repeats))
        theirs = statistics.median(seconds(setup, peer) for _ in range(repeats))
        print(f"| {name} | {cold:.3f} | {statistics.median(warm):.3f} | {theirs:.3f} |", flush=True)
