"""NDC and ACI, by each of their routes."""

import numpy as np
import pytest

import concordant as cc
from concordant._backend import pair_pass
from concordant._backend.bins import Bins
from concordant._backend.cpu.pair_pass import Strips as KernelStrips
from concordant._backend.pair_pass import Strips
from concordant._core.job import Job
from concordant.soft import against_labels, binned, disagreement
from tests import oracles
from tests.samples import FAMILIES, labelings, memberships, soft_pair


def check_concordance(backend, a, b, tolerance=0.0):
    expected = oracles.concordance(a, b)
    for result, value in zip(cc.concordance(backend(a), backend(b)), expected, strict=True):
        backend.check(result, value, tolerance)
    backend.check(cc.ndc_score(backend(b), backend(a)), expected[0], tolerance)


@pytest.mark.parametrize("hard", [(), (0,), (0, 1)])
def test_expectation_is_over_all_permutations(backend, hard):
    a, b = (x.argmax(1) if side in hard else x for side, x in enumerate(soft_pair(6, 3, 2)))
    mean = oracles.over_all_permutations(oracles.ndc, a, b).mean()
    result = cc.concordance(backend(a), backend(b))
    backend.check(result.expected_ndc, mean)
    backend.check(result.aci, (oracles.ndc(a, b) - mean) / (1 - mean))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("family", FAMILIES)
def test_soft_against_soft(backend, family, dtype):
    check_concordance(backend, *soft_pair(301, 7, 5, family, dtype), 1e-5 * (dtype == np.float32))


@pytest.mark.parametrize("family", FAMILIES)
def test_labels_against_soft(backend, family):
    labels = labelings(601, 90, zipf=True)[0]
    check_concordance(backend, labels, memberships(labels, 6, family))


def test_labels_against_many_confident_clusters(backend):
    labels = labelings(900, 400)[0]
    check_concordance(
        backend, labels, memberships(labels, 400, "near-crisp", dtype=np.float32), 1e-5
    )


def test_concordance_across_block_boundaries(backend, small_blocks, monkeypatch):
    monkeypatch.setattr(pair_pass, "HOST_STRIP_STEPS", 5000)
    monkeypatch.setattr(pair_pass, "DEVICE_STRIP_STEPS", 5000)
    p, q = soft_pair(57, 9, 4)
    check_concordance(backend, p, q)
    check_concordance(backend, p.argmax(1), q)


