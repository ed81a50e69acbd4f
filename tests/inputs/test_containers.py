"""Labels as people hold them give the clean array's score, or an error that leads to it."""

import datetime
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score as sklearn_ari

import concordant as cc

RNG = np.random.default_rng(3)
TRUE = RNG.integers(3, size=60)
PRED = np.where(RNG.random(60) < 0.7, TRUE, RNG.integers(4, size=60))
ARI = sklearn_ari(TRUE, PRED)
GONE = np.arange(60) % 7 == 0
ARI_OF_THE_REST = sklearn_ari(TRUE[~GONE], PRED[~GONE])
LOGITS = 6 * np.eye(4)[PRED] + RNG.uniform(-2, 2, size=(60, 4))
SHARES = np.exp(LOGITS) / np.exp(LOGITS).sum(axis=1, keepdims=True)
DAY = datetime.datetime(2020, 1, 1)


def optional(module):
    return pytest.importorskip(module)


VALUES = {
    "integers": lambda x: x.tolist(),
    "huge integers": lambda x: [2**60 + value for value in x.tolist()],
    "floats": lambda x: x.astype(float).tolist(),
    "text": lambda x: [f"class {value}" for value in x],
    "dates": lambda x: [DAY + datetime.timedelta(days=value) for value in x.tolist()],
}
CONTAINERS = {
    "list": list,
    "tuple": tuple,
    "objects": lambda x: np.fromiter(x, object),
    "column": lambda x: np.fromiter(x, object)[:, None],
    "series of objects": lambda x: pd.Series(x, dtype=object),
    "nullable series": lambda x: pd.Series(pd.array(x)),
    "categorical": lambda x: pd.Series(x, dtype=object).astype("category"),
    "frame": lambda x: pd.DataFrame({"nnz": pd.Series(x, dtype=object)}),
    "arrow": lambda x: optional("pyarrow").array(x),
    "arrow dictionary": lambda x: optional("pyarrow").array(x).dictionary_encode(),
    "arrow chunks": lambda x: optional("pyarrow").chunked_array([x[:20], x[20:]]),
    "polars": lambda x: optional("polars").Series(x),
}


@pytest.mark.parametrize("values", VALUES)
@pytest.mark.parametrize("container", CONTAINERS)
def test_any_values_in_any_container(values, container):
    hold, labels = CONTAINERS[container], VALUES[values](PRED)
    assert cc.adjusted_rand_score(TRUE, hold(labels)) == pytest.approx(ARI)
    gaps = hold([None if gone else label for label, gone in zip(labels, GONE)])
    assert cc.adjusted_rand_score(TRUE, gaps, noise="drop") == pytest.approx(ARI_OF_THE_REST)
    for noise in ("cluster", "singletons"):
        with pytest.raises(ValueError, match=r'NaN, None.*noise="drop"'):
            cc.adjusted_rand_score(TRUE, gaps, noise=noise)
    ignored = cc.adjusted_rand_score(hold(labels), TRUE, ignore_index=labels[1])
    assert ignored == pytest.approx(sklearn_ari(*(x[PRED[1] != PRED] for x in (PRED, TRUE))))


def _drawn_form(labels, rng):
    """The same partition in a random layout, dtype and container."""
    k = labels.max() + 1
    layout = rng.choice(["vector", "column", "row", "stacked", "one-hot", "logits", "columns"])
    x = {
        "vector": labels,
        "column": labels[:, None],
        "row": labels[None, :],
        "stacked": labels[None, :, None],
        "one-hot": np.eye(k, dtype=int)[labels],
        "logits": 4 * np.eye(k)[labels] - 1.5,
        "columns": np.stack([labels, k - labels], axis=1),
    }[layout]
    dtypes = ["f2", "f4", ">f8", "O"] + ([] if layout == "logits" else ["i1", "u2", ">i4", "u8"])
    x = x.astype(rng.choice(dtypes))
    wraps = [np.asfortranarray, np.ndarray.tolist, np.ma.array, lambda x: x[::-1].copy()[::-1]]
    if x.ndim < 3 and x.dtype.isnative and x.dtype != np.float16:
        wraps += [pd.DataFrame, lambda x: pd.Series(list(x))]
    return wraps[rng.integers(len(wraps))](x)


def test_drawn_forms_give_the_clean_score_or_an_error(rng):
    scored = 0
    for _ in range(1500):
        n = rng.integers(20, 90)
        true, pred = (rng.permutation(np.arange(n) % rng.integers(2, 6)) for _ in range(2))
        forms = _drawn_form(true, rng), _drawn_form(pred, rng)
        before = pickle.dumps(forms)
        try:
            score = cc.adjusted_rand_score(*forms)
        except (ValueError, TypeError):
            continue
        assert np.allclose(score, cc.adjusted_rand_score(true, pred), atol=1e-12), forms
        assert pickle.dumps(forms) == before
        scored += 1
    assert scored > 700


