"""The statistics stage: each probe's values, and their ranks, less what the design explains."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from skregion._stats.normal_scores import normal_scores
from skregion._stats.weighted import fit_weighted, orthonormal, sum_squares
from skregion.association._dmr._model import LinearModel
from skregion.association._dmr._reads.pooling import site_weights
from skregion.association._dmr._whitening import Training, Whitening
from skregion.cohort import Columns

# The value of full methylation on the scales that are tested as M-values.
FULL_METHYLATION = {"Beta value": 1, "Methylated fraction": 1, "Percent methylated": 100}

# With fewer probes, each one shapes the factors and the variances that would adjust it.
FEWEST_PROBES = 100

_MARGIN = 0.001
_FEW_GAPS, _MOST_ABSENT = 0.05, 0.5
# What is left of a constant in float32.
_ROUNDING = 1e-11


class Residuals(NamedTuple):
    """Probes less their fit on the nuisance columns.

    Attributes
    ----------
    rows : ndarray of shape (n_probes, n_units)
    projections : ndarray of shape (n_probes, n_tested * n_labellings)
        On each tested direction: under the real labels first, then under each relabelling.
    weights : ndarray of shape (n_probes,)
        1 over the length of the row, or 0 if the probe cannot be tested.
    levels : ndarray of shape (n_probes,)
    """

    rows: np.ndarray
    projections: np.ndarray
    weights: np.ndarray
    levels: np.ndarray

    def real(self, n_tested: int) -> np.ndarray:
        """Return the projections under the real labels."""
        return self.projections[:, :: self.projections.shape[1] // n_tested]


def read_units(probes: Columns, model: LinearModel, scale: str) -> np.ndarray:
    """Return the probes by unit, as float32, with betas and percentages as natural logits.

    If the cells have weights, their deviations from the covariates' fit are scaled to equal variance.
    """
    values = probes.read(np.float32)
    if full := FULL_METHYLATION.get(scale):
        np.clip(values, full * _MARGIN, full * (1 - _MARGIN), out=values)
        np.log(np.divide(values, full - values, out=values), out=values)
    values = model.merge(values)
    if probes.coverage is None:
        return values
    weights = site_weights(model.merge(probes.read_weights(np.float32)))
    weights /= np.maximum(weights.mean(axis=1, keepdims=True), np.finfo(np.float32).tiny)
    fit = fit_weighted(values, weights, model.nuisance, model.tested[:, :0])
    evened = fit.nuisance @ model.nuisance.T + fit.residuals
    return np.where(np.isnan(values), values, evened.astype(np.float32))


def residuals_on(values: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Return the rows less their fit on the orthonormal `basis`. Missing cells stay missing."""
    single = basis.astype(values.dtype)
    residuals = values - (values @ single) @ single.T
    if (gapped := np.isnan(residuals[:, 0])).any():
        fit = fit_weighted(values[gapped], None, basis, basis[:, :0])
        residuals[gapped] = np.where(np.isnan(values[gapped]), np.nan, fit.residuals)
    return residuals


