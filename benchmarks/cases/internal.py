"""Internal indices, `evaluate` and `scorer`."""

from functools import partial

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist, pdist, squareform
from scipy.special import entr, softmax
from sklearn import metrics
from sklearn.cluster import KMeans

import concordant as cc

from ..harness import Case, Trial


def blobs(n, d, k, dtype="float32", skewed=False):
    rng = np.random.default_rng(0)
    shares = 1 / np.arange(1, k + 1) if skewed else np.ones(k)
    labels = rng.choice(k, n, p=shares / shares.sum())
    X = rng.standard_normal((n, d), dtype="float32")
    X += rng.standard_normal((k, d), dtype="float32")[labels]
    return X.astype(dtype, copy=False), labels


def soft_blobs(n, d, k):
    X, labels = blobs(n, d, k)
    logits = np.random.default_rng(1).normal(size=(n, k)) + 3 * (labels[:, None] == np.arange(k))
    return X, softmax(logits, axis=1).astype("float32")


def beside_scikit_learn(name, n, d, k, metric=None, peer_n=None, **data):
    """With `peer_n`, the quadratic peer is timed on that many objects, and scaled up."""
    options = {"metric": metric} if metric else {}
    X, labels = blobs(n, d, k, **data)
    X = squareform(pdist(X)) if metric == "precomputed" else X

    def peer(X, labels):
        return getattr(metrics, name)(X[:peer_n], labels[:peer_n], **options)

    return Trial(
        (X, labels),
        partial(getattr(cc, name), **options),
        {"scikit-learn": peer},
        tolerance=None if peer_n else 1e-3,
        peer_scale=(n / peer_n) ** 2 if peer_n else 1,
    )


