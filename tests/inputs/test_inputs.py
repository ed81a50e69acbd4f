"""The input rules that every index inherits."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import concordant as cc
from tests import oracles
from tests.samples import labelings, memberships, soft_pair

TRUE = np.array([0, 0, 0, 1, 1, 2, 2, 2, 1])
PRED = np.array([0, 0, 1, 1, 1, 1, 2, 0, 1])
ARI = oracles.adjusted_rand(TRUE, PRED)
NAMES = np.array(["ant", "bee", "cat"])[TRUE]


def spelled(*values):
    return [values[i] for i in TRUE]


def read_only(x):
    x = x.copy()
    x.flags.writeable = False
    return x


LABEL_FORMS = {
    "list": TRUE.tolist(),
    "tuple": tuple(TRUE),
    "column": TRUE[:, None],
    "list of columns": TRUE[:, None].tolist(),
    "strided": np.repeat(TRUE, 2)[::2],
    "reversed": TRUE[::-1].copy()[::-1],
    "read-only": read_only(TRUE),
    "big-endian": TRUE.astype(">i4"),
    "int8 extremes": np.array(spelled(-128, 0, 127), np.int8),
    "int64 extremes": np.array(spelled(-(2**63), 0, 2**63 - 1)),
    "top of int64": np.array(spelled(2**63 - 1, 2**63 - 2, 2**63 - 3)),
    "top of uint64": np.array(spelled(2**64 - 1, 2**64 - 2, 0), np.uint64),
    "beyond 64 bits": spelled(2**70, 2**70 + 1, 3),
    "ints that floats would merge": spelled(2**63, 2**63 + 1, -1),
    "whole floats": TRUE.astype(float),
    "half floats": TRUE.astype(np.float16),
    "huge floats": np.array(spelled(1e30, 2e30, 0.0)),
    "strings": NAMES,
    "bytes": NAMES.astype("S"),
    "variable strings": NAMES.astype(np.dtypes.StringDType()),
    "string list": NAMES.tolist(),
    "string objects": NAMES.astype(object),
    "number and its string": spelled(1, "1", 2),
    "string and its number": spelled("1", 1, 2),
    "dates": np.array(spelled("2020-01-01", "2020-01-02", "2021-01-01"), "datetime64[D]"),
    "unmasked": np.ma.array(TRUE),
    "series": pd.Series(TRUE, index=range(9, 0, -1)),
    "nullable": pd.Series(TRUE, dtype="Int64"),
    "string series": pd.Series(NAMES),
    "categorical": pd.Categorical(NAMES, categories=["dog", "cat", "bee", "ant"]),
    "categorical series": pd.Series(TRUE * 7, dtype="category"),
    "pandas index": pd.Index(NAMES),
    "frame": pd.DataFrame({"label": NAMES}),
}


@pytest.mark.parametrize("form", LABEL_FORMS)
def test_labels_as_users_hold_them(backend, form):
    backend.check(cc.adjusted_rand_score(LABEL_FORMS[form], backend(PRED)), ARI)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "uint32", "uint64", "float32", "bool"])
def test_label_dtypes_on_the_device(backend, dtype):
    true = TRUE.astype(dtype)
    expected = oracles.adjusted_rand(true, PRED)
    backend.check(cc.adjusted_rand_score(backend(true), backend(PRED)), expected)


@pytest.mark.parametrize("gap", [3, 40, 10**15])
def test_ids_with_gaps(backend, gap):
    a, b = labelings(2000, 30)
    backend.check(
        cc.adjusted_rand_score(backend(a * gap - 7), backend(b * gap)), oracles.adjusted_rand(a, b)
    )


@pytest.mark.parametrize("k", [900, 700_000])
def test_many_hashed_ids(k):
    a, b = labelings(1_300_000 if k > 1000 else 300_000, k)
    ids = np.random.default_rng(0).integers(-(2**62), 2**62, k)
    assert cc.adjusted_rand_score(ids[a], b) == cc.adjusted_rand_score(a, b)


MEMBERSHIP_FORMS = {
    "list": lambda x: x.tolist(),
    "frame": pd.DataFrame,
    "nullable frame": lambda x: pd.DataFrame(x).astype("Float64"),
    "objects": lambda x: x.astype(object),
    "fortran": np.asfortranarray,
    "read-only": read_only,
    "rows off by 3%": lambda x: x * np.linspace(0.97, 1.03, len(x))[:, None],
}


@pytest.mark.parametrize("form", MEMBERSHIP_FORMS)
def test_memberships_as_users_hold_them(backend, form):
    p, q = soft_pair(20, 3)
    result = cc.aci_score(MEMBERSHIP_FORMS[form](p), backend(q))
    backend.check(result, oracles.concordance(p, q)[2])


def test_half_precision_memberships(backend):
    p, q = soft_pair(60, 5)
    p = p.astype(np.float16)
    backend.check(cc.aci_score(backend(p), backend(q)), oracles.concordance(p, q)[2], 1e-5)
    labels = q.argmax(1)
    backend.check(cc.aci_score(labels, backend(p)), oracles.concordance(labels, p)[2], 1e-5)


def test_rounding_below_zero_is_no_logit(backend):
    p = np.array([[0.9, 0.1, -1e-17], [0.2, 0.3, 0.5], [0.4, 0.4, 0.2]])
    backend.check(cc.ndc_score([0, 1, 1], backend(p)), oracles.ndc([0, 1, 1], p))


@pytest.mark.parametrize("dtype", [bool, np.int64, np.float32])
def test_one_hot_is_memberships(backend, dtype):
    one_hot = backend(np.eye(4, dtype=dtype)[TRUE])
    backend.check(cc.aci_score(one_hot, PRED), ARI)
    assert "aci" in cc.compare(one_hot, PRED)
    backend.check(cc.adjusted_rand_score(one_hot, PRED), ARI)


def test_crisp_head_does_not_make_one_hot(backend):
    labels = np.arange(100) % 3
    p = np.eye(3)[labels]
    p[-1] = 0.4, 0.3, 0.3
    backend.check(cc.ndc_score(labels, backend(p)), oracles.ndc(labels, p))


def test_binary_batch_is_not_one_hot(backend):
    heads = np.stack([np.arange(9) == 8, PRED == 1]).astype(int)
    expected = [oracles.adjusted_rand(TRUE, head) for head in heads]
    backend.check(cc.adjusted_rand_score(TRUE, backend(heads)), expected)


P = soft_pair(9, 3)[0]
BAD_INPUT = {
    "empty": ([], "empty"),
    "scalar": (3, "one entry per object"),
    "string": ("abcabcabc", "one entry per object"),
    "set": ({1, 2}, "one entry per object"),
    "short": (TRUE[1:], "same length.*8 and 9"),
    "ragged rows": ([[0.5, 0.5], [1.0]], "unequal"),
    "none in a row": ([*P[1:].tolist(), [0.5, 0.5, None]], "None"),
    "fractions after integers": (spelled(0, 1, 1.5), "fractional"),
    "ragged": ([[0, 1], [2]], "unequal"),
    "nan": (np.array(spelled(0, 1, np.nan)), "NaN"),
    "inf": (np.array(spelled(0, 1, np.inf)), "infinite"),
    "none": (spelled(0, 1, None), "None"),
    "nan among strings": (spelled("x", "y", np.nan), "NaN"),
    "masked": (np.ma.array(TRUE, mask=TRUE == 2), "masked"),
    "pandas NA": (pd.Series(spelled(0, 1, None), dtype="Int64"), "NaN"),
    "missing category": (pd.Categorical(spelled("x", "y", None)), "NaN"),
    "missing date": (np.array(spelled("2020", "2021", "NaT"), "datetime64[Y]"), "NaN"),
    "fractions": (TRUE / 3, "fractional"),
    "fractions among strings": (spelled("x", 0.5, 1), "fractional"),
    "complex": (TRUE + 1j, "complex"),
    "logits": (np.log(P), "softmax"),
    "scores": (P * 2, "softmax"),
    "float batch": (np.stack([TRUE, PRED]).astype(float), "integer type"),
    "transposed": (P.T, r"one row per object.*a\.T"),
    "nan membership": (np.where(P.max() == P, np.nan, P), "NaN"),
    "infinite membership": ([*P[1:].tolist(), [np.inf, -np.inf, 0]], "infinite"),
    "heads as columns": (np.stack([TRUE, PRED], axis=1), "transpose"),
    "images": (np.zeros((2, 3, 3), int), "flatten"),
    "four axes": (P[None, None], "Flatten"),
    "sparse": (scipy.sparse.csr_array(P), "sparse"),
}


@pytest.mark.parametrize("case", BAD_INPUT)
def test_bad_input_names_its_cause(backend, case):
    bad, cause = BAD_INPUT[case]
    if type(bad) is np.ndarray and bad.dtype.kind in "if":
        bad = backend(bad)
    with pytest.raises((ValueError, TypeError), match=cause) as caught:
        cc.aci_score(bad, backend(PRED))
    assert str(caught.value).startswith("a ")


def test_unequal_batches_are_refused():
    with pytest.raises(ValueError, match="batches of 2 and 3"):
        cc.rand_score(np.stack([TRUE] * 2), np.stack([PRED] * 3))


def test_unknown_noise_policy_lists_the_known():
    with pytest.raises(ValueError, match="'cluster', 'drop', 'singletons'"):
        cc.rand_score(TRUE, PRED, noise="ignore")


def test_two_accelerators_are_refused():
    xp = pytest.importorskip("array_api_strict")
    a, b = (xp.asarray(TRUE, device=xp.Device(name)) for name in ("device1", "device2"))
    with pytest.raises(ValueError, match="different devices"):
        cc.rand_score(a, b)


def test_inputs_are_left_alone(backend):
    labels, soft = TRUE - 1, memberships(TRUE, 3) * 1.01
    a, b = backend(labels), backend(soft)
    before = backend.host(b).copy()
    for noise in ("drop", "singletons"):
        cc.compare(a, b, "all", noise=noise)
        cc.permutation_test(a, b, n_resamples=3, noise=noise)
    np.testing.assert_array_equal(backend.host(a), labels)
    np.testing.assert_array_equal(backend.host(b), before)


def test_unsigned_top_is_not_noise():
    labels = np.array(spelled(2**64 - 1, 1, 2), np.uint64)
    assert cc.adjusted_rand_score(labels, PRED, noise="drop") == pytest.approx(ARI)


@pytest.mark.parametrize("labels", [spelled(-1, "x", "y"), spelled(-1.0, 5.0, 1e12)])
def test_noise_among_other_labels(labels):
    expected = oracles.adjusted_rand(TRUE[TRUE > 0], PRED[TRUE > 0])
    assert cc.adjusted_rand_score(labels, PRED, noise="drop") == pytest.approx(expected)
