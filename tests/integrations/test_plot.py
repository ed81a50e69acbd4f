import subprocess
import sys
import tracemalloc
from dataclasses import replace
from itertools import pairwise

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib import pyplot as plt
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_samples

import concordant as cc
from concordant import plot

AWKWARD = ["$5 or $\\x", "_first", "a^b %c"]


def new_axes(size=(6, 5)):
    return Figure(size, layout="constrained").subplots()


def blobs(n=90, k=3, d=2):
    rng = np.random.default_rng(0)
    labels = rng.permutation(n) % k
    angles = 2 * np.pi * labels[:, None] / k + np.arange(d)
    return rng.normal(5 * k * np.cos(angles)), labels


def texts(artists):
    return [artist.get_text() for artist in artists]


def image(ax):
    return np.asarray(ax.images[0].get_array())


def legend(ax):
    return texts(ax.get_legend().get_texts())


def by_sign(X, param):
    return (X[:, 0] > 0).astype(int)


def drawings(X, labels):
    """A call of each function, short of its `ax=`."""
    stability = cc.instability(X, [2, 3], n_copies=3, rng=0)
    return {
        "consensus": lambda **ax: plot.consensus(stability, 3, **ax),
        "contingency": lambda **ax: plot.contingency(labels, labels, **ax),
        "curve": stability.plot,
        "enrichment": cc.enrichment(labels, labels).plot,
        "intervals": cc.confidence_interval(labels, labels, rng=0).plot,
        "null_distribution": cc.permutation_test(labels, labels, "rand", 9, rng=0).plot,
        "silhouette": lambda **ax: plot.silhouette(X, labels, **ax),
        "similarity_matrix": lambda **ax: plot.similarity_matrix(X, labels, **ax),
    }


def test_every_plot_draws_on_the_given_axes(backend):
    calls, before = drawings(*map(backend, blobs(n=30))), plt.get_fignums()
    assert list(calls) == plot.__all__
    for draw in calls.values():
        ax = new_axes()
        assert draw(ax=ax) is ax
        assert ax.has_data() and ax.get_xlabel() and ax.get_ylabel()
    assert plt.get_fignums() == before


@pytest.mark.parametrize("k", [3, 100])
def test_new_figures_hold_their_text_without_overlap(k):
    X, labels = blobs(n=max(12, 3 * k), k=k)
    for name, draw in drawings(X, np.array([f"$ cluster {i}$" for i in labels])).items():
        ax = draw()
        figure = ax.figure
        figure.draw_without_rendering()
        plt.close(figure)
        inside = figure.bbox.padded(1)
        assert all(inside.contains(*corner) for corner in ax.get_tightbbox().corners()), name
        for ticks in (ax.get_xticklabels(), ax.get_yticklabels()):
            boxes = [tick.get_window_extent().padded(-0.5) for tick in ticks]
            assert not any(a.overlaps(b) for a, b in pairwise(boxes)), name
        if name in ("contingency", "enrichment", "silhouette", "similarity_matrix"):
            assert len(ax.get_yticklabels()) == k


def test_small_axes_thin_out_their_names():
    ax = plot.contingency(np.arange(100), np.arange(100), ax=new_axes((3, 3)))
    assert 5 < len(ax.get_yticks()) < 30
    assert texts(ax.get_yticklabels()) == [str(int(place)) for place in ax.get_yticks()]


@pytest.mark.parametrize("usetex", [False, True])
def test_names_stay_text(usetex):
    X, codes = blobs(n=30)
    labels, axes = np.array(AWKWARD)[codes], [new_axes() for _ in range(5)]
    swept = replace(cc.sweep(X, AWKWARD, by_sign), elbow=AWKWARD[0])
    with mpl.rc_context({"text.usetex": usetex}):
        plot.contingency(labels, labels, ax=axes[0])
        plot.similarity_matrix(X, labels, ax=axes[1])
        plot.silhouette(X, labels, ax=axes[2])
        cc.enrichment(labels, labels).plot(axes[3])
        swept.plot(axes[4])
    ticks = [ax.get_yticklabels() for ax in axes[:4]] + [axes[4].get_xticklabels()]
    assert all(texts(names) == AWKWARD for names in ticks)
    assert AWKWARD[0] in legend(axes[4])[0]
    for names in (*ticks, axes[4].get_legend().get_texts()):
        assert not any(name.get_usetex() or name.get_parse_math() for name in names)
    if not usetex:
        for ax in axes:
            ax.figure.draw_without_rendering()  # As mathematics, the first name would not parse.


