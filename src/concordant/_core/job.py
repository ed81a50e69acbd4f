"""How long work is run: with a progress bar, and alone or shared among processes."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence

from .._backend.placement import Array
from .._backend.threads import Item


class Job:
    """One call's work, done by this process alone. `concordant.distributed` extends it."""

    rank = 0
    workers = 1

    def __init__(self, progress: bool = True) -> None:
        self._may_show = progress

    def combine(self, x: Array, op: str = "sum") -> Array:
        """The sum, min or max of `x` over all workers."""
        return x

    def share(self, items: Sequence[Item]) -> Sequence[Item]:
        """The items that fall to this worker."""
        return items[self.rank :: self.workers]

    def track(self, items: Sequence[Item], title: str) -> Iterable[Item]:
        """Iterate, with a bar after two seconds. Of nested loops, the outermost has the bar."""
        if len(items) < 2 or not self._may_show or not _is_watched():
            return items
        return self._with_bar(items, title)

    def _with_bar(self, items: Sequence[Item], title: str) -> Iterator[Item]:
        from tqdm import tqdm

        self._may_show = False
        try:
            yield from tqdm(items, desc=title, delay=2, leave=False)
        finally:
            self._may_show = True


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
