"""How often the error bars hold the truth: python -m benchmarks.error_bars [--trials 400].

The truth is an index's mean over many fresh test sets, and the ideal width is 1.96 of their
standard deviations. The percentile bootstrap runs beside the intervals, on the first sets.
"""

import argparse
import sys

import numpy as np
from scipy.special import softmax

import concordant as cc

INDICES = ["acc", "ari", "ami", "aci", "nmi"]
PROMISED = 4
# Objects, classes, whether their sizes are skewed, and the share of objects that a model knows.
SETTINGS = [
    (300, 3, False, 0.6),
    (1_000, 10, False, 0.3),
    (1_000, 10, True, 0.6),
    (1_000, 10, False, 0.9),
    (2_500, 50, False, 0.6),
    (8_000, 5, True, 0.8),
]
RESAMPLES, BOOTSTRAPPED_SETS = 60, 20


def classes(rng, n, k, skewed):
    shares = 1 / np.arange(1, k + 1) ** skewed
    return rng.choice(k, n, p=shares / shares.sum())


def model(rng, true, k, known):
    """Memberships around a guess, which is the class for the `known` share and else random."""
    guess = np.where(rng.random(len(true)) < known, true, rng.integers(k, size=len(true)))
    logits = rng.standard_normal((len(true), k), dtype=np.float32)
    logits[np.arange(len(true)), guess] += 7
    return softmax(logits, axis=1)


def values(report):
    return np.array([*report.values()])


def measure(n, k, skewed, known, trials, seed=0, resamples=RESAMPLES):
    """Each index's coverage, width over the ideal, rejections, and the bootstrap's coverage."""
    rng = np.random.default_rng(seed)

    def draw(models=1):
        true = classes(rng, n, k, skewed)
        return true, *(model(rng, true, k, known) for _ in range(models))

    scores = np.array([values(cc.compare(*draw(), INDICES)) for _ in range(4 * trials)])
    truth, ideal = scores.mean(axis=0), 2 * 1.96 * scores.std(axis=0)
    found = [cc.confidence_interval(*draw(), INDICES, rng=rng) for _ in range(trials)]
    low, high = (np.array([values(getattr(x, end)) for x in found]) for end in ("low", "high"))
    pvalues = [values(cc.paired_test(*draw(2), INDICES, rng=rng).pvalue) for _ in range(trials)]
    held = []
    for true, shares in (draw() for _ in range(BOOTSTRAPPED_SETS if resamples else 0)):
        picks = rng.integers(n, size=(resamples, n))
        resampled = values(cc.compare(true[picks], shares[picks], INDICES))
        ends = np.quantile(resampled, [0.025, 0.975], axis=1)
        held.append((ends[0] <= truth) & (truth <= ends[1]))
    return (
        ((low <= truth) & (truth <= high)).mean(axis=0),
        (high - low).mean(axis=0) / ideal,
        np.mean(np.array(pvalues) < 0.05, axis=0),
        np.mean(held, axis=0) if held else None,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400)
    parser.add_argument("--settings", type=int, nargs="+", default=range(len(SETTINGS)))
    args, is_met = parser.parse_args(), True
    print(f"Each cell has {', '.join(INDICES)}.\n")
    print("| n, k, sizes, known | Coverage, % | Width / ideal | Rejected, % | Bootstrap, % |")
    print("|---|---|---|---|---|")
    for n, k, skewed, known in (SETTINGS[i] for i in args.settings):
        covered, width, rejected, bootstrap = measure(n, k, skewed, known, args.trials)
        shares = (" ".join(f"{100 * x:.0f}" for x in row) for row in (covered, rejected, bootstrap))
        cells = [next(shares), " ".join(f"{x:.2f}" for x in width), *shares]
        title = f"{n:,}, {k}, {'Zipf' if skewed else 'equal'}, {known}"
        print(f"| {title} | {' | '.join(cells)} |", flush=True)
        is_met &= all(((covered >= 0.92) & (width <= 1.25) & (rejected <= 0.07))[:PROMISED])
    return is_met


if __name__ == "__main__":
    sys.exit(not main())