@pytest.mark.parametrize(
    "metric", ["euclidean", "sqeuclidean", "cosine", "manhattan", "precomputed"]
)
def test_similarity_matrix_values(backend, metric):
    X, labels = blobs(n=20)
    name = {"manhattan": "cityblock", "precomputed": "euclidean"}.get(metric, metric)
    distances = cdist(X, X, name)
    given = backend(distances if metric == "precomputed" else X)
    ax = plot.similarity_matrix(given, backend(labels), metric=metric, ax=new_axes())
    order, apart = np.argsort(labels, kind="stable"), distances[np.triu_indices(20, 1)]
    expected = np.minimum(1, (apart.max() - distances) / np.ptp(apart))
    np.testing.assert_allclose(image(ax), expected[order][:, order], atol=backend.tolerance)


def test_similarity_matrix_of_degenerate_data():
    assert image(plot.similarity_matrix([1, 1], [0, 1], ax=new_axes())).tolist() == [[1, 1], [1, 1]]
    assert image(plot.similarity_matrix([1, 2], [0, 1], ax=new_axes())).tolist() == [[1, 0], [0, 1]]


def test_pairwise_plots_sample_large_data():
    n = 100_000
    labels = (np.arange(n) % 4 == 0).astype(int)
    X = np.random.default_rng(0).normal(100 * labels - 50)[:, None]
    stability = cc.instability(X, [2], by_sign, n_copies=3, rng=0)
    tracemalloc.start()
    axes = (
        plot.similarity_matrix(X, labels, ax=new_axes()),
        plot.consensus(stability, ax=new_axes()),
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**27
    band = np.arange(1000) >= 750
    for ax in axes:
        np.testing.assert_array_equal(image(ax) > 0.5, band[:, None] == band)
        assert "1,000 of 100,000" in ax.get_ylabel()


def test_consensus_plot_shows_the_consensus():
    stability = cc.instability(blobs(n=40)[0], [5], n_copies=6, rng=0)
    shown, full = image(plot.consensus(stability, 5, ax=new_axes())), stability.consensus(5)
    np.testing.assert_array_equal(shown, shown.T)
    assert sorted(np.sort(shown).tolist()) == sorted(np.sort(full).tolist())
    first = stability.labels[0] == 0
    assert shown[: first.sum(), : first.sum()].sum() == pytest.approx(full[first][:, first].sum())
    with pytest.raises(ValueError, match="nothing is stable"):
        plot.consensus(replace(stability, best=None))


@pytest.mark.parametrize("draw", [plot.similarity_matrix, plot.silhouette])
def test_plots_of_noise_and_memberships(backend, draw):
    X, labels = blobs(n=30)
    soft = backend(0.7 * np.eye(3)[labels] + 0.1)
    X, noisy = backend(X), backend(labels - 1)
    for noise, names in {"cluster": "-1 0 1", "drop": "0 1", "singletons": "0 1 -1"}.items():
        assert texts(draw(X, noisy, noise=noise, ax=new_axes()).get_yticklabels()) == names.split()
    assert texts(draw(X, soft, ax=new_axes()).get_yticklabels()) == ["0", "1", "2"]


def test_silhouette_plot_values(backend):
    X, labels = blobs(n=30)
    labels[:3] = (labels[:3] + 1) % 3
    ax = plot.silhouette(backend(X), backend(labels), ax=new_axes())
    values = silhouette_samples(X, labels)
    expected = np.concatenate([np.sort(values[labels == c])[::-1] for c in range(3)])
    bars = sum(patch.get_data().values for patch in ax.patches)
    np.testing.assert_allclose(bars, expected, atol=backend.tolerance)
    assert legend(ax) == [f"Mean {values.mean():.3f}"]
    assert ax.get_xlim()[0] < values.min() < 0


def test_contingency_plot_is_matched(backend):
    true, pred = backend([0, 0, 0, 1, 2, 2, 2]), backend([9, 9, 4, 4, 4, 4, 4])
    ax = plot.contingency(true, pred, ax=new_axes())
    assert texts(ax.get_yticklabels()) == ["0", "2", "1"]
    assert texts(ax.get_xticklabels()) == ["9", "4"]
    assert image(ax).tolist() == [[2, 1], [0, 3], [0, 1]]
    assert texts(ax.texts) == ["2", "1", "3", "1"]
    by_class = plot.contingency(cc.contingency(pred, true), normalize="true", ax=new_axes())
    np.testing.assert_allclose(image(by_class), [[0.6, 0.2, 0.2], [0, 1, 0]])
    by_cluster = plot.contingency(true, pred, normalize="pred", ax=new_axes())
    np.testing.assert_allclose(image(by_cluster), [[1, 0.2], [0, 0.6], [0, 0.2]])


def test_contingency_plot_of_a_soft_table():
    table = cc.soft_contingency([0, 1], [[0.25, 0.75], [0.9, 0.1]])
    assert texts(plot.contingency(table, ax=new_axes()).texts) == ["0.75", "0.25", "0.10", "0.90"]


def test_contingency_plot_keeps_the_largest_classes():
    true = np.append(np.arange(20_000), [7, 7, 900])
    ax = plot.contingency(true, -true, max_labels=2, ax=new_axes())
    assert image(ax).tolist() == [[3, 0], [0, 2]]
    assert texts(ax.get_xticklabels()) == ["-7", "-900"]
    assert "2 of 20,000" in ax.get_ylabel()


def test_enrichment_plot_lets_clusters_take_turns():
    objects = np.arange(60)
    spans = {"none": (0, 60), "weak": (40, 48), "second": (0, 19), "first": (0, 20)}
    terms = np.stack([(low <= objects) & (objects < high) for low, high in spans.values()], axis=1)
    result = cc.enrichment(objects // 20, terms, term_names=spans)
    ax = result.plot(new_axes(), max_terms=2)
    assert texts(ax.get_yticklabels()) == ["first", "weak"]
    np.testing.assert_allclose(image(ax), -np.log10(result.qvalues[:, [3, 1]].T), atol=1e-12)
    assert ax.collections[0].get_offsets().tolist() == [[0, 0], [2, 1]]
    assert "2 of 4" in ax.get_ylabel()
    assert len(result.plot(new_axes(), alpha=1e-40).collections[0].get_offsets()) == 0


def test_curves_show_their_results():
    X, _ = blobs()
    stability = cc.instability(X, [4, 2, 3], n_copies=5, rng=0)
    ax = stability.plot(new_axes())
    line, stable, best = ax.lines
    assert line.get_xydata().tolist() == sorted(map(list, zip([4, 2, 3], stability.values)))
    assert stable.get_xdata().tolist() == sorted(stability.stable)
    assert best.get_xdata()[0] == 3 and legend(ax)[-1] == "Best: k = 3"
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert band.max() == (stability.values + stability.stderr).max()
    assert legend(replace(stability, stable=[], best=None).plot(new_axes()))[-1] == "Stable: none"

    gap = cc.gap_statistic(X, range(1, 5), n_resamples=3, rng=0)
    np.testing.assert_array_equal(gap.plot(new_axes()).lines[0].get_ydata(), gap.values)

    swept = cc.sweep(X, range(1, 6), rng=0)
    assert legend(swept.plot(new_axes())) == ["Elbow: k = 3"]
    ax = swept.plot(new_axes(), index="davies_bouldin")
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), swept.scores["davies_bouldin"])
    assert ax.get_xlim()[0] < 1  # The index is undefined there.
    with pytest.raises(ValueError, match="davies_bouldin"):
        plot.curve(swept, index="silhouette")
    with pytest.raises(ValueError, match="one curve"):
        plot.curve(gap, index="within_ss")


