"""Baselines for the comparison indices that no peer library has: what a user would write."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import pdist
from sklearn import metrics
from sklearn.metrics.cluster import contingency_matrix


def distances(x):
    x = np.asarray(x)
    return pdist(x, "cityblock") / 2 if x.ndim == 2 else pdist(x[:, None], "hamming")


def ndc(p, q):
    return 1 - np.abs(pdist(p, "cityblock") - pdist(q, "cityblock")).mean() / 2


def aci(p, q):
    x, y = distances(p), distances(q)
    observed = np.abs(x - y).mean()
    x.sort()
    y.sort()
    running, below = np.append(0, np.cumsum(y)), np.searchsorted(y, x)
    expected = (x * (2 * below - len(y)) + running[-1] - 2 * running[below]).mean() / len(y)
    return 1 - observed / expected


def aci_by_shuffling(p, q, shuffles):
    """The published method, which estimates the expectation."""
    x, y, rng = distances(p), distances(q), np.random.default_rng(0)
    chance = np.mean([np.abs(x - rng.permutation(y)).mean() for _ in range(shuffles)])
    return 1 - np.abs(x - y).mean() / chance


def permuted_scores(score, a, b, draws):
    rng, b = np.random.default_rng(0), np.asarray(b)
    return [score(a, b[rng.permutation(len(b))]) for _ in range(draws)]


def permuted_disagreements(p, q, draws):
    x = distances(p)
    return permuted_scores(lambda _, moved: np.abs(x - distances(moved)).mean(), p, q, draws)


def accuracy(a, b):
    table = contingency_matrix(a, b)
    return table[linear_sum_assignment(table, maximize=True)].sum() / len(a)


def paper_report(a, b):
    scores = metrics.normalized_mutual_info_score, metrics.adjusted_rand_score
    return [f(a, b) for f in (accuracy, *scores, metrics.adjusted_mutual_info_score)]


def purity(a, b):
    return contingency_matrix(a, b, sparse=True).max(axis=0).sum() / len(a)


def pair_counts(a, b):
    return metrics.pair_confusion_matrix(a, b).ravel()[::-1] // 2


def pair_jaccard(a, b):
    counts = pair_counts(a, b)
    return counts[0] / counts[:3].sum()


def morey_agresti(a, b):
    table = contingency_matrix(a, b).astype(float)
    cells, rows, cols = ((x**2).sum() for x in (table, table.sum(1), table.sum(0)))
    chance = rows * cols / len(a) ** 2
    return (cells - chance) / ((rows + cols) / 2 - chance)


def variation_of_information(a, b):
    table = contingency_matrix(a, b, sparse=True)
    joint = table.data / len(a)
    return -(joint * np.log(joint)).sum() - metrics.mutual_info_score(None, None, contingency=table)


def expected_mutual_info(a, b):
    return metrics.cluster.expected_mutual_information(
        contingency_matrix(a, b, sparse=True), len(a)
    )


def incidence(labels):
    labels = np.asarray(labels)
    return labels[:, None] == labels


def soft_table(p, q):
    return np.asarray(p, float).T @ np.asarray(q, float)


def fuzzy_counts(p, q, method):
    """From n×n matrices, as the definitions read."""
    p, q = np.asarray(p), np.asarray(q)
    if method == "hullermeier":
        u, v = 1 - distances(p), 1 - distances(q)
        agree = 1 - np.abs(u - v)
        degrees = agree * u * v, np.maximum(u - v, 0), np.maximum(v - u, 0), agree * (1 - u * v)
        return [degree.sum() for degree in degrees]
    bonds, join = (
        (_campello_bonds, np.minimum) if method == "campello" else (_inner_bonds, np.multiply)
    )
    degrees = [join(x, y) for x in bonds(p) for y in bonds(q)]
    return [(degree.sum(dtype=float) - degree.trace(dtype=float)) / 2 for degree in degrees]


def _inner_bonds(x):
    same = x @ x.T
    return same, 1 - same


def _campello_bonds(x):
    same = different = np.zeros((len(x), len(x)), x.dtype)
    for c in range(x.shape[1]):
        same = np.maximum(same, np.minimum.outer(x[:, c], x[:, c]))
        rival = np.delete(x, c, axis=1).max(axis=1)
        different = np.maximum(different, np.minimum.outer(x[:, c], rival))
    return same, different


def frobenius_rand(p, q):
    bonds = [np.asarray(x, float) @ np.asarray(x, float).T for x in (p, q)]
    first, second = (x * (x.sum() / (x * x).sum()) for x in bonds)
    return 1 - ((first - second) ** 2).sum() / (len(p) * (len(p) - 1))
