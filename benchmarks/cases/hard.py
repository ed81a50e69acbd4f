"""Indices of two labelings."""

from functools import partial

import numpy as np
from sklearn import metrics

import concordant as cc
from tests.samples import labelings

from .. import plain
from ..harness import Case, Trial

PAPER = ["clustering_accuracy", "normalized_mutual_info", "adjusted_rand", "adjusted_mutual_info"]
# genieclust's information indices are left out: they are slower than scikit-learn's.
GENIECLUST = {
    "rand_score": "rand_score",
    "adjusted_rand_score": "adjusted_rand_score",
    "fowlkes_mallows_score": "fm_score",
    "contingency_matrix": "confusion_matrix",
}
PLAIN = {
    "pair_counts": plain.pair_counts,
    "pair_jaccard_score": plain.pair_jaccard,
    "morey_agresti_score": plain.morey_agresti,
    "variation_of_information": plain.variation_of_information,
    "expected_mutual_info": plain.expected_mutual_info,
    "purity_score": plain.purity,
    "clustering_accuracy": plain.accuracy,
    "hamming_distance": lambda a, b: 1 - plain.accuracy(a, b),
}
SCIKIT_LEARN = [
    *GENIECLUST,
    "mutual_info_score",
    "normalized_mutual_info_score",
    "adjusted_mutual_info_score",
    "homogeneity_score",
    "completeness_score",
    "v_measure_score",
    "homogeneity_completeness_v_measure",
    "pair_confusion_matrix",
]
# torchmetrics' AMI takes minutes at these sizes, and some of its other values are wrong.
TORCHMETRICS = [
    name for name in SCIKIT_LEARN if name.endswith("score") and "adjusted_mutual" not in name
]


def torchmetrics_peer(name):
    from torchmetrics.functional import clustering

    function = getattr(clustering, name.replace("mallows_score", "mallows_index"))
    return {"torchmetrics (unchecked)": lambda a, b: function(b, a)}


def peers(name, libraries):
    found = {}
    if "scikit-learn" in libraries and name in SCIKIT_LEARN:
        found["scikit-learn"] = getattr(metrics.cluster, name)
    if "genieclust" in libraries and name in GENIECLUST:
        from genieclust import compare_partitions

        found["genieclust"] = getattr(compare_partitions, GENIECLUST[name])
    if "torchmetrics" in libraries and name in TORCHMETRICS:
        found |= torchmetrics_peer(name)
    return found or {"NumPy and SciPy": PLAIN[name]}


def index(
    name, n, k, libraries=("scikit-learn", "genieclust", "torchmetrics"), spell=None, **shape
):
    a, b = labelings(n, k, **shape)
    arrays = (spell(a), spell(b)) if spell else (a, b)
    # The peers' expected mutual information loses digits to lgamma.
    return Trial(arrays, getattr(cc, name), peers(name, libraries), tolerance=1e-7)


def report(n, k, indices=PAPER, heads=0, beside=None, **shape):
    a, b = labelings(n, k, **shape)
    if heads:
        b = np.stack([labelings(n, k, **shape, agreement=0.5 + h / 40)[1] for h in range(heads)])
    return Trial((a, b), partial(cc.compare, indices=indices), beside or {}, tolerance=1e-7)


def paper_report(n, k):
    return report(n, k, beside={"scikit-learn and SciPy": plain.paper_report})


def matching(n, k):
    beside = {"NumPy and SciPy": plain.accuracy}
    return Trial(labelings(n, k), cc.match_labels, beside, value=cc.Matching.accuracy)


def table(n, k):
    beside = peers("contingency_matrix", ["scikit-learn", "genieclust"])
    return Trial(labelings(n, k), cc.contingency, beside, value=cc.Contingency.to_dense)


def incidence(n):
    return Trial(labelings(n, 10)[:1], cc.incidence_matrix, {"NumPy": plain.incidence}, tolerance=0)


def permutations(n, k):
    loop = partial(plain.permuted_scores, metrics.adjusted_rand_score, draws=30)
    ours = partial(cc.permutation_test, index="adjusted_rand", rng=0)
    return Trial(
        labelings(n, k), ours, {"scikit-learn loop": loop}, tolerance=None, peer_scale=33.3
    )


def sparse_ids(labels):
    return np.random.default_rng(0).integers(-(2**62), 2**62, labels.max() + 1)[labels]


