"""How often each rule finds the number of clusters: python -m benchmarks.choosing_k [FILE ...].

A FILE is an .npz archive of labelled data sets, under the keys NAME/X and NAME/y.
"""

import argparse
import sys
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np
from scipy.spatial.distance import pdist
from sklearn import datasets
from sklearn.preprocessing import normalize, scale

import concordant as cc

LARGEST_K, LARGEST_K_OF_LABELLED = 15, 20
LEAST_SHARE_RIGHT = 0.95
RULES = ("Instability", "Its best candidate", "Finest separated", "Silhouette")


def centres(rng, k, d, nearest):
    """Random centres, the closest two of which are `nearest` standard deviations apart."""
    points = rng.normal(size=(k, d))
    return points * nearest / pdist(points).min()


def around(rng, points, sizes):
    means = np.repeat(points, sizes, axis=0)
    return means + rng.normal(size=means.shape), len(points)


def separated(rng, d, times):
    return around(rng, centres(rng, rng.integers(2, 9), d, 8), 90 * times)


def overlapping(rng, d, times):
    return around(rng, centres(rng, rng.integers(2, 7), d, 4.5), 120 * times)


def unequal(rng, d, times):
    k = rng.integers(3, 7)
    return around(rng, centres(rng, k, d, 8), np.geomspace(40, 240, k).astype(int) * times)


def nested(rng, d, times):
    groups = centres(rng, rng.integers(2, 4), d, 60)
    points = np.concatenate([group + centres(rng, rng.integers(2, 4), d, 8) for group in groups])
    return around(rng, points, 80 * times)


def uniform(rng, d, times):
    return rng.random((rng.integers(200, 721) * times, d)), None


def gaussian(rng, d, times):
    return rng.normal(size=(rng.integers(200, 721) * times, d)), None


KINDS = (separated, overlapping, unequal, nested, uniform, gaussian)
SUITE = [(kind, d) for _, d, kind in product(range(5), (2, 8, 24), KINDS)]


def synthetic(number, times=1):
    """The data and their number of clusters, or None. Numbers past the suite give fresh sets."""
    kind, d = SUITE[number % len(SUITE)]
    return kind.__name__, *kind(np.random.default_rng(number), d, times)


def as_embedding(X, classes):
    return normalize(X - X.mean(axis=0)).astype(np.float32), classes


def digit_subset(rng, k):
    X, classes = datasets.load_digits(return_X_y=True)
    kept = rng.permutation(np.flatnonzero(np.isin(classes, rng.permutation(10)[:k])))[:1000]
    return as_embedding(X[kept], classes[kept])


def mixture(rng, k, n=800, d=96):
    """Classes of unequal sizes in two families, each with a falling spectrum on axes of its own."""
    spectrum, classes = np.arange(1, d + 1) ** -0.5, rng.choice(k, n, p=rng.dirichlet([8] * k))
    means = (rng.normal(size=(k, d)) + rng.normal(size=(2, d))[np.arange(k) % 2]) * spectrum
    axes = np.linalg.qr(rng.normal(size=(k, d, d)))[0]
    shared, own = rng.normal(size=(2, n, d)) * spectrum
    return as_embedding(means[classes] + shared + np.vecmat(own, axes[classes]), classes)


def generated_collections():
    """Labelled sets that need no files."""
    rng, bundled = np.random.default_rng(16), {}
    for name in ("iris", "wine", "breast_cancer", "digits"):
        X, classes = getattr(datasets, f"load_{name}")(return_X_y=True)
        bundled |= {name: (X, classes), f"{name}, standardised": (scale(X), classes)}
    yield "scikit-learn's sets", bundled
    for title, make in ("Subsets of digits", digit_subset), ("Unit-length mixtures", mixture):
        yield title, {f"{k} classes ({i})": make(rng, k) for k in range(2, 10) for i in (1, 2)}


def collection_in(path):
    with np.load(path) as arrays:
        names = [key.removesuffix("/X") for key in arrays if key.endswith("/X")]
        if not names or any(f"{name}/y" not in arrays for name in names):
            sys.exit(f"{path} must hold data sets under the keys NAME/X and NAME/y.")
        return path.name, {name: (arrays[f"{name}/X"], arrays[f"{name}/y"]) for name in names}


