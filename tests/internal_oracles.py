"""The internal indices by their definitions, on whole distance matrices in float64."""

import numpy as np
from scipy.spatial.distance import cdist

METRICS = ["euclidean", "sqeuclidean", "cosine", "manhattan", "precomputed"]


def blobs(rng, sizes, d, spacing=3.0):
    """Shuffled points and their labels, which leave gaps."""
    codes = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    centres = spacing * rng.normal(size=(len(sizes), d))
    return centres[codes] + rng.normal(size=(len(codes), d)), 2 * codes + 1


def distances(X, metric="euclidean"):
    X = np.asarray(X, dtype=float)
    if metric == "precomputed":
        return X
    D = cdist(X, X, {"manhattan": "cityblock"}.get(metric, metric))
    D[np.isnan(D)] = 1  # The cosine distance from a row of zeros.
    np.fill_diagonal(D, 0)
    return D


def silhouettes(D, labels):
    values = np.zeros(len(D))
    for i, label in enumerate(labels):
        if (own := labels == label).sum() > 1:
            a = D[i, own].sum() / (own.sum() - 1)
            b = min(D[i, labels == other].mean() for other in set(labels) - {label})
            values[i] = (b - a) / max(a, b) if max(a, b) else 0
    return values


def of_distances(D, labels):
    pairs = np.triu_indices(len(D), 1)
    gaps, together = D[pairs], (labels[:, None] == labels)[pairs]
    return {
        "silhouette": silhouettes(D, labels).mean(),
        "dunn": gaps[~together].min() / gaps[together].max(),
        "incidence_correlation": np.corrcoef(gaps, together)[0, 1],
    }


def of_centroids(X, labels):
    X = np.asarray(X, dtype=float)
    X = X - X[0]
    groups = [X[labels == label] for label in np.unique(labels)]
    n, k, centres = len(X), len(groups), np.array([group.mean(0) for group in groups])
    within = sum(((group - group.mean(0)) ** 2).sum() for group in groups)
    between = sum(len(group) * ((group.mean(0) - X.mean(0)) ** 2).sum() for group in groups)
    spreads = np.array([np.linalg.norm(group - group.mean(0), axis=1).mean() for group in groups])
    gaps = cdist(centres, centres) + np.diag(np.full(k, np.inf))
    return {
        "within_ss": within,
        "between_ss": between,
        "calinski_harabasz": between * (n - k) / (within * (k - 1)),
        "davies_bouldin": ((spreads[:, None] + spreads) / gaps).max(1).mean(),
        "xie_beni": within / n / gaps.min() ** 2,
    }


def xie_beni(X, U, centres=None, m=2):
    weights = U**m
    centres = weights.T @ X / weights.sum(0)[:, None] if centres is None else centres
    gaps = cdist(centres, centres, "sqeuclidean")[np.triu_indices(len(centres), 1)]
    return (weights * cdist(X, centres, "sqeuclidean")).sum() / (len(X) * gaps.min())


def fuzzy_silhouette(D, U, alpha=1):
    ordered = np.sort(U, axis=1)
    weights = (ordered[:, -1] - ordered[:, -2]) ** alpha
    return np.average(silhouettes(D, U.argmax(1)), weights=weights)
