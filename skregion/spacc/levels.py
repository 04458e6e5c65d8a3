"""What is subtracted from each probe before it is compared with its neighbours."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from skregion.columns import Columns, sum_observed

_MAD_TO_SD = 1.4826
_SHORTEST_SHARED_CHANGE = 5
_SAMPLED_CELLS = 2**16


def probe_means(probes: Columns) -> np.ndarray:
    sums, counts = sum_observed(probes.matrix)
    return sums[probes.index] / counts[probes.index]


def probe_effects(probes: Columns) -> np.ndarray | None:
    """Return the offset that each copy-number probe adds to every sample, or None if the data show none.

    Left in, each large offset would look like a boundary that all samples agree on. A gain or loss that all
    samples share lasts for several probes, and is not counted as an offset.
    """
    if len(probes) <= 2 * _SHORTEST_SHARED_CHANGE:
        return None
    means = probe_means(probes)
    edges = np.arange(0, len(probes) - 1, 1 + len(probes) * probes.n_samples // _SAMPLED_CELLS)
    cell_noise = _noise(probes[edges + 1].read() - probes[edges].read())
    mean_noise = _noise(np.diff(means))
    if mean_noise**2 <= 2 * cell_noise**2 / probes.n_samples:  # Averaging alone would leave half of this.
        return None
    padded = np.pad(means, _SHORTEST_SHARED_CHANGE - 1, mode="reflect")
    steps = np.diff(np.median(sliding_window_view(padded, 2 * _SHORTEST_SHARED_CHANGE - 1), axis=1))
    return means - np.append(0, np.cumsum(np.where(np.abs(steps) > 3 * mean_noise, steps, 0)))


def _noise(differences: np.ndarray) -> float:
    observed = np.abs(differences[~np.isnan(differences)])
    return _MAD_TO_SD * float(np.median(observed)) / np.sqrt(2) if len(observed) else np.inf
