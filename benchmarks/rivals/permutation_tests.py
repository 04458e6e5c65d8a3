"""The Fisher product and bump hunting. Both take a complete X in genome order, and permute the outcome."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc, log_ndtr
from scipy.stats import zscore

from skregion.genome import block_offsets

_BUMP_GAP_BP = 500


def fisher_product(
    X: ArrayLike, outcome: ArrayLike, labels: np.ndarray, rng: np.random.Generator, n_permutations: int = 100
) -> np.ndarray:
    """Return each region's p-value for ``-2 sum log p`` over its probes.

    One region's permutations cannot reach genome-wide p-values, so the sums are put on one scale by Brown's
    approximation, and the permutations of all regions are pooled.
    """
    scores, offsets = zscore(np.asarray(X)), block_offsets(np.diff(labels) != 0)
    n_samples, sizes = len(scores), np.diff(offsets)
    correlations = _with_permutations(outcome, n_permutations, rng) @ scores / n_samples
    log_p = np.log(2) + log_ndtr(-np.abs(np.arctanh(correlations)) * np.sqrt(n_samples - 3))
    sums = -2 * np.add.reduceat(log_p, offsets[:-1], axis=1)
    # Two probes' terms have a covariance of about 4 r^2.
    squares = [np.square(part.T @ part / n_samples).sum() for part in np.split(scores, offsets[1:-1], axis=1)]
    scale = squares / sizes
    tails = chdtrc(2 * sizes / scale, sums / scale)
    null = np.sort(tails[1:], axis=None)
    return (1 + np.searchsorted(null, tails[0], "right")) / (1 + len(null))


def bump_hunting(
    X: ArrayLike,
    exposure: ArrayLike,
    position: ArrayLike,
    rng: np.random.Generator,
    quantile: float = 0.99,
    min_probes: int = 1,
    n_permutations: int = 100,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each probe's bump (-1 for none), and each bump's q-value.

    A bump is a run of probes whose coefficients share a sign and exceed the `quantile` of the permuted ones.
    It is judged by its area, against the bumps of all permutations.
    """
    coefficients = _with_permutations(exposure, n_permutations, rng) @ np.asarray(X)
    cutoff = np.quantile(np.abs(coefficients[1:11]), quantile)
    near = np.abs(np.diff(position)) <= _BUMP_GAP_BP
    labels, areas = _bumps(coefficients[0], cutoff, near, min_probes)
    null = np.sort(np.concatenate([_bumps(row, cutoff, near, min_probes)[1] for row in coefficients[1:]]))

    order = np.argsort(areas)
    expected = (1 + len(null) - np.searchsorted(null, areas[order])) / (1 + n_permutations)
    q_values = np.empty(len(areas))
    q_values[order] = np.minimum.accumulate(expected / np.arange(len(areas), 0, -1))
    return labels, np.minimum(q_values, 1)


def _bumps(
    coefficients: np.ndarray, cutoff: float, near: np.ndarray, min_probes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each probe's bump, and each bump's area."""
    signs = np.sign(coefficients) * (np.abs(coefficients) > cutoff)
    offsets = block_offsets((signs[1:] != signs[:-1]) | ~near)
    starts, sizes = offsets[:-1], np.diff(offsets)
    kept = (signs[starts] != 0) & (sizes >= min_probes)
    labels = np.repeat(np.where(kept, np.cumsum(kept) - 1, -1), sizes)
    return labels, np.abs(np.add.reduceat(coefficients, starts))[kept]


def _with_permutations(values: ArrayLike, n_permutations: int, rng: np.random.Generator) -> np.ndarray:
    """Return the standardised values in row 0, and a permutation of them in each further row."""
    scores = zscore(np.asarray(values, dtype=float))
    return np.vstack([scores, rng.permuted(np.tile(scores, (n_permutations, 1)), axis=1)])
