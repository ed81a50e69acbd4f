"""Which index to watch without labels: python -m benchmarks.watching [FILE.npz].

heads     twelve linear heads learn SCAN's loss on each embedding, and each index picks one
collapse  each embedding is projected on its first principal axes, and clustered by k-means

It uses scikit-learn's digits, and the sets in FILE, whose keys are NAME/X and NAME/y.
"""

import sys

import numpy as np
import torch
from scipy.stats import spearmanr
from sklearn.datasets import load_digits

import concordant as cc

HEADS, SEEDS, STEPS = 12, 5, 150
PICKERS = [
    "neighbor_modularity",
    "neighbor_purity",
    "silhouette",
    "calinski_harabasz",
    "davies_bouldin",
    "mean_confidence",
]
WATCHED = ["effective_rank", "silhouette", "neighbor_modularity"]


def data_sets(paths):
    X, y = load_digits(return_X_y=True)
    X = X - X.mean(axis=0)
    yield X / np.linalg.norm(X, axis=1, keepdims=True), y
    for stored in map(np.load, paths):
        names = [key.removesuffix("/X") for key in stored if key.endswith("/X")]
        yield from ((stored[f"{name}/X"].astype(float), stored[f"{name}/y"]) for name in names)


def scan_heads(X, k, seed):
    """Memberships (heads, n, k): an object and a neighbour agree, and all clusters are used."""
    torch.manual_seed(seed)
    X = torch.as_tensor(X, dtype=torch.float32)
    partners = cc.neighbors(X, 20, metric="cosine").indices
    weights = torch.randn(HEADS, X.shape[1], k, requires_grad=True)
    optimizer = torch.optim.Adam([weights], lr=0.3)
    for _ in range(STEPS):
        batch = torch.randint(len(X), (256,))
        pairs = torch.stack([batch, partners[batch, torch.randint(20, batch.shape)]])
        p, q = (X[pairs][:, None] @ weights).softmax(-1)
        consistency = (p * q).sum(-1).clamp(min=1e-8).log().mean(-1)
        balance = torch.special.entr(p.mean(1).clamp(min=1e-8)).sum(-1)
        optimizer.zero_grad()
        (-consistency - 5 * balance).sum().backward()
        optimizer.step()
    return (X @ weights).softmax(-1).detach().numpy()


def heads(sets):
    lost, correlations = {name: [] for name in [*PICKERS, "any head"]}, {}
    for X, y in sets:
        for seed in range(SEEDS):
            shares = scan_heads(X, len(np.unique(y)), seed)
            accuracy = 100 * cc.clustering_accuracy(y, shares)
            lost["any head"].append(accuracy.max() - accuracy.mean())
            for name, scores in cc.evaluate(X, shares, PICKERS, metric="cosine").items():
                scores = scores if cc.index(name).direction == "higher" else -scores
                lost[name].append(accuracy.max() - accuracy[scores.argmax()])
                correlations.setdefault(name, []).append(spearmanr(scores, accuracy).statistic)
    print(
        "| Pick by | Points of accuracy lost: mean | Worst | Rank correlation |\n|---|--:|--:|--:|"
    )
    for name, points in lost.items():
        correlation = np.nanmean(correlations.get(name, 0))
        print(f"| {name} | {np.mean(points):.1f} | {max(points):.1f} | {correlation:.2f} |")


def collapse(sets):
    print(f"\n| Axes kept | Accuracy | {' | '.join(WATCHED)} |\n|---|--:|--:|--:|--:|")
    for kept in (None, 8, 2, 1):
        rows = []
        for X, y in sets:
            axes = np.linalg.svd(X, full_matrices=False)[2][:kept]
            projected = X @ axes.T @ axes
            labels = cc.kmeans(projected, len(np.unique(y)), rng=0).labels
            scores = cc.evaluate(projected, labels, WATCHED)
            rows.append([cc.clustering_accuracy(y, labels), *scores.values()])
        print(f"| {kept or 'All'} | {' | '.join(f'{x:.2f}' for x in np.mean(rows, axis=0))} |")


if __name__ == "__main__":
    torch.set_num_threads(1)
    every = list(data_sets(sys.argv[1:]))
    heads(every)
    collapse(every)
