"""How often each rule finds the number of clusters: python -m benchmarks.choosing_k."""

import argparse
import sys
from collections import defaultdict
from itertools import product

import numpy as np
from scipy.spatial.distance import pdist
from sklearn import datasets
from sklearn.preprocessing import scale

import concordant as cc

LARGEST_K = 15
LEAST_SHARE_RIGHT = 0.95
RULES = ("instability", "largest stable k", "gap", "silhouette")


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


def choices(X):
    """Each rule's k with default settings, or None for no clusters."""
    ks = range(2, LARGEST_K + 1)
    gap = cc.gap_statistic(X, [1, *ks], rng=0).best
    silhouettes = cc.sweep(X, ks, indices="silhouette", rng=0).scores["silhouette"]
    result = cc.instability(X, ks, rng=0)
    by_stability = result.best, max(result.stable, default=None)
    return *by_stability, None if gap == 1 else gap, ks[silhouettes.argmax()]


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(*names):
    print_row(*names)
    print_row(*["---"] * len(names))


def run_suite(numbers, times):
    """Print how many sets each rule gets right, and return the instability's share."""
    right, misses = defaultdict(list), []
    for number in numbers:
        kind, X, k = synthetic(number, times)
        chosen = choices(X)
        right[kind].append([choice == k for choice in chosen])
        if chosen[0] != k:
            misses.append(f"set {number} ({kind}, shape {X.shape}): {chosen[0]}, not {k}")
    right["all"] = np.concatenate(list(right.values()))
    print_head("Kind", "Sets", *RULES)
    for kind, rows in right.items():
        print_row(kind, len(rows), *np.sum(rows, axis=0))
    print("\nInstability missed:", "; ".join(misses) or "none")
    return right["all"][:, 0].mean()


def run_real():
    print_head("Data", "Classes", *RULES)
    for name in ("iris", "wine", "digits"):
        X, classes = getattr(datasets, f"load_{name}")(return_X_y=True)
        print_row(name, classes.max() + 1, *choices(X))
        print_row(f"{name}, standardised", classes.max() + 1, *choices(scale(X)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs=2, type=int, metavar=("START", "STOP"), help="only these")
    parser.add_argument("--real", action="store_true", help="only iris, wine and digits")
    parser.add_argument("--times", type=int, default=1, help="multiply the number of points")
    args = parser.parse_args()
    if args.sets:
        if not 0 <= args.sets[0] < args.sets[1]:
            parser.error("--sets needs 0 <= START < STOP")
        run_suite(range(*args.sets), args.times)
    if args.real:
        run_real()
    if args.sets or args.real:
        return 0
    share = run_suite(range(len(SUITE)), args.times)
    print()
    run_real()
    return 0 if share >= LEAST_SHARE_RIGHT else 1


if __name__ == "__main__":
    sys.exit(main())
