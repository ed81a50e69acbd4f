"""Plain threads for work that releases the GIL. Unlike OpenMP's, they survive a fork."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import local
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# Each thread keeps scratch space of its own, which the memory budget has to cover.
_MOST_THREADS = 16
_this_thread = local()


def thread_count() -> int:
    if getattr(_this_thread, "is_worker", False):
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    limit = int(asked) if asked.isdigit() and int(asked) > 0 else _MOST_THREADS
    return min(cores or 1, limit, _MOST_THREADS)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool per process: a forked child inherits the object, but not its threads."""
    return ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="concordant")


def thread_map(work: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
    """`[work(item) for item in items]`, with each thread taking a run of the items."""
    if len(items) < 2 or (threads := thread_count()) < 2:
        return [work(item) for item in items]
    stopped = False

    def run(share: slice) -> list[Outcome]:
        _this_thread.is_worker = True
        try:
            return [work(item) for item in items[share] if not stopped]
        finally:
            _this_thread.is_worker = False

    own, *others = split(len(items), threads)
    futures = [_pool(os.getpid()).submit(run, share) for share in others]
    try:
        return run(own) + [outcome for future in futures for outcome in future.result()]
    finally:
        stopped = True  # After Ctrl-C, threads finish the item in hand and no more.


def split(length: int, parts: int) -> list[slice]:
    """At most `parts` slices of nearly equal length."""
    parts = max(1, min(parts, length))
    return [slice(length * i // parts, length * (i + 1) // parts) for i in range(parts)]
