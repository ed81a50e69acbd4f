"""`Matching`: which class each cluster stands for, and the accuracies that follow."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._backend.blocks import blocks, map_blocks
from .._backend.ops import arange, cast, lookup, ratio, total
from .._backend.placement import (
    Array,
    ArrayLike,
    Placement,
    namespace,
    place,
    to_device_of,
    to_host,
    widen,
    working,
)
from .._core.labels import NOISE_LABEL, Labels
from .._core.options import Noise, check_count
from .._core.pair import Pair
from .._core.scoring import nan_where
from .._inputs.arrays import as_array, as_numbers, as_objects
from .._inputs.partitions import read_partitions
from .._inputs.values import read_labels
from .._tables import Columns, Tabular
from .arguments import read_table
from .assignment import Cells, match_cells
from .contingency import Axis, Contingency, labelled
from .table import labels_of, table_of

_NO_CLASS = -1
_UNSEEN_CLASS = -2


class Matching(Tabular):
    """An assignment of clusters to classes, made by `match_labels`.

    It prints as its `to_frame()`: each class with its cluster, size, recall, precision and IoU.
    """

    def __init__(self, table: Contingency, pair: Pair | None, many_to_one: bool) -> None:
        self._table, self._placement = table, table._delivery.placement
        self._classes, self._clusters = table._axes
        cells = Cells(*(to_host(part[0, :]) for part in table._table.cells()))
        cells = cells.where(cells.counts > 0)
        self._class_of = np.full(self._clusters.size, _NO_CLASS)
        if many_to_one:
            # Sorted so that the last cell written for a cluster is its largest, earliest class.
            ranked = cells.where(np.lexsort((-cells.rows, cells.counts, cells.cols)))
            matched = ranked.where(np.diff(ranked.cols, append=-1) != 0)
        else:
            matched = match_cells(cells)
        self._class_of[matched.cols] = matched.rows
        if not many_to_one:
            self._pair_off_leftovers(matched)
        self._right = np.bincount(matched.rows, matched.counts, self._classes.size)
        self._sizes = np.bincount(cells.rows, cells.counts, self._classes.size)
        self._objects = None if pair is None else self._read_objects(pair)

    def _pair_off_leftovers(self, matched: Cells) -> None:
        """Classes and clusters with nothing in common still make a full matching, in order."""
        classes = np.setdiff1d(np.arange(self._classes.size), matched.rows, assume_unique=True)
        clusters = np.flatnonzero(self._class_of == _NO_CLASS)
        self._class_of[clusters[: len(classes)]] = classes[: len(clusters)]

    def _read_objects(self, pair: Pair) -> tuple[Array, Array, Array]:
        """Each object's class, whether it is right, and how much it counts."""
        true, pred = labels_of(pair)
        actual = lookup(to_device_of(_places(true, self._classes), true.codes), true.codes[0, :])
        predicted = lookup(to_device_of(self._classes_of(pred), pred.codes), pred.codes[0, :])
        return actual, actual == predicted, actual >= 0 if pair.is_plain else pair.weights[0, :]

    def _classes_of(self, labels: Labels) -> np.ndarray:
        """The class matched to each code of some cluster labels."""
        places = _places(labels, self._clusters)
        return np.append(self._class_of, [_NO_CLASS, _NO_CLASS])[places]

    @property
    def classes(self) -> Array:
        """The class labels, in the order of `per_class_accuracy`."""
        return self._table.classes

    @property
    def mapping(self) -> dict[Any, Any]:
        """The class of each matched cluster, by label. Noise singletons have no label to list."""
        classes = as_objects(self._classes.values())
        matches = zip(as_objects(self._clusters.named), self._class_of.tolist())
        return {cluster: classes[row] for cluster, row in matches if row != _NO_CLASS}

    @property
    def per_class_accuracy(self) -> Array:
        """For each of `classes`, the share of its objects that are in a cluster matched to it."""
        return self._placement.give(ratio(self._right, self._sizes, if_empty=np.nan))

    def relabel(self, labels: ArrayLike, *, unmatched: Any = None) -> Array:
        """Turn cluster labels into class labels, such as those of a test split.

        Parameters
        ----------
        labels : array of shape (m,) or (B, m)
            Or logits or probabilities (m, clusters).
        unmatched : label, optional
            What unmatched and unseen clusters become. By default it is no class: −1, or one below
            the least class if −1 is taken, or None where classes are not numbers.
        """
        (partition,), delivery = read_partitions({"labels": labels}, hard=True, logits=True)
        clusters, classes = partition.hardened(), self._classes.values()
        rows = self._classes_of(clusters)
        if classes.dtype.kind in "bi" and isinstance(unmatched, int | np.integer | None):
            if unmatched is None:
                unmatched = classes.min() - 1 if NOISE_LABEL in classes else NOISE_LABEL
            names = to_device_of(np.append(classes, unmatched)[rows], clusters.codes)
            return delivery.give(lookup(names, clusters.codes))
        names = np.append(as_objects(classes), np.array([unmatched], object))[rows]
        return delivery.give(names[to_host(clusters.codes)])

    def accuracy(self, where: ArrayLike = None, *, classes: ArrayLike = None) -> Array:
        """The share of objects that are right, among all or some of them.

        The matching stays the one made on all objects, as for old and new classes in category
        discovery. A choice of no objects gives NaN, with a warning.

        Parameters
        ----------
        where : boolean array of shape (n,), optional
            The objects to score.
        classes : label or list of labels, optional
            Or the classes to score, which works on a matching of a table too.
        """
        if where is not None and classes is not None:
            raise ValueError("Pass where= or classes=, not both.")
        if where is None:
            rows: Any = slice(None)
            if classes is not None:
                axis = Labels(None, self._classes.size, self._classes.named)
                rows = sorted(set(axis.codes_of(read_labels(classes, "classes"))))
            right, counted = (np.array([x[rows].sum()]) for x in (self._right, self._sizes))
            return _share(right, counted, self._placement)
        _, right, counted = self._require_objects("accuracy(where=)")
        mask = self._placement.bring(as_array(where, "where"))
        xp = namespace(mask)
        if mask.dtype != xp.bool or mask.shape not in (right.shape, (*right.shape, 1)):
            raise ValueError(
                f"where must be a boolean mask over the {right.shape[0]} objects, but it has "
                f"dtype {mask.dtype} and shape {tuple(mask.shape)}."
            )
        mask = xp.reshape(mask, (-1,))
        return _share(_tally(right & mask, counted), _tally(mask, counted), self._placement)

    def top_k_accuracy(
        self,
        scores: ArrayLike,
        k: int = 5,
        *,
        labels_true: ArrayLike = None,
        ignore_index: ArrayLike = None,
    ) -> Array:
        """The share of objects whose class is matched to one of their `k` best-scored clusters.

        Parameters
        ----------
        scores : array of shape (n, clusters)
            Logits or probabilities. Column j is cluster j; of equal scores, the first ranks higher.
        k : int
        labels_true : array of shape (n,), optional
            The classes of other objects than the matched ones, such as a test split.
        ignore_index : label or list of labels, optional
            Objects with such a label in `labels_true` are left out.
        """
        k, given = check_count("k", k), as_array(scores, "scores")
        if labels_true is None and ignore_index is not None:
            raise ValueError("ignore_index goes with labels_true. Or pass it to match_labels.")
        if labels_true is None:
            actual, _, counted = self._require_objects("top_k_accuracy without labels_true=")
            placement = place(
                given, actual if self._placement.home is None else self._placement.home
            )
            actual, counted = placement.bring(actual), placement.bring(counted)
        else:
            (true,), delivery = read_partitions(
                {"labels_true": labels_true}, hard=True, ignore_index=ignore_index, others=[given]
            )
            delivery.refuse_batch("A Matching")
            places, placement = _places(true.hardened(), self._classes), delivery.placement
            actual = lookup(to_device_of(places, true.array), true.hardened().codes[0, :])
            counted = actual == actual if true.present is None else true.present[0, :]
        scores = placement.bring(as_numbers(given, "scores"))
        column_class = to_device_of(
            self._column_classes(tuple(scores.shape), actual.shape[0]), scores
        )
        xp = namespace(scores)

        def hits(objects: slice) -> Array:
            right = column_class == actual[objects, None]
            return _in_top_k(cast(scores[objects, :], working(scores)), right, k)

        right = xp.concat(
            map_blocks(hits, blocks(scores.shape[0], scores.shape[1], scores), scores)
        )
        return _share(_tally(right, counted), _tally(xp.ones_like(right), counted), placement)

    def _column_classes(self, shape: tuple[int, ...], n: int) -> np.ndarray:
        named = self._clusters.named
        if len(shape) != 2 or shape[0] != n:
            raise ValueError(f"scores must have one row for each of the {n} objects, not {shape}.")
        if named.dtype.kind not in "bi" or not np.all((named >= NOISE_LABEL) & (named < shape[1])):
            raise ValueError(
                f"scores has {shape[1]} columns, so the clusters must be labelled 0 … "
                f"{shape[1] - 1}. Match the argmax of the scores."
            )
        return self._classes_of(Labels(None, shape[1], range(shape[1])))

    def _require_objects(self, call: str) -> tuple[Array, Array, Array]:
        if self._objects is None:
            raise ValueError(
                f"{call} needs each object's labels, but this was matched on a table, or on noise "
                "singletons that their weights repeat."
            )
        return self._objects

    def _columns(self) -> Columns:
        """A row for each class. Matched many to one, it has a tuple of clusters."""
        names, k = as_objects(self._clusters.values()), self._classes.size
        matched = np.flatnonzero(self._class_of != _NO_CLASS)
        owners, sizes = self._class_of[matched], to_host(self._table._table.col_totals)[0]
        claimed = np.bincount(owners, sizes[matched], k)
        own: list[list[Any]] = [[] for _ in range(k)]
        for row, name in zip(owners.tolist(), names[matched]):
            own[row].append(name)
        is_many = any(len(clusters) > 1 for clusters in own)
        shown = (tuple(x) if is_many else x[0] if x else None for x in own)
        return {
            "class": self._classes.values(),
            "cluster": np.fromiter(shown, object, k),
            "size": self._sizes if self._table._table.is_soft else self._sizes.astype(np.int64),
            "recall": ratio(self._right, self._sizes, if_empty=np.nan),
            "precision": ratio(self._right, claimed, if_empty=np.nan),
            "iou": ratio(self._right, self._sizes + claimed - self._right, if_empty=np.nan),
        }

    def _shown(self) -> tuple[Columns, list[str]]:
        return self._columns(), [
            f"Matching({np.count_nonzero(self._class_of >= 0)} of {self._clusters.size} clusters "
            f"to {self._classes.size} classes, {self._right.sum():.10g} of "
            f"{self._sizes.sum():.10g} objects right)"
        ]


