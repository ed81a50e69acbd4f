"""The processes of a `torch.distributed` group, working as one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import reduce
from typing import Any

import torch
import torch.distributed as dist

from .._backend.placement import Array, on_host, to_device_of, to_host
from .._core.job import Job
from .pieces import as_tensor, can_hold, layout_of

_OPS = {"sum": "SUM", "min": "MIN", "max": "MAX"}


class Ranks(Job):
    """A job shared by all ranks of `group`, or done `alone`. Every method is a collective call."""

    def __init__(self, group: Any = None, progress: bool = True, alone: bool = False) -> None:
        if not alone and dist.is_available() and dist.is_initialized():
            self.rank, self.workers = dist.get_rank(group), dist.get_world_size(group)
            if self.rank < 0:
                raise ValueError("This process is not in group. Call only from the group's ranks.")
        super().__init__(progress and self.rank == 0)
        self._group = group

    def _for_transport(self, x: torch.Tensor) -> torch.Tensor:
        """A copy of `x` where the backend can send it. All ranks must choose alike."""
        backends = dict(pair.split(":") for pair in dist.get_backend_config(self._group).split(","))
        kind = next((kind for kind, name in backends.items() if name != "gloo"), "cpu")
        device = x.device if x.device.type == kind else kind
        return x.to(device, copy=True, memory_format=torch.contiguous_format)

    def combine(self, x: Array, op: str = "sum") -> Array:
        if self.workers == 1:
            return x
        tensor = as_tensor(x)
        sent = self._for_transport(tensor)
        dist.all_reduce(sent, getattr(dist.ReduceOp, _OPS[op]), self._group)
        return to_device_of(to_host(sent), x) if on_host(x) else sent.to(tensor.device)

    def exchange(self, value: Any) -> list[Any]:
        """Every rank's small Python object."""
        values = [value] * self.workers
        if self.workers > 1:
            dist.all_gather_object(values, value, self._group)
        return values

    def gather(self, piece: torch.Tensor) -> torch.Tensor:
        """The objects of all ranks' pieces (..., n, width), in the order of the ranks."""
        if self.workers == 1:
            return piece
        lengths = torch.zeros(self.workers, dtype=torch.int64, device=piece.device)
        lengths[self.rank] = piece.shape[-2]
        counts = self.combine(lengths).tolist()
        rows = piece.movedim(-2, 0)
        whole = self._for_transport(rows[:0]).new_empty((sum(counts), *rows.shape[1:]))
        # Unlike all_gather, this needs no padding; and as bytes, any dtype can travel.
        for rank, part in enumerate(whole.split(counts)):
            if rank == self.rank:
                part.copy_(rows)
            if counts[rank]:
                dist.broadcast(part.view(-1).view(torch.uint8), group=self._group, group_src=rank)
        return whole.to(piece.device).movedim(0, -2)

    @contextmanager
    def failing_together(self) -> Iterator[None]:
        """Raise one rank's error on all, so that none waits for it. No collective calls inside."""
        try:
            yield
        except Exception as error:
            kinds = (kind for kind in (ValueError, TypeError) if isinstance(error, kind))
            self.exchange((next(kinds, RuntimeError), str(error)))
            raise
        for rank, failure in enumerate(self.exchange(None)):
            if failure:
                raise failure[0](f"On rank {rank}: {failure[1]}")

    def aligned(
        self, settings: str, pieces: Mapping[str, torch.Tensor], device: torch.device
    ) -> dict[str, torch.Tensor]:
        """The pieces with one dtype and kind of device on all ranks; empty where a rank has none.

        `device` is for a rank without data. `settings` must be the same on all.
        """
        shapes = {name: (layout_of(x), x.dtype, x.device.type) for name, x in pieces.items()}
        every_setting, every_shape = zip(*self.exchange((settings, shapes)))
        if len(set(every_setting)) > 1:
            raise ValueError(
                "All ranks must ask for the same thing, but they ask for: "
                f"{'; '.join(dict.fromkeys(every_setting))}."
            )
        held = {rank: shapes for rank, shapes in enumerate(every_shape) if shapes}
        if not held:
            raise ValueError("There are no objects to score: every mini-batch or shard was empty.")
        layouts = {rank: {name: x[0] for name, x in own.items()} for rank, own in held.items()}
        first = min(held)
        for rank, layout in layouts.items():
            if layout != layouts[first]:
                raise ValueError(
                    f"Ranks {first} and {rank} hold different kinds of data: {layouts[first]} and "
                    f"{layout}. Pass labels on all ranks or memberships on all, of one shape."
                )
        # The host and a device cut the work differently, so the ranks cannot mix them.
        kinds = {kind for own in held.values() for _, _, kind in own.values()} - {"cpu"}
        kind = min(kinds, default="cpu")
        dtypes = {dtype for own in held.values() for _, dtype, _ in own.values()}
        if not all(can_hold(torch.device(kind), dtype) for dtype in dtypes):
            kind = "cpu"
        near = [*(x.device for x in pieces.values()), device]
        device = next((place for place in near if place.type == kind), torch.device(kind))
        aligned = {}
        for name, layout in layouts[first].items():
            dtype = reduce(torch.promote_types, (own[name][1] for own in held.values()))
            piece = pieces.get(name, torch.empty((*layout[:-2], 0, layout[-1])))
            aligned[name] = piece.to(device).to(dtype)
        return aligned
