"""How far each copy-number value can be trusted: its sample's noise and waves, its weight, and outliers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from skregion._utils.jit import kernel

_MAD_TO_SD = 1.4826
_DIFFERENCES_FOR_NOISE, _DIFFERENCES_FOR_MEDIAN = 8192, 256
# With less, the rounding of running totals would pass for steps.
_LEAST_NOISE = 1e-5
# In standard deviations of one value: an outlier is this far from both neighbours, and a value in the tails
# this far from the median around it.
_OUTLYING, _IN_THE_TAILS = 4, 2.5
_LONGEST_CHANCE_RUN = 4
# Too little to move a mean, but it puts an outlier at a step on the side that it is nearer to.
_OUTLIER_TRUST = 1e-6
# Fewer lone values than this say nothing of how heavy the tails are.
_FEWEST_IN_A_TAIL = 3
_WAVE_LAG = 4
# A third of Gaussian differences pass their standard deviation, and hardly ever this share of so many.
_STRETCH, _ROUGH_SHARE = 64, 0.6


@dataclass(frozen=True, eq=False)
class SampleNoise:
    """The variance of a value of weight 1, stretches where it is so many times that, and doubtful probes.

    Those keep the share `trust` of their weight, which for an outlier is next to nothing.
    """

    variance: float
    rough: list[tuple[slice, float]]
    doubtful: np.ndarray
    trust: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray | None, chromosomes: np.ndarray) -> Self:
        """Measure one sample, passing over its missing values."""
        seen = np.arange(len(values))
        if np.isnan(values.sum()):
            seen = np.flatnonzero(~np.isnan(values))
            values, weights = values[seen], None if weights is None else weights[seen]
        differences = _differences(values, weights, 1)
        noise, rough = max(_noise_of(differences) or 1.0, _LEAST_NOISE), []
        spread = np.full(len(values), noise) if weights is None else noise / np.sqrt(weights)
        for stretch, times in _rough_stretches(differences, noise):
            differences[stretch] /= times
            spread[stretch] *= times
            rough.append((slice(seen[stretch][0], seen[stretch][-1] + 1), times**2))
        trust = _trust_in_tails(values, spread)
        _drop_outliers(differences, _OUTLYING * noise, np.searchsorted(seen, chromosomes), trust)
        doubtful = np.flatnonzero(trust < 1)
        return cls(noise**2 * _waviness(values, weights, noise), rough, seen[doubtful], trust[doubtful])

    def precision(self, n_probes: int, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """Return one over each value's variance, times the trust in it; and which values are outliers."""
        precision = np.full(n_probes, 1 / self.variance) if weights is None else weights / self.variance
        for stretch, times in self.rough:
            precision[stretch] /= times
        precision[self.doubtful] *= self.trust
        is_outlier = np.zeros(n_probes, bool)
        is_outlier[self.doubtful] = self.trust == _OUTLIER_TRUST
        return precision, is_outlier


