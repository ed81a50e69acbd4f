"""The docs are part of the product: their code runs, and their tables are current."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def code_of(page):
    """The blocks marked `python`. Those marked `py` are fragments, and do not run alone."""
    blocks = re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    return "\n".join(blocks)


@pytest.mark.slow
@pytest.mark.parametrize("page", [*filter(code_of, PAGES)], ids=lambda page: page.name)
def test_code_in_the_docs_runs(page, tmp_path, monkeypatch):
    code, names = code_of(page), {"__name__": "__docs__"}
    if "import torch" in code:
        pytest.importorskip("torchmetrics")
    monkeypatch.chdir(tmp_path)
    exec(compile(code, page.name, "exec"), names)
    assert "concordant" in code


def test_index_table_is_current():
    writer = runpy.run_path(ROOT / "docs" / "write_index_table.py")
    assert writer["PAGE"].read_text("utf-8") == writer["page"]()


def test_readme_links_lead_somewhere():
    targets = re.findall(r"\]\(([^)#]+)[^)]*\)", (ROOT / "README.md").read_text("utf-8"))
    assert all((ROOT / target).exists() for target in targets if "://" not in target)


def test_ci_runs_the_readmes_test_command():
    command = re.search(
        r"^python -m venv .*pytest.*$", (ROOT / ".ci/run").read_text(), re.MULTILINE
    )
    assert command[0] in (ROOT / "README.md").read_text("utf-8")


@pytest.mark.slow
def test_site_builds_without_warnings(tmp_path):
    pytest.importorskip("mkdocstrings")
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    build = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert build.returncode == 0, build.stderr
    assert "aci_score" in (tmp_path / "api" / "index.html").read_text("utf-8")


@pytest.mark.slow
def test_quickstart(capsys):
    runpy.run_path(ROOT / "examples" / "quickstart.py")
    printed = capsys.readouterr().out
    assert printed.count("\naci ") == 3
    assert "p = 0.001" in printed
