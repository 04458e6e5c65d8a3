"""Estimating the covariance from training samples, which may have gaps and shallow reads themselves."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.utils.extmath import randomized_svd

from skregion._utils.jit import read_only
from skregion._utils.parallel import batch_blocks, run_tasks
from skregion.cohort import Cohort, Columns
from skregion.finders._imputer import kernels
from skregion.finders._imputer.covariance import N_BIASES, Covariance, read_noise
from skregion.genome import ProbeTable, Track, block_offsets
from skregion.pooling import Segments

_BLOCK_GAP, _BLOCK_WIDTH = 1000, 8
_MOST_FACTORS = 64 - N_BIASES  # A whole number of vector instructions.
_MOST_SAMPLES_EXACTLY = 1000
# The factors keep this share of their variance: the residuals of held-out samples stand for the rest.
_FACTOR_SHARE = 0.6
_RIDGE = 0.5
# How far another platform typically shifts and stretches a sample, as a share of the spread of the means.
_TYPICAL_BIAS = 0.1
# From this share of the variance on, errors of reading would pass for weak factors.
_SHALLOW = 0.1
# From this share of cells on, filling the gaps moves the factors.
_MANY_GAPS = 0.1
# What all probes have in common counts for as much as this many samples of one probe.
_PRIOR_SAMPLES = 8.0
# Floors that keep a nearly constant probe, or a pair of near twins, from being trusted without limit.
_LEAST_VARIANCE, _LEAST_RESIDUAL, _LEAST_INDEPENDENT = 0.05, 1e-3, 0.1


def learn_covariance(cohort: Cohort, probes: ProbeTable, means: np.ndarray, n_jobs: int | None) -> Covariance:
    """Learn from the columns whose entry in `means` is not NaN."""
    blocks = _blocks(probes, means)
    full_scale = _full_scale(cohort.values, means[blocks.columns])
    training = _Training.of(cohort.columns(blocks.columns), means[blocks.columns], full_scale)
    axes = _SampleAxes.of(training.filled)
    if training.is_noisy or training.observed.mean() < 1 - _MANY_GAPS:
        for _ in range(2):
            training.sweep(axes, blocks, n_jobs, refill=True)
            axes = _SampleAxes.of(training.filled)
    if training.mean_noise > _SHALLOW:
        axes = axes.above_noise(len(training.filled))
    local = training.sweep(axes, blocks, n_jobs, refill=not training.is_noisy)

    levels = training.means - training.means.mean()
    loadings = training.filled @ np.pad(axes.vectors, ((0, 0), (0, N_BIASES)))
    loadings *= np.sqrt(_FACTOR_SHARE / max(len(cohort) - 1, 1))
    loadings[:, -2] = _TYPICAL_BIAS * levels.std() / training.scales
    loadings[:, -1] = _TYPICAL_BIAS * levels / training.scales
    steps = np.maximum(np.abs(loadings).max(axis=0), 1e-6) / 127
    loadings /= steps
    return Covariance(
        blocks,
        training.means + training.scales * training.filled.mean(axis=1),
        training.scales,
        training.read_variances,
        np.rint(loadings, out=loadings).astype(np.int8),
        steps.astype(np.float64),
        local.astype(np.float16),
        full_scale,
    )


def _full_scale(values: np.ndarray, means: np.ndarray) -> int | None:
    """Removing a batch takes some betas past 0 or 1, but few means. Centred betas are no fractions."""
    least, most = np.fmin.reduce(values, None), np.fmax.reduce(values, None)
    full = 100 if most > 50 else 1
    overshoot = max(-least, most - full) / full
    are_inside = np.mean((means > 1e-6 * full) & (means < full)) > 0.9
    return full if overshoot <= 0 or (overshoot < 0.5 and are_inside) else None


def _blocks(probes: ProbeTable, means: np.ndarray) -> Segments:
    """Cut runs of close probes into blocks of even size. An unplaced probe is a block of one."""
    unplaced = np.flatnonzero((probes.chrom_codes < 0) & ~np.isnan(means))
    track = Track.along(probes, means)
    columns = np.append(track.columns, unplaced)
    cuts = np.ones(len(columns) - 1, bool)
    cuts[: len(track.gaps)] = track.gaps > _BLOCK_GAP
    runs = Segments(columns, block_offsets(cuts))
    size = runs.sizes[runs.regions]
    piece = runs.places * np.ceil(size / _BLOCK_WIDTH) // size
    return Segments(columns, block_offsets(cuts | (np.diff(piece) != 0)))


@dataclass(frozen=True, eq=False)
class _SampleAxes:
    """The leading principal axes among the samples, and their variances a probe."""

    vectors: np.ndarray
    variances: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        n_probes, n_samples = values.shape
        n_factors = min(_MOST_FACTORS, n_probes, n_samples - 1)
        if n_samples > _MOST_SAMPLES_EXACTLY:
            _, lengths, axes = randomized_svd(values, n_factors, n_iter=3, random_state=0)
            variances, vectors = lengths**2, axes.T
        else:
            gram = (values.T @ values).astype(np.float64)
            gram -= gram.mean(axis=0)
            variances, vectors = np.linalg.eigh(gram - gram.mean(axis=1, keepdims=True))
            variances, vectors = variances[::-1][:n_factors], vectors[:, ::-1][:, :n_factors]
        return cls((vectors - vectors.mean(axis=0)).astype(np.float32), np.maximum(variances, 0) / n_probes)

    def above_noise(self, n_probes: int) -> Self:
        """Keep the axes that stand well above the edge of Marchenko and Pastur's law."""
        if len(self.variances) < 2:
            return self
        edge = np.median(self.variances) * (1 + np.sqrt(len(self.vectors) / n_probes)) ** 2
        kept = max(1, np.count_nonzero(self.variances > 1.5 * edge))
        return type(self)(self.vectors[:, :kept], self.variances[:kept])

    def held_out_residuals(self, values: np.ndarray) -> np.ndarray:
        """Return what is left of each sample after a ridge regression, over the probes, on the others."""
        explained = self.vectors * (self.variances / (self.variances + _RIDGE)).astype(np.float32)
        leverage = 1 / len(self.vectors) + np.sum(explained * self.vectors, axis=1)
        residuals = values - values.mean(axis=1, keepdims=True)
        residuals -= (values @ explained) @ self.vectors.T
        residuals /= np.maximum(1 - leverage, 1e-6)
        return residuals


