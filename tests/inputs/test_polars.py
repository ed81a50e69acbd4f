"""polars objects. They have a file of their own so that the GPU lane runs without polars."""

import numpy as np
import pytest

import concordant as cc
from tests import oracles
from tests.samples import soft_pair

pl = pytest.importorskip("polars")

TRUE, PRED = np.array([0, 0, 0, 1, 1, 1, 2, 2, 2]), np.array([0, 0, 1, 1, 1, 2, 2, 2, 2])
NAMES = np.array(["cat", "ant", "bee"])[TRUE]
LABEL_FORMS = {
    "integers": pl.Series(TRUE),
    "strings": pl.Series(NAMES),
    "categorical": pl.Series(NAMES, dtype=pl.Categorical),
    "frame": pl.DataFrame({"label": NAMES}),
}


@pytest.mark.parametrize("form", LABEL_FORMS)
def test_polars_labels(backend, form):
    score = cc.adjusted_rand_score(LABEL_FORMS[form], backend(PRED))
    backend.check(score, oracles.adjusted_rand(TRUE, PRED))


def test_polars_memberships(backend):
    p, q = soft_pair(20, 3)
    backend.check(cc.aci_score(pl.DataFrame(p), backend(q)), oracles.concordance(p, q)[2])


@pytest.mark.parametrize("types", [{}, {"column_0": pl.Int32}])
def test_polars_terms(rng, types):
    # Counts above 255 would wrap in a narrow type.
    labels, terms = np.arange(700) % 2, rng.random((700, 4)) < 0.9
    result = cc.enrichment(labels, pl.DataFrame(terms).cast(types))
    np.testing.assert_array_equal(result.counts, [terms[labels == c].sum(0) for c in (0, 1)])
    assert result.terms.tolist() == [f"column_{column}" for column in range(4)]


@pytest.mark.parametrize("hold", [pl.Series, pl.DataFrame])
def test_polars_string_terms(hold):
    result = cc.enrichment(["y", "y", "x", "x", "x"], hold(["b", "b", "a", "a", "c"]))
    assert result.terms.tolist() == ["a", "b", "c"]
    assert result.counts.tolist() == [[2, 0, 1], [0, 2, 0]]


def test_polars_nulls_are_refused():
    with pytest.raises(ValueError, match="None"):
        cc.rand_score(pl.Series(["x", "y", None]), [0, 1, 1])
    with pytest.raises(ValueError, match="NaN"):
        cc.enrichment([0, 1], pl.DataFrame({"a": [True, None]}))
