"""Every test of `tests/` that takes the `backend` fixture, on torch CUDA and CuPy."""

import inspect
from importlib import import_module
from pathlib import Path

import pytest

import tests
from tests.backends import chooses_its_backends


def backend_tests():
    for path in sorted(Path(tests.__file__).parent.glob("*/test_*.py")):
        if "backend" not in path.read_text():  # The others may need what a GPU machine lacks.
            continue
        try:
            module = import_module(f"tests.{path.parent.name}.{path.stem}")
        except pytest.skip.Exception:
            continue
        for name, test in inspect.getmembers(module, inspect.isfunction):
            wanted = name.startswith("test_") and "backend" in inspect.signature(test).parameters
            if wanted and not chooses_its_backends(getattr(test, "pytestmark", [])):
                yield f"{path.stem}__{name}", test


globals().update(backend_tests())
