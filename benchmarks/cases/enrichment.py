"""Enrichment, beside a sparse product and SciPy's vectorised hypergeometric tail."""

from functools import partial

import numpy as np
from scipy import sparse, stats

import concordant as cc
from benchmarks.harness import Case, Trial


def scipy_pvalues(labels, terms, columns):
    _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    n = len(codes)
    members = sparse.csr_array((np.ones(n, np.int32), (codes, np.arange(n))))
    if sparse.issparse(terms):
        counts = (members @ terms[:, :columns]).toarray()
    else:
        counts = members @ np.asarray(terms)[:, :columns]
    return stats.hypergeom.sf(counts - 1, n, counts.sum(axis=0), sizes[:, None])


def trial(n, k, width, peer_columns, commonest=0.2, zipf=False, hold=np.asarray):
    """Terms that are log-uniformly rare. The peer tests only the first `peer_columns` of them."""
    rng = np.random.default_rng(0)
    weights = 1 / np.arange(1, k + 1) if zipf else np.ones(k)
    labels = rng.choice(k, size=n, p=weights / weights.sum())
    thresholds = (2**16 * commonest * 0.01 ** rng.random(width)).astype(np.uint16)
    terms = rng.integers(2**16, size=(n, width), dtype=np.uint16) < thresholds
    return Trial(
        (labels, hold(terms)),
        cc.enrichment,
        {"SciPy": partial(scipy_pvalues, columns=peer_columns)},
        value=lambda result: result.pvalues[:, :peer_columns],
        peer_scale=width / peer_columns,
    )


CASES = [
    Case("target/enrichment 50 x 10,000, n=20,000", partial(trial, 20_000, 50, 10_000, 200), 10),
    Case(
        "target/enrichment 50 x 10,000, sparse",
        partial(trial, 20_000, 50, 10_000, 200, 0.05, hold=sparse.csr_array),
        10,
    ),
    Case("small/enrichment", partial(trial, 200, 5, 20, 20)),
    Case("usual/enrichment", partial(trial, 5_000, 20, 500, 500)),
    Case("large/enrichment", partial(trial, 50_000, 20, 500, 100)),
    Case("shape/enrichment, Zipf sizes", partial(trial, 20_000, 200, 1_000, 50, zipf=True)),
    Case("shape/enrichment, common terms", partial(trial, 20_000, 50, 2_000, 100, 0.9)),
    Case(
        "shape/enrichment, column-major",
        partial(trial, 20_000, 50, 2_000, 100, hold=np.asfortranarray),
    ),
]
