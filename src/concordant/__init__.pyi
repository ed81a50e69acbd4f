# The one list of exports: editors read it, and `lazy_loader` loads each name on first use.
from . import (
    catalog as catalog,
    distributed as distributed,
    losses as losses,
    plot as plot,
    torchmetrics as torchmetrics,
)
from ._clustering.kmeans import KMeansResult as KMeansResult, kmeans as kmeans
from ._core.resolve import index as index
from ._core.scoring import UndefinedIndexWarning as UndefinedIndexWarning
from ._reports.compare import compare as compare
from ._reports.evaluate import evaluate as evaluate
from ._reports.scorer import scorer as scorer
from ._reports.segmentation import compare_segmentations as compare_segmentations
from ._results import Report as Report
from .embeddings.agreement import (
    neighbor_modularity_score as neighbor_modularity_score,
    neighbor_purity_score as neighbor_purity_score,
)
from .embeddings.neighbors import (
    Neighbors as Neighbors,
    knn_accuracy as knn_accuracy,
    neighbors as neighbors,
)
from .embeddings.rank import effective_rank as effective_rank
from .hard.accuracy import (
    clustering_accuracy as clustering_accuracy,
    hamming_distance as hamming_distance,
    purity_score as purity_score,
)
from .hard.class_scores import (
    balanced_clustering_accuracy as balanced_clustering_accuracy,
    mean_best_overlap_score as mean_best_overlap_score,
    mean_iou_score as mean_iou_score,
)
from .hard.contingency import Contingency as Contingency
from .hard.information_scores import (
    adjusted_mutual_info_score as adjusted_mutual_info_score,
    completeness_score as completeness_score,
    expected_mutual_info as expected_mutual_info,
    homogeneity_completeness_v_measure as homogeneity_completeness_v_measure,
    homogeneity_score as homogeneity_score,
    mutual_info_score as mutual_info_score,
    normalized_mutual_info_score as normalized_mutual_info_score,
    v_measure_score as v_measure_score,
    variation_of_information as variation_of_information,
)
from .hard.matching import Matching as Matching, match_labels as match_labels
from .hard.matrices import (
    contingency as contingency,
    contingency_matrix as contingency_matrix,
    incidence_matrix as incidence_matrix,
)
from .hard.pair_scores import (
    adjusted_rand_score as adjusted_rand_score,
    fowlkes_mallows_score as fowlkes_mallows_score,
    morey_agresti_score as morey_agresti_score,
    pair_confusion_matrix as pair_confusion_matrix,
    pair_counts as pair_counts,
    pair_jaccard_score as pair_jaccard_score,
    rand_score as rand_score,
)
from .hard.pairs import PairCounts as PairCounts
from .hard.precision_scores import (
    bcubed_f_score as bcubed_f_score,
    bcubed_precision_score as bcubed_precision_score,
    bcubed_recall_score as bcubed_recall_score,
    pair_f_score as pair_f_score,
    pair_precision_score as pair_precision_score,
    pair_recall_score as pair_recall_score,
)
from .internal.dispersion import (
    SumOfSquares as SumOfSquares,
    calinski_harabasz_score as calinski_harabasz_score,
    davies_bouldin_score as davies_bouldin_score,
    sum_of_squares as sum_of_squares,
)
from .internal.fuzziness import (
    partition_coefficient as partition_coefficient,
    partition_entropy as partition_entropy,
)
from .internal.separation import (
    dunn_score as dunn_score,
    incidence_correlation as incidence_correlation,
)
from .internal.silhouette import (
    fuzzy_silhouette_score as fuzzy_silhouette_score,
    silhouette_samples as silhouette_samples,
    silhouette_score as silhouette_score,
)
from .internal.usage import ClusterUsage as ClusterUsage, cluster_usage as cluster_usage
from .internal.xie_beni import xie_beni_score as xie_beni_score
from .significance.enrichment import EnrichmentResult as EnrichmentResult, enrichment as enrichment
from .significance.gap import GapResult as GapResult, gap_statistic as gap_statistic
from .significance.interval_results import (
    ConfidenceInterval as ConfidenceInterval,
    PairedTestResult as PairedTestResult,
)
from .significance.intervals import (
    confidence_interval as confidence_interval,
    paired_test as paired_test,
)
from .significance.monte_carlo import (
    MonteCarloResult as MonteCarloResult,
    monte_carlo_test as monte_carlo_test,
)
from .significance.permutation import (
    PermutationTestResult as PermutationTestResult,
    permutation_test as permutation_test,
)
from .significance.sweep import SweepResult as SweepResult, sweep as sweep
from .soft.concordance import (
    Concordance as Concordance,
    aci_score as aci_score,
    concordance as concordance,
    ndc_score as ndc_score,
)
from .soft.fuzzy_scores import (
    adjusted_frobenius_rand_score as adjusted_frobenius_rand_score,
    frobenius_rand_score as frobenius_rand_score,
    fuzzy_pair_counts as fuzzy_pair_counts,
    fuzzy_rand_score as fuzzy_rand_score,
    soft_contingency as soft_contingency,
)
from .soft.samples import concordance_samples as concordance_samples
from .stability.instability import instability as instability
from .stability.result import InstabilityResult as InstabilityResult
from .stability.score import instability_score as instability_score

__version__: str
