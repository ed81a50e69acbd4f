"""The one way in which CPU kernels are compiled and cached.

Numba checks a cached kernel against the kernel's own file alone, though constants and callees from
other files are compiled into it. So each entry carries a seal over its bytes and all the sources.
"""

from __future__ import annotations

import pickle
from collections.abc import Callable
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.serialize import dumps

_SOURCES = blake2b(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
).digest()


def _seal(entry: bytes) -> bytes:
    return blake2b(entry, key=_SOURCES).digest()


class _SealedEntries(CompileResultCacheImpl):
    def reduce(self, result: Any) -> tuple[bytes, bytes]:
        entry = dumps(super().reduce(result))
        return entry, _seal(entry)

    def rebuild(self, context: Any, payload: tuple[bytes, bytes]) -> Any:
        entry, seal = payload
        return super().rebuild(context, pickle.loads(entry)) if seal == _seal(entry) else None


class _Cache(FunctionCache):
    """Whatever is wrong with the files, it costs a compile."""

    _impl_class = _SealedEntries

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:
            with suppress(OSError):
                self.flush()  # A damaged index would stop the new entry from being saved.
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, result)


_OPTIONS = {"nogil": True, "fastmath": True, "error_model": "numpy"}


def inlined(function: Callable[..., Any]) -> Any:
    """A part of kernels, which only they can call."""
    return numba.njit(**_OPTIONS, forceinline=True, no_cpython_wrapper=True)(function)


def kernel(function: Callable[..., Any]) -> Any:
    dispatcher = numba.njit(**_OPTIONS)(function)
    # Numba finds no place for a cache when both the install and the home directory are read-only.
    with suppress(RuntimeError):
        dispatcher._cache = _Cache(function)
    return dispatcher
