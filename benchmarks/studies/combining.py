"""Other ways from probes and regions to q-values. None looks at the phenotype to choose its weights."""

import numpy as np
import pandas as pd
from scipy.stats import cauchy, false_discovery_control
from sklearn.preprocessing import scale

from skregion.genome import block_offsets


def coherence(X: pd.DataFrame, labels: np.ndarray) -> np.ndarray:
    """Return each region's mean row sum of correlations: from 1 for unrelated probes to their number."""
    scores = np.nan_to_num(scale(X.to_numpy()))
    sums = np.add.reduceat(scores, block_offsets(np.diff(labels) != 0)[:-1], axis=1)
    return sums.var(axis=0) / np.bincount(labels)


def cauchy_combination(p_values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Combine each region's probe p-values by their mean Cauchy quantile, which tolerates correlation."""
    quantiles = cauchy.isf(np.minimum(p_values, 0.99))  # A p-value of 1 would cancel any other.
    return cauchy.sf(np.bincount(labels, quantiles) / np.bincount(labels))


def q_values(p_values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Benjamini-Hochberg, in which each test gets a share of the error rate in proportion to its weight."""
    if weights is not None:
        p_values = np.divide(p_values * weights.mean(), weights, out=np.ones(len(weights)), where=weights > 0)
    return false_discovery_control(np.minimum(p_values, 1))
