"""Score two soft clusterings of the digits: against the true labels, each other, and chance."""

from contextlib import suppress

import numpy as np
from scipy.special import softmax
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture

import concordant as cc


def find_device():
    """A name, and a function that moves an array there."""
    with suppress(ImportError):
        import torch

        if torch.cuda.is_available():
            return "GPU (torch)", lambda x: torch.as_tensor(x, device="cuda")
    with suppress(ImportError):
        import cupy

        if cupy.is_available():
            return "GPU (CuPy)", cupy.asarray
    return "CPU (NumPy)", np.asarray


images, digits = load_digits(return_X_y=True)
X = PCA(20, random_state=0).fit_transform(images)

mixture = GaussianMixture(10, n_init=3, random_state=0).fit(X).predict_proba(X)
centers = cc.kmeans(X, 10, rng=0).centers
soft_kmeans = softmax(-((X[:, None] - centers) ** 2).sum(axis=2) / 100, axis=1)

device, move = find_device()
digits, mixture, soft_kmeans = move(digits), move(mixture), move(soft_kmeans)
print(f"Scoring {len(X):,} digits on the {device}.")

for title, a, b in [
    ("Gaussian mixture against the true digits", digits, mixture),
    ("Soft k-means against the true digits", digits, soft_kmeans),
    ("The two against each other", mixture, soft_kmeans),
]:
    print(f"\n{title}\n{cc.compare(a, b)}")

test = cc.permutation_test(mixture, soft_kmeans, index="aci", rng=0)
print(
    f"\nCould they agree this well by chance? ACI = {float(test.statistic):.3f}, against at most "
    f"{float(test.null_distribution.max()):.3f} in 999 permutations: p = {float(test.pvalue):.3f}"
)