def varies(residuals: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Tell the rows whose residuals are more than the rounding errors of `values`."""
    return sum_squares(np.nan_to_num(residuals)) > _ROUNDING * sum_squares(np.nan_to_num(values))


def ranked(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Return normal scores. Covariates go first, since ranking would bend their linear effects."""
    return normal_scores(values if known.shape[1] == 1 else residuals_on(values, known))


@dataclass(frozen=True, eq=False)
class Projection:
    """A design with each unit scaled to equal variance, under the real labels and under relabellings.

    With a `whitening`, the factors among the `nuisance` columns serve only to fill gaps.
    """

    scales: np.ndarray
    nuisance: np.ndarray
    tested: np.ndarray
    columns: np.ndarray
    whitening: Whitening | None = None

    @classmethod
    def of(
        cls, known: np.ndarray, tested: np.ndarray, relabellings: np.ndarray, variances: np.ndarray
    ) -> Self:
        scales = 1 / np.sqrt(variances)[:, None]
        nuisance = orthonormal(scales * known)
        real, *shuffled = (orthonormal(scales * labels, nuisance) for labels in (tested, *relabellings))
        directions = np.stack([real, *(basis for basis in shuffled if basis.shape == real.shape)], axis=2)
        columns = np.hstack([directions.reshape(len(known), -1), nuisance]).astype(np.float32)
        return cls(scales.ravel().astype(np.float32), nuisance, real, columns)

    def whitened(self, training: Training, known: np.ndarray, labellings: np.ndarray) -> Self | None:
        """Weight the factors down instead of removing them, but for those in `known`, if probes suffice."""
        if len(training.rows) < FEWEST_PROBES:
            return None
        rows, totals = self._scaled(training.rows)
        scales = self.scales[:, None].astype(np.float64)
        basis, single = orthonormal(scales * known), self.nuisance.astype(np.float32)
        varied = sum_squares(rows - (rows @ single) @ single.T) > _ROUNDING * totals
        # Filled cells vary too little, so probes or units with many would misjudge the others.
        gaps = np.isnan(training.rows).mean(axis=1)
        varied &= gaps <= max(_FEW_GAPS, np.quantile(gaps, 0.25))
        if varied.sum() < FEWEST_PROBES:
            return None
        absent = np.isnan(training.rows[varied]).mean(axis=0)
        if np.any((absent > _MOST_ABSENT) & (absent < 1)):
            return None
        training = Training(rows[varied], training.levels[varied], training.loci[varied])
        return replace(self, whitening=Whitening.of(training, basis, scales * labellings))

    @property
    def n_tested(self) -> int:
        return self.tested.shape[1]

    @property
    def n_labellings(self) -> int:
        if self.whitening:
            return self.whitening.directions.shape[2] // self.n_tested
        return (self.columns.shape[1] - self.nuisance.shape[1]) // self.n_tested

    @property
    def df(self) -> float:
        if self.whitening:
            return self.whitening.df
        return len(self.scales) - self.nuisance.shape[1] - self.n_tested

    def residuals(self, values: np.ndarray, levels: np.ndarray) -> Residuals:
        (rows, totals), width = self._scaled(values), self.n_tested * self.n_labellings
        if self.whitening:
            rows, projections = self.whitening.apply(rows, levels)
        else:
            products = rows @ self.columns
            rows -= products[:, width:] @ self.columns[:, width:].T
            projections = np.ascontiguousarray(products[:, :width])
        squares = sum_squares(rows)
        return Residuals(
            rows, projections, 1 / np.sqrt(np.where(squares > _ROUNDING * totals, squares, np.inf)), levels
        )

    def _scaled(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the scaled rows without gaps, and their sums of squares."""
        rows = values * self.scales
        totals = sum_squares(rows)
        if (gapped := np.isnan(totals)).any():
            rows[gapped] = completed = self._completed(rows[gapped])
            totals[gapped] = sum_squares(completed)
        return rows, totals

    def _completed(self, rows: np.ndarray) -> np.ndarray:
        """Return complete rows with the residual variance and the p-value that the observed cells give."""
        fit = fit_weighted(rows, None, self.nuisance, self.tested)
        testable = (fit.df > 0) & ~np.isnan(fit.scores[:, 0])
        df, explained = np.maximum(fit.df, 1), np.maximum(fit.explained, 1e-30)
        rss = np.maximum(fit.rss, 1e-8 * explained)
        full_df = len(self.scales) - self.nuisance.shape[1] - self.n_tested
        # A p-value goes with (1 + explained / rss) ** -(df / 2), nearly whatever the df.
        power = (df + self.n_tested / 2 - 1) / (full_df + self.n_tested / 2 - 1)
        wanted = rss * full_df / df * np.expm1(power * np.log1p(explained / rss))
        coefficients = np.hstack([fit.nuisance, fit.scores * np.sqrt(wanted / explained)[:, None]])
        completed = coefficients @ np.hstack([self.nuisance, self.tested]).T
        completed += fit.residuals * np.sqrt(full_df / df)[:, None]
        completed[~testable] = 0
        return completed


def levels_of(values: np.ndarray) -> np.ndarray:
    """Return the mean of each row's observed cells, or 0."""
    levels = values @ np.full(values.shape[1], 1 / values.shape[1], np.float32)
    if (gapped := np.isnan(levels)).any():
        seen = ~np.isnan(values[gapped])
        levels[gapped] = np.where(seen, values[gapped], 0).sum(axis=1) / np.maximum(seen.sum(axis=1), 1)
    return levels
