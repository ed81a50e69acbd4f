"""k-means and the procedures built on it, beside loops over scikit-learn."""

import math
from functools import partial
from itertools import combinations

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, calinski_harabasz_score, davies_bouldin_score

import concordant as cc

from ..harness import Case, Trial
from ..release import release


def labelled_blobs(n, d, k, dtype=np.float64, spread=4.0, skew=0.0):
    rng = np.random.default_rng(0)
    shares = np.arange(1.0, k + 1) ** -skew
    centers = rng.normal(scale=spread, size=(k, d))
    labels = rng.choice(k, n, p=shares / shares.sum())
    return (centers[labels] + rng.normal(size=(n, d))).astype(dtype), labels


def blobs(*sizes, **options):
    return labelled_blobs(*sizes, **options)[0]


def fit(X, k, n_init=10):
    return KMeans(k, n_init=n_init, random_state=0).fit(X)


def kmeans(n, d, k, n_init=10, prepare=lambda X: X, **options):
    X = prepare(blobs(n, d, k, **options))
    peers = {"scikit-learn": lambda X: fit(X, k, n_init)}
    return Trial((X,), lambda X: cc.kmeans(X, k, n_init, rng=0), peers, tolerance=None)


def kmeans_inertia():
    """Fails unless the inertia is within 1% of scikit-learn's, on average over these data."""
    shapes = [(2000, d, k) for d in (2, 8, 32) for k in (3, 10, 30)]
    kinds = [{}, {"spread": 1.0}, {"spread": 0.0}, {"skew": 1.5}]
    sets = [(blobs(*shape, **kind), shape[2]) for shape in shapes for kind in kinds]

    def mean_log(inertia):
        return np.mean([np.log(float(inertia(X, k))) for X, k in sets])

    # The harness allows a tolerance relative to the peer's value too, so that is made 0.
    theirs = mean_log(lambda X, k: fit(X, k).inertia_)
    return Trial(
        (),
        lambda: mean_log(lambda X, k: cc.kmeans(X, k, rng=0).inertia) - theirs,
        {"scikit-learn": lambda: mean_log(lambda X, k: fit(X, k).inertia_) - theirs},
        tolerance=0.01,
    )


def kmeans_batch():
    X = blobs(100_000, 4, 5).reshape(200, 500, 4)
    peers = {"scikit-learn": lambda X: [fit(one, 5) for one in X[:50]]}
    return Trial((X,), lambda X: cc.kmeans(X, 5, rng=0), peers, tolerance=None, peer_scale=4)


def null_sets(X, count):
    """The peers' null sets are all plain boxes, which errs in their favour."""
    X, rng = np.asarray(X), np.random.default_rng(0)
    return (rng.uniform(X.min(axis=0), X.max(axis=0), X.shape) for _ in range(count))


def monte_carlo(n, d, k, timed_sets):
    X = np.random.default_rng(0).uniform(0.2, 0.8, (n, d))
    return Trial(
        (X,),
        lambda X: cc.monte_carlo_test(X, k, rng=0),
        {"scikit-learn loop": lambda X: [fit(Z, k).inertia_ for Z in null_sets(X, timed_sets)]},
        tolerance=None,
        peer_scale=1001 / timed_sets,
    )


def sweep(n, d):
    ks = range(2, 11)

    def loop(X):
        fits = [fit(X, k) for k in ks]
        indices = calinski_harabasz_score, davies_bouldin_score
        return [[index(X, model.labels_) for index in indices] for model in fits]

    ours = partial(cc.sweep, params=ks, rng=0)
    return Trial((blobs(n, d, 6),), ours, {"scikit-learn loop": loop}, tolerance=None)


