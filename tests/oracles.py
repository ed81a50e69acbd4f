"""The comparison indices straight from their definitions, with no thought for speed."""

from collections import Counter
from fractions import Fraction
from itertools import combinations, permutations
from math import comb, fsum, log

import numpy as np
from scipy.spatial.distance import pdist


def as_memberships(x):
    x = np.asarray(x)
    if x.ndim == 1:
        return (x[:, None] == np.unique(x)).astype(float)
    x = x.astype(float)
    return x / x.sum(axis=1, keepdims=True)


def pair_counts(a, b):
    kinds = Counter((a[i] == a[j], b[i] == b[j]) for i, j in combinations(range(len(a)), 2))
    return kinds[True, True], kinds[True, False], kinds[False, True], kinds[False, False]


def adjusted_rand(a, b):
    """In exact arithmetic."""
    a, b = np.asarray(a).tolist(), np.asarray(b).tolist()
    both, in_a, in_b = (sum(comb(m, 2) for m in Counter(x).values()) for x in (zip(a, b), a, b))
    chance = Fraction(in_a * in_b, comb(len(a), 2))
    return float((both - chance) / (Fraction(in_a + in_b, 2) - chance))


def expected_mutual_info(row_totals, col_totals):
    """With exact hypergeometric probabilities."""
    n = sum(row_totals)
    return fsum(
        comb(r, v) * comb(n - r, c - v) / comb(n, c) * v / n * log(n * v / (r * c))
        for r in row_totals
        for c in col_totals
        for v in range(max(1, r + c - n), min(r, c) + 1)
    )


def best_matching_total(table):
    table = table if len(table) <= table.shape[1] else table.T
    rows = range(len(table))
    return max(table[rows, cols].sum() for cols in permutations(range(table.shape[1]), len(table)))


def distances(x):
    return pdist(as_memberships(x), "cityblock") / 2


def ndc(a, b):
    return 1 - np.abs(distances(a) - distances(b)).mean()


def concordance(a, b):
    """NDC, its mean over all pairs of pairs, and ACI."""
    x, y = distances(a), distances(b)
    observed = np.abs(x - y).mean()
    x, y = np.sort(x), np.sort(y)
    running, below = np.append(0, np.cumsum(y, dtype=np.longdouble)), np.searchsorted(y, x)
    expected = float((x * (2 * below - len(y)) + running[-1] - 2 * running[below]).mean() / len(y))
    return 1 - observed, 1 - expected, 1 - observed / expected


def over_all_permutations(index, a, b):
    return np.array([index(a, b[list(order)]) for order in permutations(range(len(b)))])


def fuzzy_pair_counts(a, b, method, t_norm="min"):
    p, q = as_memberships(a), as_memberships(b)
    if method == "anderson":
        table, n = p.T @ q, len(p)
        both, in_p, in_q = ((x * (x - 1)).sum() / 2 for x in (table, table.sum(1), table.sum(0)))
        return both, in_p - both, in_q - both, n * (n - 1) / 2 - in_p - in_q + both
    t = np.minimum if t_norm == "min" else np.multiply

    def same_and_different(x, y):
        if method == "campello":
            joint = t.outer(x, y)
            return joint.diagonal().max(), joint[~np.eye(len(x), dtype=bool)].max()
        if method == "hullermeier":
            same = 1 - np.abs(x - y).sum() / 2
        else:
            same = x @ y / (np.linalg.norm(x) * np.linalg.norm(y) if method == "brouwer" else 1)
        return same, 1 - same

    counts = np.zeros(4)
    for i, j in combinations(range(len(p)), 2):
        (u, not_u), (v, not_v) = same_and_different(p[i], p[j]), same_and_different(q[i], q[j])
        if method == "hullermeier":
            w = 1 - abs(u - v)
            counts += w * u * v, max(u - v, 0), max(v - u, 0), w * (1 - u * v)
        else:
            join = t if method == "campello" else np.multiply
            counts += join(u, v), join(u, not_v), join(not_u, v), join(not_u, not_v)
    return counts


def frobenius_rand(a, b):
    """As a fraction, from the n×n bonding matrices."""

    def bonds(x):
        x = np.vectorize(Fraction, otypes=[object])(as_memberships(x))
        matrix = x @ x.T
        return matrix * (matrix.sum() / (matrix * matrix).sum())

    return 1 - ((bonds(a) - bonds(b)) ** 2).sum() / (len(a) * (len(a) - 1))
