"""Find six blobs by the instability of k-means under noise: python examples/choose_k.py [FILE]."""

import sys

import matplotlib.pyplot as plt
from sklearn.datasets import make_blobs

import concordant as cc


def experiment():
    """Cluster 20 noisy copies for k = 2 … 15, and compare them by normalised Hamming distance."""
    centers = [(0, 0), (7, 1), (3, 7), (15, 9), (21, 5), (19, 15)]
    X, _ = make_blobs(1000, centers=centers, random_state=0)
    return cc.instability(X, range(2, 16), perturb="noise", distance="hamming", n_copies=20, rng=0)


def main():
    result = experiment()
    print(result)
    ax = result.plot()
    if len(sys.argv) > 1:
        ax.figure.savefig(sys.argv[1], dpi=120, bbox_inches="tight")
    else:
        plt.show()


if __name__ == "__main__":
    main()
