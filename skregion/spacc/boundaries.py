"""Deciding which jumps of the convex solution are boundaries."""

import numpy as np

from skregion.columns import Columns

RMSE_SHARE = 0.5


class EntrywiseThreshold(float):
    """A threshold on a jump's largest entry, as in the paper, rather than on its root mean square."""

    def __repr__(self) -> str:
        return f"EntrywiseThreshold({float(self)!r})"


def largest_entries(centroids: np.ndarray) -> np.ndarray:
    """Return the largest jump of any sample at each edge of `centroids`, shape (n_probes, n_samples)."""
    return np.fmax.reduce(np.abs(np.diff(centroids, axis=0)), axis=1, initial=0)


def paper_threshold(probes: Columns) -> EntrywiseThreshold:
    """Return ``sqrt(log(p) / n)`` times the standard deviation of all observed cells."""
    origin, moments = np.nanmean(probes[:1].read()), np.zeros(3)
    for tile in probes.tiles():
        values = probes[tile].read()
        observed = values[~np.isnan(values)] - origin
        moments += len(observed), observed.sum(), np.square(observed).sum()
    count, total, squares = moments
    variance = max(0, squares - total**2 / count) / max(1, count - 1)
    return EntrywiseThreshold(np.sqrt(variance * np.log(len(probes)) / probes.n_samples))
