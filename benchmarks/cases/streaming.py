"""An epoch of updates and `compute()`, beside torchmetrics; the losses, beside plain torch."""

from functools import partial

import numpy as np

import concordant as cc
from benchmarks.harness import Case, Trial
from tests.samples import labelings, memberships, soft_pair

BATCH = 256
THEIR_CLASSES = {
    "adjusted_rand": "AdjustedRandScore",
    "normalized_mutual_info": "NormalizedMutualInfoScore",
    "adjusted_mutual_info": "AdjustedMutualInfoScore",
    "calinski_harabasz": "CalinskiHarabaszScore",
    "davies_bouldin": "DaviesBouldinScore",
}
TensorTrial = partial(Trial, tensors_only=True)
ARI_AND_NMI = ("adjusted_rand", "normalized_mutual_info")
WITH_AMI = (*ARI_AND_NMI, "adjusted_mutual_info")
INTERNAL = ("calinski_harabasz", "davies_bouldin")


def feed(metrics, tensors, harden=False):
    for batch in zip(*(x.split(BATCH) for x in tensors)):
        if harden:
            batch = batch[0].argmax(1), batch[1]
        for metric in metrics:
            metric.update(*batch)


def epoch(metrics, *arrays, harden=False):
    import torch

    tensors = [torch.as_tensor(x) for x in arrays]
    metrics = [metric.to(tensors[0].device) for metric in metrics]
    feed(metrics, tensors, harden)
    return [metric.compute() for metric in metrics]


def updates_only(k, *tensors):
    feed([cc.torchmetrics.ExternalScores(ARI_AND_NMI, num_classes=k, num_clusters=k)], tensors)


def their_epoch(indices, *arrays, harden=False):
    from torchmetrics import clustering

    return epoch(
        [getattr(clustering, THEIR_CLASSES[name])() for name in indices], *arrays, harden=harden
    )


def their_short_epoch(preds, target):
    """Their AMI loops in Python over k² cells and their counts, so it gets a far smaller task."""
    return their_epoch(WITH_AMI, preds[:2048] % 20, target[:2048] % 20)


def external(n, k, known=True, indices=ARI_AND_NMI, soft=False):
    target, preds = labelings(n, k)
    sizes = {"num_classes": k, "num_clusters": k} if known else {}

    def theirs(preds, target):
        if indices == WITH_AMI:
            return their_short_epoch(preds, target)
        return their_epoch(indices, preds, target, harden=soft)

    # Their adjusted Rand overflows from about 70,000 objects.
    is_comparable = indices != WITH_AMI and n <= 50_000
    return TensorTrial(
        (memberships(preds, k, dtype=np.float32) if soft else preds, target),
        lambda *arrays: epoch([cc.torchmetrics.ExternalScores(indices, **sizes)], *arrays),
        {"torchmetrics" if is_comparable else "torchmetrics (unchecked)": theirs},
        tolerance=1e-4,
    )


def internal(n, k, d=64):
    labels, rng = labelings(n, k)[0], np.random.default_rng(0)
    X = (rng.normal(size=(k, d))[labels] + rng.normal(size=(n, d))).astype(np.float32)
    return TensorTrial(
        (X, labels),
        lambda *arrays: epoch([cc.torchmetrics.InternalScores(INTERNAL)], *arrays),
        {"torchmetrics": partial(their_epoch, INTERNAL)},
        tolerance=None,  # Their Davies–Bouldin is wrong above 25 clusters.
    )


def label_maps(steps=8, batch=16, side=320, k=27, known=True):
    shape = steps, batch, side, side
    target, preds = (x.reshape(shape) for x in labelings(int(np.prod(shape)), k))
    target = np.where(np.random.default_rng(0).random(shape) < 0.1, 255, target)
    sizes = {"num_classes": k, "num_clusters": k} if known else {}

    def ours(*arrays):
        import torch

        preds, target = map(torch.as_tensor, arrays)
        metric = cc.torchmetrics.SegmentationScores("acc", ignore_index=255, **sizes)
        metric.to(preds.device)
        for maps in zip(preds, target):
            metric.update(*maps)
        return metric.compute()["acc"]

    def by_bincount(preds, target):
        from scipy.optimize import linear_sum_assignment

        table = 0
        for pred, true in zip(preds, target):
            kept = true != 255
            table += (true[kept] * k + pred[kept]).bincount(minlength=k * k)
        table = table.reshape(k, k).cpu().numpy()
        return table[linear_sum_assignment(table, maximize=True)].sum() / table.sum()

    return TensorTrial((preds, target), ours, {"torch.bincount": by_bincount})


def step(loss, a, b):
    """The loss, after a backward pass."""
    import torch

    a, b = (torch.as_tensor(x) for x in (a, b))
    value = loss(*(x.detach().requires_grad_(x.is_floating_point()) for x in (a, b)))
    value.backward()
    return value.detach()


def plain_loss(adjusted, a, b):
    import torch

    def distances(x):
        return torch.pdist(x, p=1) / 2 if x.ndim == 2 else torch.pdist(x[:, None].float(), p=0)

    def spread(x):
        ranks = torch.arange(1 - len(x), len(x), 2, dtype=torch.float64, device=x.device)
        return (x.sort().values * ranks).sum()

    dp, dq = distances(a), distances(b)
    observed = (dp - dq).abs().mean()
    if not adjusted:
        return observed
    return observed * len(dp) ** 2 / (spread(torch.cat([dp, dq])) - spread(dp) - spread(dq))


def loss_trial(name, n, k, labels=False):
    p, q = soft_pair(n, k, dtype=np.float32)
    return TensorTrial(
        (p.argmax(1) if labels else p, q),
        partial(step, getattr(cc.losses, name)),
        {"torch.pdist": partial(step, partial(plain_loss, name == "aci_loss"))},
        tolerance=1e-4,
    )


CASES = [
    Case("target/streamed ARI and NMI, n=50,000, k=100", partial(external, 50_000, 100), 2),
    Case("target/streamed ARI and NMI, sizes unknown", partial(external, 50_000, 100, False), 2),
    Case(
        "target/streamed with AMI, n=50,000, k=100 (theirs n=2,048, k=20)",
        partial(external, 50_000, 100, indices=WITH_AMI),
        100,
    ),
    Case("target/streamed label maps, 16 x 320 x 320", label_maps, 2),
    Case("target/streamed memberships", partial(external, 50_000, 100, soft=True), 2),
    Case("small/SegmentationScores", partial(label_maps, 50, 4, 32, 7)),
    Case("usual/SegmentationScores, sizes unknown", partial(label_maps, known=False)),
    Case("small/ExternalScores", partial(external, 200, 5)),
    Case("usual/ExternalScores", partial(external, 50_000, 10)),
    Case("large/ExternalScores", partial(external, 500_000, 100)),
    Case("shape/ExternalScores, k=1,000 unknown", partial(external, 500_000, 1_000, False)),
    Case("small/InternalScores", partial(internal, 200, 5)),
    Case("usual/InternalScores", partial(internal, 50_000, 100)),
    Case("large/InternalScores", partial(internal, 500_000, 100)),
]
for name in ("ndc_loss", "aci_loss"):
    for group, n in (("small", 200), ("usual", 1_024), ("large", 4_096)):
        CASES += [
            Case(f"{group}/{name}, memberships", partial(loss_trial, name, n, 10)),
            Case(f"{group}/{name}, labels", partial(loss_trial, name, n, 10, labels=True)),
        ]
    CASES.append(Case(f"target/{name}, 1,024 x 1,000", partial(loss_trial, name, 1_024, 1_000), 2))
