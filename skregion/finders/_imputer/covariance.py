"""The covariance of the probes, and what it expects of a sample."""

from dataclasses import dataclass

import numpy as np

from skregion._utils.jit import read_only
from skregion.finders._imputer import kernels
from skregion.pooling import Segments

N_BIASES = 2

_ROWS_AT_ONCE = 1024
# One faulty probe that hardly varied in training would otherwise outweigh hundreds of others.
_MOST_DEVIATIONS = 4
# A bias counts only beyond this chi-square, so that allowing for it costs an unbiased sample nothing.
_BIAS_BY_CHANCE = 6.0


@dataclass(frozen=True, eq=False)
class Covariance:
    """A few factors that span the genome, plus a full matrix within each block of neighbouring probes.

    Arrays by probe are in the order of `blocks.columns`, and in units of `scales`.

    Attributes
    ----------
    blocks : Segments
        The columns of X that training observed.
    means, scales : ndarray of shape (n_probes,)
    read_variances : ndarray of shape (n_probes,)
        The variance of one read; 0 unless the values are fractions.
    loadings : ndarray of int8 of shape (n_probes, n_factors + N_BIASES)
        The last columns are what another platform or normalisation does to a sample: a shift and a stretch.
    steps : ndarray of shape (n_factors + N_BIASES,)
        What 1 stands for in each column of `loadings`.
    local : ndarray of float16 of shape (n_probes, block_width)
        The covariance of each probe's residual with that of each probe of its block.
    full_scale : int or None
        The value of full methylation, if training saw fractions or percentages.
    """

    blocks: Segments
    means: np.ndarray
    scales: np.ndarray
    read_variances: np.ndarray
    loadings: np.ndarray
    steps: np.ndarray
    local: np.ndarray
    full_scale: int | None


class Predictor:
    """Applies a `Covariance` to one sample at a time, so that no result depends on the batch."""

    def __init__(self, covariance: Covariance) -> None:
        self.covariance = covariance
        blocks = covariance.blocks
        self.columns, self.offsets, self.means, self.scales, self.loadings = map(
            read_only,
            (blocks.columns, blocks.offsets, covariance.means, covariance.scales, covariance.loadings),
        )
        self.block_of, self.local = blocks.regions, covariance.local.astype(np.float32)
        self.weights = 1 / self.local[np.arange(len(self.local)), blocks.places]
        self.prior = np.diag(covariance.steps**-2)
        self.biases = np.eye(len(self.prior))[-N_BIASES:]
        self.no_noise = np.zeros(len(self.local), np.float32)
        self._complete: np.ndarray | None = None
        self._last: tuple[np.ndarray, np.ndarray] | None = None

    def fill(self, cells: np.ndarray, depth: np.ndarray | None) -> int:
        """Replace a sample's gaps, or with `depth` all its cells; return how many probes it had."""
        model = self.covariance
        values = kernels.standardise(cells, self.columns, self.means, self.scales)
        missing = np.isnan(values)
        n_observed = len(values) - int(np.count_nonzero(missing))
        if depth is not None and model.full_scale:
            noise = read_noise(model.read_variances, depth[self.columns])
            weights, blocks = 1 / (1 / self.weights + noise), np.arange(len(model.blocks))
            information = self._information(~missing, weights)
            limit, replaced = _MOST_DEVIATIONS * np.sqrt(1 + noise), np.ones_like(missing)
        elif n_observed < len(values):
            noise, weights, blocks = (
                self.no_noise,
                self.weights,
                kernels.blocks_with_gaps(values, self.block_of),
            )
            information, limit, replaced = self._information_without(missing), _MOST_DEVIATIONS, missing
        else:
            return n_observed

        scores = self._scores(
            information, kernels.project(self.loadings, values.clip(-limit, limit), weights)
        )
        expected = kernels.expand(self.loadings, scores, self.offsets, blocks)
        kernels.add_neighbours(expected, values, noise, self.local, self.offsets, blocks)
        expected *= self.scales
        expected += self.means
        kernels.write(
            cells,
            self.columns,
            expected.clip(0, model.full_scale) if model.full_scale else expected,
            replaced,
        )
        return n_observed

    def _scores(self, information: np.ndarray, projections: np.ndarray) -> np.ndarray:
        """Return the scores less the bias, so that what is filled in is on the training platform."""
        solved = np.linalg.solve(self.prior + information, np.vstack([projections, self.biases]).T)
        scores, with_biases = solved[:, 0], solved[:, 1:]
        pull = np.linalg.solve(with_biases[-N_BIASES:], scores[-N_BIASES:])
        by_chance = _BIAS_BY_CHANCE / max(float(pull @ scores[-N_BIASES:]), _BIAS_BY_CHANCE)
        scores -= with_biases @ pull * by_chance  # That share of the bias goes back to the factors.
        scores[-N_BIASES:] = 0
        return scores.astype(np.float32)

    def _information_without(self, missing: np.ndarray) -> np.ndarray:
        """Sum over the observed probes or the missing ones, whichever are fewer."""
        last = self._last  # Samples of one array share their gaps.
        if last is not None and np.array_equal(last[0], missing):
            return last[1]
        if 2 * np.count_nonzero(missing) > len(missing):
            information = self._information(~missing, self.weights)
        else:
            if self._complete is None:
                self._complete = self._information(np.ones_like(missing), self.weights)
            information = self._complete - self._information(missing, self.weights)
        self._last = missing, information
        return information

    def _information(self, chosen: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return ``loadings.T @ diag(weights) @ loadings`` over the marked probes."""
        probes, total = np.flatnonzero(chosen), np.zeros(2 * self.loadings.shape[1:])
        for start in range(0, len(probes), _ROWS_AT_ONCE):
            part = probes[start : start + _ROWS_AT_ONCE]
            rows = self.loadings.take(part, axis=0).astype(np.float32)
            rows *= np.sqrt(weights[part, None])
            total += rows.T @ rows
        return total


def read_noise(read_variances: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """Return the variance of a fraction of `depth` reads, and 0 where there is no read."""
    return np.divide(read_variances, depth, out=np.zeros(depth.shape, np.float32), where=depth > 0)
