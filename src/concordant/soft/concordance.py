"""The public NDC and ACI."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from .._backend.placement import Array, ArrayLike, namespace
from .._backend.random import Random, Seed
from .._core.job import Job
from .._core.memberships import Memberships
from .._core.options import Noise, check_count
from .._core.pair import Pair
from .._core.scoring import score_all
from .._inputs.pair import read_pair, score_pair
from .._results import Result
from .disagreement import aci, expected_ndc, ndc
from .sampled import FEWEST_PAIRS, estimate


@dataclass(frozen=True, repr=False, eq=False)
class Concordance(Result):
    """The result of `concordance`. It unpacks as ``ndc, expected_ndc, aci``.

    Attributes
    ----------
    ndc : array
    expected_ndc : array
        The mean NDC over all permutations of the objects.
    aci : array
        (ndc − expected_ndc) / (1 − expected_ndc).
    stderr, ndc_stderr : array
        The standard errors of `aci` and `ndc` that come from sampling pairs; otherwise 0.
    """

    ndc: Array
    expected_ndc: Array
    aci: Array
    stderr: Array
    ndc_stderr: Array

    def __iter__(self) -> Iterator[Array]:
        return iter((self.ndc, self.expected_ndc, self.aci))

    def __getitem__(self, position: int) -> Array:
        return tuple(self)[position]

    def __len__(self) -> int:
        return 3


def ndc_score(
    a: ArrayLike,
    b: ArrayLike,
    *,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    progress: bool = True,
) -> Array:
    """The normalised degree of concordance of two partitions, hard or soft.

    1 − mean |d_a(i, j) − d_b(i, j)| over all pairs, where d is half the Manhattan distance of
    two objects' memberships (Hüllermeier et al. 2012). From 0 to 1; higher is better. Identical
    partitions score 1, and on labels it is the Rand index.

    Cost: O(n) for two labelings, O(n l log n) for labels against memberships, and O(n²(k + l))
    for two soft partitions. Memory is linear in all three.

    Parameters
    ----------
    a, b : array
        Labels (n,) or (B, n), or memberships (n, k) or (B, n, k).
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.
    progress : bool
        Whether long work shows a progress bar.

    Examples
    --------
    >>> print(f"{ndc_score([0, 0, 1], [[0.9, 0.1], [0.8, 0.2], [0.3, 0.7]]):.4f}")
    0.6667
    """
    return score_pair(ndc, a, b, noise, ignore_index, progress)


def aci_score(
    a: ArrayLike,
    b: ArrayLike,
    *,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    progress: bool = True,
) -> Array:
    """The adjusted concordance index: the NDC, corrected for chance.

    (NDC − E) / (1 − E), where E is the mean NDC over all permutations of the objects, in closed
    form (D'Ambrosio et al. 2021; Andrews, Browne and Hvingelby 2022). At most 1; higher is
    better, and 0 is chance. Identical partitions score 1, and on labels it is the adjusted Rand
    index. It rewards confidence: sharper memberships with the same argmax score higher against
    the labels that they get right, so compare models at one temperature.

    Cost: that of `ndc_score`. For two soft partitions of over 2,896 objects, or over 724 in float32
    on the CPU, E comes from binned distances, which keeps the ACI within 1e-5.

    Parameters
    ----------
    a, b : array
        Labels (n,) or (B, n), or memberships (n, k) or (B, n, k).
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.
    progress : bool
        Whether long work shows a progress bar.

    Examples
    --------
    >>> print(f"{aci_score([0, 0, 1], [[0.9, 0.1], [0.8, 0.2], [0.3, 0.7]]):.4f}")
    0.3750
    """
    return score_pair(aci, a, b, noise, ignore_index, progress)


def concordance(
    a: ArrayLike,
    b: ArrayLike,
    *,
    n_pairs: int | None = None,
    rng: Seed = None,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    progress: bool = True,
) -> Concordance:
    """`ndc_score`, its expectation and `aci_score`, from one pass.

    Parameters
    ----------
    a, b : array
        Labels (n,) or (B, n), or memberships (n, k) or (B, n, k).
    n_pairs : int, optional
        Estimate from this many random pairs (100 to 10¹⁰), in O(n_pairs (k + l)), with standard
        errors. Where one side is hard the exact route is cheap, and is taken regardless.
    rng : int or generator, optional
        Seeds the sample of pairs.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.
    progress : bool
        Whether long work shows a progress bar.

    Examples
    --------
    >>> ndc, expected, aci = concordance([0, 0, 1], [[0.9, 0.1], [0.8, 0.2], [0.3, 0.7]])
    >>> print(f"{ndc:.4f} {expected:.4f} {aci:.4f}")
    0.6667 0.4667 0.3750
    """
    if n_pairs is not None:
        n_pairs = check_count("n_pairs", n_pairs, FEWEST_PAIRS, most=10**10)
    pair, delivery = read_pair(a, b, noise, ignore_index, job=Job(progress))
    xp, formula = namespace(pair.a.array), _exactly
    if n_pairs and pair.n > 1 and all(isinstance(side, Memberships) for side in (pair.a, pair.b)):
        formula = partial(estimate, n_pairs=n_pairs, random=Random(rng, pair.a.array))
    values = xp.unstack(score_all(pair, [formula])[0], axis=1)
    ndc, expected, aci, ndc_error, aci_error = map(delivery.give, values)
    return Concordance(ndc, expected, aci, aci_error, ndc_error)


def _exactly(pair: Pair) -> Array:
    expected = expected_ndc(pair)  # First, so that its pass serves all three.
    values = [ndc(pair), expected, aci(pair)]
    xp = namespace(values[0])
    return xp.stack([*values, *[xp.zeros_like(values[0])] * 2], axis=1)
