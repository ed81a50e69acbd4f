import numpy as np
import pytest

import concordant as cc
from concordant._backend import blocks
from tests import oracles
from tests.samples import FAMILIES, soft_pair

torch = pytest.importorskip("torch")

LOSSES = {"ndc": cc.losses.ndc_loss, "aci": cc.losses.aci_loss}
SCORES = {"ndc": cc.ndc_score, "aci": cc.aci_score}
ROUNDING = {torch.float64: 1e-12, torch.float32: 1e-5}
each_loss = pytest.mark.parametrize("name", LOSSES)


def leaf(x, **options):
    return torch.tensor(x, **options).requires_grad_()


def tensor_of(backend, x):
    return backend(x) if backend.library == "torch" else torch.tensor(x)


def plain_loss(name, p, q):
    """Straight from the definition, over all pairs of pairs."""
    i, j = torch.triu_indices(len(p), len(p), 1, device=p.device)
    p, q = (x / x.sum(1, keepdim=True) for x in (p, q))
    dp, dq = ((x[i] - x[j]).abs().sum(1) / 2 for x in (p, q))
    observed = (dp - dq).abs().mean()
    return observed if name == "ndc" else observed / (dp[:, None] - dq).abs().mean()


@each_loss
@pytest.mark.parametrize("wanted", [(True, True), (True, False), (False, True)])
def test_loss_gradients_match_the_definition(backend, small_blocks, name, wanted):
    sides = [tensor_of(backend, x).requires_grad_(on) for x, on in zip(soft_pair(37, 3, 5), wanted)]
    inputs = [x for x in sides if x.requires_grad]
    ours, plain = LOSSES[name](*sides), plain_loss(name, *sides)
    torch.testing.assert_close(ours, plain, rtol=0, atol=ROUNDING[plain.dtype])
    torch.testing.assert_close(
        *(torch.autograd.grad(3 * loss, inputs) for loss in (ours, plain)),
        rtol=0,
        atol=ROUNDING[plain.dtype],
    )


@each_loss
def test_loss_gradients_against_labels_match_the_definition(backend, small_blocks, name):
    p, q = soft_pair(50, 6, 4)
    labels, q = tensor_of(backend, p.argmax(1)), tensor_of(backend, q).requires_grad_()
    plain = plain_loss(name, torch.nn.functional.one_hot(labels).to(q.dtype), q)
    (expected,) = torch.autograd.grad(plain, q)
    for ours in (LOSSES[name](labels, q), LOSSES[name](q, labels)):
        torch.testing.assert_close(
            torch.autograd.grad(ours, q)[0], expected, rtol=0, atol=ROUNDING[plain.dtype]
        )


@each_loss
def test_gradcheck(name):
    p, q = map(leaf, soft_pair(9, 3, 4, "flat"))
    labels = [0, 0, 0, 1, 1, 2, 2, 2, 3]
    assert torch.autograd.gradcheck(LOSSES[name], (p, q))
    assert torch.autograd.gradcheck(lambda x: LOSSES[name](labels, x), q)
    assert torch.autograd.gradcheck(lambda x: LOSSES[name](x, labels), p)


@each_loss
@pytest.mark.parametrize("family", FAMILIES)
def test_loss_is_one_minus_the_score_with_finite_gradients(name, family):
    p, q = soft_pair(60, 4, 5, family, np.float32)
    for first in (p, p.argmax(1), q):
        a, b = leaf(first) if first.ndim == 2 else torch.tensor(first), leaf(q)
        loss = LOSSES[name](a, b)
        assert loss.dtype == torch.float32
        score = oracles.concordance(first, q)[0 if name == "ndc" else 2] if first is not q else 1
        assert loss.item() == pytest.approx(1 - score, abs=1e-5)
        loss.backward()
        assert all(x.grad.isfinite().all() for x in (a, b) if x.requires_grad)


@each_loss
@pytest.mark.parametrize(
    "rows",
    [np.eye(3)[[0, 0, 1, 1, 2, 2]], np.eye(3)[[0] * 6], np.full((6, 3), 1 / 3), [[0.2, 0.8]]],
    ids=["one-hot", "collapsed", "uniform", "one object"],
)
def test_degenerate_batches_keep_a_graph(name, rows):
    n = len(rows)
    for other in ([0] * n, list(range(n)), [0, 1, 0, 1, 1, 1][:n], np.array(rows), None):
        shares = leaf(rows)
        other = shares if other is None else other
        loss = LOSSES[name](other, shares)
        assert loss.item() == pytest.approx(1 - SCORES[name](other, shares).item(), abs=1e-6)
        loss.backward()
        assert shares.grad.isfinite().all()


def test_one_hot_rows_get_a_useful_gradient():
    shares = leaf(np.eye(2)[[0, 0, 1, 1, 1, 0]])
    cc.losses.aci_loss([0, 0, 0, 1, 1, 1], shares).backward()
    assert shares.grad.abs().max() > 0.01


