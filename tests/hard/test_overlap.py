"""Precision, recall and overlap, against their definitions object by object; and label maps."""

from itertools import permutations

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import concordant as cc


def by_definition(true, pred):
    same_class, same_cluster = true[:, None] == true, pred[:, None] == pred
    both, others = same_class & same_cluster, ~np.eye(len(true), dtype=bool)
    scores = {
        "pair_precision": both[others].sum() / same_cluster[others].sum(),
        "pair_recall": both[others].sum() / same_class[others].sum(),
        "bcubed_precision": np.mean(both.sum(1) / same_cluster.sum(1)),
        "bcubed_recall": np.mean(both.sum(1) / same_class.sum(1)),
    }
    for kind in ("pair", "bcubed"):
        scores[f"{kind}_f"] = 2 / (1 / scores[f"{kind}_precision"] + 1 / scores[f"{kind}_recall"])
    classes = [true == label for label in np.unique(true)]
    clusters = [pred == label for label in np.unique(pred)]
    clusters += [pred != pred] * (len(classes) - len(clusters))
    cells = np.array([[[(a & b).sum(), (a | b).sum(), a.sum()] for b in clusters] for a in classes])
    counts, ious, recalls = cells[..., 0], *(cells[..., 0] / cells[..., i] for i in (1, 2))
    rows = np.arange(len(classes))
    matchings = [(rows, cols) for cols in permutations(range(len(clusters)), len(classes))]
    return scores | {
        "mean_best_overlap": ious.max(axis=1).mean(),
        "mean_iou": max((counts[m].sum(), ious[m].mean()) for m in matchings)[1],
        "by_iou": max(ious[m].mean() for m in matchings),
        "balanced_clustering_accuracy": max(
            (counts[m].sum(), recalls[m].mean()) for m in matchings
        )[1],
    }


@pytest.mark.parametrize("spread", [1, 40], ids=["dense", "sparse"])
def test_against_the_definitions(backend, rng, spread):
    for k in (2, 4, 5):
        true, heads = rng.integers(k, size=24), rng.integers(4, size=(6, 24))
        expected = [by_definition(true, pred) for pred in heads]
        indices = {name: name for name in expected[0]} | {
            "by_iou": cc.index("mean_iou", match="iou")
        }
        found = cc.compare(backend(true * spread), backend(heads * spread), indices)
        for name, values in found.items():
            backend.check(values, [row[name] for row in expected])


def test_old_and_new_classes_from_a_table(rng):
    true, pred = rng.choice(list("abcd"), 90), rng.integers(4, size=90)
    of_table, is_old = cc.match_labels(cc.contingency(true, pred)), np.isin(true, ["a", "c"])
    assert of_table.accuracy(classes=["a", "c", "z"]) == cc.match_labels(true, pred).accuracy(
        is_old
    )
    with pytest.warns(cc.UndefinedIndexWarning):
        assert np.isnan(of_table.accuracy(classes="z"))


RNG = np.random.default_rng(6)
MAPS = RNG.integers(4, size=(5, 6, 7)) * (np.arange(5) != 2)[:, None, None]
SCORES = RNG.normal(size=(5, 4, 6, 7)) + 2 * (MAPS[:, None] == np.arange(4)[::-1, None, None])
SLOTS = SCORES.argmax(axis=1)


def test_pooled_maps_are_one_table(backend):
    kept = MAPS != 3
    expected = cc.compare(
        MAPS[kept], SLOTS[kept], ["clustering_accuracy", "mean_iou", "adjusted_rand"]
    )
    masks = SLOTS[:, None] == np.arange(4)[:, None, None]
    for true in (MAPS.astype(np.uint8), MAPS[:, None]):
        for pred in (SLOTS, SLOTS[:, None], SCORES, masks):
            found = cc.compare_segmentations(backend(true), backend(pred), ignore_index=3)
            assert list(found) == list(expected)
            for name, value in expected.items():
                backend.check(found[name], value)


def test_images_are_averaged_over_those_with_pixels_left(backend):
    true = [image[: 6 - i % 2] for i, image in enumerate(MAPS)]
    pred = [scores[:, : 6 - i % 2] for i, scores in enumerate(SCORES)]
    pairs = [(a[a > 0], b.argmax(0)[a > 0]) for a, b in zip(true, pred)]
    expected = np.mean([adjusted_rand_score(a, b) for a, b in pairs if a.size])
    given = [*map(backend, true)], [*map(backend, pred)]
    indices = {"ours": "ari", "theirs": lambda a, b: cc.adjusted_rand_score(a, b)}
    for value in cc.compare_segmentations(
        *given, indices, average="image", ignore_index=0
    ).values():
        backend.check(value, expected)
    pooled = cc.compare_segmentations(*given, "ari", ignore_index=0)["ari"]
    backend.check(pooled, adjusted_rand_score(*map(np.concatenate, zip(*pairs))))


@pytest.mark.parametrize(
    ("pred", "options", "message"),
    [
        (np.moveaxis(SCORES, 1, -1), {}, "second place"),
        (SLOTS[:, :3], {}, "resize"),
        (list(SLOTS[:2]), {}, "5 images"),
        (SCORES * np.nan, {}, "NaN"),
        (SCORES[:, 0], {}, "fractional"),
        (SLOTS, {"average": "mean"}, "pooled"),
        (SLOTS, {"indices": "aci"}, "does not apply"),
    ],
)
def test_bad_maps_are_refused(pred, options, message):
    with pytest.raises(ValueError, match=message):
        cc.compare_segmentations(MAPS, pred, **options)


def test_maps_are_sent_to_their_function():
    for pred in (SLOTS, SCORES):
        with pytest.raises(ValueError, match="compare_segmentations"):
            cc.compare(MAPS, pred)
    with pytest.warns(cc.UndefinedIndexWarning):
        assert np.isnan(cc.compare_segmentations(0 * MAPS, SLOTS, "ari", ignore_index=0)["ari"])
