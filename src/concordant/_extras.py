"""Errors that name the extra which a missing module comes with."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"This part of concordant needs {error.name}. In your clone of concordant, run: "
            f'pip install ".[{extra}]"',
            name=error.name,
        ) from error
