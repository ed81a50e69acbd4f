import numpy as np
import pytest
from scipy import stats

import concordant as cc
from concordant._backend.placement import to_host
from concordant._backend.random import Random
from tests import oracles
from tests.reports.test_compare import INDICES, sample
from tests.samples import labelings, memberships, soft_pair

SOFT_INDICES = [name for name, index in INDICES.items() if index.kind == "soft"]


def fix_orders(monkeypatch, backend, orders):
    remaining = list(orders)

    def fixed(self, count, n):
        taken = np.array([remaining.pop(0) for _ in range(count)])
        return taken if isinstance(self._like, np.ndarray) else backend(taken)

    monkeypatch.setattr(Random, "permutations", fixed)


@pytest.mark.parametrize("route", ["hard", "mixed", "soft"])
def test_each_draw_is_the_index_of_permuted_objects(backend, monkeypatch, rng, route):
    a, b = sample(route)
    orders = [rng.permutation(40) for _ in range(3)]
    for name in INDICES if route == "hard" else SOFT_INDICES:
        fix_orders(monkeypatch, backend, orders)
        result = cc.permutation_test(backend(a), backend(b), name, n_resamples=3)
        pairs = [(a[order], b) if route == "mixed" else (a, b[order]) for order in orders]
        backend.check(result.null_distribution, [INDICES[name].function(*pair) for pair in pairs])
        backend.check(result.statistic, INDICES[name].function(a, b))


@pytest.mark.parametrize("hard", [(), (0,), (0, 1)])
def test_pvalue_matches_full_enumeration(backend, hard):
    a, b = (
        x.argmax(1) if side in hard else x for side, x in enumerate(soft_pair(6, 3, family="flat"))
    )
    exact = np.mean(oracles.over_all_permutations(oracles.ndc, a, b) >= oracles.ndc(a, b) - 1e-12)
    result = cc.permutation_test(backend(a), backend(b), n_resamples=3000, rng=0)
    assert backend.host(result.pvalue) == pytest.approx(exact, abs=0.03)


def test_drawn_tables_follow_fishers_exact_test(backend):
    counts = [530, 470, 490, 510]
    a, b = np.repeat([0, 0, 5, 5], counts), np.repeat([0, 1, 0, 1], counts)
    result = cc.permutation_test(backend(a), backend(b), "adjusted_rand", 4000, rng=0)
    exact = stats.fisher_exact(np.reshape(counts, (2, 2))).pvalue
    assert backend.host(result.pvalue) == pytest.approx(exact, abs=0.015)


def test_drawn_tables_serve_every_index():
    a, b = labelings(600, 3, 4, agreement=0.05)
    shuffled = np.random.default_rng(0).permuted(np.tile(b, (300, 1)), axis=1)
    for name, expected in cc.compare(a, shuffled, "all").items():
        null = cc.permutation_test(a, b, name, 300, rng=1).null_distribution
        assert stats.ks_2samp(null.round(12), expected.round(12), method="asymp").pvalue > 0.001, (
            name
        )


def test_pvalues_are_uniform_without_association():
    labels = np.arange(25) % 3
    tests = (
        cc.permutation_test(labels, memberships(labels, 3, "flat", s), n_resamples=99, rng=s + 999)
        for s in range(150)
    )
    assert stats.kstest([test.pvalue for test in tests], "uniform").pvalue > 0.01


@pytest.mark.parametrize(
    "index", ["aci", "ndc", "adjusted_frobenius_rand", "campello_rand", "frigui_rand"]
)
def test_a_collapsed_model_is_never_significant(backend, index):
    soft = soft_pair(90, 5, dtype=np.float32)[0]
    constant = np.full((90, 3), 1 / 3, np.float32)
    for a, b in [
        (constant, soft),
        (soft, constant),
        (soft.argmax(1), constant),
        (np.zeros(90, int), soft),
    ]:
        for side in ("greater", "less"):
            result = cc.permutation_test(backend(a), backend(b), index, 19, side, rng=0)
            assert backend.host(result.pvalue) == 1


def test_faint_but_real_agreement_is_significant(backend):
    p, q = soft_pair(200, 4, family="near-uniform", dtype=np.float32)
    for a in (p, p.argmax(1)):
        backend.check(
            cc.permutation_test(backend(a), backend(q), n_resamples=49, rng=0).pvalue, 0.02
        )