def test_mixed_precisions(backend):
    p, q = soft_pair(50, 3)
    check_concordance(backend, p.astype(np.float32), q, 1e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_binned_aci_is_within_its_promise(backend, monkeypatch, family):
    monkeypatch.setattr(disagreement, "MOST_SORTED_PAIRS", 0)
    p, q = soft_pair(280, 10, 12, family, np.float32)
    backend.check(cc.aci_score(backend(p), backend(q)), oracles.concordance(p, q)[2], 1e-5)


@pytest.mark.parametrize(("family", "k"), [("trained", 10), ("collapsed", 3), ("smoothed", 200)])
def test_binned_aci_at_its_real_size(family, k):
    p, q = soft_pair(3001, k, family=family, dtype=np.float32)
    assert cc.aci_score(p, q) == pytest.approx(oracles.concordance(p, q)[2], abs=1e-5)


@pytest.mark.parametrize("shift", [0, 3, 9])
@pytest.mark.parametrize(("n", "rows"), [(70, slice(0, 70)), (301, slice(13, 250))])
def test_the_pair_kernel_tallies_as_its_twin_does(rng, shift, n, rows):
    # Multiples of 1/64 add up exactly, in any order.
    p, q = rng.integers(9, size=(3, n)) / 64, rng.integers(5, size=(1, 7, n)) / 64
    found, expected = (run(p, q, Bins(0.4, shift))(rows) for run in (KernelStrips, Strips))
    for ours, theirs in zip(found, expected):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("shift", [6, 12, 16])
def test_wide_bins_bound_their_own_error(family, shift):
    p, q = (np.ascontiguousarray(x.T) / 2 for x in soft_pair(150, 4, family=family))
    reach = binned._reach(p, q)
    fine, (_, wide, doubt) = (binned._pass(p, q[None], Bins(reach, x), Job()) for x in (0, shift))
    assert abs(wide - fine[1]) <= doubt + 1e-15


def test_bins_narrow_when_the_sample_of_objects_misleads():
    p, q = soft_pair(1536, 3, family="votes", dtype=np.float32)
    p[::8], q[::8] = soft_pair(192, 3, dtype=np.float32)
    assert cc.aci_score(p, q) == pytest.approx(oracles.concordance(p, q)[2], abs=1e-5)


def test_three_routes_agree(backend):
    a, b = labelings(80, 4, 5)
    # A trace of another cluster keeps a side off the routes for labels.
    p, q = (backend(np.eye(5)[x] + 1e-14) for x in (a, b))
    for first, second in [(backend(a), backend(b)), (backend(a), q), (p, backend(b)), (p, q)]:
        backend.check(cc.aci_score(first, second), oracles.adjusted_rand(a, b))
        backend.check(cc.ndc_score(first, second), cc.rand_score(a, b))


@pytest.mark.parametrize("sorted_pairs", [0, 100])
def test_collapsed_models(backend, monkeypatch, sorted_pairs):
    monkeypatch.setattr(disagreement, "MOST_SORTED_PAIRS", sorted_pairs)
    constant, other = backend(np.tile([0.1, 0.2, 0.7], (9, 1))), backend(np.full((9, 7), 1 / 7))
    one_class, soft = backend(np.zeros(9, int)), backend(soft_pair(9, 3)[0])
    for a, b in [(constant, constant), (constant, other), (one_class, constant)]:
        backend.check(cc.aci_score(a, b), 1)
    for a, b in [(np.arange(9) % 3, constant), (one_class, soft), (np.arange(9), soft)]:
        backend.check(cc.aci_score(a, b), 0)
    backend.check(cc.aci_score(soft, constant), 0, 0 if sorted_pairs else 1e-5)


def test_sharper_memberships_score_higher():
    labels = labelings(300, 5)[0]
    logits = np.log(memberships(labels, 5))
    powers = (np.exp(logits / temperature) for temperature in (4, 2, 1, 0.3))
    scores = [cc.aci_score(labels, x / x.sum(1, keepdims=True)) for x in powers]
    assert np.all(np.diff(scores) > 0.05)


def test_sampled_estimate_on_the_device(backend, small_blocks):
    p, q = soft_pair(200, 4)
    result = cc.concordance(backend(p), backend(q), n_pairs=2000, rng=0)
    ndc, _, aci = oracles.concordance(p, q)
    assert abs(backend.host(result.aci) - aci) < 4 * backend.host(result.stderr) < 0.1
    assert abs(backend.host(result.ndc) - ndc) < 4 * backend.host(result.ndc_stderr) < 0.1
    backend.check(
        cc.concordance(backend(p), backend(q), n_pairs=2000, rng=0).aci, backend.host(result.aci)
    )


@pytest.mark.parametrize("family", ["trained", "near-crisp", "near-uniform", "flat"])
def test_standard_errors_cover(family):
    p, q = soft_pair(300, 5, family=family)
    ndc, _, aci = oracles.concordance(p, q)
    results = [cc.concordance(p, q, n_pairs=1000, rng=seed) for seed in range(400)]
    errors = np.array([[(r.aci - aci) / r.stderr, (r.ndc - ndc) / r.ndc_stderr] for r in results])
    assert np.mean(np.abs(errors) < 1.96, axis=0) == pytest.approx([0.95, 0.95], abs=0.035)


def test_sampling_is_skipped_where_exact_is_cheap():
    p, q = soft_pair(50, 3)
    result = cc.concordance(p.argmax(1), q, n_pairs=100)
    assert (result.aci, result.stderr) == (cc.aci_score(p.argmax(1), q), 0)
    with pytest.raises(ValueError, match="at least 100"):
        cc.concordance(p, q, n_pairs=5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_long_columns_are_sorted_one_by_one(backend, monkeypatch, small_blocks, rng, dtype):
    monkeypatch.setattr(against_labels, "_LONG_COLUMN", 10)
    labels = np.minimum(rng.zipf(1.6, size=(2, 500)), 40) + 1000
    shares = rng.dirichlet(np.ones(3), size=500).astype(dtype)
    expected = [oracles.ndc(row, shares.astype(float)) for row in labels]
    backend.check(cc.ndc_score(labels, backend(shares)), expected, 1e-5 * (dtype is np.float32))
