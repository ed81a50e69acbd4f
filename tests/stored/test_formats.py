"""What users stored with a release opens, whole, in every later one."""

import pickle
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

from .subjects import METRICS, RESULTS, fed, new_metric

FORMAT_1 = Path(__file__).with_name("format1")


@pytest.mark.parametrize("name", RESULTS)
def test_results_of_format_1(name):
    result, value = pickle.loads((FORMAT_1 / "results.pickle").read_bytes())[name]
    np.testing.assert_allclose(RESULTS[name][1](result), value, rtol=1e-12)
    assert repr(result)


@pytest.mark.parametrize("name", ["gap", "sweep", "instability", "monte carlo"])
def test_procedures_of_format_1_are_drawn_and_tabled(name):
    result, _ = pickle.loads((FORMAT_1 / "results.pickle").read_bytes())[name]
    assert result.plot(Figure().subplots()).lines
    if name != "monte carlo":
        assert len(result.to_frame()) == len(result.ks if name == "gap" else result.params)


def test_instability_of_format_1_keeps_its_choice_and_gains_a_ranking():
    result, _ = pickle.loads((FORMAT_1 / "results.pickle").read_bytes())["instability"]
    assert (result.best, result.candidates, result.ranked_by) == (4, [4], "worst_overlap")
    assert (result.reason, result.pvalue) == ("k = 4 is stable and separated", None)
    assert vars(result).keys() == {field.name for field in fields(result)}

    added = {"ranked_by", "scores", "candidates", "reason", "pvalue"}
    state = {name: value for name, value in vars(result).items() if name not in added}
    result.__setstate__(state | {"stable": [], "separated": [], "best": None})
    assert (result.best, result.candidates) == (None, [4])
    assert "Reason: nothing is stable" in repr(pickle.loads(pickle.dumps(result)))


@pytest.mark.parametrize("stored_as", ["pickle", "state_dict"])
@pytest.mark.parametrize("name", METRICS)
def test_metrics_of_format_1_resume(name, stored_as):
    pytest.importorskip("torchmetrics")
    import torch

    if stored_as == "pickle":
        metric = pickle.loads((FORMAT_1 / "metrics.pickle").read_bytes())[name]
    else:
        (metric := new_metric(name)).load_state_dict(torch.load(FORMAT_1 / "states.pt")[name])
    expected = fed(new_metric(name), name, slice(None)).compute()
    torch.testing.assert_close(dict(fed(metric, name, slice(30, None)).compute()), dict(expected))
