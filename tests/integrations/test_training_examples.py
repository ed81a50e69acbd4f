import re

import pytest

from tests.processes import run_together

pytest.importorskip("torchmetrics")

pytestmark = pytest.mark.slow

BRIEFLY = ["--epochs", 2, "--pretraining-steps", 60]


def number_after(label, output):
    return float(re.findall(rf"^{label}:? +([\d.]+)", output, re.MULTILINE)[-1])


def test_plain_loop_example():
    (output,) = run_together(["examples/train_dec.py", *BRIEFLY])
    epoch, *scores, empty, effective, agreement = map(float, output.splitlines()[-1].split())
    assert (epoch, empty, len(scores)) == (2, 0, 4)
    assert all(0 < score <= 1 for score in (*scores, agreement)) and 5 < effective <= 10


def test_lightning_example_monitors_the_score():
    pytest.importorskip("lightning")
    (output,) = run_together(["examples/train_lightning.py", *BRIEFLY])
    logged = [float(x) for x in re.findall(r"normalized_mutual_info +([\d.]+)", output)]
    assert len(logged) == 2 and 0 < number_after("ari_with_previous", output) <= 1
    assert number_after("Best NMI", output) == pytest.approx(max(logged), abs=6e-4)


def test_torchrun_example():
    launch = ["--standalone", "--local-addr", "127.0.0.1", "--nproc-per-node", 2]
    (output,) = run_together(["-m", "torch.distributed.run", *launch, "examples/evaluate_ddp.py"])
    alone = number_after("ACI in one process", output)
    assert number_after("aci", output) == pytest.approx(alone, abs=1e-5)
    assert 0 < number_after("aci_between_models", output) < 1


def test_the_recipe_between_two_views_learns():
    (output,) = run_together(["examples/train_two_views.py", "--seeds", 2, "--steps", 150])
    assert number_after("aci_recipe", output) > 0.7