@each_loss
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32])
def test_losses_under_autocast(name, dtype):
    p, q = (torch.tensor(x).to(dtype).requires_grad_() for x in soft_pair(64, 4))
    for first in (p, p.argmax(1)):
        with torch.autocast("cpu", dtype=torch.bfloat16):
            loss = LOSSES[name](first, q)
        assert loss.dtype == torch.float32
        assert loss.item() == pytest.approx(1 - SCORES[name](first, q).item(), abs=1e-5)
        (gradient,) = torch.autograd.grad(loss, q)
        (plain,) = torch.autograd.grad(LOSSES[name](first, q), q)
        assert gradient.isfinite().all() and gradient.any() and torch.equal(gradient, plain)


@each_loss
def test_losses_keep_a_batch_axis(name):
    p, q = map(leaf, soft_pair(20, 3))
    labels = torch.stack([p.argmax(1), q.argmin(1)])
    for first, second, pairs in [
        (p, torch.stack([q, p]), [(p, q), (p, p)]),
        ([p, q], labels[0], [(p, labels[0]), (q, labels[0])]),
        (labels, q, [(labels[0], q), (labels[1], q)]),
    ]:
        together = LOSSES[name](first, second)
        apart = torch.stack([LOSSES[name](*pair) for pair in pairs])
        torch.testing.assert_close(together, apart)
        torch.testing.assert_close(*(torch.autograd.grad(x.sum(), q) for x in (together, apart)))


@each_loss
def test_losses_with_noise(name):
    q = leaf(soft_pair(12, 3)[0])
    labels = np.array([0, 1, -1] * 4)
    for noise in ("drop", "singletons"):
        loss = LOSSES[name](labels, q, noise=noise)
        assert loss.item() == pytest.approx(1 - SCORES[name](labels, q, noise=noise).item())
    (gradient,) = torch.autograd.grad(LOSSES[name](labels, q, noise="drop"), q)
    assert gradient[labels >= 0].any() and not gradient[labels < 0].any()
    unlabelled = LOSSES[name]([-1] * 12, q, noise="drop")
    assert unlabelled == 0 and not torch.autograd.grad(unlabelled, q)[0].any()


def test_losses_take_labels_of_any_kind():
    q = leaf(soft_pair(4, 3)[0])
    expected = cc.losses.aci_loss(torch.tensor([0, 0, 1, 1]), q)
    for labels in (
        list("aabb"),
        np.array([[9], [9], [-5], [-5]]),
        np.eye(2, dtype=int)[[0, 0, 1, 1]],
    ):
        torch.testing.assert_close(cc.losses.aci_loss(labels, q), expected)
    hard = cc.losses.aci_loss(torch.tensor([0, 0, 1, 2]), torch.tensor([0, 0, 1, 1]))
    assert hard.item() == pytest.approx(3 / 7)


def test_losses_refuse_bad_input():
    q = leaf(soft_pair(8, 3)[0])
    with pytest.raises(ValueError, match="softmax"):
        cc.losses.aci_loss([0, 1] * 4, q.log())
    with pytest.raises(ValueError, match="same length"):
        cc.losses.ndc_loss([0, 1], q)
    with pytest.raises(ValueError, match="noise must be"):
        cc.losses.ndc_loss(q, q, noise="ignore")
    with pytest.raises(TypeError, match="1 - ndc_score"):
        cc.losses.ndc_loss([0, 1], [0, 1])


def test_only_the_soft_soft_aci_loss_has_a_size_limit():
    p, q = map(leaf, soft_pair(cc.losses.MAX_SOFT_BATCH + 1, 2))
    with pytest.raises(ValueError, match="at most 4,096 objects"):
        cc.losses.aci_loss(p, q)
    assert 0 < cc.losses.ndc_loss(p, q) < cc.losses.aci_loss(p.argmax(1), q) < 1


@each_loss
@pytest.mark.parametrize("backend", ["torch-native"], indirect=True)
def test_no_tensor_of_all_differences(backend, monkeypatch, name):
    n, k = 128, 100
    monkeypatch.setattr(blocks, "DEVICE_BLOCK", n * n)
    p, q = map(leaf, soft_pair(n, k, dtype=np.float32))
    with torch.profiler.profile(profile_memory=True) as profile:
        LOSSES[name](p, q).backward()
    assert 4 * n * n <= max(event.self_cpu_memory_usage for event in profile.events()) <= 32 * n * n


@pytest.mark.parametrize("soft_target", [False, True])
def test_training_on_aci_loss_raises_the_aci(soft_target):
    generator = torch.Generator().manual_seed(0)
    labels = torch.arange(120) % 3
    X = 4 * torch.eye(3)[labels] + torch.randn(120, 3, generator=generator)
    target = (6 * torch.eye(3)[labels]).softmax(1) if soft_target else labels
    weights = (0.1 * torch.randn(3, 3, generator=generator)).requires_grad_()
    optimizer = torch.optim.Adam([weights], lr=0.1)
    before = cc.aci_score(target, (X @ weights).softmax(1))
    for _ in range(60):
        optimizer.zero_grad()
        cc.losses.aci_loss(target, (X @ weights).softmax(1)).backward()
        optimizer.step()
    assert before < 0.3 and cc.aci_score(target, (X @ weights).softmax(1)) > 0.9
