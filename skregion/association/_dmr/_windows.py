"""Moderated tests of every window of a locus, combined by Cauchy's rule.

A window's value is the mean of its probes, each weighted by 1 over its standard deviation about the nuisance
columns. These weights do not see the labels, so the test stays exact: Laeuter (1996), Biometrics 52, 964-970.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
from scipy.special import betainc, betaincinv

from skregion._stats.combination import cauchy_terms
from skregion._stats.relabelling import TAIL
from skregion._utils.jit import kernel, kernel_step
from skregion.association._dmr._loci import MOST_PROBES
from skregion.association._dmr._variance_priors import SIZES, VariancePriors
from skregion.association._dmr._views import Projection, Residuals

# Terms in the tail are looked up by a statistic that is nearly a normal deviate, in these steps. The rest,
# which are most, are looked up by the correlation, which takes no logarithm.
_STEP, _STEPS, _BULK_STEPS = 1 / 16, 640, 256
_ALL_EXPLAINED = 1e-6
_CANCELLED = 1e-3
_RIDGE, _RIDGE_A_PROBE = 0.05, 3


class WindowTerms(NamedTuple):
    """Cauchy terms, by labelling; those of relabellings count only their tails.

    Attributes
    ----------
    probes : ndarray of shape (n_probes, n_labellings)
    loci : ndarray of shape (n_loci, n_labellings)
        Half goes to a locus's probes, and half to its longer windows, with each size counting equally.
    best : ndarray of shape (n_loci, 3)
        The largest term of a locus, with its window's first probe and size.
    """

    probes: np.ndarray
    loci: np.ndarray
    best: np.ndarray


@dataclass(frozen=True, eq=False)
class WindowTests:
    """The F test for each size of window, as a table."""

    n_tested: int
    priors: VariancePriors
    df: np.ndarray
    prior_squares: np.ndarray
    tail_shares: np.ndarray
    bulk_terms: np.ndarray
    log_terms: np.ndarray

    @classmethod
    def of(cls, projection: Projection, priors: VariancePriors) -> Self:
        prior_df, variances = np.array(priors.by_size).T
        df, n_tested = projection.df + prior_df, projection.n_tested
        tables = map(np.array, zip(*(_tables(each, n_tested) for each in df), strict=True))
        return cls(n_tested, priors, df, prior_df * variances, *tables)

    def shares(self, residuals: Residuals) -> np.ndarray:
        """Return each probe's moderated correlation with each tested direction."""
        wholes = 1 + np.float32(self.prior_squares[0]) * self.priors.relative_spreads(residuals) ** 2
        return residuals.real(self.n_tested) * (residuals.weights / np.sqrt(wholes))[:, None]

    def terms(self, residuals: Residuals, offsets: np.ndarray, n_sizes: int = len(SIZES)) -> WindowTerms:
        n_loci, n_labellings = len(offsets) - 1, residuals.projections.shape[1] // self.n_tested
        terms = WindowTerms(
            np.zeros((offsets[-1], n_labellings)), np.zeros((n_loci, n_labellings)), np.zeros((n_loci, 3))
        )
        tests = self.df[:n_sizes], self.prior_squares, self.tail_shares, self.bulk_terms, self.log_terms
        spreads = self.priors.relative_spreads(residuals)
        _score_windows(*residuals[:3], spreads, offsets, np.diff(offsets).max(), *tests, *terms)
        return terms


def given_neighbours(residuals: Residuals, offsets: np.ndarray, projection: Projection) -> Residuals:
    """Adjust each probe for the others of its locus, which takes out the noise that they share.

    Only projections are returned, for rows of length 1. One is kept only if the probe leans the same way on
    its own, since the neighbour of an effect would otherwise show the opposite effect.
    """
    adjusted = np.zeros_like(residuals.projections)
    _adjust_for_neighbours(*residuals[:3], offsets, float(projection.df), projection.n_labellings, adjusted)
    return Residuals(
        np.ones((len(adjusted), 1), np.float32), adjusted, np.sign(residuals.weights), residuals.levels
    )


