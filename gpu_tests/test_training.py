"""Metrics, losses, ranks and the examples, with host data and device data mixed."""

import re
import runpy
import sys
from contextlib import nullcontext
from functools import partial

import numpy as np
import pytest
import torch
import torch.distributed as dist
from sklearn import datasets

import concordant as cc
from concordant._backend import routes
from concordant._backend.cuda import proof
from concordant._backend.pair_pass import Strips
from concordant._streaming import segmentation
from tests.backends import CUDA
from tests.processes import LOOPBACK, ROOT
from tests.samples import labelings, memberships

from .emulation import nccl

on_cuda = pytest.mark.parametrize("backend", ["torch-cuda"], indirect=True)
TARGET, PREDS = labelings(60, 4)
SOFT_TARGET, SOFT = (memberships(TARGET, 4, seed=seed) for seed in (1, 2))
DATA = np.random.default_rng(0).normal(size=(60, 3)) + TARGET[:, None]


@pytest.fixture
def tensor(backend):
    if backend.library != "torch":
        pytest.skip("This takes tensors.")
    return backend


def check_report(report, expected, tolerance):
    assert list(report) == list(expected)
    for name, value in expected.items():
        assert float(report[name]) == pytest.approx(value, rel=tolerance, abs=tolerance), name


@pytest.mark.parametrize("hold", [np.asarray, torch.tensor], ids=["NumPy", "tensor"])
def test_metrics_take_float64_host_data(tensor, hold):
    external = cc.torchmetrics.ExternalScores().to(tensor.torch_device)
    internal = cc.torchmetrics.InternalScores("all").to(tensor.torch_device)
    labelled = cc.torchmetrics.ExternalScores().to(tensor.torch_device)
    for part in (slice(0, 20), slice(20, 60)):
        external(tensor(SOFT[part]), hold(SOFT_TARGET[part]))
        internal.update(hold(DATA[part] + 1e9), tensor(PREDS[part]))
        labelled.update(tensor(PREDS[part]), hold(TARGET[part] + 2.0**40))
        internal.to("cpu").to(tensor.torch_device)
    check_report(external.compute(), cc.compare(SOFT_TARGET, SOFT), tensor.tolerance)
    check_report(internal.compute(), cc.evaluate(DATA + 1e9, PREDS, "all"), tensor.tolerance)
    check_report(labelled.compute(), cc.compare(TARGET, PREDS), tensor.tolerance)


@pytest.mark.parametrize("average", ["pooled", "image"])
@pytest.mark.parametrize("sizes", [{}, {"num_classes": 4, "num_clusters": 4}])
def test_label_maps(tensor, monkeypatch, average, sizes):
    monkeypatch.setattr(segmentation, "_MOST_WAITING_CELLS", 150)
    maps, scores = TARGET.reshape(5, 3, 4), np.moveaxis(SOFT.reshape(5, 3, 4, 4), 3, 1)
    maps, options = np.where(maps == 3, 255, maps), {"average": average, "ignore_index": [255, 0]}
    maps[1] = 0
    metric = cc.torchmetrics.SegmentationScores(**options, **sizes).to(tensor.torch_device)
    for part in (slice(0, 2), slice(2, 4), slice(4, 5)):
        metric.update(tensor(scores[part]), tensor(maps[part].astype(np.uint8)))
    expected = cc.compare_segmentations(maps, scores, **options)
    check_report(metric.compute(), expected, tensor.tolerance)


def test_scores_weights_and_lost_heads(tensor):
    score, weights = cc.torchmetrics.Score("nmi").to(tensor.torch_device), SOFT_TARGET[:, 0]
    score.update(tensor(np.log(SOFT)), TARGET, tensor(weights))
    expected = cc.normalized_mutual_info_score(TARGET, SOFT, sample_weight=weights)
    assert score.compute().item() == pytest.approx(expected, abs=tensor.tolerance)
    metric = cc.torchmetrics.ExternalScores("aci", from_logits=True).to(tensor.torch_device)
    metric.update(tensor(np.stack([np.log(SOFT), SOFT * np.nan])), tensor(TARGET))
    with pytest.warns(cc.UndefinedIndexWarning, match="Head 1"):
        found = metric.compute()
    tensor.check(torch.stack([*found.values()]), [cc.aci_score(TARGET, SOFT), np.nan])


@pytest.mark.parametrize("name", ["ndc", "aci"])
@pytest.mark.parametrize("n", [1, 60])
def test_losses_take_float64_host_data(tensor, name, n):
    loss, score = getattr(cc.losses, f"{name}_loss"), getattr(cc, f"{name}_score")
    for host in (SOFT_TARGET[:n], torch.tensor(SOFT_TARGET[:n], requires_grad=True)):
        shares = tensor(SOFT[:n]).requires_grad_()
        (value := loss(host, shares)).backward()
        tensor.check(value.detach(), 1 - score(SOFT_TARGET[:n], SOFT[:n]), 1e-5)
        assert tensor.host(shares.grad).any() == (n > 1)
    assert (host.grad.dtype, bool(host.grad.any())) == (torch.float64, n > 1)