def test_an_instability_curve_shows_its_ranking_and_its_reason():
    names = ["$\\bad{", "b", "c"]
    result = cc.instability(blobs()[0], names, by_sign, n_copies=3, rng=0)
    result = replace(result, local_minima=["b"], candidates=["c", names[0]], best=None)
    ax = replace(result, reason=f"{names[0]}$ fails").plot(new_axes())
    ax.figure.draw_without_rendering()
    _, minima, candidates = ax.collections
    assert minima.get_offsets()[:, 0].tolist() == [1]
    assert candidates.get_offsets()[:, 0].tolist() == [2, 0]
    assert [(text.get_text(), text.xy[0]) for text in ax.texts] == [("1", 2), ("2", 0)]
    assert f"Candidates: c, {names[0]}" in legend(ax)
    assert ax.get_legend().get_title().get_text() == f"No clusters: {names[0]}$ fails"


def test_a_gap_without_a_peak_marks_no_k():
    ax = cc.gap_statistic(blobs()[0], [2], n_resamples=3, rng=0).plot(new_axes())
    assert len(ax.lines) == 1
    assert ax.get_legend().get_title().get_text() == "The gap has no peak below k = 2"


@pytest.mark.parametrize(
    ("null", "observed", "counted"),
    [
        (np.linspace(0, 1, 99), 0.5, 99),
        (np.linspace(0, 1e-9, 99), 1.0, 99),
        (np.linspace(1e-30, 2e-30, 99), 0.0, 99),
        (np.ones(9), 1.0, 9),
        (np.zeros(9), 0.0, 9),
        (np.array([0.1, np.inf, np.nan, 0.2]), np.inf, 2),
        (np.full(3, np.nan), np.nan, 0),
    ],
)
def test_null_histogram_stays_visible(null, observed, counted):
    result = cc.monte_carlo_test(blobs(n=12)[0], 2, n_resamples=2, rng=0)
    ax = replace(result, null_distribution=null, statistic=np.float64(observed)).plot(new_axes())
    counts, edges, _ = ax.patches[0].get_data()
    low, high = ax.get_xlim()
    assert counts.sum() == counted
    assert np.diff(edges).min() > (high - low) / 400
    assert low < observed < high or not np.isfinite(observed)
    assert ("not finite" in legend(ax)[0]) == (counted < len(null))


