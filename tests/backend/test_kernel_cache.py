"""Numba's cache, in a copy of the package that each test may change."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import concordant

pytestmark = pytest.mark.slow

# One kernel, with a constant and a callee from another file.
PROBE = """
from .jit import kernel
from .probe_parts import FACTOR, offset

@kernel
def probe(x):
    return FACTOR * x + offset()
"""
PARTS = """
from .jit import kernel

FACTOR = 2

@kernel
def offset():
    return 1
"""
SCRIPT = (
    "from concordant._backend.cpu.probe import probe; "
    "print(probe(10), len(probe.stats.cache_misses))"
)


@pytest.fixture
def kernels(tmp_path):
    source = Path(concordant.__file__).parent
    shutil.copytree(source, tmp_path / "concordant", ignore=shutil.ignore_patterns("__pycache__"))
    folder = tmp_path / "concordant/_backend/cpu"
    (folder / "probe.py").write_text(PROBE)
    (folder / "probe_parts.py").write_text(PARTS)
    assert value_and_compiles(folder) == [21, 1]
    return folder


def value_and_compiles(folder, script=SCRIPT):
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1", "NUMBA_CACHE_DIR": "cache"}
    command = [sys.executable, "-c", script]
    output = subprocess.check_output(command, cwd=folder.parents[2], env=environment)
    return list(map(int, output.split()))


def cached(folder, pattern):
    (file,) = folder.parents[2].glob(f"cache/*/probe.{pattern}")
    return file


@pytest.mark.parametrize(
    ("old", "new", "value"), [("= 2", "= 3", 31), ("return 1", "return 5", 25)]
)
def test_a_change_in_another_file_recompiles(kernels, old, new, value):
    (kernels / "probe_parts.py").write_text(PARTS.replace(old, new))
    assert value_and_compiles(kernels) == [value, 1]
    assert value_and_compiles(kernels) == [value, 0]


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("*.nbi", lambda data: data[:30]),
        ("*.nbc", lambda data: b""),
        ("*.nbc", lambda data: data[:1000] + bytes(200) + data[1200:]),
    ],
    ids=["index cut short", "entry empty", "machine code overwritten"],
)
def test_a_damaged_cache_costs_one_compile(kernels, pattern, damage):
    file = cached(kernels, pattern)
    file.write_bytes(damage(file.read_bytes()))
    assert value_and_compiles(kernels) == [21, 1]
    assert value_and_compiles(kernels) == [21, 0]


def test_an_unwritable_cache_costs_a_compile(kernels):
    # Permissions do not stop root, but a folder in a file's place does.
    for pattern in ("*.nbi", "*.nbc"):
        (file := cached(kernels, pattern)).unlink()
        file.mkdir()
    assert value_and_compiles(kernels) == [21, 1]
