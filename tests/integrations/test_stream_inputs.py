"""A stream reads what the functions read, and gives their scores."""

import numpy as np
import pandas as pd
import pytest

import concordant as cc

torch = pytest.importorskip("torch")

from concordant._streaming import comparison  # noqa: E402
from concordant.losses import aci_loss  # noqa: E402
from concordant.torchmetrics import ExternalScores  # noqa: E402

RNG = np.random.default_rng(5)
TRUE = RNG.integers(-1, 4, size=300)
PRED = np.where(RNG.random(300) < 0.6, TRUE, RNG.integers(-1, 5, size=300))
SHARES = RNG.dirichlet(np.ones(5), size=300)
WEIGHTS = RNG.integers(4, size=300)
SIZES = [{}, {"num_classes": 4, "num_clusters": 5}]


def streamed(metric, *columns):
    for start in range(0, 300, 7):
        metric.update(*(x[start : start + 7] for x in columns))
    return {name: float(value) for name, value in metric.compute().items()}


@pytest.fixture(autouse=True)
def count_often(monkeypatch):
    monkeypatch.setattr(comparison, "_MOST_WAITING", 150)
    monkeypatch.setattr(comparison, "_MOST_WAITING_FOR_FIXED", 50)


@pytest.mark.parametrize("sizes", SIZES)
@pytest.mark.parametrize("noise", ["drop", "singletons"])
@pytest.mark.parametrize("weights", [None, WEIGHTS, WEIGHTS * 1.0])
@pytest.mark.parametrize("pred", [PRED, SHARES])
def test_ignore_index_and_whole_weights(sizes, noise, weights, pred):
    true, options = np.where(TRUE == 2, 255, TRUE), {"noise": noise, "ignore_index": [255, 1]}
    columns = [torch.tensor(x) for x in (pred, true, weights) if x is not None]
    expected = cc.compare(true, pred, sample_weight=weights, **options)
    assert streamed(ExternalScores(**sizes, **options), *columns) == pytest.approx(expected)


@pytest.mark.parametrize("sizes", SIZES)
def test_fractional_weights_stay_fractional_when_they_add_up_to_whole(sizes):
    metric = ExternalScores(noise="drop", **sizes)
    metric.update(PRED, TRUE)
    for _ in range(2):
        found = streamed(metric, PRED, TRUE, WEIGHTS / 2)
    names = ["clustering_accuracy", "normalized_mutual_info"]
    expected = cc.compare(TRUE, PRED, names, noise="drop", sample_weight=WEIGHTS + 1)
    assert found == pytest.approx(expected)


def test_weights_reach_pixel_counts():
    expected = cc.compare(cc.Contingency.from_counts(cc.contingency_matrix(TRUE, PRED) * 10**12))
    assert streamed(ExternalScores(), PRED, TRUE, np.full(300, 10**12)) == pytest.approx(expected)
    assert cc.distributed.compare(TRUE, PRED, sample_weight=[10**12] * 300) == pytest.approx(
        expected
    )


def test_bad_weights_are_refused():
    for weights in (-WEIGHTS, WEIGHTS * np.nan):
        with pytest.raises(ValueError, match="sample_weight held"):
            streamed(ExternalScores(), PRED, TRUE, weights)
    with pytest.raises(ValueError, match="each of the 300"):
        ExternalScores().update(PRED, TRUE, WEIGHTS[1:])
    with pytest.raises(ValueError, match="no sample_weight"):
        ExternalScores("aci").update(SHARES, TRUE, WEIGHTS)


@pytest.mark.parametrize(
    "true",
    [
        TRUE.astype(str),
        np.where(TRUE < 0, np.nan, TRUE),
        pd.Series(TRUE.astype(str), dtype="category").where(TRUE >= 0).array,
        [None if x < 0 else pd.Timestamp(2020, 1, 1 + x) for x in TRUE],
        np.fromiter(torch.tensor(TRUE), object),
    ],
)
def test_noise_and_gaps_in_any_form(true):
    kept = TRUE[TRUE >= 0][0] != TRUE
    metric = ExternalScores(noise="drop", ignore_index=true[int(np.argmin(kept))])
    expected = cc.compare(TRUE[kept], PRED[kept], noise="drop")
    assert streamed(metric, PRED, true) == pytest.approx(expected)


def test_hard_indices_take_any_scores():
    expected = cc.compare(TRUE, SHARES, ["ari"])
    for scores in (np.log(SHARES), SHARES * 7, np.where(SHARES < 0.1, -np.inf, SHARES)):
        assert streamed(ExternalScores("ari"), scores, TRUE) == pytest.approx(expected)


def test_a_collection_keeps_tables_that_ignore_different_labels_apart():
    from torchmetrics import MetricCollection

    sizes = {"num_classes": 5, "num_clusters": 6}
    both = MetricCollection(
        {str(x): ExternalScores("ari", **sizes, ignore_index=x) for x in (1, 2)}
    )
    both.update(torch.zeros(1, dtype=int), torch.zeros(1, dtype=int))
    both.update(torch.tensor(PRED + 1), torch.tensor(TRUE + 1))
    true, pred = np.append(TRUE + 1, 0), np.append(PRED + 1, 0)
    expected = [cc.adjusted_rand_score(true, pred, ignore_index=x) for x in (1, 2)]
    assert list(both.compute().values()) == pytest.approx(expected)


def test_a_loss_ignores_labels():
    shares, kept = torch.tensor(SHARES, requires_grad=True), TRUE != 2
    loss = aci_loss(TRUE, shares, ignore_index=2)
    loss.backward()
    assert loss.item() == pytest.approx(1 - cc.aci_score(TRUE[kept], SHARES[kept]))
    assert shares.grad[kept].any() and not shares.grad[~kept].any()


@pytest.mark.parametrize("weight", [1e-9, 1e16])
def test_weights_in_a_stream_have_the_limits_of_any_others(weight):
    metric = cc.torchmetrics.ExternalScores("acc")
    metric.update([0, 1], [0, 1], [weight, weight])
    with pytest.raises(ValueError, match="sample_weight adds up to"):
        metric.compute()
