"""Plots of clusterings and of results, on matplotlib.

Each function draws on `ax=`, or else on a new figure of a fitting size, and returns the axes.
"""

from .._extras import needs_extra

with needs_extra("plot"):
    from ._contingency import contingency
    from ._curve import curve
    from ._enrichment import enrichment
    from ._intervals import intervals
    from ._null import null_distribution
    from ._pairwise import consensus, similarity_matrix
    from ._silhouette import silhouette

__all__ = [
    "consensus",
    "contingency",
    "curve",
    "enrichment",
    "intervals",
    "null_distribution",
    "silhouette",
    "similarity_matrix",
]
