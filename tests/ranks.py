"""One rank of a gloo group: python -m tests.ranks RANK WORLD FOLDER. It runs every case below.

Each case returns a report, and sits beside the single-process call that it must equal.
"""

import pickle
import sys
import warnings
from datetime import timedelta
from functools import partial
from pathlib import Path

import numpy as np
import torch
import torch.distributed as dist
from torchmetrics import MetricCollection

import concordant as cc
from concordant._backend import placement
from concordant._backend.pair_pass import Strips
from concordant._backend.space import Space
from concordant.soft import disagreement
from concordant.torchmetrics import (
    AdjustedRandScore,
    ExternalScores,
    InternalScores,
    SegmentationScores,
)
from tests.samples import labelings, memberships

N = 240
TRUE, PRED = labelings(N, 5, 7, zipf=True)
PRED, TRUE = PRED[np.argsort(TRUE)], np.sort(TRUE)  # So that the ranks see different classes.
P, Q = memberships(TRUE, 5, seed=1), memberships(TRUE, 7, seed=2)
X = np.random.default_rng(0).normal(size=(N, 4)) + TRUE[:, None]
DISTANCES = np.linalg.norm(X[:, None] - X, axis=-1)
MAPS, SLOTS = (x.reshape(N, 4) for x in labelings(4 * N, 5, 7))
WEIGHTS = np.where(np.arange(N) < 200, 2, 3)  # Halved, they are whole on all ranks but the last.
HARD = ["adjusted_rand", "adjusted_mutual_info", "clustering_accuracy"]
SPLITS = {
    "uneven": {2: [0, 200, N], 3: [0, 1, 170, N]},
    "first rank empty": {2: [0, 0, N], 3: [0, 0, 90, N]},
}
# Arguments and options.
COMPARISONS = {
    "labels": (TRUE, PRED, {"indices": "all"}),
    "strings": (np.array(list("edcba"))[TRUE], PRED + 2**24 + 1, {}),
    "sparse table": (np.arange(N) // 2, np.arange(N) // 3, {}),
    "dropped noise": (TRUE - 1, PRED - 1, {"noise": "drop"}),
    "noise singletons": (TRUE - 1, PRED - 1, {"noise": "singletons"}),
    "argmax": (TRUE, Q, {"indices": HARD}),
    "labels and memberships": (TRUE, Q.astype(np.float32), {}),
    "memberships": (P, Q, {"indices": "all"}),
    "heads": (TRUE, np.stack([P, P[::-1]]), {}),
    "heads by argmax": (TRUE, np.stack([P, P[::-1]]), {"indices": HARD}),
}
EVALUATIONS = {
    "internal": (X, PRED, {"indices": "all"}),
    "internal memberships": (X, Q, {"indices": "all", "metric": "manhattan"}),
    "internal noise": (X, PRED - 1, {"indices": "all", "noise": "drop"}),
}


def mine(x, split="uneven"):
    cuts, rank = SPLITS[split][dist.get_world_size()], dist.get_rank()
    rows = slice(cuts[rank], cuts[rank + 1])
    return x[:, rows] if x.ndim == 3 else x[rows]


def is_last():
    return dist.get_rank() == dist.get_world_size() - 1


def by_function(function, first, second, options, split):
    return function(mine(first, split), mine(second, split), **options)


def by_metric(kind, first, second, options, split):
    metric, arrays = kind(**options), [mine(x, split) for x in (first, second)]
    for start in range(0, min(x.shape[x.ndim == 3] for x in arrays), 64):
        rows = slice(start, start + 64)
        metric.update(*(x[:, rows] if x.ndim == 3 else x[rows] for x in arrays))
    return metric.compute()


def as_on_a_device(case):
    """With tensors kept in torch, as CUDA tensors are."""
    original, placement.runs_through_numpy = placement.runs_through_numpy, lambda x: False
    try:
        return case()
    finally:
        placement.runs_through_numpy = original


def known_sizes_twice():
    metric = ExternalScores(HARD, num_classes=5, num_clusters=7)
    metric.update(mine(PRED), mine(TRUE))
    metric.compute()
    if is_last():
        metric.update(PRED[:10], TRUE[:10])
    return metric.compute()


def collection():
    metrics = MetricCollection({name: ExternalScores(name) for name in ("rand", "purity", "aci")})
    metrics(mine(Q), mine(TRUE))
    return metrics.compute()


def explicit_sync():
    metric = ExternalScores()
    metric.update(mine(Q, "first rank empty"), mine(TRUE, "first rank empty"))
    with metric.sync_context():
        return metric.compute()


def subgroup():
    group = dist.new_group([dist.get_world_size() - 2, dist.get_world_size() - 1])
    if (rank := dist.get_rank(group)) < 0:
        return cc.compare(P, Q)
    return cc.distributed.compare(P[rank::2], Q[rank::2], group=group)


def unsynced():
    metric = ExternalScores(sync_on_compute=False)
    metric.update(PRED, TRUE)
    return metric.compute()


def mixed_dtypes():
    shares = torch.tensor(mine(Q)).bfloat16()
    return cc.distributed.compare(mine(TRUE), shares.float() if is_last() else shares)


def flat(case):
    return case().to_dict()


def maps(average, split, **sizes):
    metric = SegmentationScores(average=average, ignore_index=1, **sizes)
    metric.update(*(mine(x, split).reshape(-1, 2, 2) for x in (SLOTS, MAPS)))
    return metric.compute()


def weighted(scale):
    metric = ExternalScores(ignore_index=1)
    metric.update(mine(PRED), mine(TRUE), mine(WEIGHTS * scale))
    return metric.compute()


def one_number():
    metric = AdjustedRandScore()
    metric.update(mine(Q), mine(TRUE))
    return {"ari": metric.compute(), "rand": cc.rand_score(metric.contingency())}


def head_lost_on_one_rank():
    heads = mine(np.stack([P, P]))
    heads[1, 0] *= np.nan if is_last() else 1
    with warnings.catch_warnings(action="ignore", category=cc.UndefinedIndexWarning):
        return ExternalScores("aci", dist_sync_on_step=True)(heads, mine(TRUE))


CASES = {}
for split in SPLITS:
    for average in ("pooled", "image"):
        expected = partial(cc.compare_segmentations, MAPS, SLOTS, average=average, ignore_index=1)
        CASES[f"maps, {average}, {split}"] = partial(maps, average, split), expected
        sized = partial(maps, average, split, num_classes=5, num_clusters=7)
        CASES[f"maps with sizes, {average}, {split}"] = sized, expected
for scale in (1, 0.5):
    expected = partial(cc.compare, TRUE, PRED, ignore_index=1, sample_weight=WEIGHTS * scale)
    CASES[f"weights times {scale}"] = partial(weighted, scale), expected
for split in SPLITS:
    for name, (a, b, options) in COMPARISONS.items():
        expected = partial(cc.compare, a, b, **options)
        function = partial(by_function, cc.distributed.compare, a, b, options, split)
        CASES[f"{name}, {split}"] = function, expected
        metric = partial(by_metric, ExternalScores, b, a, options, split)
        CASES[f"{name}, {split}, metric"] = metric, partial(flat, expected)
    for name, (a, b, options) in EVALUATIONS.items():
        expected = partial(cc.evaluate, a, b, **options)
        function = partial(by_function, cc.distributed.evaluate, a, b, options, split)
        CASES[f"{name}, {split}"] = function, expected
        metric = partial(by_metric, InternalScores, a, b, options, split)
        CASES[f"{name}, {split}, metric"] = metric, expected
for name in ("noise singletons", "memberships", "internal"):
    case, expected = CASES[f"{name}, first rank empty, metric"]
    CASES[f"{name}, as on a device"] = partial(as_on_a_device, case), expected
CASES |= {
    "one number": (one_number, partial(cc.compare, TRUE, Q, ["ari", "rand"])),
    "lost head": (head_lost_on_one_rank, lambda: {"aci/0": cc.aci_score(TRUE, P), "aci/1": np.nan}),
    "None for no data": (
        lambda: cc.distributed.compare(*((P, Q) if is_last() else (None, None))),
        partial(cc.compare, P, Q),
    ),
    "precomputed": (
        lambda: cc.distributed.evaluate(mine(DISTANCES), mine(PRED), metric="precomputed"),
        partial(cc.evaluate, DISTANCES, PRED, metric="precomputed"),
    ),
    "known sizes, computed twice": (
        known_sizes_twice,
        partial(cc.compare, np.append(TRUE, TRUE[:10]), np.append(PRED, PRED[:10]), HARD),
    ),
    "collection": (collection, partial(cc.compare, TRUE, Q, ["aci", "purity", "rand"])),
    "sync on step": (
        lambda: ExternalScores(dist_sync_on_step=True)(mine(PRED), mine(TRUE)),
        partial(cc.compare, TRUE, PRED),
    ),
    "explicit sync": (explicit_sync, partial(cc.compare, TRUE, Q)),
    "subgroup": (subgroup, partial(cc.compare, P, Q)),
    "sync_on_compute off": (unsynced, partial(cc.compare, TRUE, PRED)),
    "mixed dtypes": (mixed_dtypes, lambda: cc.compare(TRUE, torch.tensor(Q).bfloat16())),
}


def last_rank_differs(function, usual, last):
    return function(*(last if is_last() else usual))


def streamed(preds, target, step="update", **options):
    metric = ExternalScores(**options)
    getattr(metric, step)(preds, target)
    return metric.compute()


_compare, _evaluate = cc.distributed.compare, cc.distributed.evaluate
# The error that all ranks must raise, the call, and its arguments on most ranks and on the last.
FAILURES = {
    "logits": ("ValueError.*softmax", _compare, (TRUE, Q), (TRUE, np.log(Q))),
    "lengths": ("ValueError.*same length", _compare, (TRUE, PRED), (TRUE, PRED[1:])),
    "not an array": ("TypeError.*must be an array", _compare, (TRUE, PRED), (TRUE, 3)),
    "unknown index": ("ValueError.*unknown", _compare, (P, Q, "aci"), (P, Q, "acj")),
    "other indices": ("ValueError.*same thing", _compare, (P, Q, "aci"), (P, Q, "ndc")),
    "other columns": ("ValueError.*different kinds", _compare, (P, Q), (P, P)),
    "other kind": ("ValueError.*different kinds", _compare, (TRUE, Q), (TRUE, PRED)),
    "no data at all": ("ValueError.*no objects", _compare, ([], []), (None, None)),
    "NaN in data": ("ValueError.*NaN", _evaluate, (X, PRED), (X * np.nan, PRED)),
    "update": ("ValueError.*same length", streamed, (PRED, TRUE), (PRED[1:], TRUE)),
    "forward": ("ValueError.*softmax", partial(streamed, step="forward"), (Q, P), (-Q, P)),
    "out of range": (
        "ValueError.*out of range",
        partial(streamed, num_classes=5, num_clusters=7),
        (PRED, TRUE),
        (PRED * 0 + 7, TRUE),
    ),
}


def work_done():
    """How many pairs of objects this rank visits in the two quadratic passes."""
    done = {"pairs": 0, "distances": 0}
    strip, tile = Strips.__call__, Space.tile

    def counted_strip(self, rows):
        done["pairs"] += sum(self.p.shape[1] - 1 - row for row in range(rows.start, rows.stop))
        return strip(self, rows)

    def counted_tile(self, rows, cols, tiles):
        done["distances"] += len(range(N)[rows]) * len(range(N)[cols])
        return tile(self, rows, cols, tiles)

    Strips.__call__, Space.tile = counted_strip, counted_tile
    cc.distributed.compare(mine(P), mine(Q), "aci")
    cc.distributed.evaluate(mine(X), mine(PRED), "silhouette")
    passes = dict(done)
    cc.distributed.evaluate(mine(X), mine(PRED), ["neighbor_purity", "neighbor_modularity"])
    return passes | {"searched": done["distances"] - passes["distances"]}


def main(rank, world, folder):
    store = (folder / "store").as_uri()
    dist.init_process_group("gloo", store, timedelta(seconds=60), world, rank)
    disagreement.MOST_SORTED_PAIRS = 0  # So that the ranks share even a small soft-soft ACI.
    found = {}
    # Failures come first, to show that the group still works afterwards.
    for name, (_, *call) in FAILURES.items():
        try:
            found[name] = last_rank_differs(*call)
        except (ValueError, TypeError) as error:
            found[name] = repr(error)
    for name, (case, _) in CASES.items():
        found[name] = {index: np.asarray(value) for index, value in case().items()}
    found["work"] = work_done()
    (folder / f"{rank}.pickle").write_bytes(pickle.dumps(found))
    dist.destroy_process_group()


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]))
