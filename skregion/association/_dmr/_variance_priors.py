"""What the pilot says about a window's variance, from its size and from its probes' levels.

The trend on the level is that of Sartor et al. (2006), BMC Bioinformatics 7, 538.
"""

from typing import NamedTuple, Self

import numpy as np

from skregion._stats.moderation import NO_PRIOR, Prior, fit_prior
from skregion._stats.weighted import sum_squares
from skregion.association._dmr._views import Projection, Residuals

SIZES = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32])

_FEWEST_WINDOWS, _MOST_WINDOWS = 20, 1000
_PROBES_A_KNOT, _MOST_KNOTS = 100, 20


class VariancePriors(NamedTuple):
    """The `spreads` that probes have at some `levels`, and in those units a prior for each of `SIZES`."""

    levels: np.ndarray = np.zeros(1)
    spreads: np.ndarray = np.ones(1)
    by_size: tuple[Prior, ...] = (NO_PRIOR,) * len(SIZES)

    @classmethod
    def of(cls, residuals: Residuals, offsets: np.ndarray, projection: Projection) -> Self:
        """Fit each size's prior to the residual variances of windows that do not overlap."""
        real = residuals.real(projection.n_tested)
        trend = cls(*_trend(residuals, real))
        relative, sizes, priors = trend.relative_spreads(residuals), np.diff(offsets), []
        place = np.arange(offsets[-1]) - np.repeat(offsets[:-1], sizes)
        for size in SIZES:
            starts = np.flatnonzero((place % size == 0) & (place + size <= np.repeat(sizes, sizes)))
            if size > 1:
                starts = starts[:: 1 + len(starts) // _MOST_WINDOWS]
            members = starts[:, None] + np.arange(size)
            members = members[residuals.weights[members].any(axis=1)]
            if len(members) < _FEWEST_WINDOWS:
                priors.append(NO_PRIOR)
                continue
            weights = residuals.weights[members] / relative[members].sum(axis=1, keepdims=True)
            total, explained = (
                sum_squares(np.einsum("wp,wpi->wi", weights, part[members]))
                for part in (residuals.rows, real)
            )
            prior = fit_prior(np.maximum(total - explained, 0) / projection.df, projection.df)
            priors.append(prior._replace(df=min(prior.df, len(members) / 4)))
        return trend._replace(by_size=tuple(priors))

    def relative_spreads(self, residuals: Residuals) -> np.ndarray:
        """Return the spread that each probe's level predicts, over the length of its row."""
        if len(self.levels) == 1:
            return residuals.weights
        return residuals.weights * np.interp(residuals.levels, self.levels, self.spreads).astype(np.float32)


def _trend(residuals: Residuals, real: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return some quantiles of the level, and the typical spread of the probes near each."""
    testable = residuals.weights > 0
    if (n_knots := min(testable.sum() // _PROBES_A_KNOT, _MOST_KNOTS)) < 2:
        return np.zeros(1), np.ones(1)
    levels, totals = residuals.levels[testable], residuals.weights[testable] ** -2.0
    logs = np.log(np.maximum(totals - sum_squares(real[testable]), 1e-3 * totals)) / 2
    knots = np.unique(np.quantile(levels, (np.arange(n_knots) + 0.5) / n_knots))
    # Bins would let the rounding errors of tied levels move the trend.
    nearness = np.maximum(1 - np.abs(np.interp(levels, knots, at := np.arange(len(knots))) - at[:, None]), 0)
    return knots, np.exp(nearness @ (logs - logs.mean()) / (nearness.sum(axis=1) + 1))
