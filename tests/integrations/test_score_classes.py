"""The metrics among torchmetrics' wrappers, with heads and label maps, saved and compiled."""

import copy
import io
import pickle

import numpy as np
import pytest

import concordant as cc

torchmetrics = pytest.importorskip("torchmetrics")

import torch  # noqa: E402
from torchmetrics import clustering, wrappers  # noqa: E402

import concordant.torchmetrics as tm  # noqa: E402
from concordant._streaming import comparison  # noqa: E402
from concordant.losses import aci_loss, ndc_loss  # noqa: E402

RNG = np.random.default_rng(7)
TARGET = torch.tensor(RNG.integers(4, size=120))
HEADS = 2 * torch.eye(4)[TARGET] + torch.tensor(RNG.normal(size=(3, 120, 4))).float()
LOGITS, PREDS = HEADS[0], HEADS[0].argmax(1)
ARI = cc.adjusted_rand_score(TARGET, PREDS).item()
MAPS = torch.tensor(RNG.choice([0, 1, 2, 255], size=(6, 9, 8)), dtype=torch.uint8)
MAPS[4] = 255
SLOTS = torch.tensor(RNG.normal(size=(6, 4, 9, 8))) + (
    MAPS[:, None] == torch.arange(4)[:, None, None]
)


def fed(metric, *columns):
    for parts in zip(*(x.tensor_split([1, 4]) for x in columns)):
        metric.update(*parts)
    return metric


@pytest.mark.parametrize("name", sorted({*clustering.__all__} - {"DunnIndex", "ClusterAccuracy"}))
def test_swapping_the_import_is_the_whole_change(name):
    options = {"VM": [2.0], "No": ["max"]}.get(name[:2], [])
    given = (LOGITS, TARGET) if name[:2] in ("Ca", "Da") else (PREDS, TARGET)
    ours, theirs = (fed(getattr(module, name)(*options), *given) for module in (tm, clustering))
    assert ours.compute().item() == pytest.approx(theirs.compute().item(), rel=1e-4)
    assert ours.higher_is_better is (name != "DaviesBouldinScore")
    assert pickle.loads(pickle.dumps(ours)).compute() == ours.clone().compute() == ours.compute()


def test_a_collection_shares_one_table():
    members = [
        tm.AdjustedRandScore(),
        tm.VMeasureScore(),
        tm.ClusterAccuracy(4),
        tm.Score("mean_iou"),
    ]
    collection = fed(torchmetrics.MetricCollection(members), LOGITS, TARGET)
    assert len(collection.compute_groups) == 1
    expected = cc.compare(TARGET, PREDS, ["ari", "v_measure", "acc", "mean_iou"])
    found = collection.compute()
    assert [found[type(metric).__name__] for metric in members] == list(expected.values())


def test_a_collection_routes_arguments_by_name():
    both = torchmetrics.MetricCollection([tm.AdjustedRandScore(), tm.CalinskiHarabaszScore()])
    both.update(preds=PREDS, target=TARGET, data=LOGITS, labels=PREDS)
    assert list(both.compute().values()) == [ARI, cc.calinski_harabasz_score(LOGITS, PREDS)]


def test_wrappers():
    tracker = wrappers.MetricTracker(tm.Score("hamming"))
    extremes = wrappers.MinMaxMetric(tm.AdjustedRandScore())
    for preds in (PREDS, TARGET, 0 * PREDS):
        tracker.increment()
        fed(tracker, preds, TARGET)
        ranges = fed(extremes, preds, TARGET).compute()
        extremes.reset()
    assert tracker.best_metric(return_step=True) == (0, 1)
    assert (ranges["min"], ranges["max"]) == (0, 1)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        spread = fed(wrappers.BootStrapper(tm.AdjustedRandScore(), 20), PREDS, TARGET).compute()
    assert abs(spread["mean"] - ARI) < spread["std"] < 0.15


def test_plots():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    score = fed(tm.AdjustedRandScore(), PREDS, TARGET)
    assert score.plot()[1].lines[0].get_ydata()[0] == ARI
    assert len(score.plot([score.compute()] * 3)[1].lines[0].get_ydata()) == 3
    figure, ax = fed(tm.ExternalScores({"$\\bad$": "ari"}), PREDS, TARGET).plot()
    figure.canvas.draw()
    assert ax.lines[0].get_ydata()[0] == ARI
    pyplot.close("all")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_lightning_logs_a_score_and_heads():
    lightning = pytest.importorskip("lightning")

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.ari, self.heads = tm.AdjustedRandScore(), tm.ExternalScores("ari")

        def validation_step(self, rows):
            self.ari.update(LOGITS[rows], TARGET[rows])
            self.heads.update(HEADS[:, rows], TARGET[rows])
            self.log("one", self.ari)

        def on_validation_epoch_end(self):
            self.log_dict(self.heads.compute())

    trainer = lightning.Trainer(accelerator="cpu", logger=False, enable_progress_bar=False)
    (logged,) = trainer.validate(
        Model(), torch.utils.data.DataLoader(range(120), 16), verbose=False
    )
    assert logged["one"] == pytest.approx(ARI) == logged["ari/0"] and "ari/2" in logged


def test_logits():
    shares = LOGITS.bfloat16().float().softmax(1)
    external = fed(tm.ExternalScores("aci", from_logits=True), LOGITS.bfloat16(), TARGET)
    assert external.compute()["aci"].item() == pytest.approx(cc.aci_score(TARGET, shares).item())
    for loss in (ndc_loss, aci_loss):
        logits = LOGITS.clone().requires_grad_()
        direct = loss(logits, HEADS[1], from_logits=True)
        by_hand = loss(logits.softmax(1), HEADS[1].softmax(1))
        assert direct == by_hand
        assert torch.equal(*(torch.autograd.grad(x, logits)[0] for x in (direct, by_hand)))


