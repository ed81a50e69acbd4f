"""`torchmetrics` classes whose `compute()` scores all the data, however it was split."""

from __future__ import annotations

import math
from typing import Any, ClassVar

from ._backend.placement import ArrayLike
from ._core.metrics import MetricLike
from ._core.options import Noise
from ._core.resolve import COMPARISONS, IndexLike, Indices, resolve
from ._extras import needs_extra
from ._reports.segmentation import Averaging, segmentation_indices
from ._results import Report
from .hard.information import Average

with needs_extra("torch"):
    import torch

    from ._streaming.metric import Scores

from ._streaming.comparison import Comparison, Sizes
from ._streaming.evaluation import Evaluation
from ._streaming.segmentation import PooledMaps, SeparateMaps

__all__ = [
    "AdjustedMutualInfoScore", "AdjustedRandScore", "CalinskiHarabaszScore", "ClusterAccuracy",
    "CompletenessScore", "DaviesBouldinScore", "ExternalScores", "FowlkesMallowsIndex",
    "HomogeneityScore", "InternalScores", "MutualInfoScore", "NormalizedMutualInfoScore",
    "RandScore", "Score", "SegmentationScores", "VMeasureScore",
]  # fmt: skip


def _comparison(
    indices: Indices,
    noise: str,
    sizes: Sizes,
    ignore_index: ArrayLike,
    from_logits: bool,
    heads: int | None = None,
) -> Comparison:
    stream = Comparison(("target", "preds"), indices, noise, sizes, ignore_index, from_logits)
    stream.expect_heads(heads)
    return stream


def _evaluation(indices: Indices, noise: str, metric: MetricLike, from_logits: bool) -> Evaluation:
    if metric == "precomputed":
        raise ValueError(
            'metric="precomputed" needs the distances between mini-batches too. Pass the '
            "features as data, or the whole matrix to concordant.evaluate."
        )
    return Evaluation(("data", "labels"), indices, noise, metric, from_logits)


class ExternalScores(Scores):
    """`concordant.compare` over mini-batches and ranks.

    For hard indices, and for any index of two labelings, the state is a contingency table. Soft
    indices of memberships, and callables, keep a detached copy of the rows. `compute` returns a
    dict of 0-d tensors, with the keys "name/0", "name/1", … for heads.

    Parameters
    ----------
    indices : an index, or a list or dict of them, optional
        As for `concordant.compare`. With memberships the defaults include ndc and aci.
    num_classes, num_clusters : int, optional
        The targets are 0 … num_classes − 1, and the predictions 0 … num_clusters − 1; `compute`
        raises otherwise. With both given, `update` never synchronises with the host.
    num_heads : int, optional
        Needed only if `target` has a batch axis too, which might otherwise be one of images.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a target are left out.
    from_logits : bool
        Whether floating matrices are logits, of which the softmax is the memberships.
    progress : bool
        Whether a long `compute` shows a progress bar.
    **options
        For `torchmetrics.Metric`, such as `process_group` or `sync_on_compute`.

    Examples
    --------
    >>> metric = ExternalScores(["clustering_accuracy", "adjusted_rand"])
    >>> metric.update(torch.tensor([5, 5]), torch.tensor([0, 0]))
    >>> metric.update(torch.tensor([7, 7]), torch.tensor([1, 2]))
    >>> {name: round(value.item(), 4) for name, value in metric.compute().items()}
    {'clustering_accuracy': 0.75, 'adjusted_rand': 0.5714}
    """

    def __init__(
        self,
        indices: Indices = None,
        *,
        num_classes: int | None = None,
        num_clusters: int | None = None,
        num_heads: int | None = None,
        noise: Noise = "cluster",
        ignore_index: ArrayLike = None,
        from_logits: bool = False,
        progress: bool = True,
        **options: Any,
    ) -> None:
        sizes = num_classes, num_clusters
        stream = _comparison(indices, noise, sizes, ignore_index, from_logits, num_heads)
        super().__init__(stream, progress, **options)

    def update(self, preds: ArrayLike, target: ArrayLike, sample_weight: ArrayLike = None) -> None:
        """Add a mini-batch of labels (n,) or (B, n), or memberships (n, k) or (B, n, k).

        If all indices are hard, `preds` may be any scores. `sample_weight` (n,) is as for
        `concordant.compare`; with it, one update in some 16,000 objects waits for the device.
        """
        self._add(target, preds, sample_weight)


