"""Error bars beside a bootstrap, and the breakdown by object beside one score."""

from functools import partial

import numpy as np

import concordant as cc
from tests.samples import labelings, memberships, soft_pair

from ..harness import Case, Trial

RESAMPLES, TIMED = 1_000, 2


def bootstrap(true, pred):
    from scipy.optimize import linear_sum_assignment
    from sklearn import metrics

    for picks in np.random.default_rng(0).integers(len(true), size=(TIMED, len(true))):
        pair = np.asarray(true)[picks], np.asarray(pred)[picks]
        linear_sum_assignment(metrics.cluster.contingency_matrix(*pair), maximize=True)
        for name in ("rand", "adjusted_rand", "normalized_mutual_info", "adjusted_mutual_info"):
            getattr(metrics, f"{name}_score")(*pair)


def hard(n, k):
    ours, peers = partial(cc.confidence_interval, rng=0), {"scikit-learn bootstrap": bootstrap}
    return Trial(labelings(n, k), ours, peers, tolerance=None, peer_scale=RESAMPLES / TIMED)


def beside_one_aci(ours, n, k, labels):
    true = labelings(n, k)[0]
    given = (
        (true, memberships(true, k, dtype=np.float32))
        if labels
        else soft_pair(n, k, dtype=np.float32)
    )
    return Trial(given, ours, {"one ACI": cc.aci_score}, tolerance=None)


of_aci = partial(cc.confidence_interval, indices="aci", rng=0)
CASES = [
    Case("target/confidence_interval n=50,000 k=100", partial(hard, 50_000, 100), 500),
    Case("small/confidence_interval", partial(hard, 200, 5)),
    Case("large/confidence_interval", partial(hard, 500_000, 100)),
]
for side, labels in (("labels", True), ("memberships", False)):
    for name, ours, times in (
        ("confidence_interval of ACI", of_aci, 8),
        ("concordance_samples", cc.concordance_samples, 4),
    ):
        trial = partial(beside_one_aci, ours, 50_000, 10, labels)
        CASES.append(Case(f"target/{name}, {side}, n=50,000", trial, 1 / times))