def test_cluster_usage_can_be_logged():
    names = ["effective_clusters", "n_empty", "mean_confidence"]
    logits = torch.nn.functional.pad(HEADS, (0, 2), value=-9.0)
    metric, usage = tm.InternalScores(names, from_logits=True), cc.cluster_usage(logits.softmax(-1))
    metric.update(None, logits)
    for name in names:
        assert metric.compute()[f"{name}/1"].item() == pytest.approx(getattr(usage, name)[1].item())
    assert metric.compute()["n_empty/0"] == tm.Score("n_empty")(logits[0].softmax(1)) == 2


@pytest.mark.parametrize("indices", [["ari"], ["ari", "aci"]])
@pytest.mark.parametrize("sizes", [{}, {"num_classes": 4, "num_clusters": 4}])
def test_a_lost_head_is_named_and_spares_the_others(indices, sizes):
    metric, heads = tm.ExternalScores(indices, from_logits=True, **sizes), HEADS.clone()
    heads[1, 7] = torch.nan
    for rows in torch.arange(120).split(50):
        metric.update(heads[:, rows], TARGET[rows])
    with pytest.warns(cc.UndefinedIndexWarning, match="Head 1 of preds"):
        found = metric.compute()
    expected = cc.compare(TARGET, HEADS.softmax(-1), indices).to_dict()
    assert found == pytest.approx(expected | {f"{x}/1": np.nan for x in indices}, nan_ok=True)
    with pytest.raises(ValueError, match="Head 1 of labels_pred"):
        cc.adjusted_rand_score(TARGET, heads)


def test_images_are_not_heads():
    flat = MAPS.flatten(1)
    for given in ((flat, flat), (MAPS, MAPS), (SLOTS, MAPS), (MAPS[0], MAPS[0])):
        with pytest.raises(ValueError, match="SegmentationScores"):
            tm.ExternalScores().update(*given)
    metric = tm.ExternalScores("ari", num_heads=6)
    assert metric(flat, flat) == {f"ari/{head}": 1 for head in range(6)}
    with pytest.raises(ValueError, match="num_heads is 6"):
        metric.update(PREDS, TARGET)
    with pytest.raises(ValueError, match="3 heads"):
        tm.AdjustedRandScore()(HEADS, TARGET)


@pytest.mark.parametrize("average", ["pooled", "image"])
@pytest.mark.parametrize("sizes", [{}, {"num_classes": 3, "num_clusters": 4}])
@pytest.mark.parametrize("large", [100, 10**6])
def test_streamed_maps(monkeypatch, average, sizes, large):
    monkeypatch.setattr(comparison, "_MOST_WAITING", large)
    options = {"average": average, "ignore_index": 255}
    metric = fed(tm.SegmentationScores(**options, **sizes), SLOTS, MAPS)
    expected = cc.compare_segmentations(MAPS, SLOTS, **options)
    assert metric.compute() == pytest.approx(expected.to_dict())
    assert metric(list(SLOTS.argmax(1)), list(MAPS)) == pytest.approx(expected.to_dict())
    metric.update(SLOTS * torch.nan, MAPS)
    with pytest.raises(ValueError, match="NaN"):
        metric.compute()
    with pytest.raises(ValueError, match=r"out of range.*ignore_index"):
        fed(
            tm.SegmentationScores(average=average, num_classes=3, num_clusters=4), SLOTS, MAPS
        ).compute()


@pytest.mark.parametrize("indices", ["ari", "aci"])
def test_a_metric_gives_its_table(indices):
    table = fed(tm.ExternalScores(indices, ignore_index=2), LOGITS.softmax(1), TARGET).contingency()
    assert table.to_frame().equals(cc.contingency(TARGET, PREDS, ignore_index=2).to_frame())


def test_checkpoints_load_safely_and_are_left_alone(monkeypatch):
    monkeypatch.setattr(comparison, "_MOST_WAITING_FOR_FIXED", 10)
    metric = fed(tm.ExternalScores(num_classes=4, num_clusters=4), PREDS, TARGET)
    resumed = metric.clone()
    metric.persistent(True)
    torch.save({"scores": metric.compute(), "state": metric.state_dict()}, file := io.BytesIO())
    checkpoint = torch.load(io.BytesIO(file.getvalue()))
    before = copy.deepcopy(checkpoint)
    for _ in range(2):
        resumed.reset()
        resumed.load_state_dict(checkpoint["state"])
        assert resumed.compute() == checkpoint["scores"]
        resumed.update(TARGET, TARGET)
    torch.testing.assert_close(checkpoint, before)


@pytest.mark.slow
@pytest.mark.parametrize("call", ["update", "forward", "loss"])
def test_compiling_costs_one_break_and_no_recompiles(call):
    metric, graphs = tm.ExternalScores(num_classes=4, num_clusters=4), []

    def step(logits):
        shares = logits.softmax(1)
        if call == "loss":
            return 2 * aci_loss(TARGET, shares)
        if call == "update":
            metric.update(shares, TARGET)
        else:
            metric(shares, TARGET)
        return 2 * shares.mean()

    torch.compiler.reset()
    compiled = torch.compile(step, backend=lambda graph, _: graphs.append(graph) or graph.forward)
    compiled(LOGITS)
    with torch.compiler.set_stance("fail_on_recompile"):
        values = [compiled(LOGITS) for _ in range(12)]
    assert len(graphs) == 2 and values[-1] == step(LOGITS)
