"""The A-clustering paper's GEE, fitted by statsmodels."""

from typing import Any

import numpy as np
import statsmodels.api as sm


def statsmodels_gee(cells: np.ndarray, design: np.ndarray, subjects: np.ndarray | None = None) -> Any:
    """Fit one region of shape (n_samples, n_probes); the coefficients of `design` come last."""
    sample, probe = np.nonzero(~np.isnan(cells))
    terms = np.column_stack([probe[:, None] == np.unique(probe), design[sample]])
    groups = sample if subjects is None else subjects[sample]
    return sm.GEE(cells[sample, probe], terms, groups, cov_struct=sm.cov_struct.Exchangeable()).fit()