def test_missing_floats_are_dropped(backend):
    gaps = backend(np.where(GONE, np.nan, TRUE))
    backend.check(cc.adjusted_rand_score(gaps, PRED, noise="drop"), ARI_OF_THE_REST)
    with pytest.raises(ValueError, match="infinite"):
        cc.adjusted_rand_score(backend(np.where(GONE, np.inf, TRUE)), PRED, noise="drop")


@pytest.mark.parametrize(
    "labels",
    [
        np.ma.array(TRUE, mask=GONE),
        np.where(GONE, np.datetime64("NaT"), TRUE.astype("M8[ns]")),
        np.where(GONE, -1, TRUE).astype(str),
        np.where(GONE, -1, TRUE).astype(bytes),
        pd.Categorical(np.where(GONE, -1, TRUE).astype(str)),
        [[-1, "-1", None][i % 3] if GONE[i] else str(x) for i, x in enumerate(TRUE)],
    ],
)
def test_noise_and_gaps_in_other_forms(backend, labels):
    backend.check(cc.adjusted_rand_score(labels, backend(PRED), noise="drop"), ARI_OF_THE_REST)


def test_text_noise_makes_singletons():
    apart = np.where(GONE, 10 + np.arange(60), PRED)
    score = cc.adjusted_rand_score(TRUE, np.where(GONE, -1, PRED).astype(str), noise="singletons")
    assert score == pytest.approx(sklearn_ari(TRUE, apart))


def test_nothing_but_gaps_is_undefined():
    for gaps in ([None] * 60, pd.Series([None] * 60), np.full(60, "NaT", "M8[s]")):
        with pytest.warns(cc.UndefinedIndexWarning):
            assert np.isnan(cc.adjusted_rand_score(gaps, PRED, noise="drop"))


def test_a_column_of_scalar_arrays_is_read_by_value(backend):
    pred = backend(PRED)
    column = np.fromiter((pred[i] for i in range(60)), object)
    assert cc.adjusted_rand_score(TRUE, column) == pytest.approx(ARI)
    assert cc.adjusted_rand_score(TRUE, pd.Series(column)) == pytest.approx(ARI)


def test_a_column_of_vectors_is_a_matrix():
    expected = cc.silhouette_score(LOGITS, TRUE)
    columns = pd.Series(list(LOGITS)), pd.Series(LOGITS.tolist()), pd.DataFrame({"x": list(LOGITS)})
    for column in (*columns, optional("pyarrow").array(LOGITS.tolist())):
        assert cc.silhouette_score(column, TRUE) == expected
        assert cc.adjusted_rand_score(TRUE, column) == pytest.approx(ARI)


def test_dates_stay_dates():
    dates = pd.Series(np.datetime64(DAY, "ns") + TRUE * np.timedelta64(1, "D"))
    forms = dates, list(dates), dates.to_numpy().astype("M8[D]"), [x.date() for x in dates]
    merged = sum(cc.contingency(form, TRUE) for form in forms)
    assert merged.to_dense().tolist() == np.diag(4 * np.bincount(TRUE)).tolist()
    assert cc.match_labels(dates, TRUE).mapping[0] == DAY
    assert cc.match_labels(TRUE, dates).relabel(list(dates)).tolist() == TRUE.tolist()
    with_text = cc.contingency(dates, TRUE) + cc.contingency(["unknown"], [0])
    assert DAY in (with_text + merged).classes.tolist() and (with_text + merged).shape == (4, 3)


def test_series_in_another_order_are_refused():
    true = pd.Series(TRUE, [f"cell {i}" for i in range(60)])
    pred = pd.Series(PRED, true.index).sort_index()
    for call in (
        lambda: cc.compare(true, pred),
        lambda: cc.enrichment(true, pd.get_dummies(pred)),
        lambda: cc.purity_score(true, PRED, sample_weight=pred),
        lambda: cc.silhouette_score(pd.DataFrame(LOGITS, true.index), pred),
    ):
        with pytest.raises(ValueError, match=r"different orders.*\.loc\["):
            call()
    assert cc.adjusted_rand_score(true, pred.loc[true.index]) == pytest.approx(ARI)
    assert cc.adjusted_rand_score(true, pd.Series(PRED)) == pytest.approx(ARI)


@pytest.mark.parametrize("kind", [set, frozenset])
def test_communities_are_refused_with_a_recipe(kind):
    communities = [kind(np.flatnonzero(c == PRED).tolist()) for c in range(4)]
    for given in (communities, pd.Series(communities)):
        with pytest.raises(TypeError, match="sets"):
            cc.normalized_mutual_info_score(given, given)
    labels = {x: c for c, members in enumerate(communities) for x in members}
    assert cc.adjusted_rand_score(TRUE, [labels[x] for x in range(60)]) == pytest.approx(ARI)


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_a_frame_has_a_labeling_per_column(library):
    make = getattr(optional(library), "table" if library == "pyarrow" else "DataFrame")
    frame = make({"id": 2**60 + np.arange(60), "pred": PRED * 1.0, "nnz": TRUE})
    assert cc.adjusted_rand_score(TRUE, frame) == pytest.approx([0, ARI, 1])
    assert cc.contingency(frame, TRUE).shape[1] == 64
    one_hot = make({str(c): c == PRED for c in range(4)})
    assert cc.adjusted_rand_score(TRUE, one_hot) == pytest.approx(ARI)


