"""Data with known clusters, and clusterers whose answers are known."""

import numpy as np

import concordant as cc
from concordant._backend.placement import to_host


def ring_of_blobs(k, size=30, d=2, radius=12.0, seed=0):
    """Unit blobs on a circle, and their labels."""
    labels = np.repeat(np.arange(k), size)
    X = np.random.default_rng(seed).normal(size=(k * size, d))
    angles = 2 * np.pi * labels / k
    X[:, :2] += radius * np.column_stack([np.cos(angles), np.sin(angles)])
    return X, labels


def by_rank(X, k):
    """Equal slices along the first feature."""
    first = to_host(X)[:, 0]
    return np.argsort(np.argsort(first)) * k // len(first)


def within_sum(X, labels):
    return sum(((X[labels == c] - X[labels == c].mean(axis=0)) ** 2).sum() for c in set(labels))


class Recorder:
    """A clusterer that keeps what it was given and what it answered, by parameter."""

    def __init__(self, cluster=by_rank):
        self.cluster, self.calls = cluster, {}

    def __call__(self, X, param):
        answer = self.cluster(X, param)
        self.calls.setdefault(param, []).append((to_host(X).copy(), answer))
        return answer


def null_sets(X, count=40, **options):
    """The sets that `monte_carlo_test` draws, one kind after the other."""
    recorder = Recorder()
    cc.monte_carlo_test(X, 2, cluster=recorder, n_resamples=count, rng=0, **options)
    return np.stack([data for data, _ in recorder.calls[2][1:]])
