"""Class-wise indices, label maps, and the ways of holding and weighing input."""

from functools import partial

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import pdist, squareform
from sklearn import metrics

import concordant as cc
from tests.samples import labelings

from .. import plain
from ..harness import Case, Trial
from .internal import blobs


def table(a, b, weights=None):
    """As evaluation scripts count: it needs small, non-negative labels."""
    a, b = np.ravel(a), np.ravel(b)
    shape = a.max() + 1, b.max() + 1
    return np.bincount(a * shape[1] + b, weights, shape[0] * shape[1]).reshape(shape)


def ious(counts):
    return counts / np.maximum(counts.sum(0) + counts.sum(1)[:, None] - counts, 1)


def matched(counts, gains):
    return gains[linear_sum_assignment(counts, maximize=True)]


def bcubed(counts):
    precision, recall = ((counts**2 / counts.sum(x, keepdims=True)).sum() for x in (0, 1))
    return 2 * precision * recall / (precision + recall) / counts.sum()


def pair_f(counts):
    both, true, pred = ((x * (x - 1)).sum() for x in (counts, counts.sum(1), counts.sum(0)))
    return 2 * both / (true + pred)


def accuracy(counts):
    return matched(counts, counts).sum() / counts.sum()


OF_TABLES = {
    "mean_iou_score": lambda t: matched(t, ious(t)).mean(),
    "mean_best_overlap_score": lambda t: ious(t).max(1).mean(),
    "balanced_clustering_accuracy": lambda t: matched(t, t / t.sum(1)[:, None]).mean(),
    "bcubed_f_score": bcubed,
    "pair_f_score": pair_f,
}


def of_table(name, n, k):
    def script(a, b):
        return OF_TABLES[name](metrics.cluster.contingency_matrix(a, b))

    return Trial(labelings(n, k), getattr(cc, name), {"scikit-learn and SciPy": script})


def weighted(n, k):
    arrays = *labelings(n, k), np.random.default_rng(0).random(n)
    peers = {"np.bincount": lambda *given: accuracy(table(*given))}
    return Trial(arrays, lambda a, b, w: cc.clustering_accuracy(a, b, sample_weight=w), peers)


def ignoring(n, k):
    def script(a, b):
        a, b = np.asarray(a), np.asarray(b)
        return metrics.adjusted_rand_score(a[a != 255], b[a != 255])

    a, b = labelings(n, k)
    ours = partial(cc.adjusted_rand_score, ignore_index=255)
    return Trial((np.where(a % 7 == 0, 255, a), b), ours, {"scikit-learn": script})


def of_logits(n, k):
    a, b = labelings(n, k)
    logits = np.random.default_rng(0).standard_normal((n, k), np.float32)
    logits[np.arange(n), b] += 4
    peers = {"scikit-learn": lambda a, z: metrics.adjusted_rand_score(a, np.argmax(z, axis=1))}
    return Trial((a, logits), cc.adjusted_rand_score, peers)


def label_maps(average, n, k, images=16):
    def script(true, pred):
        pairs = zip(true, pred) if average == "image" else [(true, pred)]
        tables = [table(a[a != 255], b[a != 255]) for a, b in pairs]
        return np.mean([[accuracy(t), OF_TABLES["mean_iou_score"](t)] for t in tables], axis=0)

    side, k = int(np.sqrt(10 * n / images)), min(k, 27)
    true, pred = (x.reshape(images, side, side) for x in labelings(images * side**2, k))
    true[:, 0] = 255
    options = {"indices": ["acc", "mean_iou"], "average": average, "ignore_index": 255}
    peers = {"np.bincount": lambda *given: script(*map(np.asarray, given))}
    return Trial((true, pred), partial(cc.compare_segmentations, **options), peers, tolerance=1e-2)


def paired(n, k, timed=3):
    def bootstrap(*given):
        true, a, b = map(np.asarray, given)
        for picks in np.random.default_rng(0).integers(n, size=(timed, n)):
            plain.accuracy(true[picks], a[picks]) - plain.accuracy(true[picks], b[picks])

    arrays = *labelings(n, k), labelings(n, k, agreement=0.69)[1]
    ours, peers = partial(cc.paired_test, indices="acc", rng=0), {"bootstrap": bootstrap}
    return Trial(arrays, ours, peers, tolerance=None, peer_scale=1000 / timed)


def under(metric, n):
    X, labels = blobs(n, 32, 10)
    X = X > 0 if metric in ("hamming", "jaccard") else X
    ours, peer = (partial(x.silhouette_score, metric=metric) for x in (cc, metrics))
    return Trial(
        (X, labels), ours, {"scikit-learn": lambda X, y: peer(np.asarray(X), y)}, tolerance=1e-3
    )


def condensed(n):
    X, labels = blobs(n, 8, 10)
    ours, peer = (partial(x.silhouette_score, metric="precomputed") for x in (cc, metrics))
    return Trial((pdist(X), labels), ours, {"scikit-learn": lambda D, y: peer(squareform(D), y)})


OF_LABELS = {name: partial(of_table, name) for name in OF_TABLES} | {
    "sample_weight": weighted,
    "ignore_index": ignoring,
    "logits": of_logits,
    "compare_segmentations, pooled": partial(label_maps, "pooled"),
    "compare_segmentations, by image": partial(label_maps, "image"),
    "paired_test": paired,
}
OF_DISTANCES = {"condensed": condensed} | {
    metric: partial(under, metric)
    for metric in ("correlation", "chebyshev", "hamming", "jaccard", "canberra")
}
CASES = [
    *(
        Case(f"{group}/{name} n={n:,} k={k}", partial(build, n, k))
        for group, n, k in [("small", 200, 5), ("usual", 100_000, 100), ("large", 10**6, 100)]
        for name, build in OF_LABELS.items()
    ),
    *(
        Case(f"{group}/silhouette {name} n={n:,}", partial(build, n))
        for group, n in [("small", 200), ("usual", 2000), ("large", 6325)]
        for name, build in OF_DISTANCES.items()
    ),
]
