"""Going through a cohort sample by sample, each as running totals along its genome."""

from collections.abc import Callable
from functools import partial

import numpy as np

from skregion._utils.jit import kernel
from skregion._utils.parallel import run_tasks
from skregion.cohort._sample_runs import sample_batches
from skregion.finders._spacc.chain import Chain
from skregion.finders._spacc.sample_noise import SampleNoise

_Work = Callable[[np.ndarray], np.ndarray]


class SampleTotals:
    """Each sample's running totals of precision times value, of precision, and of probes.

    They have shape (3, n_probes + 1), and leave out missing values; an outlier counts as no probe. They are
    too large to keep, so each pass adds them up again, with the noise that the first one measured.
    """

    def __init__(self, chain: Chain, chromosomes: np.ndarray, n_jobs: int | None) -> None:
        self.n_samples, self.n_probes, self.levels = chain.probes.n_samples, len(chain), chain.levels
        self.chromosomes, self._n_jobs, self._parts = chromosomes, n_jobs, by_samples(chain)
        self._noise: list[list[SampleNoise]] = [[] for _ in self._parts]

    def map(self, work: _Work, progress: str | None = None) -> list[np.ndarray]:
        """Return what `work` makes of each sample's totals, whose array is then filled again."""
        tasks = [(*task, self.chromosomes, work) for task in zip(self._parts, self._noise, strict=True)]
        done = list(run_tasks(_work_on_each, tasks, n_jobs=self._n_jobs, progress=progress))
        self._noise = [noise for noise, _ in done]
        return [result for _, results in done for result in results]

    def between(self, places: np.ndarray) -> list[np.ndarray]:
        """Return each sample's sums from each of the `places` to the next; `running` makes totals of them."""
        return self.map(partial(_sums_between, places))


@kernel
def running(sums: np.ndarray) -> np.ndarray:
    """Add up each row of `sums`, from 0."""
    totals = np.zeros((len(sums), sums.shape[1] + 1))
    for row in range(len(sums)):
        total = 0.0
        for item in range(sums.shape[1]):
            total += sums[row, item]
            totals[row, item + 1] = total
    return totals


def _sums_between(places: np.ndarray, totals: np.ndarray) -> np.ndarray:
    # A large cohort has nearly as many places as probes, so these can outweigh X.
    return np.diff(totals.take(places, axis=1)).astype(np.float32)


def by_samples(chain: Chain) -> list[Chain]:
    """Split into tasks that each hold the whole genomes of a few samples."""
    batches = sample_batches(chain.probes.n_samples, len(chain))
    return [Chain(chain.probes.of_samples(samples), np.empty(0), chain.levels) for samples in batches]


def _work_on_each(
    chain: Chain, known: list[SampleNoise], chromosomes: np.ndarray, work: _Work
) -> tuple[list[SampleNoise], list[np.ndarray]]:
    values = chain.probes.matrix.take(chain.probes.index, axis=1).astype(np.float64, copy=False)
    if chain.levels is not None:
        values -= chain.levels
    weights = [None] * len(values) if chain.probes.coverage is None else chain.probes.read_weights().T
    noises = known or [SampleNoise.of(*sample, chromosomes) for sample in zip(values, weights, strict=True)]
    totals, results = np.zeros((3, len(chain) + 1)), []
    for row, weight, noise in zip(values, weights, noises, strict=True):
        _accumulate(row, *noise.precision(len(row), weight), totals)
        results.append(work(totals))
    return noises, results


@kernel
def _accumulate(
    values: np.ndarray, precision: np.ndarray, is_outlier: np.ndarray, totals: np.ndarray
) -> None:
    total, weight, probes = 0.0, 0.0, 0.0
    for probe in range(len(values)):
        if precision[probe] > 0 and not np.isnan(values[probe]):
            total += precision[probe] * values[probe]
            weight += precision[probe]
            probes += not is_outlier[probe]
        totals[0, probe + 1], totals[1, probe + 1], totals[2, probe + 1] = total, weight, probes
