"""The targets for training loops that are not timings of one call: python -m benchmarks.training.

state   the size of a metric's state, from 50,000 to 5,000,000 objects
ranks   a soft-soft ACI on one rank and on two, with one thread each
losses  time and memory of a forward and backward pass at 4,096 × 1,000
"""

import multiprocessing
import os
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
import torch.distributed as dist

import concordant as cc
from benchmarks.cases.streaming import ARI_AND_NMI, BATCH, step
from tests.processes import LOOPBACK
from tests.samples import labelings, soft_pair


def in_new_processes(work, *arguments):
    """`map`, with a fresh interpreter for each call and all of them at once."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(len(arguments[0]), context, max_tasks_per_child=1) as pool:
        return list(pool.map(work, *arguments))


def largest_state(n, **sizes):
    metric, largest = cc.torchmetrics.ExternalScores(ARI_AND_NMI, **sizes), 0
    for batch in zip(*(torch.tensor(x).split(BATCH) for x in labelings(n, 100))):
        metric.update(*batch)
        held = (x.nbytes for state in metric.metric_state.values() for x in state)
        largest = max(largest, sum(held))
    return largest


def state():
    met = True
    for title, sizes in (("known", {"num_classes": 100, "num_clusters": 100}), ("unknown", {})):
        few, many = (largest_state(n, **sizes) / 1024 for n in (50_000, 5_000_000))
        print(f"Largest state, k=100 {title}: {few:.0f} KiB at n=50,000, {many:.0f} at 5,000,000")
        met &= many < 1.25 * few  # The table of unknown size is still filling up at 50,000.
    return met


def timed_aci(rank, store):
    """The least seconds for the first rank alone and for both, taken in turns."""
    torch.set_num_threads(1)
    os.environ.update(OMP_NUM_THREADS="1", GLOO_SOCKET_IFNAME=LOOPBACK)
    dist.init_process_group("gloo", store, world_size=2, rank=rank)
    p, q = soft_pair(30_000, 10, dtype=np.float32)
    calls = (
        lambda: rank or cc.aci_score(p, q),
        lambda: cc.distributed.compare(p[rank::2], q[rank::2], "aci"),
    )
    times = [[], []]
    for _ in range(3):
        for call, taken in zip(calls, times):
            dist.barrier()
            start = time.perf_counter()
            call()
            taken.append(time.perf_counter() - start)
    dist.destroy_process_group()
    return [min(taken) for taken in times]


def ranks():
    with TemporaryDirectory() as folder:
        one, two = in_new_processes(timed_aci, [0, 1], [Path(folder, "store").as_uri()] * 2)[0]
    print(f"ACI, n=30,000, k=10: one rank {one:.2f} s, two {two:.2f} s, {one / two:.2f}× (of 1.6×)")
    return one / two >= 1.6


def measured_step(name):
    def peak():
        unit = 2**20 if sys.platform == "darwin" else 2**10
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit

    loss = getattr(cc.losses, name)
    p, q = torch.randn(2, 4096, 1000, generator=torch.Generator().manual_seed(0)).softmax(-1)
    step(loss, p[:256], q[:256])
    before, start = peak(), time.perf_counter()
    step(loss, p, q)
    return time.perf_counter() - start, peak() - before


def losses():
    met = True
    for name in ("ndc_loss", "aci_loss"):
        seconds, mebibytes = in_new_processes(measured_step, [name])[0]
        print(f"{name}, 4,096 × 1,000: {seconds:.1f} s, {mebibytes:.0f} MiB (of 512)")
        met &= mebibytes <= 512
    return met


if __name__ == "__main__":
    parts = {"state": state, "ranks": ranks, "losses": losses}
    missed = [name for name in sys.argv[1:] or parts if not parts[name]()]
    sys.exit(f"MISSED: {', '.join(missed)}" if missed else 0)