def test_frames_that_are_no_labelings_are_refused():
    votes = pd.DataFrame(RNG.multinomial(9, [0.5, 0.3, 0.2], 60))
    for frame, message in [
        (votes, "add up to 9.* / 9"),
        (pd.get_dummies(np.where(GONE, np.nan, PRED)), "empty rows"),
        (pd.DataFrame([TRUE, PRED]), "more columns than rows"),
    ]:
        with pytest.raises(ValueError, match=message):
            cc.compare(TRUE, frame)
    assert cc.aci_score(TRUE, votes / 9) == cc.aci_score(TRUE, votes.to_numpy() / 9)


def test_a_batch_may_look_one_hot(backend):
    heads = np.eye(60, dtype=int)[:3]
    expected = [sklearn_ari(TRUE, head) for head in heads]
    backend.check(cc.adjusted_rand_score(TRUE, backend(heads)), expected)
    backend.check(cc.adjusted_rand_score(backend(heads), TRUE), expected)
    assert cc.sum_of_squares(LOGITS, backend(heads)).within.shape == (3,)


def test_matrices_with_two_readings_are_refused(backend):
    gappy = np.eye(40, dtype=int)[PRED] * ~GONE[:, None]
    pairs = np.stack([TRUE, PRED], axis=1)
    for matrix in (gappy, pairs):
        with pytest.raises(ValueError, match=r"batch of 60.*\[:, :, None\].*each row is an object"):
            cc.aci_score(backend(matrix), backend(matrix))
        with pytest.raises(ValueError, match="each row is an object"):
            cc.aci_score(TRUE, backend(matrix))
    backend.check(cc.aci_score(*[backend(pairs[:, :, None])] * 2), np.ones(60))
    backend.check(cc.aci_score(TRUE, backend(pairs.T[:, :, None])), [1, ARI])


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_hard_indices_take_the_argmax_of_predictions(backend, dtype):
    masked = np.where(LOGITS < 0, -np.inf, LOGITS)
    for scores in (LOGITS, SHARES, np.log(SHARES), masked):
        scores = backend(scores.astype(dtype))
        backend.check(cc.adjusted_rand_score(TRUE, scores), ARI)
        backend.check(cc.compare(TRUE, scores, ["ari", "acc"])["ari"], ARI)
        backend.check(cc.permutation_test(TRUE, scores, "ari", 3, rng=0).statistic, ARI)
    backend.check(cc.adjusted_rand_score(TRUE, backend(np.stack([LOGITS] * 2))), [ARI] * 2)


def test_other_floats_are_refused_with_advice_that_works(backend):
    logits, poisoned = backend(LOGITS), backend(np.where(GONE[:, None], np.nan, LOGITS))
    distances, partial = 9 - LOGITS, SHARES * np.linspace(0.2, 1, 60)[:, None]
    for call, message in [
        (lambda: cc.adjusted_rand_score(logits, TRUE), "labels_true.*argmax"),
        (lambda: cc.compare(TRUE, logits), "softmax"),
        (lambda: cc.aci_score(TRUE, logits), "softmax"),
        (lambda: cc.silhouette_score(TRUE, logits), "softmax"),
        (lambda: cc.adjusted_rand_score(TRUE, poisoned), "NaN"),
        (lambda: cc.adjusted_rand_score(TRUE, backend(distances)), "argmin.*distances"),
        (lambda: cc.adjusted_rand_score(TRUE, backend(np.stack([TRUE, PRED]) - 1.0)), "integer"),
        (lambda: cc.aci_score(TRUE, backend(partial)), r"(?s)^(?!.*softmax).*column for noise"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert cc.adjusted_rand_score(TRUE, distances.argmin(-1)) == pytest.approx(ARI)
    with_noise = np.column_stack([partial, 1 - partial.sum(-1)])
    assert 0 < cc.aci_score(TRUE, with_noise) < cc.aci_score(TRUE, SHARES)


@pytest.mark.parametrize(
    ("module", "name", "advice"),
    [
        ("dask.array.core", "Array", r"compute\(\)"),
        ("cudf.core.series", "Series", r"to_cupy\(\)"),
        ("jax._src.core", "Tracer", "outside jit"),
    ],
)
def test_arrays_that_cannot_be_used_say_what_to_pass(module, name, advice):
    with pytest.raises(TypeError, match=advice):
        cc.adjusted_rand_score(TRUE, type(name, (), {"__module__": module})())
