"""Stadion (Mourer, Forest, Lebbah, Azzag and Lacaille 2023).

A good partition is stable under noise, and its clusters have no stable parts. Nothing is clustered
again under noise: each noisy point goes to its nearest centroid.
"""

from __future__ import annotations

import numpy as np

from .._backend.blocks import batches, blocks, map_blocks
from .._backend.ops import arange, as_int, cast, join, lookup, matmul, squared_norms
from .._backend.placement import Array, namespace, to_device_of, to_host
from .._backend.random import Random
from .._backend.segments import segment_sum
from .._clustering.lloyd import fit_kmeans
from .._core.job import Job
from .._core.labels import from_codes
from .._core.pair import Pair
from .._core.resolve import resolve
from .._core.scoring import score_all

# The reach of uniform noise along each feature, for points with a total variance of 1.
_LEVELS = np.linspace(0, 1, 10)
# A partition meets at least so many noisy points at each level.
_NOISY_POINTS = 4000
# Clusters are split as samples of one size, which makes them a batch. A partition has about so
# many samples, and one for each cluster at least.
_SAMPLE_SIZE, _SAMPLES = 128, 16
_PARTS, _RESTARTS = range(2, 6), 2


def stadion(points: Array, labelings: list[np.ndarray], random: Random) -> np.ndarray:
    """The score (K,) of each labeling, by 0 … k − 1, of a `Sketch`'s shuffled points."""
    labelings = [np.zeros_like(labelings[0]), *labelings]
    paths = _between(points, labelings, _LEVELS, random) - _within(points, labelings, random)
    # Beyond the last level at which any partition beats a single cluster, all is noise.
    is_ahead = (paths[1:] > paths[0] + 1e-9).any(axis=0)
    return paths[1:, : len(_LEVELS) - is_ahead[::-1].argmax()].max(axis=1)


def centroid_agreement(points: Array, labelings: list[np.ndarray], random: Random) -> np.ndarray:
    """The adjusted Rand index (K,) of each labeling with its points' nearest centroids."""
    return _between(points, labelings, _LEVELS[:1], random)[:, 0]


def _between(
    points: Array, labelings: list[np.ndarray], levels: np.ndarray, random: Random
) -> np.ndarray:
    """The stability (K, levels) of whole partitions."""
    m, paths = points.shape[0], []
    objects = arange(max(m, _NOISY_POINTS) if levels.any() else m, points) % m
    repeated = lookup(points, objects)[None, ...]
    noise = _noise(repeated, random)
    for labels in labelings:
        codes, sizes = to_device_of(labels[None, :], points), np.bincount(labels)
        sums = segment_sum(points[None, ...], codes, len(sizes))
        centres = cast(sums / to_device_of(sizes[:, None] * 1.0, points), points.dtype)
        paths.append(_stability(repeated, lookup(codes, objects, axis=1), centres, noise, levels))
    return to_host(join(paths))


def _within(points: Array, labelings: list[np.ndarray], random: Random) -> np.ndarray:
    """The mean stability (K, levels) of the splits of each partition's clusters."""
    objects, weights = zip(*map(_samples, labelings))
    owners = np.repeat(np.arange(len(labelings)), [len(x) for x in weights])
    objects, paths, quiet = np.concat(objects), [], Job(progress=False)
    for part in batches(len(objects), _SAMPLE_SIZE * (points.shape[1] + len(_LEVELS)), points):
        sets = lookup(points, to_device_of(objects[part], points))
        noise = _noise(sets, random)
        fits = (fit_kmeans(sets, k, random, quiet, _RESTARTS) for k in _PARTS)
        splits = ((fit.labels, cast(fit.centers, sets.dtype)) for fit in fits)
        paths.append(sum(_stability(sets, *split, noise, _LEVELS) for split in splits))
    means = np.zeros((len(labelings), len(_LEVELS)))
    np.add.at(means, owners, to_host(join(paths)) * np.concat(weights)[:, None] / len(_PARTS))
    return means


def _samples(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Samples (S, size) of one cluster each, and the share of the objects that each stands for.

    Large clusters give several, and small ones repeat their objects.
    """
    sizes = np.bincount(labels)
    counts = -(-sizes * _SAMPLES // len(labels))
    cluster = np.repeat(np.arange(len(sizes)), counts)
    turn = np.arange(len(cluster)) - (counts.cumsum() - counts)[cluster]
    seats = (turn[:, None] * _SAMPLE_SIZE + np.arange(_SAMPLE_SIZE)) % sizes[cluster, None]
    objects = np.argsort(labels, kind="stable")[(sizes.cumsum() - sizes)[cluster, None] + seats]
    return objects, (sizes / counts / len(labels))[cluster]


def _noise(sets: Array, random: Random) -> Array:
    return 2 * random.uniform(sets.shape, sets.dtype) - 1


def _stability(
    sets: Array, labels: Array, centres: Array, noise: Array, levels: np.ndarray
) -> Array:
    """At each level, the adjusted Rand index (S, levels) of `labels` with the nearest `centres`."""
    xp, (count, size, _), k = namespace(sets), sets.shape, centres.shape[1]
    reach = cast(to_device_of(levels, sets), sets.dtype)[:, None, None]
    codes = arange(k, sets, xp.int16 if k < 2**15 else xp.int32)[:, None]

    def nearest(piece: tuple[slice, slice]) -> Array:
        rows, part = piece
        own = centres[rows, ...]
        pulls = matmul(own, sets[rows, part, :].mT) - squared_norms(own)[..., None] / 2
        moved = reach * matmul(own, noise[rows, part, :].mT)[:, None, ...]
        moved += pulls[:, None, ...]
        # Along so short an axis, `argmax` takes several times as long on the host.
        is_nearest = moved == xp.max(moved, axis=2, keepdims=True)
        return xp.max(cast(is_nearest, codes.dtype) * codes, axis=2)

    parts = blocks(size, len(levels) * k, sets)
    pieces = [
        (rows, part) for rows in blocks(count, size * len(levels) * k, sets) for part in parts
    ]
    found = map_blocks(nearest, pieces, sets)
    moved = join([join(found[i : i + len(parts)], 2) for i in range(0, len(found), len(parts))])
    before = xp.broadcast_to(as_int(labels)[:, None, :], moved.shape)
    a, b = (from_codes(xp.reshape(x, (-1, size)), k) for x in (before, moved))
    (scores,) = score_all(Pair(a, b, Job(progress=False)), [resolve("adjusted_rand").score])
    return xp.reshape(scores, (count, len(levels)))
