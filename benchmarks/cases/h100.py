"""The targets on one H100, and their budgets of launches, synchronisations and gigabytes."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np

import concordant as cc
from tests.samples import FAMILIES, labelings, memberships

from ..harness import Budget, Case, Trial
from . import embeddings, hard, internal, procedures, soft, streaming

_PARTS = 16


def labels_in_parts(n, k):
    """Drawn on threads, as these inputs take far longer to make than to score."""
    with ThreadPoolExecutor() as pool:
        parts = pool.map(lambda seed: labelings(n // _PARTS, k, seed=seed), range(_PARTS))
        return tuple(map(np.concatenate, zip(*parts)))


def many_labels(n, k):
    peers = hard.torchmetrics_peer("adjusted_rand_score")
    return Trial(labels_in_parts(n, k), cc.adjusted_rand_score, peers)


def many_memberships(n, k, columns):
    labels = labelings(n, k)[0]
    shares = np.empty((n, columns), np.float32)

    def fill(start):
        part = slice(start, start + 2**13)
        shares[part] = memberships(labels[part], columns, seed=start, dtype=np.float32)

    with ThreadPoolExecutor() as pool:
        list(pool.map(fill, range(0, n, 2**13)))
    return Trial((labels, shares), cc.aci_score)


def ndc_by_pdist(p, q):
    import torch

    return 1 - (torch.pdist(p, 1) - torch.pdist(q, 1)).abs().mean() / 2


def silhouette_by_tiles(X, labels):
    import torch

    sizes, values = torch.bincount(labels), []
    for tile, own in zip(X.split(8192), labels[:, None].split(8192)):
        sums = X.new_zeros(len(sizes), len(tile)).index_add_(0, labels, torch.cdist(X, tile)).T
        a = (sums.gather(1, own) / (sizes[own] - 1))[:, 0]
        b = (sums / sizes).scatter_(1, own, torch.inf).amin(1)
        values.append((b - a) / torch.maximum(a, b))
    return torch.cat(values).mean()


def silhouette(spread, n=50_000, d=128, k=10):
    arrays = procedures.labelled_blobs(n, d, k, np.float32, spread)
    return Trial(arrays, cc.silhouette_score, {"torch tiles": silhouette_by_tiles}, tolerance=1e-3)


def neighbors(n=50_000, d=128, count=20):
    def by_tiles(X):
        import torch

        tiles = (torch.cdist(tile, X).topk(count + 1, largest=False) for tile in X.split(8192))
        return torch.cat([tile.values[:, 1:] for tile in tiles])

    ours = partial(cc.neighbors, n_neighbors=count)
    X, peers = embeddings.embeddings(n, d), {"torch.topk of tiles": by_tiles}
    return Trial((X,), ours, peers, lambda found: found.distances, 1e-3)


def of_centroids(name):
    def peer(X, labels):
        from torchmetrics.functional import clustering

        return getattr(clustering, name)(X, labels)

    peers = {"torchmetrics (unchecked)": peer}
    return Trial(internal.blobs(50_000, 768, 1000), getattr(cc, name), peers)


def updates(is_soft):
    """An epoch of 196 updates. Its costs are given for one of them, without `compute`."""
    trial = streaming.external(50_000, 100, soft=is_soft)
    return replace(trial, steps=196, counted=partial(streaming.updates_only, 100))


def row(name, build, budget=None, ms=None, ratio=None, stand_in=None):
    return Case(f"h100/{name}", build, ratio, ms, budget, stand_in, cuda_only=True)


ndc = partial(soft.soft, cc.ndc_score, {"torch.pdist": ndc_by_pdist}, 50_000, tolerance=1e-4)
aci = partial(soft.soft, cc.aci_score, {}, 50_000, 10)
ari = partial(hard.ari, libraries=["torchmetrics"])
ami = partial(hard.ami, 50_000, 1000, hard.SK)
kmeans = partial(procedures.kmeans, 50_000, 128, 10, dtype=np.float32)
instability = partial(procedures.instability, d=128, timed_copies=2, dtype=np.float32)

CASES = [
    row("NDC n=50,000 k=10", partial(ndc, 10), Budget(40, 2), 5),
    row("NDC n=50,000 k=200", partial(ndc, 200), Budget(40, 2), 80),
    *(row(f"ACI n=50,000 k=10, {f}", partial(aci, f), Budget(100, 4), 30) for f in FAMILIES),
    row(
        "ACI labels n=1,281,167 k=1,000",
        partial(many_memberships, 1_281_167, 1000, 1000),
        Budget(1000, 3, 120),
        250,
        stand_in=(partial(many_memberships, 1_281_167 // 20, 1000 // 20, 1000), 20),
    ),
    row("ARI n=1,281,167 k=1,000", partial(ari, 1_281_167, 1000), Budget(30, 1), 0.4),
    row("ARI n=100,000,000 k=100", partial(many_labels, 10**8, 100), ms=5),
    row("AMI n=50,000 k=1,000", ami, Budget(100, 3), 1),
    row("AMI n=50,000 k=1,000, Zipf", partial(ami, zipf=True), Budget(250, 3), 2),
    *(
        row(
            f"permutation_test ARI n=50,000 k={k}",
            partial(hard.permutations, 50_000, k),
            Budget(150, 5, 4),
            10,
        )
        for k in (12, 100)
    ),
    row("permutation_test ACI n=2,000 k=10", partial(soft.permutations, 2000, 10), ms=15),
    row(
        "permutation_test ACI labels n=50,000 k=10",
        partial(soft.permutations_against_labels, 50_000, 10),
        ms=120,
        stand_in=(partial(soft.permutations_against_labels, 5000, 10), 10),
    ),
    row("silhouette n=50,000 d=128", partial(silhouette, 1), Budget(300, 8, 5), 30),
    row("silhouette n=50,000 d=128, tight", partial(silhouette, 30), Budget(300, 8, 5), 30),
    row("neighbors n=50,000 d=128", neighbors, Budget(500, 8), ratio=2),
    *(
        row(f"{name} n=50,000 d=768 k=1,000", partial(of_centroids, name), Budget(120, 4, 2), 2)
        for name in ("davies_bouldin_score", "calinski_harabasz_score")
    ),
    row("kmeans n=50,000 d=128 k=10", kmeans, Budget(800, 30, 5), 10),
    row(
        "instability n=50,000 d=128",
        partial(instability, 50_000),
        Budget(50_000, 2000, 600),
        ratio=100,
        stand_in=(partial(instability, 10_000), 5),
    ),
    row(
        "ndc_loss 1,024×100",
        partial(streaming.loss_trial, "ndc_loss", 1024, 100),
        Budget(100, 2, 0.5),
        1,
    ),
    row(
        "aci_loss 1,024×100",
        partial(streaming.loss_trial, "aci_loss", 1024, 100),
        Budget(250, 3, 1),
        2,
    ),
    row("ExternalScores, labels", partial(updates, False), Budget(2, 0), ratio=2),
    row("ExternalScores, memberships", partial(updates, True), Budget(8, 0), ratio=2),
]
