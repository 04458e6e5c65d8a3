"""A-clustering of a chain of probes."""

import numpy as np

from skregion.aclust.kernels import Rule, cluster
from skregion.aclust.profiles import ProfileSource


def find_cuts(
    source: ProfileSource,
    gaps: np.ndarray,
    cuts: np.ndarray,
    rule: Rule,
    merge_distance: float,
    max_gap: float,
    n_jobs: int | None,
    verbose: int,
) -> np.ndarray:
    """Return the edges of `cuts` that are still cut after the d-bp merge and the clustering."""
    position = np.append(0, np.cumsum(np.minimum(gaps, merge_distance)))
    reach = np.searchsorted(position, position + merge_distance) - 1
    cluster(source.load(), reach, np.isfinite(gaps) & (gaps <= max_gap), cuts, rule)
    return cuts