@pytest.mark.parametrize("backend", ["cupy", "cupy-kernels"], indirect=True)
def test_reversed_cupy_views(backend):
    target, preds, shares = (backend(x)[::-1] for x in (TARGET, PREDS, SOFT))
    external, internal = cc.torchmetrics.ExternalScores(), cc.torchmetrics.InternalScores()
    external.update(preds, target)
    internal.update(backend(DATA)[::-1, ::-1], preds)
    check_report(external.compute(), cc.compare(TARGET, PREDS), 1e-9)
    check_report(internal.compute(), cc.evaluate(DATA, PREDS), 1e-9)
    check_report(cc.distributed.compare(target, shares), cc.compare(TARGET, SOFT), 1e-9)
    check_report(cc.compare(target, shares[:, ::-1]), cc.compare(TARGET, SOFT), 1e-9)


@pytest.fixture
def on_ranks(backend, device, monkeypatch, tmp_path):
    """Runs work on three threads. On a card, the real NCCL also sees each tensor that they send."""
    if device is not None:
        from .emulation.device import attached

        yield partial(nccl.on_ranks, count=3, in_thread=partial(attached, device))
        return
    monkeypatch.setenv("NCCL_SOCKET_IFNAME", LOOPBACK)
    dist.init_process_group("nccl", (tmp_path / "store").as_uri(), world_size=1, rank=0)
    sent = []
    yield partial(nccl.on_ranks, count=3, in_thread=nullcontext, accept=sent.append)
    for x in sent:
        dist.all_reduce(x)
    dist.destroy_process_group()


@on_cuda
@pytest.mark.parametrize("dtype", [torch.int16, torch.bool, torch.bfloat16])
def test_ranks_send_only_what_nccl_takes(backend, on_ranks, dtype):
    X = backend(np.round(DATA * 2)).to(dtype)
    given = X, backend(TARGET).short(), backend(PREDS * 2**50), backend(SOFT), SOFT_TARGET

    def reports(module, X, target, preds, shares, host_shares):
        return [
            module.compare(target, preds),
            module.compare(host_shares, shares, "all"),
            module.compare(host_shares, host_shares[:, ::-1]),
            module.evaluate(X, target, "all"),
        ]

    def work(rank):
        mine = [x[[slice(0, 17), slice(0, 0), slice(17, 60)][rank]] for x in given]
        metric = cc.torchmetrics.ExternalScores(num_classes=4, num_clusters=4).cuda()
        metric.update(mine[3].argmax(1), mine[1])
        return [*reports(cc.distributed, *mine), metric.compute()]

    expected = [*reports(cc, *given), cc.compare(TARGET, SOFT.argmax(1))]
    for found in on_ranks(work):
        for ours, theirs in zip(found, expected, strict=True):
            check_report(ours, {name: float(x) for name, x in theirs.items()}, 1e-5)


def printed_by(script, capsys, monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", [script, *map(str, arguments)])
    monkeypatch.syspath_prepend(ROOT / "examples")
    runpy.run_path(str(ROOT / "examples" / script), run_name="__main__")
    return capsys.readouterr().out


def numbers_in(text):
    return [float(x) for x in re.findall(r"-?\d+\.\d+", text)]


@pytest.mark.parametrize("backend", CUDA, indirect=True)
def test_quickstart_gives_the_values_of_the_cpu(backend, device, capsys, monkeypatch):
    if device is not None:  # The interpreter has time for a quarter of the digits, and few draws.
        few = [x[:450] for x in datasets.load_digits(return_X_y=True)]
        monkeypatch.setattr(datasets, "load_digits", lambda **_: few)
        monkeypatch.setattr(cc, "permutation_test", partial(cc.permutation_test, n_resamples=4))
    monkeypatch.setattr(proof, "_VERDICTS", {})
    with monkeypatch.context() as without:
        without.setitem(sys.modules, "torch", None)
        without.setitem(sys.modules, "cupy", None)
        expected = printed_by("quickstart.py", capsys, monkeypatch)
    if backend.library == "cupy":
        available = iter([False])  # The example asks first, and then takes CuPy.
        monkeypatch.setattr(torch.cuda, "is_available", lambda: next(available, True))
    found = printed_by("quickstart.py", capsys, monkeypatch)
    assert "CPU (NumPy)" in expected and f"gpu ({backend.library})" in found.lower()
    assert any(
        issubclass(x, Strips) and x is not Strips
        for x in proof._VERDICTS.values()
        if isinstance(x, type)
    )
    # The last but one number is the greatest of some random draws.
    ours, theirs = numbers_in(found), numbers_in(expected)
    assert ours[:-2] + ours[-1:] == pytest.approx(theirs[:-2] + theirs[-1:], abs=2e-6)


@on_cuda
def test_plain_loop_example(backend, device, capsys, monkeypatch):
    if device is not None:
        monkeypatch.setattr(routes, "KERNEL_WORK", np.inf)
    output = printed_by(
        "train_dec.py", capsys, monkeypatch, "--epochs", 2, "--pretraining-steps", 30
    )
    epoch, *scores, empty, effective, agreement = map(float, output.splitlines()[-1].split())
    assert (epoch, empty) == (2, 0) and 5 < effective <= 10
    assert all(0 < score <= 1 for score in (*scores, agreement))


@on_cuda
def test_lightning_example(backend, capsys, monkeypatch, tmp_path):
    pytest.importorskip("lightning")
    monkeypatch.chdir(tmp_path)
    arguments = "--epochs", 2, "--pretraining-steps", 60
    output = printed_by("train_lightning.py", capsys, monkeypatch, *arguments)
    assert 0 < numbers_in(output.rpartition("Best NMI")[2])[0] <= 1