def choices(X, largest, seed, with_gap):
    """The ks that each rule offers by default, where 1 is no clusters; and the labels."""
    ks = range(2, min(largest, len(X) // 2) + 1)
    result = cc.instability(X, ks, rng=seed)
    silhouettes = cc.sweep(X, ks, indices="silhouette", rng=seed).scores["silhouette"]
    offers = [
        [result.best or 1],
        result.candidates,
        [max(result.separated, default=1)],
        [ks[silhouettes.argmax()]],
    ]
    if with_gap:
        gap = cc.gap_statistic(X, [1, *ks], rng=seed).best
        offers.append([] if gap is None else [gap])
    return offers, dict(zip(ks, result.labels))


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(*names):
    print_row(*names)
    print_row(*["---"] * len(names))


def run_suite(numbers, times, **options):
    """Print how many sets each rule gets right, and return the instability's share."""
    right, misses = defaultdict(list), []
    for number in numbers:
        kind, X, k = synthetic(number, times)
        offers, _ = choices(X, LARGEST_K, **options)
        right[kind].append([(k or 1) in offer for offer in offers])
        if not right[kind][-1][0]:
            misses.append(f"set {number} ({kind}, shape {X.shape}): {offers[0][0]}, not {k or 1}")
    right["all"] = np.concatenate(list(right.values()))
    print_head("Kind", "Sets", *RULES, *["Gap"] * options["with_gap"])
    for kind, rows in right.items():
        print_row(kind, len(rows), *np.sum(rows, axis=0))
    print("\nInstability missed:", "; ".join(misses) or "none")
    return right["all"][:, 0].mean()


def run_labelled(collections, verbose, **options):
    """Print how often each rule gives the number of classes, and the ARI that it loses.

    The loss is against the k whose clustering is closest to the classes. No answer scores 0.
    """
    print_head("Data", "Sets", *RULES, *["Gap"] * options["with_gap"])
    for title, sets in collections:
        right, lost = [], []
        for name, (X, classes) in sets.items():
            offers, labels = choices(X, LARGEST_K_OF_LABELLED, **options)
            ari = {k: cc.adjusted_rand_score(classes, found) for k, found in labels.items()}
            reached = [max((ari.get(k, 0) for k in offer), default=0) for offer in offers]
            right.append([len(np.unique(classes)) in offer for offer in offers])
            lost.append(max(ari.values()) - np.array(reached))
            if verbose:
                print_row(f"{name}: {len(np.unique(classes))}", 1, *offers)
        cells = (f"{x}, {y:.3f}" for x, y in zip(np.sum(right, axis=0), np.mean(lost, axis=0)))
        print_row(title, len(sets), *cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="only these")
    parser.add_argument("--sets", nargs=2, type=int, metavar=("START", "STOP"), help="only these")
    parser.add_argument("--real", action="store_true", help="only the labelled sets of no file")
    parser.add_argument("--times", type=int, default=1, help="multiply the number of points")
    parser.add_argument("--seed", type=int, default=0, help="of the procedures, not of the data")
    parser.add_argument("--no-gap", action="store_true", help="leave out the slowest rule")
    parser.add_argument("--verbose", action="store_true", help="print each labelled set's ks")
    args = parser.parse_args()
    if args.sets and not 0 <= args.sets[0] < args.sets[1]:
        parser.error("--sets needs 0 <= START < STOP")
    options = {"seed": args.seed, "with_gap": not args.no_gap}
    is_all = not (args.files or args.sets or args.real)
    collections, share = [*map(collection_in, args.files)], 1.0
    if args.sets or is_all:
        share = run_suite(range(*args.sets or [len(SUITE)]), args.times, **options)
        print()
    if args.real or is_all:
        collections += generated_collections()
    if collections:
        run_labelled(collections, args.verbose, **options)
    return 1 if is_all and share < LEAST_SHARE_RIGHT else 0


if __name__ == "__main__":
    sys.exit(main())
