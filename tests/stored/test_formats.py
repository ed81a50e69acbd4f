"""What users stored with a release opens, whole, in every later one."""

import pickle
from pathlib import Path

import numpy as np
import pytest

from .subjects import METRICS, RESULTS, fed, new_metric

FORMAT_1 = Path(__file__).with_name("format1")


@pytest.mark.parametrize("name", RESULTS)
def test_results_of_format_1(name):
    result, value = pickle.loads((FORMAT_1 / "results.pickle").read_bytes())[name]
    np.testing.assert_allclose(RESULTS[name][1](result), value, rtol=1e-12)
    assert repr(result)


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
