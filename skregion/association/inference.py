"""P-values, and 95% confidence intervals that exclude 0 exactly when the p-value is below 0.05."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from skregion.association.least_squares import Fit

ALPHA = 0.05


class Tests(NamedTuple):
    """One test for each region. All but `status` is meaningless where that is not OK."""

    status: np.ndarray
    effect: np.ndarray
    se: np.ndarray
    ci_low: np.ndarray
    ci_high: np.ndarray
    p_value: np.ndarray


def z_test(status: np.ndarray, effect: np.ndarray, se: np.ndarray, alpha: float = ALPHA) -> Tests:
    margin = -ndtri(alpha / 2) * se
    return Tests(status, effect, se, effect - margin, effect + margin, 2 * ndtr(-np.abs(effect) / se))


def t_test(fit: Fit) -> Tests:
    se = np.sqrt(fit.variance)
    margin = _critical_t(fit.df, ALPHA) * se
    p_value = 2 * stdtr(fit.df, -np.abs(fit.effect) / se)
    return Tests(fit.status, fit.effect, se, fit.effect - margin, fit.effect + margin, p_value)


def calibrated_test(fit: Fit, alpha: float = ALPHA) -> Tests:
    classical, robust = np.sqrt(fit.variance), np.sqrt(fit.robust_variance)
    size = np.abs(fit.effect)
    p_value = 2 * np.maximum(stdtr(fit.df, -size / classical), stdtr(fit.robust_df, -size / robust))
    margin = np.maximum(_critical_t(fit.df, alpha) * classical, _critical_t(fit.robust_df, alpha) * robust)
    se = np.maximum(classical, robust)
    return Tests(fit.status, fit.effect, se, fit.effect - margin, fit.effect + margin, p_value)


def widen_to(wald: Tests, p_value: np.ndarray) -> Tests:
    """Raise a z test's p-values to `p_value` where that is larger, and widen its intervals to agree."""
    critical, claimed = -ndtri(ALPHA / 2), np.abs(wald.effect) / wald.se
    earned = np.minimum(-ndtri(p_value / 2), claimed)
    # Both agree with the p-value. Stretching is unstable near z = 0, and shifting too wide for a large z.
    margin = wald.se * np.fmin(critical * claimed / np.abs(earned), critical + claimed - earned)
    return wald._replace(
        ci_low=wald.effect - margin, ci_high=wald.effect + margin, p_value=np.maximum(p_value, wald.p_value)
    )


def _critical_t(df: np.ndarray, alpha: float) -> np.ndarray:
    # The quantile is slow to compute, and most regions share their degrees of freedom.
    distinct, which = np.unique(df, return_inverse=True)
    return -stdtrit(distinct, alpha / 2)[which]