def _noise_of(differences: np.ndarray) -> float:
    """Return the standard deviation of one value from the differences of neighbours, ignoring real steps."""
    some = np.sort(np.abs(differences[:: 1 + len(differences) // _DIFFERENCES_FOR_MEDIAN]))
    # The median alone would be coarse for rounded values, and 0 for integer calls.
    rough = _MAD_TO_SD * some[len(some) // 2] if len(some) else 0
    return float(np.sqrt(_mean_square_within(differences, 4 * rough or np.inf) / 2))


@kernel
def _mean_square_within(values: np.ndarray, limit: float) -> float:
    squares = count = 0.0
    for at in range(len(values)):
        squares += values[at] ** 2 if abs(values[at]) <= limit else 0.0
        count += 1.0 if abs(values[at]) <= limit else 0.0
    return squares / max(count, 1.0)


def _differences(values: np.ndarray, weights: np.ndarray | None, lag: int) -> np.ndarray:
    """Return the differences of probes `lag` apart, as if each weighed 1."""
    differences = values[lag:] - values[:-lag]
    return (
        differences if weights is None else differences / np.sqrt(0.5 / weights[lag:] + 0.5 / weights[:-lag])
    )


def _waviness(values: np.ndarray, weights: np.ndarray | None, noise: float) -> float:
    """Return how many times more a long mean varies than it would if the errors of neighbours were unrelated.

    Errors are taken as autoregressive, and only a correlation beyond its own sampling error counts.
    """
    n_differences = min(len(values), _DIFFERENCES_FOR_NOISE)
    if n_differences < 4 * _STRETCH:
        return 1.0
    far = (_noise_of(_differences(values, weights, _WAVE_LAG)) / noise) ** 2
    ratio = float(np.clip(far - 5 / np.sqrt(n_differences), 1, 2))
    return ratio * (2 * ratio - 1)


def _rough_stretches(differences: np.ndarray, noise: float) -> Iterator[tuple[slice, float]]:
    """Yield the stretches that are clearly noisier than their sample, such as a deep loss, and how much."""
    blocks = differences[: len(differences) // _STRETCH * _STRETCH].reshape(-1, _STRETCH)
    rough = np.count_nonzero(np.abs(blocks) > np.sqrt(2) * noise, axis=1) > _ROUGH_SHARE * _STRETCH
    if rough.any():
        times = np.ones(len(blocks) + 3)
        times[1:-2][rough] = _MAD_TO_SD / np.sqrt(2) * np.median(np.abs(blocks[rough]), axis=1) / noise
        times = np.maximum.reduce([times[:-2], times[1:-1], times[2:]])  # It may reach into its neighbours.
        for block in np.flatnonzero(times > 1):
            yield slice(block * _STRETCH, (block + 1) * _STRETCH), times[block]


def _trust_in_tails(values: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Return the share of its weight that leaves each value no more surprising than it is in this sample.

    Where lone values often stray far, a few also stray side by side, and would pass for a short event.
    """
    trust, reach, strays = np.ones(len(values)), _LONGEST_CHANCE_RUN, _strays(values, spread)
    probes = np.flatnonzero(strays)
    around = np.sort(values[probes[:, None] + np.arange(-reach, reach + 1)])[:, reach]
    sizes = np.abs(values[probes] - around) / spread[probes]
    lone = np.sort(sizes[~strays[probes - 1] & ~strays[probes + 1]])
    if len(lone) >= _FEWEST_IN_A_TAIL:
        sizes = np.minimum(sizes, lone[-_FEWEST_IN_A_TAIL])
        chance = (len(lone) - np.searchsorted(lone, sizes)) / len(values)
        squares = -2 * np.log(chance) - 1  # Just above the square of a Gaussian value as rare.
        trust[probes] = np.clip(squares / sizes**2, 0, 1)
    return trust


@kernel
def _strays(values: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Return which values lie in the tails, measured from the median of those around them."""
    strays, reach = np.zeros(len(values), np.bool_), _LONGEST_CHANCE_RUN
    for first in range(len(values) - 2 * reach):
        value, margin, below, above = values[first + reach], _IN_THE_TAILS * spread[first + reach], 0, 0
        for step in range(2 * reach + 1):
            below += values[first + step] < value - margin
            above += values[first + step] > value + margin
        strays[first + reach] = max(below, above) > reach
    return strays


@kernel
def _drop_outliers(differences: np.ndarray, large: float, chromosomes: np.ndarray, trust: np.ndarray) -> None:
    """Take the trust from the probes that a large step leads to and a large step back leaves."""
    for number in range(len(chromosomes) - 1):
        first, last = chromosomes[number], chromosomes[number + 1] - 1
        for probe in range(first + 1, last):
            before, after = differences[np.uintp(probe - 1)], differences[np.uintp(probe)]
            if min(abs(before), abs(after)) > large and before * after < 0:
                trust[probe] = _OUTLIER_TRUST
        # The probe at a chromosome's end has one neighbour to differ from. A short contig could lose all.
        for probe, step in (first, first), (last, last - 1):
            if last - first >= _LONGEST_CHANCE_RUN and abs(differences[step]) > large:
                trust[probe] = _OUTLIER_TRUST
