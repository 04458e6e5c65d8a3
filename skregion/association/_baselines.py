"""The probe means that pooling leans on where a sample has only some of a region's probes."""

from dataclasses import replace

import numpy as np

from skregion.cohort._columns import Columns, sum_observed
from skregion.pooling import Pooling


def with_baselines_of(matrix: np.ndarray, pooling: Pooling, n_jobs: int | None) -> Pooling:
    """Give a region with gaps the means of `matrix`, if one is over a standard deviation from training's.

    A finder fitted on betas may scan M-values or another cohort. Its means would then turn a gap into a
    large value.
    """
    sums, counts = (totals[pooling.columns] for totals in sum_observed(matrix, n_jobs))
    means = np.divide(sums, counts, out=pooling.means.copy(), where=counts > 0)
    sizes = np.diff(pooling.offsets)
    region = np.repeat(np.arange(len(pooling)), sizes)
    gapped = (sizes > 1) & (np.bincount(region, counts, len(pooling)) < sizes * len(matrix))
    moved = np.flatnonzero(gapped[region] & (means != pooling.means))
    probes, stale = Columns(matrix, pooling.columns[moved]), np.zeros(len(pooling), bool)
    for tile in probes.tiles():
        at = moved[tile]
        far = np.abs(means[at] - pooling.means[at]) > np.nanstd(probes[tile].read(), axis=1)
        stale[region[at[far]]] = True
    return replace(
        pooling,
        means=np.where(stale[region], means, pooling.means),
        centers=np.where(stale, np.bincount(region, means, len(pooling)) / sizes, pooling.centers),
    )