class InternalScores(Scores):
    """`concordant.evaluate` over mini-batches and ranks.

    It keeps a detached copy of the partition, and of the data if an index needs them.

    Parameters
    ----------
    indices : an index, or a list or dict of them, optional
        As for `concordant.evaluate`.
    metric : str or callable
        The distance, for the indices that take one.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    from_logits : bool
        Whether floating matrices are logits, of which the softmax is the memberships.
    progress : bool
        Whether a long `compute` shows a progress bar.
    **options
        For `torchmetrics.Metric`, such as `process_group` or `compute_on_cpu`.

    Examples
    --------
    >>> metric = InternalScores("within_ss")
    >>> metric.update(torch.tensor([[0.0], [10.0]]), torch.tensor([0, 1]))
    >>> metric.update(torch.tensor([[2.0], [12.0]]), torch.tensor([0, 1]))
    >>> metric.compute()["within_ss"].item()
    4.0
    """

    def __init__(
        self,
        indices: Indices = None,
        *,
        metric: MetricLike = "euclidean",
        noise: Noise = "cluster",
        from_logits: bool = False,
        progress: bool = True,
        **options: Any,
    ) -> None:
        stream = _evaluation(indices, noise, metric, from_logits)
        super().__init__(stream, progress, **options)

    def update(self, data: ArrayLike, labels: ArrayLike) -> None:
        """Add a mini-batch: features (n, d), and labels (n,) or (B, n) or memberships (n, k)."""
        self._add(data, labels)


class SegmentationScores(Scores):
    """`concordant.compare_segmentations` over mini-batches and ranks, in a state of bounded size.

    Parameters
    ----------
    indices : an index, or a list or dict of them, optional
        Hard indices of the catalog. By default clustering_accuracy, mean_iou and adjusted_rand.
    average : {"pooled", "image"}
        Score one table of all pixels, or average the scores of the images.
    ignore_index : label or list of labels, optional
        Pixels with such a target are left out.
    num_classes, num_clusters : int, optional
        As for `ExternalScores`. With both given, `update` does not wait for the device; but by
        image, it scores the tables that wait once they have a million cells.
    **options
        For `torchmetrics.Metric`.

    Examples
    --------
    >>> foreground_ari = SegmentationScores("ari", average="image", ignore_index=0)
    >>> foreground_ari.update(torch.tensor([[[3, 3], [3, 5]]]), torch.tensor([[[0, 1], [1, 2]]]))
    >>> foreground_ari.compute()["ari"].item()
    1.0
    """

    def __init__(
        self,
        indices: Indices = None,
        *,
        average: Averaging = "pooled",
        ignore_index: ArrayLike = None,
        num_classes: int | None = None,
        num_clusters: int | None = None,
        **options: Any,
    ) -> None:
        chosen = segmentation_indices(indices, average)
        maps = PooledMaps if average == "pooled" else SeparateMaps
        super().__init__(maps(chosen, (num_classes, num_clusters), ignore_index), False, **options)

    def update(self, preds: ArrayLike, target: ArrayLike) -> None:
        """Add label maps (B, *spatial), or lists of them; `preds` may be (B, K, *spatial)."""
        self._add(target, preds)


