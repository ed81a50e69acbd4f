"""Neighbours, the effective rank and k-means with many clusters, beside faiss."""

from functools import partial

import numpy as np
from scipy.stats import entropy

import concordant as cc

from ..harness import Case, Trial

STEPS = 25


def embeddings(n, d, k=100, kind="overlapping", seed=0):
    """With `k` clusters, tight or overlapping; or with none, and a decaying or flat spectrum."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, d), np.float32)
    if kind == "decaying":
        X /= np.arange(1, d + 1, dtype=np.float32) ** 0.7
    elif kind != "flat":
        centers = np.random.default_rng(1).standard_normal((k, d), np.float32)
        X += (centers * {"tight": 30, "overlapping": 0.7}[kind])[rng.integers(k, size=n)]
    return X


def faiss_inertia(X, k, spherical=False):
    import faiss

    X = np.array(X, np.float32, order="C", copy=spherical or None)
    if spherical:
        faiss.normalize_L2(X)
    everything = {"min_points_per_centroid": 1, "max_points_per_centroid": len(X)}
    model = faiss.Kmeans(X.shape[1], k, niter=STEPS, spherical=spherical, **everything)
    model.train(X)
    found = model.index.search(X, 1)[0]
    return (1 - found if spherical else found).sum(dtype=float)


def kmeans(n, d, k, kind="overlapping", metric="euclidean"):
    return Trial(
        (embeddings(n, d, k, kind),),
        lambda X: cc.kmeans(X, k, 1, rng=0, metric=metric, max_iter=STEPS).inertia,
        {"faiss": partial(faiss_inertia, k=k, spherical=metric == "cosine")},
        tolerance=0.005,
        is_cost=True,
    )


def faiss_search(X, queries=None, count=20, metric="euclidean"):
    import faiss

    is_cosine = metric == "cosine"
    X, *asking = (
        np.array(x, np.float32, order="C", copy=is_cosine or None)
        for x in (X, queries)
        if x is not None
    )
    for x in (X, *asking) if is_cosine else ():
        faiss.normalize_L2(x)
    kind = faiss.METRIC_INNER_PRODUCT if is_cosine else faiss.METRIC_L2
    found, indices = faiss.knn(*asking or [X], X, count + (not asking), kind)
    distances = 1 - found if is_cosine else found
    return distances[:, -count:], indices[:, -count:]


def neighbors(n, d, queries=0, count=20, kind="overlapping", metric="euclidean", prepare=None):
    arrays = [embeddings(size, d, kind=kind, seed=seed) for seed, size in enumerate([n, queries])]
    arrays = [prepare(x) if prepare else x for x in arrays if len(x)]
    return Trial(
        tuple(arrays),
        lambda X, *asking: cc.neighbors(X, count, *asking, metric=metric).distances,
        {"faiss": lambda *given: faiss_search(*given, count=count, metric=metric)[0]},
        value=lambda distances: distances if metric == "cosine" else distances**2,
        tolerance=1e-4,
    )


def knn_accuracy(n, d, queries):
    def script(X, labels, asking, truth):
        distances, indices = faiss_search(X, asking, metric="cosine")
        votes, rows = np.zeros((queries, 100)), np.arange(queries)[:, None]
        np.add.at(votes, (rows, np.asarray(labels)[indices]), np.exp(-distances / 0.07))
        return np.mean(votes.argmax(axis=1) == truth)

    X = embeddings(n + queries, d, kind="decaying")
    labels = (X[:, :100] * np.arange(1, min(d, 100) + 1) ** 0.6).argmax(axis=1)
    arrays = X[:n], labels[:n], X[n:], labels[n:]
    return Trial(arrays, cc.knn_accuracy, {"faiss and NumPy": script}, tolerance=2e-3)


def heads(n, d, count=10):
    def script(X, labels):
        indices = faiss_search(X, count=10)[1]
        return [np.mean(row[indices] == row[:, None]) for row in np.asarray(labels)]

    X = embeddings(n, d)
    arrays = X, np.stack([X[:, head : head + 10].argmax(axis=1) for head in range(count)])
    peers = {"faiss and NumPy": script}
    return Trial(
        arrays, lambda X, a: cc.neighbor_purity_score(X, np.asarray(a)), peers, tolerance=1e-3
    )


def rank(n, d, prepare=lambda X: X):
    def by_torch(X):
        import torch

        return np.exp(entropy(torch.linalg.svdvals(X).double().cpu()))

    peers = {"NumPy": lambda X: np.exp(entropy(np.linalg.svdvals(X))), "torch": by_torch}
    return Trial((prepare(embeddings(n, d)),), cc.effective_rank, peers, tolerance=1e-3)


def alone(trial):
    """At these sizes the question is memory, and a peer would take minutes."""
    trial.peers = {}
    return trial


CASES = [
    *(
        Case(f"target/kmeans {n:,}×{d} k={k:,}, {kind}", partial(kmeans, n, d, k, kind), target=2)
        for n, d, k in [(50_000, 256, 1000), (20_000, 384, 500), (50_000, 128, 100)]
        for kind in ("overlapping", "decaying")
    ),
    Case("target/neighbors 20,000×128", partial(neighbors, 20_000, 128), target=2),
    Case(
        "target/neighbors 20,000×128, queries", partial(neighbors, 20_000, 128, 20_000), target=1.2
    ),
    *(
        case
        for size, n, d in [("small", 500, 32), ("usual", 10_000, 512), ("large", 100_000, 64)]
        for case in (
            Case(f"{size}/neighbors {n:,}×{d}, cosine", partial(neighbors, n, d, metric="cosine")),
            Case(f"{size}/knn_accuracy {n:,}×{d}", partial(knn_accuracy, n, d, n // 5)),
            Case(f"{size}/neighbor_purity {n:,}×{d}, 10 heads", partial(heads, n, d)),
            Case(f"{size}/effective_rank {n:,}×{d}", partial(rank, n, d)),
            Case(
                f"{size}/kmeans {n:,}×{d} k=50, cosine", partial(kmeans, n, d, 50, metric="cosine")
            ),
        )
    ),
    *(
        Case(f"shape/kmeans 50,000×128 k=100, {kind}", partial(kmeans, 50_000, 128, 100, kind))
        for kind in ("tight", "flat")
    ),
    Case("shape/neighbors d=2", partial(neighbors, 20_000, 2)),
    Case("shape/neighbors 200 of 20,000", partial(neighbors, 20_000, 128, count=200)),
    Case("shape/neighbors 10 queries", partial(neighbors, 500_000, 128, 10)),
    Case(
        "shape/neighbors sorted",
        partial(neighbors, 20_000, 8, prepare=lambda X: X[X[:, 0].argsort()]),
    ),
    Case("shape/neighbors binary", partial(neighbors, 20_000, 64, prepare=np.sign)),
    Case("shape/effective_rank collapsed", partial(rank, 50_000, 256, lambda X: X[:, :4] @ X[:4])),
    Case("memory/neighbors 200,000×128", lambda: alone(neighbors(200_000, 128, metric="cosine"))),
    Case("memory/kmeans 1,000,000×128 k=1,000", lambda: alone(kmeans(10**6, 128, 1000))),
]
