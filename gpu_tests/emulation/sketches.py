"""For counting at full size, where the interpreter would take days: only those results of a kernel
that decide what is launched next, in plain torch. The scores that follow mean nothing.
"""

import torch


def _tally(rows, cols, tables, width, first, **_):
    cells = rows.long() * width + cols - first
    tables[0].flatten(1).scatter_add_(1, cells, torch.ones_like(cells))


def _screen(values, totals, extremes, **_):
    totals.copy_(values.sum(-1))
    found = -values.min(), -totals.min(), totals.max(), values.count_nonzero(-1).max()
    extremes.copy_(torch.tensor(found))


def _transpose(values, columns, **_):
    columns.copy_(values.mT)


def _tiles(sums, counts, **_):
    sums.fill_(1)
    if not counts.is_floating_point():
        counts.fill_(1)


def _fill(a, b, tiles, cols, **_):
    tiles.copy_(torch.cdist(a.mT, b.mT[:, :cols]) ** 2)


def _square(squares, **_):
    squares.fill_(1)


def _gather(found, **_):
    found.fill_(1)


def _keep_nearest(distances, indices, count, **_):
    """Gaps as in real lists, where a few are so close that they are measured again."""
    gaps = torch.rand(distances.shape, generator=torch.Generator().manual_seed(0))
    distances.copy_(1 + gaps.cumsum(1) / 200)
    indices.copy_(torch.arange(count).expand_as(indices))


def _assign(columns, centers, origin, active, gaps, labels, sums, sizes, k, n, **_):
    for b in active.any(1).nonzero()[:, 0].tolist():
        points, runs = columns[b, :, :n].T, active[b].nonzero()[:, 0]
        squares = torch.cdist(points, centers[b, runs].flatten(0, 1)).unflatten(1, (-1, k)) ** 2
        least, nearest = squares.min(-1)
        gaps[b, runs], labels[b, runs] = least.T, nearest.T.int()
        members = (nearest.T[:, None, :] == torch.arange(k)[:, None]).double()
        sums[b, runs], sizes[b, runs] = members @ (points - origin[b]), members.sum(-1)


def _recentre(centers, sums, sizes, origin, settled, means, active, **_):
    moved = torch.where(sizes[..., None] > 0, sums / sizes[..., None] + origin[:, None], centers)
    active.copy_(((moved.float() - centers) ** 2).sum((2, 3)) > settled[:, None])
    means.copy_(torch.where(active[..., None, None], moved, centers))


_ALL = (
    _tally,
    _screen,
    _transpose,
    _tiles,
    _fill,
    _square,
    _gather,
    _keep_nearest,
    _assign,
    _recentre,
)
SKETCHES = {sketch.__name__: sketch for sketch in _ALL}