def _places(labels: Labels, axis: Axis) -> np.ndarray:
    """The place on `axis` of each code of `labels`, or `_UNSEEN_CLASS` for a label not on it."""
    named = labels.label_values()[: labels.named]
    union, (own, theirs) = Axis(axis.named).merged(Axis(named))
    places = np.full(union.size, _UNSEEN_CLASS)
    places[own] = np.arange(len(own))
    singletons = np.arange(labels.size - labels.named) + len(own)
    return np.append(places[theirs], np.where(singletons < axis.size, singletons, _UNSEEN_CLASS))


def _in_top_k(scores: Array, right: Array, k: int) -> Array:
    xp = namespace(scores)
    if bool(xp.any(xp.isnan(scores))):
        raise ValueError("scores contains NaN.")
    best = xp.max(xp.where(right, scores, -xp.inf), axis=1, keepdims=True)
    tied = scores == best
    first = xp.argmax(cast(tied & right, xp.int8), axis=1, keepdims=True)
    ahead = (scores > best) | (tied & (arange(scores.shape[1], scores) < first))
    return xp.any(right, axis=1) & (xp.count_nonzero(ahead, axis=1) < k)


def _tally(mask: Array, weights: Array) -> Array:
    return total(namespace(mask).where(mask, widen(weights), 0.0)[None, :])


