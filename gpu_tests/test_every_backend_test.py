"""Every test of `tests/` that takes the `backend` fixture, on torch CUDA and CuPy."""

import inspect
import pkgutil
from importlib import import_module

import pytest

import tests
from tests.backends import chooses_its_backends


def backend_tests():
    for found in pkgutil.iter_modules(tests.__path__):
        if not found.name.startswith("test_"):
            continue
        try:
            module = import_module(f"tests.{found.name}")
        except pytest.skip.Exception:
            continue
        for name, test in inspect.getmembers(module, inspect.isfunction):
            wanted = name.startswith("test_") and "backend" in inspect.signature(test).parameters
            if wanted and not chooses_its_backends(getattr(test, "pytestmark", [])):
                yield f"{found.name}__{name}", test


globals().update(backend_tests())
