import sys

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import concordant as cc
from concordant._backend import counting, routes
from concordant._backend.cpu import counting as kernels
from tests.samples import labelings


def test_counting_loads_its_kernel_once_the_twin_has_lost_that_long(monkeypatch):
    monkeypatch.setattr(routes, "_seconds_lost", 0.0)
    monkeypatch.delitem(sys.modules, "concordant._backend.cpu.jit", raising=False)
    monkeypatch.setattr(routes, "_kernel_of", lambda *_: "kernel")
    twin, like = counting.tally_pairs, np.empty(0)
    items = 0.4 * routes.FIRST_LOAD_SECONDS / routes.COSTS[twin.__name__].seconds
    assert [routes.fastest(twin, like, items) for _ in range(4)] == [twin, twin, *["kernel"] * 2]


@pytest.mark.parametrize("backend", ["numpy", "kernels"], indirect=True)
@pytest.mark.parametrize("k", [7, 400])
def test_long_labels_by_either_route(backend, monkeypatch, k):
    monkeypatch.setattr(routes, "_seconds_lost", -np.inf)
    a, b = labelings(600_001, k, zipf=True)
    assert cc.adjusted_rand_score(a - 5, b) == pytest.approx(adjusted_rand_score(a, b), rel=1e-12)


@pytest.mark.parametrize("threads", [2, 3, 5])
def test_threads_that_share_a_large_table(monkeypatch, threads):
    monkeypatch.setattr(kernels, "thread_count", lambda: threads)
    a, b = labelings(700_001, 300, zipf=True)
    found = kernels.tally_pairs(a[None] - 5, b[None] + 2, (300, 301), (-5, 2))
    np.testing.assert_array_equal(found.ravel(), np.bincount(a * 301 + b, minlength=300 * 301))
