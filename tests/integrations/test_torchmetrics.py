import pickle
import subprocess
import sys

import numpy as np
import pytest

import concordant as cc
from concordant._backend.placement import to_host
from tests.samples import labelings, memberships, soft_pair

torch = pytest.importorskip("torch")
torchmetrics = pytest.importorskip("torchmetrics")

from concordant._streaming import comparison  # noqa: E402
from concordant.torchmetrics import ExternalScores, InternalScores  # noqa: E402

N = 150
TARGET, PREDS = map(torch.tensor, labelings(N, 4, 6))
SOFT_TARGET, SOFT = (torch.tensor(memberships(TARGET.numpy(), k, seed=k)) for k in (4, 6))
DATA = torch.tensor(np.random.default_rng(0).normal(size=(N, 3))) + TARGET[:, None]
CUTS = [0, 1, 3, 9, 9, 13, 80, 149, N]
SIZES = {"num_classes": 4, "num_clusters": 6}
HARD = ["adjusted_rand", "normalized_mutual_info"]
known_or_not = pytest.mark.parametrize("sizes", [{}, SIZES], ids=["unknown", "known"])


def fed(metric, *arrays, cuts=CUTS):
    for part in map(slice, cuts, cuts[1:]):
        metric.update(*(x[part] for x in arrays))
    return metric


def assert_same_report(report, expected, tolerance=1e-9):
    assert list(report) == list(expected)
    for name, value in expected.items():
        assert report[name].shape == value.shape, name
        np.testing.assert_allclose(
            to_host(report[name]), to_host(value), tolerance, tolerance, err_msg=name
        )


def count_often(monkeypatch):
    monkeypatch.setattr(comparison, "_MOST_WAITING", 10)
    monkeypatch.setattr(comparison, "_MOST_WAITING_FOR_FIXED", 10)
    monkeypatch.setattr(comparison, "_MOST_WAITING_PIECES", 2)


def state_bytes(metric):
    return sum(x.nbytes for held in metric.metric_state.values() for x in held)


@known_or_not
@pytest.mark.parametrize("soft", ["neither", "preds", "both"])
def test_streamed_comparison_equals_the_function(backend, monkeypatch, sizes, soft):
    count_often(monkeypatch)
    preds, target = PREDS if soft == "neither" else SOFT, SOFT_TARGET if soft == "both" else TARGET
    for indices in (None, HARD):
        metric = ExternalScores(indices, **sizes)
        for part in map(slice, CUTS, CUTS[1:]):
            metric.update(backend(preds[part].numpy()), backend(target[part].numpy()))
        expected = cc.compare(target, preds, indices)
        assert_same_report(metric.compute(), expected, backend.tolerance)


@pytest.mark.parametrize("partition", [PREDS, SOFT], ids=["labels", "memberships"])
def test_streamed_evaluation_equals_the_function(backend, partition):
    metric = InternalScores("all", metric="manhattan")
    for part in map(slice, CUTS, CUTS[1:]):
        metric.update(backend(DATA[part].numpy()), backend(partition[part].numpy()))
    expected = cc.evaluate(DATA, partition, "all", metric="manhattan")
    assert_same_report(metric.compute(), expected, backend.tolerance)


@pytest.mark.parametrize("preds", [PREDS, SOFT], ids=["labels", "memberships"])
def test_every_comparison_streams(preds):
    metric = fed(ExternalScores("all"), preds, TARGET)
    assert_same_report(metric.compute(), cc.compare(TARGET, preds, "all"))


@known_or_not
@pytest.mark.parametrize("noise", ["drop", "singletons"])
def test_streamed_noise(monkeypatch, sizes, noise):
    count_often(monkeypatch)
    for preds, target in [(PREDS - 1, TARGET - 1), (SOFT, TARGET - 1), (PREDS, TARGET)]:
        for indices in (None, HARD):
            metric = fed(ExternalScores(indices, noise=noise, **sizes), preds, target)
            assert_same_report(metric.compute(), cc.compare(target, preds, indices, noise=noise))


@known_or_not
@pytest.mark.parametrize("noise", ["drop", "singletons"])
def test_streamed_heads(monkeypatch, sizes, noise):
    count_often(monkeypatch)
    cuts = [0, 5, 7, 8, 100, N]  # As many objects as heads, and then a single one.
    for heads in (torch.stack([PREDS - 1, PREDS.flip(0)]), torch.stack([SOFT, SOFT.flip(0)])):
        metric = ExternalScores(noise=noise, **sizes)
        for part in map(slice, cuts, cuts[1:]):
            metric.update(heads[:, part], TARGET[part])
        assert metric.compute() == pytest.approx(
            cc.compare(TARGET, heads, noise=noise).to_dict(), abs=1e-9
        )