def documents(n, d, k, words):
    """Like TF-IDF: half of each row's words are from its topic's part of the vocabulary."""
    rng = np.random.default_rng(0)
    labels, shape = rng.integers(k, size=n), (n, words // 2)
    topical = labels[:, None] * (d // k) + rng.integers(d // k, size=shape)
    columns = np.hstack([topical, rng.integers(d, size=shape)]).ravel().astype("int32")
    rows = np.repeat(np.arange(n, dtype="int32"), words)
    X = csr_array((rng.random(n * words, dtype="float32"), (rows, columns)), shape=(n, d))
    # Only the labels go through the interface under test.
    ours, peer = (partial(x.silhouette_score, X, metric="cosine") for x in (cc, metrics))
    return Trial((labels,), ours, {"scikit-learn": peer}, tolerance=1e-3)


def alone(function, *sizes, **options):
    return Trial(blobs(*sizes), partial(function, **options))


def sums_by_numpy(X, labels):
    X, labels = np.asarray(X, dtype=float), np.asarray(labels)
    within = sum(((x - x.mean(0)) ** 2).sum() for x in (X[labels == c] for c in np.unique(labels)))
    total = ((X - X.mean(0)) ** 2).sum()
    return within, total - within, total


def pairs_by_scipy(X, labels):
    return pdist(X), pdist(np.asarray(labels)[:, None]) == 0


def dunn_by_scipy(X, labels):
    gaps, together = pairs_by_scipy(X, labels)
    return gaps[~together].min() / gaps[together].max()


def correlation_by_scipy(X, labels):
    return np.corrcoef(*pairs_by_scipy(X, labels))[0, 1]


def defaults_by_scikit_learn(X, labels):
    scores = metrics.calinski_harabasz_score(X, labels), metrics.davies_bouldin_score(X, labels)
    return *sums_by_numpy(X, labels)[:2], *scores


def xie_beni_by_scipy(X, U):
    weights = np.asarray(U, dtype=float) ** 2
    centres = weights.T @ np.asarray(X) / weights.sum(0)[:, None]
    compactness = (weights * cdist(X, centres, "sqeuclidean")).mean(0).sum()
    return compactness / pdist(centres, "sqeuclidean").min()


def fuzzy_silhouette_by_scikit_learn(X, U):
    ordered = np.sort(U, axis=1)
    values = metrics.silhouette_samples(X, np.argmax(U, axis=1))
    return np.average(values, weights=ordered[:, -1] - ordered[:, -2])


def usage_by_numpy(U):
    sizes = np.bincount(np.argmax(U, axis=1))
    return np.exp(entr(sizes / len(U)).sum()), np.max(U, axis=1).mean()


def of_labels(function, name, peer):
    return lambda n, d, k: Trial(blobs(n, d, k), function, {name: peer}, tolerance=1e-3)


def of_both(function, name, peer):
    return lambda n, d, k: Trial(soft_blobs(n, d, k), function, {name: peer}, tolerance=1e-3)


def of_memberships(function, peer, **options):
    return lambda n, d, k: Trial(
        soft_blobs(n, 1, k)[1:], function, {"NumPy": peer}, tolerance=1e-3, **options
    )


def scoring(n, d, k):
    X, _ = blobs(n, d, k)
    X = X.astype(float)  # As a list is, which a float32 model would refuse.
    model = KMeans(k, n_init=1, max_iter=3, random_state=0).fit(X[:2000])

    def peer(X):
        return metrics.calinski_harabasz_score(X, model.predict(X))

    ours = partial(cc.scorer("calinski_harabasz"), model)
    return Trial((X,), ours, {"scikit-learn": peer}, tolerance=1e-3)


silhouette = partial(beside_scikit_learn, "silhouette_score")
davies_bouldin = partial(beside_scikit_learn, "davies_bouldin_score")
calinski_harabasz = partial(beside_scikit_learn, "calinski_harabasz_score")

LINEAR = {
    "sum_of_squares": of_labels(cc.sum_of_squares, "NumPy", sums_by_numpy),
    "calinski_harabasz_score": calinski_harabasz,
    "davies_bouldin_score": davies_bouldin,
    "evaluate": of_labels(cc.evaluate, "scikit-learn", defaults_by_scikit_learn),
    "scorer": scoring,
    "xie_beni_score": of_both(cc.xie_beni_score, "SciPy", xie_beni_by_scipy),
    "partition_coefficient": of_memberships(
        cc.partition_coefficient, lambda U: np.square(U).sum(1).mean()
    ),
    "partition_entropy": of_memberships(cc.partition_entropy, lambda U: entr(U).sum(1).mean()),
    "cluster_usage": of_memberships(
        cc.cluster_usage,
        usage_by_numpy,
        value=lambda usage: (usage.effective_clusters, usage.mean_confidence),
    ),
}
QUADRATIC = {
    "silhouette_score": silhouette,
    "silhouette_samples": partial(beside_scikit_learn, "silhouette_samples"),
    "fuzzy_silhouette_score": of_both(
        cc.fuzzy_silhouette_score, "scikit-learn", fuzzy_silhouette_by_scikit_learn
    ),
    "dunn_score": of_labels(cc.dunn_score, "SciPy", dunn_by_scipy),
    "incidence_correlation": of_labels(cc.incidence_correlation, "SciPy", correlation_by_scipy),
}

CASES = [
    Case("target/silhouette n=20,000 d=128", partial(silhouette, 20_000, 128, 10), 5),
    Case(
        "target/silhouette n=50,000 d=128 k=15,000",
        partial(silhouette, 50_000, 128, 15_000, peer_n=10_000),
        5,
    ),
    *(
        Case(
            f"target/silhouette {metric} n=1,000,000 d=64 k=100",
            partial(alone, cc.silhouette_score, 1_000_000, 64, 100, metric=metric),
        )
        for metric in ("cosine", "sqeuclidean")
    ),
    Case(
        "target/silhouette cosine sparse n=20,000 d=50,000",
        partial(documents, 20_000, 50_000, 20, 100),
        20,
    ),
    *(
        Case(f"target/{name} n={n:,} d=32 k={k:,}", partial(build, n, 32, k), 5)
        for name, build in (
            ("davies_bouldin", davies_bouldin),
            ("calinski_harabasz", calinski_harabasz),
        )
        for n, k in ((500_000, 1_000), (100_000, 15_000))
    ),
    *(
        Case(f"{group}/{name} n={n:,}", partial(build, n, 32, 10))
        for builds, sizes in ((LINEAR, (200, 50_000, 500_000)), (QUADRATIC, (200, 2_000, 10_000)))
        for name, build in builds.items()
        for group, n in zip(("small", "usual", "large"), sizes)
    ),
    Case("shape/silhouette d=2", partial(silhouette, 8_000, 2, 10)),
    Case("shape/silhouette d=768", partial(silhouette, 6_000, 768, 10)),
    Case("shape/silhouette float64", partial(silhouette, 8_000, 128, 10, dtype="float64")),
    Case("shape/silhouette Zipf sizes", partial(silhouette, 8_001, 64, 500, skewed=True)),
    Case("shape/silhouette manhattan", partial(silhouette, 5_000, 32, 10, "manhattan")),
    Case("shape/silhouette precomputed", partial(silhouette, 5_000, 8, 10, "precomputed")),
    Case("shape/davies_bouldin d=2", partial(davies_bouldin, 500_000, 2, 3)),
    Case("shape/davies_bouldin d=768", partial(davies_bouldin, 30_000, 768, 1_000)),
    Case(
        "shape/calinski_harabasz float16", partial(calinski_harabasz, 100_000, 64, 10, dtype="f2")
    ),
    Case("shape/evaluate all", partial(alone, cc.evaluate, 10_000, 64, 10, indices="all")),
]
