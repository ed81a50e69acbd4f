"""The public names are a contract: each is exported, documented and shown by example."""

import ast
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import concordant as cc

REFERENCE = (Path(__file__).parents[1] / "docs" / "api.md").read_text("utf-8")
FUNCTIONS = [name for name in cc.__all__ if inspect.isfunction(getattr(cc, name))]


def test_exports_are_those_of_the_reference():
    documented = re.findall(r"^::: concordant\.(\w+)$", REFERENCE, re.MULTILINE)
    assert sorted(cc.__all__) == sorted([*documented, "catalog"])


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions_have_a_typed_signature_and_an_example(name):
    function = getattr(cc, name)
    parameters = inspect.signature(function).parameters.values()
    assert all(p.annotation is not p.empty and f"{p.name}" in function.__doc__ for p in parameters)
    assert ">>>" in function.__doc__


def test_every_score_is_in_the_catalog():
    scores = {name.removesuffix("_score") for name in FUNCTIONS if name.endswith("_score")}
    assert scores - cc.catalog.INDICES.keys() == {"instability"}


def test_editors_see_the_names_that_load_at_run_time():
    source = ast.parse(inspect.getsource(cc))
    typed = [n for n in ast.walk(source) if isinstance(n, ast.ImportFrom) and n.level and n.module]
    assert {alias.name: node.module for node in typed for alias in node.names} == cc._MODULE_OF


def test_each_module_imports_first():
    # Names load in any order, which would expose an import cycle.
    script = """if True:
        import importlib, sys, concordant
        for module in concordant._NAMES_BY_MODULE:
            for name in [name for name in sys.modules if name.startswith("concordant.")]:
                del sys.modules[name]
            importlib.import_module(f"concordant.{module}")
    """
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
