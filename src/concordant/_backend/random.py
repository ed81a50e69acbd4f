"""Random numbers drawn on the device, from a generator of our own."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from array_api_compat import is_cupy_array, is_torch_array

from .ops import as_int, cast
from .placement import Array, namespace, on_host, to_device_of, to_host, wide

Seed: TypeAlias = Any
"""None, an integer, or a generator of NumPy, PyTorch or CuPy."""

_SEEDS = 2**31 - 1


def host_generator(rng: Seed, name: str = "rng") -> np.random.Generator:
    library = type(rng).__module__.partition(".")[0]
    if library == "torch" and hasattr(rng, "manual_seed"):
        import torch

        rng = torch.randint(_SEEDS, (4,), generator=rng, device=rng.device).tolist()
    elif library == "cupy" and hasattr(rng, "integers"):
        rng = rng.integers(0, _SEEDS, size=4).tolist()
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise type(error)(
            f"{name} must be None, a non-negative integer, or a generator, not {rng!r}."
        ) from error


class Random:
    """Draws arrays on the device of `like`. `host` seeds it, and serves host-only samplers."""

    def __init__(self, rng: Seed, like: Array) -> None:
        self.host = host_generator(rng)
        self._like = like
        self._generator: Any = self.host
        if is_torch_array(like):
            import torch

            self._generator = torch.Generator(like.device).manual_seed(self.seed())
        elif is_cupy_array(like):
            import cupy

            self._generator = cupy.random.default_rng(self.seed())

    def seed(self) -> int:
        return int(self.host.integers(_SEEDS))

    def _draw(self, torch_name: str, name: str, shape: tuple[int, ...], dtype: Any) -> Array:
        like = self._like
        if is_torch_array(like):
            draw = getattr(namespace(like), torch_name)
            return draw(shape, generator=self._generator, dtype=dtype, device=like.device)
        precision = np.float32 if dtype == namespace(like).float32 else np.float64
        return to_device_of(getattr(self._generator, name)(size=shape, dtype=precision), like)

    def uniform(self, shape: tuple[int, ...], dtype: Any = None) -> Array:
        return self._draw("rand", "random", shape, wide(self._like) if dtype is None else dtype)

    def normal(self, shape: tuple[int, ...], dtype: Any) -> Array:
        return self._draw("randn", "standard_normal", shape, dtype)

    def integers(self, stop: int, shape: tuple[int, ...]) -> Array:
        like = self._like
        if is_torch_array(like):
            return namespace(like).randint(
                stop, shape, generator=self._generator, device=like.device
            )
        return as_int(to_device_of(self._generator.integers(0, stop, size=shape), like))

    def permutations(self, count: int, n: int) -> Array:
        """`count` independent orders of `n` objects."""
        if on_host(self._like):
            orders = np.tile(np.arange(n), (count, 1))
            return self.host.permuted(orders, axis=1, out=orders)
        # Keys this wide all but never tie; float32 keys would, from a few thousand objects.
        return namespace(self._like).argsort(self.integers(2**62, (count, n)), stable=False)

    def tables(self, count: int, row_totals: Array, col_totals: Array) -> Array:
        """`count` contingency tables, distributed as those of randomly permuted objects."""
        from scipy.stats import random_table

        rows, cols = to_host(row_totals), to_host(col_totals)
        drawn = random_table.rvs(rows, cols, size=count, method="patefield", random_state=self.host)
        return cast(to_device_of(drawn.astype(np.int64), self._like), row_totals.dtype)
