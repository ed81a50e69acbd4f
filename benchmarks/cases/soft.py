"""Indices of soft partitions."""

from functools import partial

import numpy as np

import concordant as cc
from tests.samples import FAMILIES, labelings, memberships, soft_pair

from .. import plain
from ..harness import Case, Trial
from ..release import release


def soft(ours, beside, n, k, family="trained", dtype=np.float32, **options):
    p, q = soft_pair(n, k, family=family, dtype=np.float32)
    # The baselines do not renormalise, so narrow input differs from them by its own rounding.
    options = {"tolerance": 1e-3 if dtype == np.float16 else 1e-5} | options
    return Trial((p.astype(dtype), q.astype(dtype)), ours, beside, **options)


ndc = partial(soft, cc.ndc_score, {"SciPy pdist": plain.ndc})
aci = partial(soft, cc.aci_score, {"pdist and sort": plain.aci})


def ndc_beside_release(n, k):
    release().ndc_score(*soft_pair(2000, 10, dtype=np.float32))  # It compiles its kernel.
    return soft(cc.ndc_score, {"the release": release().ndc_score}, n, k)


def aci_beside_ndc(n, family):
    return soft(cc.aci_score, {"our NDC (unchecked)": cc.ndc_score}, n, 10, family)


def against_labels(n, k, beside, family="trained", **shape):
    labels = labelings(n, k, **shape)[0]
    arrays = labels, memberships(labels, k, family, dtype=np.float32)
    return Trial(arrays, cc.aci_score, beside, tolerance=1e-5)


def shuffling():
    loop = {"1,000 shuffles": partial(plain.aci_by_shuffling, shuffles=100)}
    return soft(cc.aci_score, loop, 1000, 10, tolerance=None, peer_scale=10)


def permutations(n, k, draws=999):
    loop = {"pdist loop": partial(plain.permuted_disagreements, draws=20)}
    ours = partial(cc.permutation_test, n_resamples=draws, rng=0)
    return soft(ours, loop, n, k, tolerance=None, peer_scale=draws / 20)


def permutations_against_labels(n, k):
    trial = against_labels(n, k, {})
    trial.ours = partial(cc.permutation_test, rng=0)
    return trial


def fuzzy(method, n):
    beside = {"NumPy n×n": partial(plain.fuzzy_counts, method=method)}
    return soft(partial(cc.fuzzy_pair_counts, method=method), beside, n, 10)


ONE_SORT = {"one np.sort (unchecked)": lambda _, q: np.sort(q, axis=0)}
PDIST_ACI = {"pdist and sort": plain.aci}
N_BY_N = {"NumPy n×n": plain.frobenius_rand}

CASES = [
    *(
        Case(f"target/NDC n=10,000 k=10, {f}", partial(ndc, 10_000, 10, f), 12)
        for f in FAMILIES[:1]
    ),
    Case("target/NDC n=10,000 k=10, release", partial(ndc_beside_release, 10_000, 10), 1.5),
    Case("target/NDC n=4,000 k=1,000, release", partial(ndc_beside_release, 4000, 1000), 1.3),
    *(
        Case(f"target/ACI n={n:,} beside NDC, {f}", partial(aci_beside_ndc, n, f), 1 / most)
        for n, most in [(10_000, 3), (2000, 5)]
        for f in ("trained", "near-crisp", "near-uniform", "votes")
    ),
    Case("target/NDC n=4,000 k=200", partial(ndc, 4000, 200), 8),
    *(
        Case(f"target/ACI n=10,000 k=10, {f}", partial(aci, 10_000, 10, f), 15)
        for f in FAMILIES[:3]
    ),
    Case("target/ACI n=1,000 k=10", shuffling, 200),
    Case("target/ACI labels n=1,000,000 k=50", partial(against_labels, 10**6, 50, ONE_SORT), 0.25),
    Case(
        "target/ACI labels n=1,000,000 k=50, Zipf",
        partial(against_labels, 10**6, 50, ONE_SORT, zipf=True),
        0.25,
    ),
    Case("target/ACI n=50,000 k=10", partial(soft, cc.aci_score, {}, 50_000, 10)),
    Case("target/permutation_test ACI n=2,000 k=10", partial(permutations, 2000, 10), 5),
    Case("shape/ndc_score float16", partial(ndc, 5003, 37, dtype=np.float16)),
    Case("shape/ndc_score float64", partial(ndc, 5003, 37, dtype=np.float64)),
    Case("shape/aci_score votes", partial(aci, 5003, 3, "votes")),
    Case("shape/aci_score most sorted", partial(aci, 2896, 10, dtype=np.float64)),
    Case("shape/aci_score labels k=1,000", partial(against_labels, 50_000, 1000, ONE_SORT)),
    Case(
        "shape/permutation_test ACI labels n=5,000", partial(permutations_against_labels, 5000, 10)
    ),
]
# Ten times the usual is counted in pairs here.
for group, n in [("small", 200), ("usual", 2000), ("large", 6325)]:
    builds = {
        "ndc_score": partial(ndc, n, 10),
        "aci_score": partial(aci, n, 10),
        "aci_score labels": partial(against_labels, n, 10, PDIST_ACI),
        "concordance": partial(soft, cc.concordance, PDIST_ACI, n, 10, value=lambda r: r.aci),
        "fuzzy_rand_score": partial(soft, cc.fuzzy_rand_score, {"SciPy pdist": plain.ndc}, n, 10),
        **{
            f"fuzzy_pair_counts {m}": partial(fuzzy, m, n)
            for m in ("hullermeier", "campello", "frigui")
        },
        "frobenius_rand_score": partial(soft, cc.frobenius_rand_score, N_BY_N, n, 10),
        "adjusted_frobenius_rand_score": partial(
            soft, cc.adjusted_frobenius_rand_score, N_BY_N, n, 10, tolerance=None
        ),
        "permutation_test ACI": partial(permutations, n, 10, 99),
    }
    CASES += [Case(f"{group}/{name} n={n:,}", build) for name, build in builds.items()]
for group, n in [("small", 200), ("usual", 100_000), ("large", 1_000_000)]:
    product = partial(soft, cc.soft_contingency, {"NumPy product": plain.soft_table}, n, 10)
    CASES.append(
        Case(f"{group}/soft_contingency n={n:,}", partial(product, value=cc.Contingency.to_dense))
    )