@dataclass(frozen=True, eq=False)
class _Training:
    """The training values, standardised, as probes x samples; `filled` is the present guess at the truth."""

    probes: Columns
    means: np.ndarray
    scales: np.ndarray
    read_variances: np.ndarray
    filled: np.ndarray
    observed: np.ndarray
    mean_noise: float

    @classmethod
    def of(cls, probes: Columns, means: np.ndarray, full_scale: int | None) -> Self:
        means = means.astype(np.float32)
        filled = np.empty((len(probes), probes.n_samples), np.float32)
        observed, read_variances = np.empty(filled.shape, bool), np.zeros(len(probes), np.float32)
        noise_sums = np.zeros(len(probes))
        for tile in probes.tiles():
            values = probes[tile].read(np.float32)
            observed[tile] = ~np.isnan(values)
            filled[tile] = np.where(observed[tile], values - means[tile, None], 0)
            if full_scale and probes.coverage is not None:
                depth = probes[tile].read_weights()
                read_variances[tile] = full_scale**2 * _read_variances(values / full_scale, depth)
                noise_sums[tile] = read_noise(read_variances[tile, None], depth).sum(axis=1)
        counts, squares = np.count_nonzero(observed, axis=1), np.einsum("ij,ij->i", filled, filled)
        if full_scale and probes.coverage is None:
            read_variances[:] = np.maximum(
                means * (full_scale - means) - squares / counts, 1e-3 * full_scale**2
            )
        variances = squares / np.maximum(counts - 1, 1)
        typical = np.median(variances[variances > 0]) if variances.any() else 1.0
        scales = np.sqrt(variances + typical * np.maximum(_LEAST_VARIANCE, 1 / counts)).astype(np.float32)
        filled /= scales[:, None]
        mean_noise = np.sum(noise_sums / scales**2) / counts.sum()
        return cls(probes, means, scales, read_variances / scales**2, filled, observed, mean_noise)

    @property
    def is_noisy(self) -> bool:
        return self.mean_noise > 0

    def sweep(self, axes: _SampleAxes, blocks: Segments, n_jobs: int | None, *, refill: bool) -> np.ndarray:
        """Return each probe's covariance with the probes of its block, from held-out residuals.

        `refill` replaces gaps and shallow reads by what the other samples and the neighbours predict.
        """
        local = np.zeros((len(self.filled), blocks.sizes.max()), np.float32)

        def sweep_batch(first: int, last: int) -> None:
            rows, part = slice(blocks.offsets[first], blocks.offsets[last]), blocks.part(first, last)
            filled, observed = self.filled[rows], self.observed[rows]
            residuals = axes.held_out_residuals(filled)
            if observed.all() and not self.is_noisy:
                _estimate_blocks(residuals, observed, None, part, local[rows])
                return
            expected, (values, noise) = filled - residuals, self._measured(rows)
            _estimate_blocks(np.where(observed, values - expected, 0), observed, noise, part, local[rows])
            if refill:
                expected = _with_neighbours(expected, values, noise, local[rows], part)
                np.copyto(filled, expected, where=self.is_noisy or ~observed)

        batches = batch_blocks(blocks.offsets, self.probes.n_samples)
        list(run_tasks(sweep_batch, batches, n_jobs=n_jobs, shared_memory=True))
        return local

    def _measured(self, rows: slice) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the values as they were read, and the variance of their errors if they have any."""
        if not self.is_noisy:
            return np.where(self.observed[rows], self.filled[rows], np.nan), None
        values = (self.probes[rows].read(np.float32) - self.means[rows, None]) / self.scales[rows, None]
        return values, read_noise(self.read_variances[rows, None], self.probes[rows].read_weights(np.float32))


def _with_neighbours(
    expected: np.ndarray, values: np.ndarray, noise: np.ndarray | None, local: np.ndarray, blocks: Segments
) -> np.ndarray:
    expected, values = np.ascontiguousarray(expected.T), np.ascontiguousarray(values.T)
    offsets, block_of = read_only(blocks.offsets), blocks.regions
    errors, todo = np.zeros(len(local), np.float32), np.arange(len(blocks))
    for sample, own in enumerate(values):
        if noise is None:
            todo = kernels.blocks_with_gaps(own, block_of)
        else:
            errors = noise[:, sample].copy()
        kernels.add_neighbours(expected[sample], own, errors, local, offsets, todo)
    return expected.T


def _read_variances(fractions: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """Estimate each probe's mean of b (1 - b), starting from two reads' worth of a typical value."""
    disagreement = np.nansum(depth * fractions * (1 - fractions), axis=1)
    return (disagreement + 2 * 0.1) / (np.maximum(depth - 1, 0).sum(axis=1) + 2)


def _estimate_blocks(
    residuals: np.ndarray, observed: np.ndarray, noise: np.ndarray | None, blocks: Segments, out: np.ndarray
) -> None:
    """Write each block's covariance without the `noise`, drawn towards that of the average block."""
    counts = np.count_nonzero(observed, axis=1).astype(np.float32)
    errors = np.zeros_like(counts) if noise is None else noise.sum(axis=1)
    by_size = [members for _, members in blocks.by_size()]
    products = [(stack := residuals[members]) @ stack.swapaxes(1, 2) for members in by_size]
    squares = sum(np.trace(stack, axis1=1, axis2=2).sum() for stack in products)
    variance = max(squares - errors.sum(), 0.1 * squares) / counts.sum()
    n_pairs = counts @ (np.repeat(blocks.sizes, blocks.sizes) - 1)
    shared = np.clip((sum(map(np.sum, products)) - squares) / max(n_pairs, 1), 0, variance)

    for members, stack in zip(by_size, products, strict=True):
        size = members.shape[1]
        identity = np.eye(size, dtype=np.float32)
        if noise is not None:  # Taking the noise away can leave negative variances.
            lengths, vectors = np.linalg.eigh(stack - errors[members, None] * identity)
            stack = (vectors * np.maximum(lengths, 0)[:, None]) @ vectors.swapaxes(1, 2)
        stack += _PRIOR_SAMPLES * (shared + (variance - shared) * identity)
        root = np.sqrt(counts[members] + _PRIOR_SAMPLES)
        stack *= (1 - _LEAST_INDEPENDENT * (1 - identity)) / (root[:, :, None] * root[:, None])
        out[members, :size] = stack + _LEAST_RESIDUAL * identity
