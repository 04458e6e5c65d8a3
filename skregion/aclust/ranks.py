"""Ranking each probe's samples, which is most of the work of Spearman's correlation."""

import numpy as np

from skregion.columns import TILE_CELLS
from skregion.jit import kernel

# Up to here, comparing all pairs of samples in vector registers is quicker than sorting them.
_MOST_COUNTED = 128


def rank_rows(values: np.ndarray) -> None:
    """Replace each value by the number of smaller values in its row less the number of larger. NaN stays.

    These are average ranks, centred and doubled. They are whole numbers, so sums of them are exact.
    """
    n_samples = values.shape[1]
    if n_samples <= _MOST_COUNTED:
        _rank_by_counting(values)
        return
    step = max(1, TILE_CELLS // n_samples)
    for start in range(0, len(values), step):
        tile = values[start : start + step]
        _rank_in_order(tile, np.argsort(np.fmin(tile, np.inf)))  # NaN would turn numpy's SIMD sort off.


@kernel
def _rank_by_counting(values: np.ndarray) -> None:
    n_samples = values.shape[1]
    smaller, tied = np.empty(n_samples, np.uintp), np.empty(n_samples, np.intp)
    for row in range(len(values)):
        tied[:] = 0
        n_observed = 0
        for sample in range(n_samples):
            value, count = values[row, sample], 0
            for other in range(n_samples):
                count += values[row, other] < value
            smaller[sample] = count
            tied[np.uintp(count)] += not np.isnan(value)
            n_observed += not np.isnan(value)
        for sample in range(n_samples):
            rank = 2.0 * smaller[sample] + tied[smaller[sample]] - n_observed
            values[row, sample] = np.nan if np.isnan(values[row, sample]) else rank


@kernel
def _rank_in_order(values: np.ndarray, order: np.ndarray) -> None:
    for row in range(len(values)):
        n_observed = 0
        for sample in range(values.shape[1]):
            n_observed += not np.isnan(values[row, sample])
        start = 0
        while start < n_observed:
            stop = start + 1
            while stop < n_observed and values[row, order[row, stop]] == values[row, order[row, start]]:
                stop += 1
            for place in range(start, stop):
                values[row, order[row, place]] = start + stop - n_observed
            start = stop