class Score(Scores):
    """One index as one 0-d tensor, for `self.log`, `MetricTracker` and the other wrappers.

    The classes that share a name with `torchmetrics.clustering` are this with the index filled in.

    Parameters
    ----------
    index : str, callable or Index
        Any index of `concordant.compare` or `concordant.evaluate`. A function of your own is taken
        for one of two partitions.
    num_classes, num_clusters, ignore_index
        As for `ExternalScores`.
    metric
        As for `InternalScores`.
    noise, from_logits, progress, **options
        As for both.

    Examples
    --------
    >>> metric = Score("purity")
    >>> metric.update(torch.tensor([5, 5, 7, 7]), torch.tensor([0, 0, 1, 2]))
    >>> metric.compute().item(), metric.higher_is_better
    (0.75, True)
    """

    def __init__(
        self,
        index: IndexLike,
        *,
        num_classes: int | None = None,
        num_clusters: int | None = None,
        ignore_index: ArrayLike = None,
        metric: MetricLike = "euclidean",
        noise: Noise = "cluster",
        from_logits: bool = False,
        progress: bool = True,
        **options: Any,
    ) -> None:
        chosen, sizes = resolve(index), (num_classes, num_clusters)
        compares = chosen.kind in (*COMPARISONS, None)
        if compares and metric != "euclidean":
            raise ValueError(f"{chosen.name} compares two partitions, so it takes no metric.")
        if not compares and any(x is not None for x in (*sizes, ignore_index)):
            raise ValueError(f"{chosen.name} has no target, so it takes no sizes or ignore_index.")
        stream = (
            _comparison([chosen], noise, sizes, ignore_index, from_logits)
            if compares
            else _evaluation([chosen], noise, metric, from_logits)
        )
        super().__init__(stream, progress, **options)
        low, high = (bound if math.isfinite(bound) else None for bound in chosen.range)
        # `Metric` refuses to have these set, as it takes them for constants of a class.
        vars(self).update(
            higher_is_better=chosen.direction and chosen.direction == "higher",
            plot_lower_bound=low,
            plot_upper_bound=high,
        )

    def update(
        self,
        preds: ArrayLike = None,
        target: ArrayLike = None,
        sample_weight: ArrayLike = None,
        *,
        data: ArrayLike = None,
        labels: ArrayLike = None,
    ) -> None:
        """Add a mini-batch: ``(preds, target)``, ``(data, labels)``, or a partition alone."""
        if isinstance(self._stream, Comparison):
            self._add(target, preds, sample_weight)
        elif labels is not None:  # By name, a collection passes on all four.
            self._add(preds if data is None and target is None else data, labels)
        elif sample_weight is None:
            self._add(*((None, preds) if target is None else (preds, target)))
        else:
            raise ValueError("An internal index takes no sample_weight.")

    def _as_result(self, report: Report) -> torch.Tensor:
        (value,) = report.values()
        value = torch.as_tensor(value)
        if value.numel() > 1:
            raise ValueError(
                f"A Score is one number, but there are {value.numel()} heads. Use ExternalScores "
                "or InternalScores, or a Score for each head."
            )
        return value.reshape(())


class _Named(Score):
    _index: ClassVar[str]

    def __init__(self, **options: Any) -> None:
        super().__init__(self._index, **options)


class AdjustedRandScore(_Named):
    """A `Score` of `concordant.adjusted_rand_score`."""

    _index = "adjusted_rand"


class RandScore(_Named):
    """A `Score` of `concordant.rand_score`."""

    _index = "rand"


class FowlkesMallowsIndex(_Named):
    """A `Score` of `concordant.fowlkes_mallows_score`."""

    _index = "fowlkes_mallows"


class MutualInfoScore(_Named):
    """A `Score` of `concordant.mutual_info_score`."""

    _index = "mutual_info"


class HomogeneityScore(_Named):
    """A `Score` of `concordant.homogeneity_score`."""

    _index = "homogeneity"


class CompletenessScore(_Named):
    """A `Score` of `concordant.completeness_score`."""

    _index = "completeness"


class CalinskiHarabaszScore(_Named):
    """A `Score` of `concordant.calinski_harabasz_score`."""

    _index = "calinski_harabasz"


class DaviesBouldinScore(_Named):
    """A `Score` of `concordant.davies_bouldin_score`."""

    _index = "davies_bouldin"


class NormalizedMutualInfoScore(Score):
    """A `Score` of `concordant.normalized_mutual_info_score`."""

    def __init__(self, average_method: Average = "arithmetic", **options: Any) -> None:
        super().__init__(
            resolve("normalized_mutual_info", average_method=average_method), **options
        )


class AdjustedMutualInfoScore(Score):
    """A `Score` of `concordant.adjusted_mutual_info_score`."""

    def __init__(self, average_method: Average = "arithmetic", **options: Any) -> None:
        super().__init__(resolve("adjusted_mutual_info", average_method=average_method), **options)


class VMeasureScore(Score):
    """A `Score` of `concordant.v_measure_score`."""

    def __init__(self, beta: float = 1.0, **options: Any) -> None:
        super().__init__(resolve("v_measure", beta=beta), **options)


class ClusterAccuracy(Score):
    """A `Score` of `concordant.clustering_accuracy`. There may be more clusters than classes."""

    def __init__(self, num_classes: int | None = None, **options: Any) -> None:
        super().__init__("clustering_accuracy", num_classes=num_classes, **options)
