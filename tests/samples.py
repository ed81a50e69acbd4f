"""Seeded partitions for tests and benchmarks."""

import numpy as np
from scipy.special import softmax

FAMILIES = ("trained", "near-crisp", "near-uniform", "flat", "votes", "collapsed", "smoothed")


def labelings(n, k, clusters=None, seed=0, zipf=False, agreement=0.7):
    """True labels, and predicted ones that mostly follow them."""
    rng = np.random.default_rng(seed)

    def draw(size):
        weights = 1 / np.arange(1, size + 1) if zipf else np.ones(size)
        return rng.choice(size, n, p=weights / weights.sum())

    clusters = clusters or k
    true = draw(k)
    split = true + k * rng.integers(max(1, clusters // k), size=n)
    return true, np.where(rng.random(n) < agreement, split % clusters, draw(clusters))


def memberships(labels, k, family="trained", seed=0, dtype=np.float64):
    """What a model of some family might output for objects with these labels."""
    rng, n = np.random.default_rng(seed), len(labels)
    guess = np.where(rng.random(n) < 0.85, labels % k, rng.integers(k, size=n))
    gap, noise = {
        "near-crisp": (18, 3),
        "near-uniform": (0.01, 0.005),
        "flat": (0, 1),
        "collapsed": (0, 0.5),
        "smoothed": (np.log(9 * k) + seed / 100, 0),
    }.get(family, (4, 1))
    logits = rng.standard_normal((n, k), dtype=dtype) * dtype(noise)
    logits[np.arange(n), guess] += gap
    if family == "collapsed":
        logits[:, 0] += 12
        logits[seed % n, 1] += 30
    shares = softmax(logits, axis=1)
    if family == "votes":
        shares = rng.multinomial(7, softmax(logits.astype(float), axis=1)) / 7
    return shares.astype(dtype, copy=False)


def soft_pair(n, k, clusters=None, family="trained", dtype=np.float64):
    labels = np.random.default_rng(0).integers(k, size=n)
    return memberships(labels, k, family, 1, dtype), memberships(
        labels, clusters or k, family, 2, dtype
    )