def _share(right: Array, counted: Array, placement: Placement) -> Array:
    share = nan_where(counted == 0, ratio(right, counted, 0.0), "There are no objects to score")
    return placement.give(share[0, ...])


def match_labels(
    labels_true: ArrayLike,
    labels_pred: ArrayLike = None,
    *,
    many_to_one: bool = False,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> Matching:
    """Assign clusters to classes so that most objects are right.

    Ties break the same way on every run and backend. Cost and limit: see `clustering_accuracy`.

    Parameters
    ----------
    labels_true, labels_pred : array of shape (n,)
        Labels, or a `Contingency` alone.
    many_to_one : bool
        Give every cluster its largest class. By default no class is given twice, so surplus
        clusters stay unmatched.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.
    sample_weight : array of shape (n,), optional
        How much each object counts. A whole weight repeats it.

    Examples
    --------
    >>> matching = match_labels(["cat", "cat", "dog", "dog", "dog"], [1, 1, 0, 0, 2])
    >>> matching.mapping
    {0: 'dog', 1: 'cat'}
    >>> float(matching.accuracy())
    0.8
    >>> matching.relabel([1, 2, 0]).tolist()
    ['cat', None, 'dog']
    """
    subject, delivery = read_table(labels_true, labels_pred, noise, ignore_index, sample_weight)
    delivery.refuse_batch("A Matching")
    if isinstance(subject, Pair):
        table = labelled(table_of(subject), (subject.a, subject.b), delivery)
        is_repeated = sample_weight is not None and subject.n > len(sample_weight)
        return Matching(table, None if is_repeated else subject, many_to_one)
    return Matching(labels_true, None, many_to_one)
