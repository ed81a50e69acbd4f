"""Counts what a case asks of an emulated card, beside its budget. A count is not a time."""

from unittest.mock import patch

from concordant._backend import blocks, routes
from gpu_tests import emulation

from .harness import Budget, convert

METHOD = (
    "Counted on an emulated card, after the kernels' trials. No Triton kernel is run: each launch "
    "counts its arrays once, and only results that steer later launches are filled in, so scores "
    "are not computed. A scaled row runs on fewer objects in blocks smaller by the same factor, "
    "and its bytes are multiplied by that."
)


def costs(case):
    """One call's launches, synchronisations and gigabytes."""
    emulation.install()
    from concordant._backend.cuda import proof
    from gpu_tests.emulation.device import emulate
    from gpu_tests.emulation.sketches import SKETCHES

    build, factor = case.stand_in or (case.build, 1)
    trial = build()
    with (
        emulate(sketches=SKETCHES) as card,
        patch.object(proof, "check", lambda *_: None),
        patch.object(blocks, "DEVICE_BLOCK", blocks.DEVICE_BLOCK // factor),
        patch.object(routes, "KERNEL_WORK", routes.KERNEL_WORK // factor),
    ):
        arrays = [convert(x, "cuda") for x in trial.arrays]
        card.reset()
        (trial.counted or trial.ours)(*arrays)
    totals = card.launches.total(), card.syncs.total(), card.bytes.total() * factor / 1e9
    return Budget(*(total / trial.steps for total in totals)), card


def report(cases, profile=False):
    """Print a row for each case, and return how many missed their budget."""
    print(f"{METHOD}\n\n| Case | Launches | Synchronisations | GB |\n|---|--:|--:|--:|")
    missed = 0
    for case in cases:
        (spent, card), budget = costs(case), case.budget or Budget()
        cells = [
            f"{round(cost, 2):,g}"
            + (f" of {most:,g}" if most < float("inf") else "")
            + (" MISSED" if cost > most else "")
            for cost, most in zip(spent, budget)
        ]
        missed += any(cost > most for cost, most in zip(spent, budget))
        scaled = f", scaled by {case.stand_in[1]}" if case.stand_in else ""
        print(f"| {case.name}{scaled} | {' | '.join(cells)} |", flush=True)
        for tally in (card.launches, card.syncs, card.bytes) if profile else ():
            print("   ", ", ".join(f"{op} {x:,}" for op, x in (+tally).most_common(12)))
    return missed
