"""The public names are a contract: each is exported, documented and shown by example."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import concordant as cc

REFERENCE = (Path(__file__).parents[2] / "docs" / "api.md").read_text("utf-8")
FUNCTIONS = [name for name in cc.__all__ if inspect.isfunction(getattr(cc, name))]


def test_exports_are_those_of_the_reference():
    documented = re.findall(r"^::: concordant\.(\w+)$", REFERENCE, re.MULTILINE)
    assert sorted(cc.__all__) == sorted([*documented, "catalog"])


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions_have_a_typed_signature_and_an_example(name):
    function = getattr(cc, name)
    parameters = inspect.signature(function).parameters.values()
    assert all(p.annotation is not p.empty for p in parameters)
    assert documented_parameters(function) == {p.name for p in parameters}
    assert ">>>" in function.__doc__


def documented_parameters(function):
    """The names that head the entries of the docstring's Parameters section."""
    text = inspect.getdoc(function).partition("Parameters\n----------\n")[2]
    section = re.split(r"^\w+\n-+$", text, flags=re.MULTILINE)[0]
    heads = re.findall(r"^(\S.*?)(?: : .*)?$", section, re.MULTILINE)
    return {name.lstrip("*") for head in heads for name in head.split(", ")}


def test_a_parameter_that_is_only_mentioned_is_not_documented():
    def function(a, k, rng):
        """Takes a labeling and k.

        Parameters
        ----------
        rng : int
            Seeds a draw of k.
        """

    assert documented_parameters(function) == {"rng"}


def test_every_score_is_in_the_catalog():
    scores = {name.removesuffix("_score") for name in FUNCTIONS if name.endswith("_score")}
    assert scores - cc.catalog.INDICES.keys() == {"instability"}


def test_each_module_imports_first():
    # Names load in any order, which would expose an import cycle.
    script = """if True:
        import importlib, sys, concordant
        names = [getattr(concordant, name) for name in concordant.__all__ if name != "catalog"]
        for module in {name.__module__ for name in names}:
            for name in [name for name in sys.modules if name.startswith("concordant.")]:
                del sys.modules[name]
            importlib.import_module(module)
    """
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