ari, ami = partial(index, "adjusted_rand_score"), partial(index, "adjusted_mutual_info_score")
SK = ["scikit-learn"]
SHAPES = {
    "Zipf sizes": {"zipf": True},
    "strings": {"spell": lambda x: np.char.add("class ", x.astype(str)), "libraries": SK},
    "64-bit ids": {"spell": sparse_ids, "libraries": SK},
    "ids with gaps": {"spell": lambda x: x * 977, "libraries": SK},
    "from -1": {"spell": lambda x: x - 1, "libraries": ["scikit-learn", "genieclust"]},
    "int32": {"spell": lambda x: x.astype(np.int32)},
    "strided": {
        "spell": lambda x: np.repeat(x, 2)[::2],
        "libraries": ["scikit-learn", "genieclust"],
    },
}
UNMATCHED = [
    name for name, i in cc.catalog.INDICES.items() if i.kind == "hard" and "assign" not in i.cost
]

CASES = [
    Case("target/ARI n=1,000,000 k=100, genieclust", partial(ari, 10**6, 100, ["genieclust"]), 2),
    *(
        Case(
            f"target/ARI n=1,500,000 k={k:,}, Zipf",
            partial(ari, 1_500_000, k, ["genieclust"], zipf=True),
            4,
        )
        for k in (100, 1000)
    ),
    Case("target/ARI n=1,000,000 k=100", partial(ari, 10**6, 100, SK), 50),
    Case("target/ARI n=1,000,000 k=100, Zipf", partial(ari, 10**6, 100, SK, zipf=True), 50),
    Case("target/ARI n=1,000,000 k=100, 64-bit ids", partial(ari, 10**6, 100, SK, sparse_ids), 50),
    Case("target/ARI n=1,000 k=10", partial(ari, 1000, 10, SK), 15),
    Case("target/AMI n=50,000 k=1,000", partial(ami, 50_000, 1000, SK), 200),
    Case("target/AMI n=50,000 k=1,000, Zipf", partial(ami, 50_000, 1000, SK, zipf=True), 10),
    Case("target/permutation_test ARI n=5,000 k=10", partial(permutations, 5000, 10), 50),
    Case("target/compare n=50,000 k=100", partial(paper_report, 50_000, 100), 30),
    Case(
        "target/compare n=1,281,167 1,000×25,000", partial(report, 1_281_167, 1000, clusters=25_000)
    ),
    Case(
        "target/compare n=1,281,167 k=1,000, 16 heads", partial(report, 1_281_167, 1000, heads=16)
    ),
    Case(
        "target/compare n=1,281,167 1,000×25,000, 16 heads",
        partial(report, 1_281_167, 1000, heads=16, clusters=25_000),
    ),
    Case(
        "target/compare n=1,000,000 k=400,000, unmatched",
        partial(report, 10**6, 400_000, UNMATCHED),
    ),
]
for group, n, k in [("small", 200, 5), ("usual", 100_000, 100), ("large", 1_000_000, 100)]:
    size = f"n={n:,} k={k}"
    CASES += [Case(f"{group}/{f} {size}", partial(index, f, n, k)) for f in [*SCIKIT_LEARN, *PLAIN]]
    CASES += [
        Case(f"{group}/contingency {size}", partial(table, n, k)),
        Case(f"{group}/match_labels {size}", partial(matching, n, k)),
        Case(f"{group}/compare {size}", partial(paper_report, n, k)),
    ]
for group, n in [("small", 200), ("usual", 2000), ("large", 6325)]:
    CASES += [Case(f"{group}/incidence_matrix n={n:,}", partial(incidence, n))]
for group, n, k in [("small", 200, 5), ("usual", 10_000, 100), ("large", 100_000, 100)]:
    CASES += [Case(f"{group}/permutation_test ARI n={n:,} k={k}", partial(permutations, n, k))]
for f in ("adjusted_rand_score", "normalized_mutual_info_score"):
    CASES += [
        Case(f"shape/{f} {name}", partial(index, f, 300_001, 37, **shape))
        for name, shape in SHAPES.items()
    ]
    CASES += [
        Case(f"shape/{f} k=1,000", partial(index, f, 1_281_167, 1000)),
        Case(f"shape/{f} k near n", partial(index, f, 300_001, 200_000, SK)),
    ]
CASES += [
    Case(
        "shape/clustering_accuracy k=1,000, poor",
        partial(index, "clustering_accuracy", 50_000, 1000, agreement=0.02),
    ),
    Case("shape/clustering_accuracy k near n", partial(index, "clustering_accuracy", 6000, 4000)),
]
