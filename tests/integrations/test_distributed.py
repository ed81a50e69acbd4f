"""Real gloo groups. Each is started once, and runs all the cases of `tests/ranks.py`."""

import pickle
import re

import numpy as np
import pytest

from tests.processes import run_together

pytest.importorskip("torchmetrics")

from tests.ranks import CASES, FAILURES, N

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=[2, 3], ids=["2 ranks", "3 ranks"])
def ranks(request, tmp_path_factory):
    world, folder = request.param, tmp_path_factory.mktemp("group")
    run_together(*(["-m", "tests.ranks", rank, world, folder] for rank in range(world)))
    return [pickle.loads((folder / f"{rank}.pickle").read_bytes()) for rank in range(world)]


@pytest.mark.parametrize("name", CASES)
def test_every_rank_gets_the_single_process_answer(ranks, name):
    expected = CASES[name][1]()
    for found in ranks:
        assert list(found[name]) == list(expected)
        for index, value in expected.items():
            tolerance = 1e-5 if index == "aci" else 1e-9  # The ranks count distances in bins.
            np.testing.assert_allclose(
                found[name][index], np.asarray(value), tolerance, tolerance, strict=True
            )


@pytest.mark.parametrize("name", FAILURES)
def test_bad_input_on_one_rank_raises_on_all(ranks, name):
    for found in ranks:
        assert re.match(FAILURES[name][0], found[name])


def test_quadratic_work_is_split_evenly(ranks):
    pairs, distances = ([found["work"][kind] for found in ranks] for kind in ("pairs", "distances"))
    assert sum(pairs) == N * (N - 1) // 2
    assert max(pairs) < 1.05 * np.mean(pairs)
    assert sum(distances) < 0.6 * N * N
    assert max(distances) < 1.25 * np.mean(distances)
    searched = [found["work"]["searched"] for found in ranks]
    assert sum(searched) == N * N
    assert max(searched) < 1.05 * np.mean(searched)
