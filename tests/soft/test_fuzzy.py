"""The fuzzy Rand family, soft tables and the Frobenius indices."""

import numpy as np
import pytest

import concordant as cc
from tests import oracles
from tests.samples import labelings, soft_pair

METHODS = [(name, "min") for name in ("hullermeier", "campello", "frigui", "brouwer", "anderson")]


@pytest.mark.parametrize("hard_side", [None, 0, 1])
@pytest.mark.parametrize(("method", "t_norm"), [*METHODS, ("campello", "product")])
def test_fuzzy_counts_by_definition(backend, small_blocks, method, t_norm, hard_side):
    pair = soft_pair(17, 3, 4, "votes")
    a, b = (x.argmax(1) if side == hard_side else x for side, x in enumerate(pair))
    expected = oracles.fuzzy_pair_counts(a, b, method, t_norm)
    counts = cc.fuzzy_pair_counts(backend(a), backend(b), method=method, t_norm=t_norm)
    for count, value in zip(counts, expected):
        backend.check(count, value)
    rand = cc.fuzzy_rand_score(backend(a), backend(b), method=method, t_norm=t_norm)
    backend.check(rand, (expected[0] + expected[3]) / sum(expected))


@pytest.mark.parametrize("method", [name for name, _ in METHODS])
def test_fuzzy_counts_of_crisp_rows_are_the_hard_counts(method):
    a, b = labelings(30, 3, 4)
    for trace in (0, 1e-14):
        counts = cc.fuzzy_pair_counts(np.eye(3)[a] + trace, np.eye(4)[b] + trace, method=method)
        assert counts == pytest.approx(oracles.pair_counts(a, b))


def test_which_indices_are_reflexive(backend):
    p = backend(soft_pair(30, 3)[0])
    for method in ("campello", "frigui", "brouwer", "anderson"):
        assert backend.host(cc.fuzzy_rand_score(p, p, method=method)) < 0.97
    assert backend.host(cc.normalized_mutual_info_score(cc.soft_contingency(p, p))) < 0.9
    for score in (
        cc.ndc_score,
        cc.aci_score,
        cc.frobenius_rand_score,
        cc.adjusted_frobenius_rand_score,
    ):
        backend.check(score(p, p), 1)


@pytest.mark.parametrize("hard", [False, True])
@pytest.mark.parametrize("family", ["trained", "near-uniform", "collapsed"])
def test_frobenius_against_exact_arithmetic(backend, family, hard):
    a, b = soft_pair(4, 3, 2, family)
    a = np.array([0, 0, 1, 2]) if hard else a
    a, b = (backend.host(backend(x)) for x in (a, b))
    score = oracles.frobenius_rand(a, b)
    mean = oracles.over_all_permutations(oracles.frobenius_rand, a, b).sum() / 24
    backend.check(cc.frobenius_rand_score(backend(a), backend(b)), float(score))
    adjusted = cc.adjusted_frobenius_rand_score(backend(b), backend(a))
    backend.check(adjusted, float((score - mean) / (1 - mean)))


def test_products_too_large_for_one_strip(backend, request):
    p, q = soft_pair(30, 50, 40)
    indices = ["frigui_rand", "frobenius_rand", "adjusted_frobenius_rand"]
    expected = [cc.compare(a, q, indices) for a in (p, p.argmax(1))]
    request.getfixturevalue("small_blocks")
    for a, whole in zip((p, p.argmax(1)), expected):
        for name, value in cc.compare(backend(a), backend(q), indices).items():
            backend.check(value, whole[name])


def test_frobenius_of_collapsed_models(backend):
    constant = backend(np.tile([0.1, 0.2, 0.7], (9, 1)))
    backend.check(cc.adjusted_frobenius_rand_score(constant, np.zeros(9, int)), 1)
    backend.check(cc.adjusted_frobenius_rand_score(constant, np.arange(9) % 3), 0)


def test_soft_contingency(backend, small_blocks):
    p, q = soft_pair(70, 3, 4)
    table = cc.soft_contingency(backend(p), backend(q))
    backend.check(table.to_dense(), p.T @ q)
    joint = p.T @ q / 70
    information = (joint * np.log(joint / np.outer(joint.sum(1), joint.sum(0)))).sum()
    backend.check(cc.mutual_info_score(table), information)
    backend.check(cc.clustering_accuracy(table), oracles.best_matching_total(joint))
    halves = (cc.soft_contingency(backend(p[s]), backend(q[s])) for s in (slice(30), slice(30, 70)))
    backend.check(sum(halves).to_dense(), p.T @ q)


def test_soft_contingency_against_labels(backend):
    labels, q = np.array([7, -1, 3, 7, 3]), soft_pair(5, 2)[0]
    table = cc.soft_contingency(backend(labels), backend(q), noise="drop")
    backend.check(table.classes, [3, 7])
    backend.check(table.to_dense(), [q[labels == 3].sum(0), q[labels == 7].sum(0)])


def test_soft_tables_refuse_what_they_cannot_give():
    table = cc.soft_contingency(*soft_pair(20, 3))
    for score in (cc.adjusted_mutual_info_score, cc.expected_mutual_info):
        with pytest.raises(ValueError, match="soft"):
            score(table)
    with pytest.raises(ValueError, match="soft table"):
        cc.compare(table, indices=["aci"])
    assert "adjusted_mutual_info" not in cc.compare(table)


def test_bad_fuzzy_options():
    with pytest.raises(ValueError, match="'campello'"):
        cc.fuzzy_rand_score([0], [0], method="rand")
    with pytest.raises(ValueError, match="t_norm applies"):
        cc.fuzzy_rand_score([0], [0], method="frigui", t_norm="product")
