"""Counts past their limits are refused before any work."""

import itertools

import numpy as np
import pytest
from sklearn.cluster import AgglomerativeClustering

import concordant as cc

X = np.arange(20.0)
PROCEDURES = [cc.sweep, cc.instability, cc.gap_statistic]


def never(X, param):
    pytest.fail("The clustering started.")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda x, n: cc.monte_carlo_test(x, 2, cluster=never, n_resamples=n),
            "n_resamples.*1,000,000",
        ),
        (lambda x, n: cc.gap_statistic(x, [2], never, n_resamples=n), "n_resamples.*1,000,000"),
        (lambda x, n: cc.instability(x, [2], never, n_copies=n), "n_copies.*3,000"),
        (lambda x, n: cc.kmeans(x, 2, n_init=n), "n_init.*10,000"),
        (lambda x, n: cc.kmeans(x, n), "more than the 20 objects"),
        (lambda x, n: cc.cluster_usage(x, n_clusters=n), "n_clusters.*10,000,000"),
    ],
)
def test_counts_have_limits(backend, call, message):
    with pytest.raises(ValueError, match=message):
        call(backend(X), 10**12)


@pytest.mark.parametrize("procedure", PROCEDURES)
def test_the_list_of_parameters_has_a_limit(backend, procedure):
    for params in range(1, 10**12), itertools.count(1), backend(np.arange(1, 10_002)):
        with pytest.raises(ValueError, match="at most 10,000 values"):
            procedure(backend(X), params, never)


@pytest.mark.parametrize("make", [float, lambda i: {"eps": [i]}, lambda i: (i, {i})])
def test_a_repeat_is_found_in_the_longest_list(make):
    with pytest.raises(ValueError, match="twice"):
        cc.sweep(X, [*map(make, range(9_999)), make(7)], never)


class Unfitted:
    def __init__(self, name):
        setattr(self, name, 2)

    def fit_predict(self, X):
        never(X, None)


@pytest.mark.parametrize("name", ["n_clusters", "n_components"])
@pytest.mark.parametrize("procedure", PROCEDURES)
def test_every_k_is_checked_before_an_estimator_runs(backend, procedure, name):
    with pytest.raises(ValueError, match=f"{name}=21 is more than the"):
        procedure(backend(X), [2, 21], Unfitted(name))


def test_an_estimator_may_take_none_for_its_number_of_clusters():
    model = AgglomerativeClustering(None, distance_threshold=5)
    assert cc.sweep(X, [None], model).params == [None]