def test_directions_and_adjustment(backend):
    a, b = map(backend, sample("hard", n=100))
    for side, expected in [(None, 0.01), ("less", 0.01), ("greater", 1), ("two-sided", 0.02)]:
        result = cc.permutation_test(a, b, "variation_of_information", 99, side, rng=0)
        backend.check(result.pvalue, expected)
    result = cc.permutation_test(a, b, "rand", rng=0)
    assert backend.host(result.adjusted) == pytest.approx(
        backend.host(cc.adjusted_rand_score(a, b)), abs=0.005
    )
    assert cc.permutation_test(a, b, "mutual_info", 9).adjusted is None


@pytest.mark.parametrize("vectorized", [False, True])
@pytest.mark.parametrize("route", ["hard", "soft"])
def test_callable_index(backend, route, vectorized):
    a, b = map(backend, sample(route))

    def own(first, second):
        backend.host(second)
        return cc.ndc_score(first, second)

    result = cc.permutation_test(a, b, own, 5, "greater", rng=3, best=1, vectorized=vectorized)
    expected = cc.permutation_test(a, b, "ndc", 5, rng=3)
    backend.check(result.null_distribution, backend.host(expected.null_distribution))
    backend.check(result.adjusted, backend.host(expected.adjusted))
    with pytest.raises(ValueError, match="alternative"):
        cc.permutation_test(a, b, own)


def test_callable_sees_the_users_labels():
    names = ["cat", "dog"] * 10
    result = cc.permutation_test(names, names, lambda a, b: np.mean(a == b), 99, "greater", rng=0)
    assert (result.statistic, result.pvalue) == (1, 0.01)


def test_noise_is_dropped_before_permuting(backend):
    a, b = sample("mixed")
    result = cc.permutation_test(backend(a - 1), backend(b), n_resamples=9, rng=0, noise="drop")
    expected = cc.permutation_test(backend(a[a > 0]), backend(b[a > 0]), n_resamples=9, rng=0)
    backend.check(result.null_distribution, backend.host(expected.null_distribution))


def test_each_row_of_a_batch_is_tested(backend, small_blocks):
    a, b = sample("hard")
    heads = backend(np.stack([b, np.zeros_like(b), np.full_like(b, -1)]))
    with pytest.warns(cc.UndefinedIndexWarning):
        result = cc.permutation_test(a, heads, "adjusted_rand", 19, rng=0, noise="drop")
    backend.check(result.pvalue, [0.05, 1, np.nan])
    assert result.null_distribution.shape == (3, 19)


def test_seeds_repeat_and_global_state_is_untouched(backend):
    a, b = map(backend, sample("soft"))
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    seeds = 5, np.random.default_rng(5), 6
    first, again, other = (
        to_host(cc.permutation_test(a, b, n_resamples=9, rng=s).null_distribution) for s in seeds
    )
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)
    np.testing.assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002


@pytest.mark.parametrize("backend", ["torch", "torch-native"], indirect=True)
def test_torch_generator(backend):
    import torch

    a, b = map(backend, sample("soft"))
    before = torch.get_rng_state()
    runs = [
        cc.permutation_test(a, b, n_resamples=9, rng=torch.Generator().manual_seed(1)) for _ in "12"
    ]
    assert torch.equal(*(run.null_distribution for run in runs))
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"n_resamples": 0}, "n_resamples"),
        ({"n_resamples": 9.5}, "integer"),
        ({"alternative": "bigger"}, "'greater'"),
        ({"rng": "seed"}, "rng"),
    ],
)
def test_bad_options_of_permutation_test(options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        cc.permutation_test(*sample("mixed"), **options)


@pytest.mark.parametrize("n", [97, 200])
@pytest.mark.parametrize("side", ["greater", "less"])
def test_a_collapsed_model_is_not_significant_beside_votes(backend, n, side):
    votes = (np.random.default_rng(0).multinomial(10, [0.2] * 5, n) / 10).astype(np.float32)
    constant = np.full((n, 3), 1 / 3, np.float32)
    result = cc.permutation_test(backend(constant), backend(votes), "aci", 19, side, rng=0)
    assert backend.host(result.pvalue) == 1