@pytest.mark.parametrize(
    "hold",
    [
        lambda x: [f"class {label}" for label in x.tolist()],
        lambda x: [str(label // 2) if label % 2 else label // 2 for label in x.tolist()],
        lambda x: x.numpy().astype(np.uint64) + np.uint64(2**63 - 2),
        lambda x: x.numpy().astype("M8[D]"),
        lambda x: x * 2**40 + 1 - 2**41,
        lambda x: x + 2**24,
        lambda x: x.bfloat16(),
        lambda x: x.to(torch.uint8)[:, None],
        lambda x: torch.nn.functional.one_hot(x),
    ],
)
def test_streamed_labels_as_users_hold_them(hold):
    metric = fed(ExternalScores(HARD), hold(PREDS), hold(TARGET), cuts=[0, 20, 21, 25, N])
    assert_same_report(metric.compute(), cc.compare(TARGET, PREDS, HARD))


@known_or_not
def test_state_does_not_grow_for_hard_indices(sizes):
    metric, peaks = ExternalScores(HARD, **sizes), []
    preds, target = SOFT.repeat(20, 1), TARGET.repeat(20)
    for _ in range(100):
        metric.update(preds, target)
        peaks.append(state_bytes(metric))
    assert max(peaks) == max(peaks[:20]) < 2**19
    expected = cc.compare(TARGET.repeat(2000), SOFT.argmax(1).repeat(2000), HARD)
    assert_same_report(metric.compute(), expected)


def test_data_are_not_kept_for_indices_of_memberships():
    metric = fed(InternalScores("partition_entropy"), DATA, SOFT)
    assert state_bytes(metric) < SOFT.nbytes + 100
    assert_same_report(metric.compute(), cc.evaluate(None, SOFT, "partition_entropy"))


def test_update_with_known_sizes_never_reads_a_value(monkeypatch):
    count_often(monkeypatch)
    # A tensor on the meta device has no values, so whatever would synchronise raises.
    for preds in (PREDS, PREDS.float(), PREDS[:, None], SOFT, torch.stack([PREDS] * 2)):
        for indices in (None, HARD):
            metric = ExternalScores(indices, **SIZES).to("meta")
            metric.update(preds.to("meta"), TARGET.to("meta"))
            metric.update(preds.to("meta"), TARGET[:, None].to("meta"))
            assert {x.device.type for held in metric.metric_state.values() for x in held} == {
                "meta"
            }


@pytest.mark.parametrize("indices", [None, HARD])
@pytest.mark.parametrize(
    ("preds", "target", "message"),
    [
        (PREDS + 1, TARGET, "preds held a label out of range"),
        (PREDS * 2**61, TARGET, "num_clusters=6"),
        (PREDS, TARGET - 1, "target held a label out of range"),
        (SOFT, TARGET + 1, "num_classes=4"),
        (SOFT / 0, TARGET, "preds held neither.*softmax"),
        (SOFT * torch.nan, TARGET, "NaN"),
        (PREDS, TARGET / 2, "target held neither"),
    ],
)
def test_bad_values_raise_in_compute(monkeypatch, indices, preds, target, message):
    count_often(monkeypatch)
    metric = ExternalScores(indices, **SIZES)
    metric.update(preds, target)
    metric.update(preds.clamp(0, 0) if preds.ndim == 1 else SOFT, TARGET)
    with pytest.raises(ValueError, match=message):
        metric.compute()
    metric.reset()
    assert metric(TARGET, TARGET)["adjusted_rand"] == metric.compute()["adjusted_rand"] == 1


def test_bad_shapes_and_arguments_raise_at_once():
    for call, message in [
        (lambda: ExternalScores().update(PREDS[:5], TARGET), "same length"),
        (lambda: ExternalScores().update(SOFT.T, TARGET), "transpose"),
        (lambda: ExternalScores().update(SOFT.log(), TARGET), "softmax"),
        (lambda: ExternalScores().update(SOFT[None, None], TARGET), "Flatten"),
        (lambda: fed(ExternalScores(), SOFT, TARGET).update(SOFT_TARGET, TARGET), "earlier"),
        (lambda: fed(ExternalScores(), SOFT, TARGET).update(PREDS, TARGET), "same kind"),
        (lambda: fed(ExternalScores(), PREDS, TARGET).update([PREDS] * 2, TARGET), "same heads"),
        (lambda: ExternalScores("silhouette"), "does not apply"),
        (lambda: ExternalScores(num_classes=0), "at least 1"),
        (lambda: ExternalScores(dist_sync_fn=print), "process_group"),
        (lambda: InternalScores(metric="precomputed"), "between mini-batches"),
        (lambda: InternalScores(metric="taxicab"), "metric must be"),
        (lambda: InternalScores().update(DATA[:5], PREDS), "same length"),
        (lambda: fed(ExternalScores(), PREDS, TARGET, cuts=[0, 0]).compute(), "no objects"),
        (lambda: fed(ExternalScores(num_classes=2), PREDS, TARGET).compute(), "out of range"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_rows_are_detached_copies():
    external, internal = ExternalScores(), InternalScores()
    preds, data = SOFT.clone().requires_grad_(), DATA.clone()
    external.update(preds, TARGET)
    internal(data, preds)
    with torch.no_grad():
        preds.zero_(), data.zero_()
    for metric in (external, internal):
        assert not any(x.requires_grad for held in metric.metric_state.values() for x in held)
    assert_same_report(external.compute(), cc.compare(TARGET, SOFT))
    assert_same_report(internal.compute(), cc.evaluate(DATA, SOFT))


@known_or_not
def test_forward_scores_the_batch_and_accumulates(sizes):
    metric = ExternalScores(HARD, **sizes)
    for part in (slice(0, 60), slice(60, N)):
        report = metric(preds=PREDS[part], target=TARGET[part])
        assert_same_report(report, cc.compare(TARGET[part], PREDS[part], HARD))
    assert_same_report(metric.compute(), cc.compare(TARGET, PREDS, HARD))


@known_or_not
def test_metric_collection(monkeypatch, sizes):
    count_often(monkeypatch)
    names = ["adjusted_rand", "purity", "aci", "ndc"]
    metrics = {name: ExternalScores(name, **sizes) for name in names}
    metrics |= {name: InternalScores(name) for name in ("partition_entropy", "dunn")}
    collection = torchmetrics.MetricCollection(metrics, prefix="val_")
    expected = cc.compare(TARGET, SOFT, names) | cc.evaluate(DATA, SOFT, list(metrics)[4:])
    for _ in range(2):
        steps = (collection.update, collection, collection.update)
        for step, part in zip(steps, [slice(0, 50), slice(50, 100), slice(100, N)]):
            step(preds=SOFT[part], target=TARGET[part], data=DATA[part], labels=SOFT[part])
        report = collection.compute()
        assert_same_report({name: report[f"val_{name}"] for name in expected}, expected)
        collection.reset()
    assert len(collection.compute_groups) == 4


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_metrics_under_autocast(dtype):
    preds, data = SOFT.to(dtype), DATA.to(dtype)
    with torch.autocast("cpu", dtype=torch.bfloat16):
        external = fed(ExternalScores(), preds, TARGET).compute()
        internal = fed(InternalScores("all"), data, preds).compute()
    assert_same_report(external, cc.compare(TARGET, preds))
    assert_same_report(internal, cc.evaluate(data, preds, "all"))


@known_or_not
@pytest.mark.parametrize("indices", [None, HARD])
def test_state_survives_casts_pickles_and_checkpoints(monkeypatch, sizes, indices):
    count_often(monkeypatch)
    with torch.inference_mode():
        metric = fed(ExternalScores(indices, **sizes), SOFT, TARGET, cuts=[0, 40])
    parent = torch.nn.ModuleList([torch.nn.Linear(2, 2), metric]).to(torch.bfloat16).half()
    metric = pickle.loads(pickle.dumps(fed(parent[1], SOFT, TARGET, cuts=[40, 80])))
    metric.persistent(True)
    restored = ExternalScores(indices, **sizes)
    restored.load_state_dict(fed(metric, SOFT, TARGET, cuts=[80, 120]).state_dict())
    fed(restored, SOFT, TARGET, cuts=[120, N])
    assert_same_report(restored.compute(), cc.compare(TARGET, SOFT, indices))


@known_or_not
def test_merge_state(monkeypatch, sizes):
    count_often(monkeypatch)
    first, merged = (
        fed(ExternalScores(**sizes), PREDS, TARGET, cuts=[0, 70]),
        ExternalScores(**sizes),
    )
    merged.merge_state(first)
    fed(merged, PREDS, TARGET, cuts=[70, 100])
    merged.merge_state(fed(ExternalScores(**sizes), PREDS, TARGET, cuts=[100, N]))
    assert_same_report(merged.compute(), cc.compare(TARGET, PREDS))
    assert_same_report(first.compute(), cc.compare(TARGET[:70], PREDS[:70]))


@known_or_not
def test_collapsed_model(sizes):
    for preds in (PREDS * 0, torch.eye(6)[PREDS * 0], torch.full((N, 6), 1 / 6)):
        report = fed(ExternalScores(**sizes), preds, TARGET).compute()
        assert_same_report(report, cc.compare(TARGET, preds))
        assert report["adjusted_rand"] == 0
    with pytest.warns(cc.UndefinedIndexWarning):
        assert fed(InternalScores("silhouette"), DATA, PREDS * 0).compute()["silhouette"].isnan()


def test_streamed_callables_get_all_rows():
    def agreement(a, b):
        return (a == b).double().mean()

    report = fed(ExternalScores(iter([agreement, "rand"])), PREDS, TARGET).compute()
    assert_same_report(report, cc.compare(TARGET, PREDS, [agreement, "rand"]))


def test_distributed_functions_work_outside_a_group():
    p, q = soft_pair(30, 3)
    report = cc.distributed.compare(p, q)
    assert all(type(value) is np.float64 for value in report.values())
    assert_same_report(report, cc.compare(p, q))


def test_losses_and_distributed_do_not_need_torchmetrics():
    script = (
        "import sys; sys.modules['torchmetrics'] = None; import concordant as cc; "
        "cc.losses, cc.distributed; print('imported'); cc.torchmetrics"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert run.stdout == "imported\n" and 'pip install ".[torch]"' in run.stderr
