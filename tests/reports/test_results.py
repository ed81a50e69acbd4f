"""Results as plain numbers, data frames, text and HTML."""

import json

import numpy as np
import pytest

import concordant as cc

TRUE, PRED = ["a", "a", "a", "b", "b", "c"], np.array([7, 7, 3, 3, 3, 5])
MARKUP = "<b>$x$</b>"
X = np.random.default_rng(0).normal(size=(60, 2)) + 9 * (np.arange(60) % 3)[:, None]


def test_a_report_as_numbers_and_as_a_frame(backend):
    one = cc.compare(TRUE, backend(PRED), ["acc", lambda a, b: 2])
    assert json.loads(json.dumps(one.to_dict())) == pytest.approx({"acc": 5 / 6, "<lambda>": 2})
    assert type(one.to_dict()["acc"]) is float and one.to_frame().shape == (1, 2)
    heads = cc.compare(TRUE, backend(np.stack([PRED, 0 * PRED])), "acc")
    assert heads.to_dict() == pytest.approx({"acc/0": 5 / 6, "acc/1": 0.5})
    assert heads.to_frame()["acc"].tolist() == pytest.approx([5 / 6, 0.5])


def test_a_table_and_a_matching_as_frames(backend):
    table = cc.contingency(TRUE, backend(PRED))
    assert table.to_frame().loc["a"].to_dict() == {3: 1, 5: 0, 7: 2}
    assert repr(table).splitlines()[:2] == ["   3  5  7", "a  1  0  2"]
    rows = cc.match_labels(table).to_frame().to_numpy().tolist()
    assert rows[:2] == [["a", 7, 3, 2 / 3, 1, 2 / 3], ["b", 3, 2, 1, 2 / 3, 2 / 3]]
    many = cc.match_labels([0, 0, 0, 1], backend([4, 5, 5, 5]), many_to_one=True).to_frame()
    assert many["cluster"].tolist() == [(4, 5), ()] and many["iou"].tolist() == [0.75, 0]


def test_large_results_print_briefly():
    table = cc.contingency(np.arange(10**5), np.arange(10**5))
    assert len(repr(table)) < 1000 and len(repr(cc.match_labels(table))) < 4000


def test_curves_are_tables(backend):
    for result, column in [
        (cc.sweep(backend(X), [2, 3, 4], rng=0), "within_ss"),
        (cc.gap_statistic(backend(X), [2, 3, 4], rng=0, n_resamples=3), "gap"),
        (cc.instability(backend(X), [2, 3, 4], rng=0, n_copies=3), "instability"),
    ]:
        frame, lines = result.to_frame(), repr(result).splitlines()
        best = result.elbow if column == "within_ss" else result.best
        assert frame.iloc[:, 0].tolist() == [2, 3, 4] and frame[column].dtype.kind == "f"
        assert lines[0].split() == list(frame) and lines[4].split()[1] == str(best)


def test_enrichment_shows_its_top_terms(backend):
    labels = np.arange(60) % 3
    terms = np.column_stack([np.arange(60) % step == 0 for step in range(2, 9)])
    lines = repr(cc.enrichment(backend(labels), terms, term_names=list("abcdefg"))).splitlines()
    assert lines[1].split()[:3] == ["0", "b", "20"] and "10 most significant of 21" in lines[-1]


def test_names_stay_text_in_html():
    names = [MARKUP, MARKUP, "b", "b"]
    for result in (
        cc.compare(names, names, {MARKUP: "ari"}),
        cc.contingency(names, names),
        cc.match_labels(names, names),
        cc.enrichment(names, names),
        cc.sweep(X, [2, 3], indices={MARKUP: "within_ss"}, rng=0),
    ):
        html = result._repr_html_()
        assert "<b>" not in html and "&lt;b&gt;$x$" in html and "tex2jax_ignore" in html