BATCH = [[0, 0, 2, 2], [0, 2, 2, 2]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.curve([1, 2]), "sweep"),
        (lambda: plot.null_distribution([1, 2]), "permutation_test"),
        (lambda: plot.consensus(np.eye(2)), "instability"),
        (lambda: plot.enrichment([0, 1]), "enrichment"),
        (lambda: cc.enrichment([0, 1], [0, 1]).plot(alpha=5), "alpha"),
        (lambda: cc.permutation_test(BATCH[0], BATCH, n_resamples=3).plot(), "batch"),
        (lambda: plot.contingency(BATCH[0], BATCH), "batch"),
        (lambda: plot.silhouette([1, 2, 4, 5], BATCH), "batch"),
        (lambda: plot.similarity_matrix([1, 2, 4, 5], BATCH), "batch"),
        (lambda: plot.similarity_matrix([1, 2], [-1, -1], noise="drop"), "no objects"),
        (lambda: plot.contingency([1, 2], [-1, -1], noise="drop"), "no objects"),
        (lambda: plot.similarity_matrix([1, 2], [0, 1, 1]), "same length"),
        (lambda: plot.contingency([0, 1], [0, 1], normalize=True), "normalize"),
        (lambda: plot.contingency([0, 1], [0, 1], ax=Figure().subplots(2)), "one matplotlib Axes"),
    ],
)
def test_plots_refuse_before_opening_a_figure(call, message):
    before = plt.get_fignums()
    with pytest.raises((ValueError, TypeError), match=message):
        call()
    assert plt.get_fignums() == before


def test_undefined_silhouette_is_not_plotted():
    with pytest.warns(cc.UndefinedIndexWarning), pytest.raises(ValueError, match="undefined"):
        plot.silhouette([1, 2, 3], [0, 0, 0])


def test_plot_without_matplotlib_names_the_extra():
    code = "import sys; sys.modules['matplotlib'] = None; import concordant.plot"
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'pip install ".[plot]"' in process.stderr
