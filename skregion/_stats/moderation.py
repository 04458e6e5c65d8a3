"""Variances shrunk towards a common value, as in Smyth (2004), Stat Appl Genet Mol Biol 3, article 3."""

from typing import NamedTuple

import numpy as np
from scipy.special import digamma, zeta

_FEWEST_VARIANCES = 3
# Variances far below the rest come from rounding, and would make the prior seem wider than it is.
_LEAST_SHARE_OF_MEDIAN = 1e-5
_MOST_DF = 1e6
_NEWTON_STEPS = 8


class Prior(NamedTuple):
    """What the other variances say about one: as much as `df` observations with this `variance`."""

    df: float
    variance: float

    def moderate(self, rss: np.ndarray, df: np.ndarray | float) -> np.ndarray:
        """Return the posterior variance, which has `df + self.df` degrees of freedom."""
        return (rss + self.df * self.variance) / (df + self.df)


NO_PRIOR = Prior(0.0, 0.0)


def fit_prior(variances: np.ndarray, df: np.ndarray | float) -> Prior:
    """Match a scaled F distribution to the mean and variance of the log variances. NaN is ignored."""
    usable = np.isfinite(variances) & (np.asarray(df) > 0)
    variances = np.asarray(variances[usable], np.float64)
    if len(variances) < _FEWEST_VARIANCES or not (typical := np.median(variances)) > 0:
        return NO_PRIOR
    halves, counts = np.unique(np.broadcast_to(df, usable.shape)[usable] / 2, return_counts=True)
    which = np.searchsorted(halves, np.broadcast_to(df, usable.shape)[usable] / 2)
    logs = np.log(np.maximum(variances, _LEAST_SHARE_OF_MEDIAN * typical))
    logs -= (digamma(halves) - np.log(halves))[which]
    excess = logs.var(ddof=1) - np.average(zeta(2, halves), weights=counts)
    half = _inverse_trigamma(max(excess, 2 / _MOST_DF))
    # The prior cannot know more than the variances that it was fitted to.
    prior_df = min(2 * half, 2 * halves @ counts)
    return Prior(float(prior_df), float(np.exp(logs.mean() + digamma(half) - np.log(half))))


def _inverse_trigamma(value: float) -> float:
    # 1 / trigamma is nearly straight, so Newton's method needs few steps.
    root = 0.5 + 1 / value
    for _ in range(_NEWTON_STEPS):
        trigamma = zeta(2, root)
        root -= trigamma * (1 - trigamma / value) / (2 * zeta(3, root))
    return root
