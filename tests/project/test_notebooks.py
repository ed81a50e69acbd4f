"""Runs each notebook, and then checks in its kernel what its prose says of its output."""

from pathlib import Path
from textwrap import dedent

import nbformat
import pytest
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient

pytestmark = pytest.mark.slow

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))

CLAIMS = {
    "soft_partitions": """
        assert [name for name, x in against_itself.items() if x > 0.99] == ["ndc", "aci"]
        assert min(scores.ndc for scores in by_chance) > 0.7 and by_chance[-1].ndc > 0.9
        assert max(abs(scores.aci) for scores in by_chance) < 0.05
        assert test.null_distribution.max() < test.statistic < 0.1
        assert np.ptp(ari) == 0 and abs(aci[0] - ari[0]) < 0.01 and aci[-1] < 0.05
    """,
    "are_my_clusters_real": """
        assert explained["grouped"] > explained["uniform"] > 0.5
        assert correlation["grouped"] < correlation["uniform"] < -0.5
        assert tests["grouped"].statistic < tests["grouped"].null_distribution.min() / 2
        null = tests["uniform"].null_distribution
        assert tests["uniform"].pvalue > 0.1
        assert null.min() < tests["uniform"].statistic < null.max()
        assert [key for key, p in pvalues.items() if p > 0.05] == [("one blob", "unimodal")]
        assert (enriched["grouped"].qvalues < 0.05).sum(axis=0).tolist() == [1, 1, 0, 0, 0, 0]
        assert enriched["uniform"].qvalues.min() > 0.05
    """,
    "choosing_k": """
        assert set(choices["six groups"].values()) == {6}
        assert choices["uniform"]["elbow"] is not None
        assert (choices["uniform"]["gap"], choices["uniform"]["instability"]) == (1, None)
        assert len(result.stable) > 1
        assert stabilities["uniform"].candidates and not stabilities["uniform"].separated
        assert result.cluster_jaccard(6).min() > 0.99 and result.cluster_jaccard(7).min() < 0.75
    """,
    "deep_clustering": """
        assert history[190] > 9 and collapsed_history[190] == 1
        assert isinstance(report["aci"], torch.Tensor) and report["aci"] > 0.5
        assert cc.cluster_usage(collapsed(pixels[test])).mean_confidence > 0.999
        for name in ("adjusted_rand", "adjusted_mutual_info", "aci"):
            assert abs(collapsed_report[name]) < 1e-3
        in_pixels, in_layer = (cc.silhouette_score(x, clusters) for x in spaces.values())
        assert in_layer > in_pixels
        assert choice["accuracy"][modularity.argmax()] > choice["accuracy"].median()
        assert embedding["effective_rank"][0] > 2 * embedding["effective_rank"][1]
    """,
}


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_runs_and_shows_what_it_says(path, monkeypatch):
    notebook = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "Clear the outputs."
    if any("import torch" in cell.source for cell in notebook.cells):
        pytest.importorskip("torch")
    notebook.cells.append(nbformat.v4.new_code_cell(dedent(CLAIMS[path.stem])))
    monkeypatch.delenv("MPLBACKEND", raising=False)  # The kernel then draws inline.
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # On a busy machine, torch's threads only wait.
    # With no directories to search, the only kernel is this interpreter's.
    kernel = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    NotebookClient(notebook, km=kernel, timeout=600).execute(cleanup_kc=True)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert not [output for output in outputs if "Warning" in output.get("text", "")]
