"""How often a call waits for the device."""

import warnings
from contextlib import contextmanager

import numpy as np
import pytest
import torch

import concordant as cc
from concordant._streaming import comparison
from tests.samples import labelings, memberships

pytestmark = pytest.mark.parametrize("backend", ["torch-cuda"], indirect=True)

SPELLINGS = {
    "int64": lambda x: x,
    "64-bit ids": lambda x: np.where(x < 0, x, x * 2**50),
    "floats": lambda x: x.astype("f4"),
    "float ids": lambda x: np.where(x < 0, x, x * 1e30),
    "uint64": lambda x: x.astype("u8"),
    "int16": lambda x: x.astype("i2"),
}


@contextmanager
def waits():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.cuda.set_sync_debug_mode("warn")
        try:
            yield (found := [])
        finally:
            torch.cuda.set_sync_debug_mode("default")
    found += [w for w in caught if "called a synchronizing" in str(w.message)]


@pytest.mark.parametrize("noise", ["cluster", "drop", "singletons"])
@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("k", [10, 300])
def test_hard_indices_synchronise_three_times_at_most(backend, k, spelling, noise):
    given = [SPELLINGS[spelling](x - 1) for x in labelings(2000, k)]
    a, b = map(backend, given)
    for name in ("adjusted_rand", "purity", "adjusted_mutual_info", "clustering_accuracy"):
        function = cc.catalog.INDICES[name].function
        with waits() as found:
            score = function(a, b, noise=noise)
        assert 1 <= len(found) <= 3, name
        backend.check(score, function(*given, noise=noise))


@pytest.mark.parametrize("target_on", ["cuda", "cpu", "numpy"])
@pytest.mark.parametrize("target_type", ["i8", "f8"])
@pytest.mark.parametrize("indices", [["adjusted_rand"], ["aci"]])
@pytest.mark.parametrize("soft", [False, True])
def test_updates_with_sizes_never_synchronise(
    backend, monkeypatch, soft, indices, target_type, target_on
):
    monkeypatch.setattr(comparison, "_MOST_WAITING_FOR_FIXED", 1000)
    metric = cc.torchmetrics.ExternalScores(indices, num_classes=9, num_clusters=9).cuda()
    a, b = labelings(512, 9)
    b, a = memberships(b, 9, dtype=np.float32) if soft else b, a.astype(target_type)
    preds, target = backend(b), a if target_on == "numpy" else torch.tensor(a, device=target_on)
    with waits() as found:
        for _ in range(3):
            metric.update(preds, target)
    assert not found
    for name, value in cc.compare(np.tile(a, 3), np.concatenate([b] * 3), indices).items():
        backend.check(metric.compute()[name], value, 1e-5)


@pytest.mark.parametrize("average", ["pooled", "image"])
def test_label_maps_and_logits_with_sizes_never_synchronise(backend, average):
    options = {"num_classes": 9, "num_clusters": 9, "ignore_index": 255}
    maps = cc.torchmetrics.SegmentationScores(average=average, **options).cuda()
    score = cc.torchmetrics.Score("ari", **options).cuda()
    heads = cc.torchmetrics.ExternalScores(from_logits=True, **options).cuda()
    a, b = labelings(4608, 9)
    target, logits = backend(np.where(a == 2, 255, a)), backend(np.log(memberships(b, 9)))
    with waits() as found:
        for _ in range(2):
            maps.update(logits.reshape(8, 24, 24, 9).movedim(3, 1), target.reshape(8, 24, 24))
            score.update(logits, target)
            heads.update(logits[None], target)
    assert not found
    pooled = cc.adjusted_rand_score(target.repeat(2), logits.repeat(2, 1), ignore_index=255)
    assert score.compute().item() == pytest.approx(pooled.item())


@pytest.mark.parametrize("pinned", [False, True])
def test_an_update_returns_while_the_card_is_busy(backend, pinned):
    metric = cc.torchmetrics.ExternalScores(["adjusted_rand"], num_classes=9, num_clusters=9).cuda()
    a, b = labelings(512, 9)
    preds, target = backend(b), torch.tensor(a, pin_memory=pinned)
    metric.update(preds, target)
    torch.cuda._sleep(2**31)
    metric.update(preds, target)
    assert not torch.cuda.current_stream().query()
    target.zero_()  # A loader reuses its buffer.
    backend.check(metric.compute()["adjusted_rand"], cc.adjusted_rand_score(*np.tile([a, b], 2)))
