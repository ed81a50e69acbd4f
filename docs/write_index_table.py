"""Rewrite indices.md from the catalog: python docs/write_index_table.py."""

from pathlib import Path

from concordant.catalog import INDICES

PAGE = Path(__file__).with_name("indices.md")
INTRODUCTION = """\
<!-- Written by write_index_table.py. -->
# The indices

A name below works wherever a function takes `index=`, `indices=` or `distance=`. The last column
says when `compare` or `evaluate` includes it unasked. Costs are for n objects, k and l clusters and
d features. The same records are in `concordant.catalog.INDICES`. For options, variants side by side
and functions of your own, see [naming an index](naming.md).
"""
TITLES = {
    "hard": "Two labelings",
    "soft": "Two partitions, either or both soft",
    "internal": "A partition and its data",
    "membership": "A partition alone",
    "data": "The data alone",
}
DEFAULTS = {
    "always": "always",
    "memberships": "for memberships",
    "metric": "with a `metric`",
    "distances": "for precomputed distances",
    "never": "",
}


def row(index):
    function = getattr(index.function, "func", index.function).__name__
    ends = " to ".join(f"{end:g}".replace("inf", "∞").replace("-", "−") for end in index.range)
    cells = (
        ", ".join(f"`{name}`" for name in (index.name, *index.aliases)),
        f"`{function}`",
        index.direction,
        ends,
        index.cost,
    )
    return f"| {' | '.join(cells)} | {DEFAULTS[index.default]} |"


def page():
    lines = [INTRODUCTION]
    for kind, title in TITLES.items():
        lines += [f"## {title}\n", "| Name | Function | Better | Range | Cost | Default |"]
        lines += ["|---" * 6 + "|", *(row(i) for i in INDICES.values() if i.kind == kind), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