def gap(n, d, timed_sets):
    ks = range(1, 9)

    def pooled_distances(Z, k):
        """Of many objects, as few distances as we take."""
        labels = fit(Z, k).labels_
        parts = [Z[labels == c] for c in range(k)]
        most = n if n <= 2000 else math.isqrt(16 * n // k)
        return sum(pdist(part[:most]).mean() * (len(part) - 1) for part in parts)

    def loop(X):
        return [pooled_distances(Z, k) for Z in null_sets(X, timed_sets) for k in ks]

    return Trial(
        (blobs(n, d, 4),),
        partial(cc.gap_statistic, ks=ks, rng=0),
        {"scikit-learn loop": loop},
        tolerance=None,
        peer_scale=51 / timed_sets,
    )


def instability(n, d, timed_copies=20, dtype=np.float64):
    ks = range(2, 16)

    def loop(X):
        X, rng = np.asarray(X), np.random.default_rng(0)
        held = [rng.permutation(n) < n // 2 for _ in range(timed_copies)]
        for k in ks:
            labels = np.zeros((timed_copies, n), int)
            for row, mask in zip(labels, held):
                row[mask] = fit(X[mask], k).labels_
            for i, j in combinations(range(timed_copies), 2):
                both = held[i] & held[j]
                adjusted_rand_score(labels[i, both], labels[j, both])

    # Scaling by copies undercounts the peer's pairs, and it ranks nothing: both err in its favour.
    return Trial(
        (blobs(n, d, 6, dtype),),
        partial(cc.instability, params=ks, rng=0),
        {"scikit-learn loop": loop},
        tolerance=None,
        peer_scale=20 / timed_copies,
    )


def beside_release(d):
    ours, theirs = (partial(x.instability, params=range(2, 21), rng=0) for x in (cc, release()))
    X = blobs(1000, d, 6, spread=4 / math.sqrt(d))
    theirs(X)  # It compiles its kernels.
    return Trial((X,), ours, {"the release": theirs}, tolerance=None)


def instability_score(n):
    rng = np.random.default_rng(0)
    runs = np.where(rng.random((20, n)) < 0.2, rng.integers(10, size=(20, n)), np.arange(n) % 10)

    def loop(runs):
        import genieclust

        runs, index = np.asarray(runs), genieclust.compare_partitions.adjusted_rand_score
        return 1 - np.mean([index(a, b) for a, b in combinations(runs, 2)])

    def ours(runs):  # A data frame has a labeling in each column.
        return cc.instability_score(runs.T if hasattr(runs, "columns") else runs)

    return Trial((runs,), ours, {"genieclust loop": loop})


CASES = [
    Case("target/instability n=1,000 d=2", partial(instability, 1000, 2), target=3),
    *(
        Case(
            f"target/instability n=1,000 d={d}, release",
            partial(beside_release, d),
            0.5,
        )
        for d in (2, 8, 64)
    ),
    Case("target/monte_carlo_test n=100 d=2", partial(monte_carlo, 100, 2, 3, 500), target=10),
    Case("target/kmeans inertia within 1% on 36 sets", kmeans_inertia),
    Case("small/kmeans n=200 d=2 k=3", partial(kmeans, 200, 2, 3)),
    Case("usual/kmeans n=10,000 d=32 k=10", partial(kmeans, 10_000, 32, 10, spread=0.5)),
    Case("large/kmeans n=100,000 d=32 k=10", partial(kmeans, 100_000, 32, 10, spread=0.5)),
    Case("small/monte_carlo_test n=200 d=2", partial(monte_carlo, 200, 2, 3, 50)),
    Case("usual/monte_carlo_test n=1,000 d=8", partial(monte_carlo, 1000, 8, 5, 20)),
    Case("large/monte_carlo_test n=10,000 d=2", partial(monte_carlo, 10_000, 2, 3, 10)),
    Case("small/sweep n=200 d=2", partial(sweep, 200, 2)),
    Case("usual/sweep n=5,000 d=16", partial(sweep, 5000, 16)),
    Case("large/sweep n=50,000 d=16", partial(sweep, 50_000, 16)),
    Case("small/gap_statistic n=200 d=2", partial(gap, 200, 2, 5)),
    Case("usual/gap_statistic n=1,000 d=8", partial(gap, 1000, 8, 3)),
    Case("large/gap_statistic n=10,000 d=4", partial(gap, 10_000, 4, 1)),
    Case("small/instability n=200 d=2", partial(instability, 200, 2, 10)),
    Case("usual/instability n=1,000 d=32", partial(instability, 1000, 32, 5)),
    Case("large/instability n=10,000 d=32", partial(instability, 10_000, 32, 2, np.float32)),
    Case("small/instability_score n=200", partial(instability_score, 200)),
    Case("usual/instability_score n=50,000", partial(instability_score, 50_000)),
    Case("large/instability_score n=500,000", partial(instability_score, 500_000)),
    Case("shape/kmeans one restart", partial(kmeans, 100_000, 16, 20, 1)),
    Case(
        "shape/kmeans d=768 float32", partial(kmeans, 5000, 768, 20, dtype=np.float32, spread=0.2)
    ),
    Case("shape/kmeans k=500", partial(kmeans, 20_000, 64, 500, 1, dtype=np.float32)),
    Case("shape/kmeans skewed sizes", partial(kmeans, 20_000, 8, 20, skew=1.5)),
    Case("shape/kmeans column-major", partial(kmeans, 20_000, 16, 8, prepare=np.asfortranarray)),
    Case("shape/kmeans 200 sets", kmeans_batch),
]
