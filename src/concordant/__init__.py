"""Cluster validation on NumPy, PyTorch and CuPy, for hard and fuzzy partitions."""

from importlib import import_module as _import_module
from types import ModuleType as _ModuleType

from . import catalog
from ._clustering.kmeans import KMeansResult, kmeans
from ._reports.compare import compare
from ._reports.evaluate import evaluate
from ._reports.scorer import scorer
from ._results import Report
from ._subject import UndefinedIndexWarning
from .hard.accuracy import clustering_accuracy, hamming_distance, purity_score
from .hard.contingency import Contingency, contingency, contingency_matrix
from .hard.incidence import incidence_matrix
from .hard.information_scores import (
    adjusted_mutual_info_score,
    completeness_score,
    expected_mutual_info,
    homogeneity_completeness_v_measure,
    homogeneity_score,
    mutual_info_score,
    normalized_mutual_info_score,
    v_measure_score,
    variation_of_information,
)
from .hard.matching import Matching, match_labels
from .hard.pair_scores import (
    adjusted_rand_score,
    fowlkes_mallows_score,
    morey_agresti_score,
    pair_confusion_matrix,
    pair_counts,
    pair_jaccard_score,
    rand_score,
)
from .hard.pairs import PairCounts
from .internal.dispersion import (
    SumOfSquares,
    calinski_harabasz_score,
    davies_bouldin_score,
    sum_of_squares,
)
from .internal.fuzziness import partition_coefficient, partition_entropy
from .internal.separation import dunn_score, incidence_correlation
from .internal.silhouette import fuzzy_silhouette_score, silhouette_samples, silhouette_score
from .internal.usage import ClusterUsage, cluster_usage
from .internal.xie_beni import xie_beni_score
from .significance.enrichment import EnrichmentResult, enrichment
from .significance.gap import GapResult, gap_statistic
from .significance.monte_carlo import MonteCarloResult, monte_carlo_test
from .significance.permutation import PermutationTestResult, permutation_test
from .significance.sweep import SweepResult, sweep
from .soft.concordance import Concordance, aci_score, concordance, ndc_score
from .soft.fuzzy_scores import (
    adjusted_frobenius_rand_score,
    frobenius_rand_score,
    fuzzy_pair_counts,
    fuzzy_rand_score,
    soft_contingency,
)
from .stability.instability import instability
from .stability.result import InstabilityResult
from .stability.score import instability_score

__version__ = "0.1.0"

__all__ = [
    "ClusterUsage",
    "Concordance",
    "Contingency",
    "EnrichmentResult",
    "GapResult",
    "InstabilityResult",
    "KMeansResult",
    "Matching",
    "MonteCarloResult",
    "PairCounts",
    "PermutationTestResult",
    "Report",
    "SumOfSquares",
    "SweepResult",
    "UndefinedIndexWarning",
    "aci_score",
    "adjusted_frobenius_rand_score",
    "adjusted_mutual_info_score",
    "adjusted_rand_score",
    "calinski_harabasz_score",
    "catalog",
    "cluster_usage",
    "clustering_accuracy",
    "compare",
    "completeness_score",
    "concordance",
    "contingency",
    "contingency_matrix",
    "davies_bouldin_score",
    "dunn_score",
    "enrichment",
    "evaluate",
    "expected_mutual_info",
    "fowlkes_mallows_score",
    "frobenius_rand_score",
    "fuzzy_pair_counts",
    "fuzzy_rand_score",
    "fuzzy_silhouette_score",
    "gap_statistic",
    "hamming_distance",
    "homogeneity_completeness_v_measure",
    "homogeneity_score",
    "incidence_correlation",
    "incidence_matrix",
    "instability",
    "instability_score",
    "kmeans",
    "match_labels",
    "monte_carlo_test",
    "morey_agresti_score",
    "mutual_info_score",
    "ndc_score",
    "normalized_mutual_info_score",
    "pair_confusion_matrix",
    "pair_counts",
    "pair_jaccard_score",
    "partition_coefficient",
    "partition_entropy",
    "permutation_test",
    "purity_score",
    "rand_score",
    "scorer",
    "silhouette_samples",
    "silhouette_score",
    "soft_contingency",
    "sum_of_squares",
    "sweep",
    "v_measure_score",
    "variation_of_information",
    "xie_beni_score",
]


def __getattr__(name: str) -> _ModuleType:
    # These import matplotlib or torch, which nobody should wait for unasked.
    if name in ("distributed", "losses", "plot", "torchmetrics"):
        return _import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
