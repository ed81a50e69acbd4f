"""What is stored, and how it is read back. Run against a release, this writes that release's files.

Format 1 is from commit b3dbebe: python tests/stored/subjects.py tests/stored/format1
"""

import pickle
import sys
from functools import partial
from pathlib import Path

import numpy as np

import concordant as cc

TRUE = np.arange(80) % 4
PRED = np.where(np.arange(80) % 5, TRUE, -1)
X = 5 * np.eye(4)[TRUE] + np.cos(np.arange(320.0) ** 2).reshape(80, 4)
SHARES = np.exp(X) / np.exp(X).sum(axis=1, keepdims=True)
NAMES = np.array(["ant", "bee", "cat", "dog"])[TRUE]


def scored(table):
    """A table that has been scored holds statistics too."""
    cc.compare(table, indices="all")
    return table


def of_table(table):
    return [table.shape[0], *cc.compare(table + table, indices=["rand", "purity"]).values()]


RESULTS = {
    "report": (lambda: cc.evaluate(X, SHARES), lambda r: list(r.values())),
    "dense table": (lambda: scored(cc.contingency(NAMES, PRED, noise="singletons")), of_table),
    "sparse table": (lambda: scored(cc.contingency(np.arange(80), np.arange(80) // 2)), of_table),
    "soft table": (lambda: cc.soft_contingency(TRUE, SHARES), of_table),
    "scored table": (lambda: scored(cc.contingency(TRUE, PRED)), cc.adjusted_rand_score),
    "matching": (lambda: cc.match_labels(NAMES, PRED), lambda r: r.top_k_accuracy(X, 1)),
    "pairs": (lambda: cc.pair_counts(TRUE, PRED), cc.adjusted_rand_score),
    "concordance": (lambda: cc.concordance(TRUE, SHARES), list),
    "permutation": (lambda: cc.permutation_test(TRUE, PRED, n_resamples=5), lambda r: r.adjusted),
    "monte carlo": (
        lambda: cc.monte_carlo_test(X, 4, n_resamples=5),
        lambda r: r.null_distribution,
    ),
    "gap": (lambda: cc.gap_statistic(X, range(1, 7)), lambda r: [r.best, *r.stderr]),
    "sweep": (lambda: cc.sweep(X, range(2, 7)), lambda r: [r.elbow, *r.scores["davies_bouldin"]]),
    "instability": (lambda: cc.instability(X, [3, 4], n_copies=4), lambda r: r.consensus(3)[0]),
    "enrichment": (lambda: cc.enrichment(PRED, NAMES), lambda r: r.to_dict()["qvalue"]),
    "squares": (lambda: cc.sum_of_squares(X, TRUE), list),
    "usage": (lambda: cc.cluster_usage(SHARES), lambda r: r.mean_confidence),
    "kmeans": (lambda: cc.kmeans(X, 4), lambda r: r.centers),
    "scorer": (lambda: cc.scorer("dunn", metric="cosine"), lambda r: r(Argmax(), X)),
}
STRICT = partial(cc.normalized_mutual_info_score, average_method="max")
SIZES = {"num_classes": 4, "num_clusters": 4, "noise": "drop"}
METRICS = {
    "fixed table": ("ExternalScores", ["rand"], SIZES, PRED),
    "growing table": ("ExternalScores", None, {}, PRED),
    "argmax": ("ExternalScores", ["purity"], SIZES, SHARES),
    "rows": ("ExternalScores", None, {}, SHARES),
    "partial": ("ExternalScores", [STRICT], {}, PRED),
    "partial with sizes": ("ExternalScores", [STRICT], SIZES, PRED),
    "data": ("InternalScores", "all", {"metric": "manhattan"}, X),
}


class Argmax:
    def predict(self, X):
        return X.argmax(axis=1)


def new_metric(name):
    kind, indices, options, _ = METRICS[name]
    metric = getattr(cc.torchmetrics, kind)(indices, **options)
    metric.persistent(True)
    return metric


def fed(metric, name, objects):
    metric.update(METRICS[name][3][objects], TRUE[objects])
    return metric


def write(folder):
    import torch

    folder.mkdir(exist_ok=True)
    results = {name: (made := make(), read(made)) for name, (make, read) in RESULTS.items()}
    (folder / "results.pickle").write_bytes(pickle.dumps(results))
    halfway = {name: fed(new_metric(name), name, slice(30)) for name in METRICS}
    (folder / "metrics.pickle").write_bytes(pickle.dumps(halfway))
    torch.save(
        {name: metric.state_dict() for name, metric in halfway.items()}, folder / "states.pt"
    )


if __name__ == "__main__":
    write(Path(sys.argv[1]))
