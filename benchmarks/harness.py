"""Times one case beside its baselines, checks that they agree, and measures peak memory."""

import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

import numpy as np

from concordant._backend import routes
from concordant._backend.placement import to_host

INTERFACES = ("numpy", "torch", "list", "pandas", "cuda", "cupy")


@dataclass
class Trial:
    """One piece of work.

    `ours(*arrays)` gets the NumPy `arrays` through the interface under test. Each of `peers`
    gets them as NumPy, or as the same lists or pandas objects; a peer whose name starts with
    "torch" gets tensors on the same device. `value` picks what to compare from our result, and
    a `tolerance` of None skips the comparison, for random results.
    """

    arrays: tuple
    ours: Callable
    peers: dict[str, Callable] = field(default_factory=dict)
    value: Callable = lambda result: result
    tolerance: float | None = 1e-9
    # Whether the value is a cost, of which ours may be any amount lower.
    is_cost: bool = False
    # How many times our work exceeds a peer's, where the peer is timed on part of it.
    peer_scale: float = 1.0
    # Training loops hold tensors, so other containers are not timed for them.
    tensors_only: bool = False
    # Where a budget is for one step of a loop: the loop alone, and how many steps it takes.
    counted: Callable | None = None
    steps: int = 1


class Budget(NamedTuple):
    """The most that one call may ask of a device."""

    launches: float = inf
    syncs: float = inf
    gigabytes: float = inf


@dataclass
class Case:
    """A named trial, built only when it runs. `target` is a least ratio to the fastest peer.

    `stand_in` is a smaller trial for the emulator, and the factor by which it is smaller.
    """

    name: str
    build: Callable[[], Trial]
    target: float | None = None
    target_ms: float | None = None
    budget: Budget | None = None
    stand_in: tuple[Callable[[], Trial], int] | None = None
    cuda_only: bool = False


def convert(x, interface):
    if not isinstance(x, np.ndarray) or interface == "numpy":
        return x
    if interface == "list":
        return x.tolist()
    if interface == "pandas":
        import pandas as pd

        return pd.Series(x) if x.ndim == 1 else pd.DataFrame(x) if x.ndim == 2 else x
    if x.dtype.kind not in "biuf":
        return x
    if interface == "cupy":
        import cupy

        return cupy.asarray(x)
    import torch

    return torch.as_tensor(x, device="cuda" if interface == "cuda" else "cpu")


def _synchronise(interface):
    if interface == "cuda":
        import torch

        torch.cuda.synchronize()
    elif interface == "cupy":
        import cupy

        cupy.cuda.runtime.deviceSynchronize()


def seconds(call, interface, budget=0.4, warm_up=True):
    """The median time of repeated calls after one warm-up, and the result."""
    times = []
    while len(times) < 2 or (sum(times[1:]) < budget and len(times) < 200):
        start = time.perf_counter()
        result = call()
        _synchronise(interface)
        times.append(time.perf_counter() - start)
        if not warm_up and times[0] > 1:  # A slow peer gains nothing from a second run.
            return times[0], result
    return float(np.median(times[1:])), result


def peak_bytes(call, interface):
    """The most memory that a call holds beyond its inputs."""
    if interface == "cuda":
        import torch

        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        call()
        return torch.cuda.max_memory_allocated() - before
    if interface == "cupy":
        import cupy

        pool = cupy.get_default_memory_pool()
        pool.free_all_blocks()
        before = pool.total_bytes()
        call()
        return pool.total_bytes() - before
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def as_floats(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return np.concatenate([as_floats(item) for item in value])
    return np.ravel(to_host(value) if hasattr(value, "device") else value).astype(float)


def run(case, interfaces, with_peers=True):
    """Yield (interface, our seconds, fastest peer, its seconds, peak bytes) for each interface."""
    # As in a process that has counted labels for long enough to have loaded the kernels.
    routes.FIRST_LOAD_SECONDS = routes.LOAD_SECONDS = 0
    trial, timed = case.build(), {}
    for interface in interfaces:
        if trial.tensors_only and interface in ("list", "pandas", "cupy"):
            continue
        arrays = [convert(x, interface) for x in trial.arrays]
        ours, result = seconds(lambda: trial.ours(*arrays), interface)  # noqa: B023
        times = {}
        for name, peer in trial.peers.items() if with_peers else ():
            via = interface if interface in ("list", "pandas") else "numpy"
            if name.startswith("torch"):
                via = "cuda" if interface in ("cuda", "cupy") else "torch"
            if (name, via) not in timed:
                given = [convert(x, via) for x in trial.arrays]
                timed[name, via] = seconds(lambda: peer(*given), via, warm_up=False)  # noqa: B023
            elapsed, expected = timed[name, via]
            times[name] = elapsed * trial.peer_scale
            if trial.tolerance is not None and not name.endswith("(unchecked)"):
                found, expected = as_floats(trial.value(result)), as_floats(expected)
                np.testing.assert_allclose(
                    np.maximum(found, expected) if trial.is_cost else found,
                    expected,
                    rtol=trial.tolerance,
                    atol=trial.tolerance,
                    err_msg=f"{case.name} disagrees with {name}",
                )
        fastest = min(times, key=times.get, default=None)
        peak = peak_bytes(lambda: trial.ours(*arrays), interface)  # noqa: B023
        yield interface, ours, fastest, times.get(fastest), peak
