"""How often each null of `monte_carlo_test` rejects at 5%: python -m benchmarks.false_alarms."""

import argparse
import sys

import numpy as np
from sklearn.preprocessing import normalize

import concordant as cc

from .choosing_k import print_head, print_row

LEVEL, MOST_IN_ALL, MOST_IN_A_FAMILY = 0.05, 0.07, 0.12


def turned(X, degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return X @ [[cos, sin], [-sin, cos]]


def blobs(rng, n, *centres):
    return rng.normal(np.array(centres)[np.arange(n) % len(centres)])


def multivariate_t(rng, n, d):
    return rng.normal(size=(n, d)) / np.sqrt(rng.chisquare(4, (n, 1)))


STRUCTURELESS = {
    "Gaussian, d=2": lambda rng, n: rng.normal(size=(n, 2)),
    "Gaussian, d=8": lambda rng, n: rng.normal(size=(n, 8)),
    "Elongated Gaussian, d=3": lambda rng, n: rng.normal(size=(n, 3)) * [4, 1, 1],
    "Gaussian of unit length, d=8": lambda rng, n: normalize(rng.normal(size=(n, 8))),
    "Gaussian of unit length, d=48": lambda rng, n: normalize(rng.normal(size=(n, 48))),
    "The same, off centre, with a falling spectrum": lambda rng, n: normalize(
        rng.normal(0.5, size=(n, 48)) * np.arange(1, 49) ** -0.25
    ),
    "Lognormal, d=4": lambda rng, n: rng.lognormal(size=(n, 4)),
    "Student t, 3 degrees, d=4": lambda rng, n: rng.standard_t(3, (n, 4)),
    "Multivariate t, 4 degrees, d=5": lambda rng, n: multivariate_t(rng, n, 5),
    "Uniform square": lambda rng, n: rng.random((n, 2)),
    "Uniform cube, d=5": lambda rng, n: rng.random((n, 5)),
    "Uniform rod": lambda rng, n: rng.random((n, 2)) * [6, 1],
    "Rod turned by 30°": lambda rng, n: turned(rng.random((n, 2)) * [6, 1], 30),
    "Square turned by 45°": lambda rng, n: turned(rng.random((n, 2)), 45),
}
CLUSTERED = {
    "Two blobs 4σ apart": (2, lambda rng, n: blobs(rng, n, [0, 0], [4, 0])),
    "Two blobs 3σ apart": (2, lambda rng, n: blobs(rng, n, [0, 0], [3, 0])),
    "Three blobs 3σ apart": (3, lambda rng, n: blobs(rng, n, [0, 0], [3, 0], [1.5, 2.6])),
}


def rejected(make, ks, null, sets, n, n_resamples):
    """The share of the sets that are rejected. They take turns at the `ks`."""
    pvalues = []
    for number in range(sets):
        rng = np.random.default_rng(number)
        X, k = make(rng, n), ks[number % len(ks)]
        pvalues.append(
            cc.monte_carlo_test(X, k, null=null, n_resamples=n_resamples, rng=rng).pvalue
        )
    return np.mean(np.less_equal(pvalues, LEVEL))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nulls", nargs="+", default=["unimodal"])
    parser.add_argument("--sets", type=int, default=200, help="of each family")
    parser.add_argument("--n", type=int, default=200, help="objects in a set")
    parser.add_argument("--n-resamples", type=int, default=99)
    args = parser.parse_args()

    def report(name, make, ks):
        rates = [rejected(make, ks, x, args.sets, args.n, args.n_resamples) for x in args.nulls]
        print_row(name, *(f"{100 * rate:.1f}" for rate in rates))
        return rates

    print_head("Per cent rejected", *args.nulls)
    rates = np.array([report(name, make, [2, 3, 4]) for name, make in STRUCTURELESS.items()])
    print_row("All of those", *(f"{100 * rate:.1f}" for rate in rates.mean(axis=0)))
    for name, (k, make) in CLUSTERED.items():
        report(name, make, [k])
    return int(rates[:, 0].mean() > MOST_IN_ALL or rates[:, 0].max() > MOST_IN_A_FAMILY)


if __name__ == "__main__":
    sys.exit(main())
