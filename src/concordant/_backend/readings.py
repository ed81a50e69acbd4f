"""Several tasks that need numbers from a device, and share each wait for it."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from typing import TypeAlias, TypeVar

from .ops import as_int
from .placement import Array, namespace, on_host, to_host

Outcome = TypeVar("Outcome")

Reading: TypeAlias = Generator[Sequence[Array], list[int], Outcome]
"""A task that yields 0-d integer or boolean arrays, and is sent their values."""


def read_together(readings: Sequence[Reading[Outcome]]) -> list[Outcome]:
    """Run the tasks in step, with one synchronisation for each round of their questions."""
    outcomes: dict[int, Outcome] = {}
    answers: dict[int, list[int] | None] = dict.fromkeys(range(len(readings)))
    while answers:
        questions = {}
        for place, answer in answers.items():
            try:
                questions[place] = readings[place].send(answer)  # type: ignore[arg-type]
            except StopIteration as end:
                outcomes[place] = end.value
        values = iter(_values([x for asked in questions.values() for x in asked]))
        answers = {place: [next(values) for _ in asked] for place, asked in questions.items()}
    return [outcomes[place] for place in range(len(readings))]


def _values(arrays: Sequence[Array]) -> list[int]:
    resident = [as_int(x) for x in arrays if not on_host(x)]
    found = iter(to_host(namespace(resident[0]).stack(resident)).tolist() if resident else ())
    return [int(x) if on_host(x) else next(found) for x in arrays]