@lru_cache(maxsize=32)
def _tables(df: float, n_tested: int) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the explained share at which the tail begins, the terms before it, and the log terms after."""
    tail_share = 1 - betaincinv(df / 2, n_tested / 2, TAIL)
    bulk = 1 - tail_share * (np.arange(_BULK_STEPS + 2) / _BULK_STEPS) ** 2
    tail = np.exp(-((_STEP * np.arange(_STEPS)) ** 2) / df)
    bulk, tail = (cauchy_terms(betainc(df / 2, n_tested / 2, np.maximum(left, 0))) for left in (bulk, tail))
    return tail_share, bulk, np.log(np.maximum(tail, 1))


@kernel
def _score_windows(
    rows: np.ndarray,
    projections: np.ndarray,
    weights: np.ndarray,
    spreads: np.ndarray,
    offsets: np.ndarray,
    longest: int,
    df: np.ndarray,
    prior_squares: np.ndarray,
    tail_shares: np.ndarray,
    bulk_terms: np.ndarray,
    log_terms: np.ndarray,
    of_probes: np.ndarray,
    of_loci: np.ndarray,
    best: np.ndarray,
) -> None:
    n_units, width, n_labellings = rows.shape[1], projections.shape[1], of_probes.shape[1]
    row_sums, sums = np.zeros((longest + 1, n_units), np.float32), np.zeros((longest + 1, width), np.float32)
    spread_sums, explained = np.zeros(longest + 1), np.empty(n_labellings, np.float32)
    for locus in range(len(offsets) - 1):
        start, n_probes = offsets[locus], offsets[locus + 1] - offsets[locus]
        for at in range(n_probes):
            weight = weights[start + at]
            spread_sums[at + 1] = spread_sums[at] + spreads[start + at]
            for unit in range(n_units):
                row_sums[at + 1, unit] = row_sums[at, unit] + weight * rows[start + at, unit]
            for axis in range(width):
                sums[at + 1, axis] = sums[at, axis] + weight * projections[start + at, axis]
        n_sizes = 1
        while n_sizes < len(df) and SIZES[n_sizes] <= n_probes:
            n_sizes += 1
        best[locus, 0], best[locus, 1], best[locus, 2] = -np.inf, start, 1
        for scale in range(n_sizes):
            size = SIZES[scale]
            share = 1 / ((n_probes - size + 1) * min(n_sizes, 2) * (n_sizes - 1 if scale else 1))
            for first in range(n_probes - size + 1):
                end, total = first + size, np.float32(0)
                for unit in range(n_units):
                    total += (row_sums[end, unit] - row_sums[first, unit]) ** 2
                if total < _CANCELLED:
                    continue
                for labelling in range(n_labellings):
                    explained[labelling] = (sums[end, labelling] - sums[first, labelling]) ** 2
                for block in range(n_labellings, width, n_labellings):
                    for labelling in range(n_labellings):
                        column = np.uintp(block + labelling)
                        explained[labelling] += (sums[end, column] - sums[first, column]) ** 2
                whole = total + prior_squares[scale] * (spread_sums[end] - spread_sums[first]) ** 2
                least, n_in_tail = np.float32(whole * tail_shares[scale]), 0
                for labelling in range(n_labellings):
                    n_in_tail += explained[labelling] >= least
                for labelling in range(n_labellings if n_in_tail else 1):
                    if explained[labelling] >= least:
                        unexplained = max(1 - explained[labelling] / whole, _ALL_EXPLAINED)
                        place = min(np.sqrt(-df[scale] * np.log(unexplained)) / _STEP, _STEPS - 1.001)
                        term = np.exp(_between(log_terms, scale, place))
                    elif labelling == 0:
                        term = _between(bulk_terms, scale, np.sqrt(explained[0] / least) * _BULK_STEPS)
                    else:
                        continue
                    of_loci[locus, labelling] += share * term
                    if scale == 0:
                        of_probes[start + first, labelling] = term
                    if labelling == 0 and term > best[locus, 0]:
                        best[locus, 0], best[locus, 1], best[locus, 2] = term, start + first, size


@kernel_step
def _between(tables: np.ndarray, table: int, place: float) -> float:
    below = int(place)
    return tables[table, below] + (place - below) * (tables[table, below + 1] - tables[table, below])


@kernel
def _adjust_for_neighbours(
    rows: np.ndarray,
    projections: np.ndarray,
    weights: np.ndarray,
    offsets: np.ndarray,
    df: float,
    n_labellings: int,
    adjusted: np.ndarray,
) -> None:
    inverse, width = np.empty((MOST_PROBES, MOST_PROBES), np.float32), projections.shape[1]
    agreement, lean = np.empty(n_labellings, np.float32), np.empty(n_labellings, np.float32)
    for locus in range(len(offsets) - 1):
        start, size = offsets[locus], offsets[locus + 1] - offsets[locus]
        if size > MOST_PROBES:
            continue
        ridge = np.float32(_RIDGE + _RIDGE_A_PROBE * size / df)
        for i in range(size):
            for j in range(i):
                product = np.float32(0)
                for unit in range(rows.shape[1]):
                    product += rows[start + i, unit] * rows[start + j, unit]
                inverse[i, j] = inverse[j, i] = product * weights[start + i] * weights[start + j]
            inverse[i, i] = (weights[start + i] > 0) + ridge
        for pivot in range(size):  # Gauss-Jordan, in place.
            scale, inverse[pivot, pivot] = np.float32(1) / inverse[pivot, pivot], 1
            for j in range(size):
                inverse[pivot, j] *= scale
            for i in range(size):
                if i != pivot:
                    step, inverse[i, pivot] = inverse[i, pivot], 0
                    for j in range(size):
                        inverse[i, j] -= step * inverse[pivot, j]
        for i in range(size):
            probe, squares = start + i, inverse[i, i]
            for j in range(size):
                squares -= ridge * inverse[i, j] ** 2
            if weights[probe] == 0 or squares <= 0:
                continue
            for j in range(size):
                step = inverse[i, j] * weights[start + j] / np.sqrt(squares)
                for axis in range(width):
                    adjusted[probe, axis] += step * projections[start + j, axis]
            for labelling in range(n_labellings):
                agreement[labelling] = lean[labelling] = 0
            for block in range(0, width, n_labellings):
                for labelling in range(n_labellings):
                    column = np.uintp(block + labelling)
                    agreement[labelling] += adjusted[probe, column] * projections[probe, column]
                    lean[labelling] += (weights[probe] * projections[probe, column]) ** 2
            least = np.float32(2 * (width // n_labellings) / df)
            for block in range(0, width, n_labellings):
                for labelling in range(n_labellings):
                    column = np.uintp(block + labelling)
                    is_kept = (agreement[labelling] > 0) & (lean[labelling] > least)
                    own = weights[probe] * projections[probe, column]
                    adjusted[probe, column] = adjusted[probe, column] if is_kept else own
