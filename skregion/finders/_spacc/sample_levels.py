"""A sample's expected copy number, given that most of a genome sits at a few levels.

The best cuts are a single guess: a step may lie a few probes off, and a faint event may be noise. A hidden
Markov model whose states are the sample's own segment means averages over both, and draws a short segment
towards the levels that the rest of the genome has.
"""

import numpy as np

from skregion._utils.jit import kernel

# A step may move by this many places.
_REACH = 6
# Time grows with the square of the segments that are fitted together.
_MOST_LEVELS = 128
# Keeps a level possible however ill it fits a region.
_LEAST_FIT = 1e-100


def expected_levels(
    totals: np.ndarray, cuts: np.ndarray, chromosomes: np.ndarray, penalties: np.ndarray
) -> np.ndarray:
    """Return the posterior mean between each place and the next; NaN in a segment that has no value.

    The arguments are as in `sample_segments`, and `cuts` is what its `segment` returned.
    """
    odds = np.exp(-penalties / 2)
    odds[chromosomes] = 0
    odds *= (len(cuts) - len(chromosomes) + 1) / (odds.sum() or 1)
    chances = odds / (1 + odds)
    chances[chromosomes] = 1

    sums, weights, _ = np.diff(totals[:, cuts])
    means = sums / np.where(weights > 0, weights, np.nan)
    fitted = np.repeat(means, np.diff(cuts))
    for group in np.array_split(np.arange(len(means)), 1 + len(means) // _MOST_LEVELS):
        ends, levels = cuts[group[0] : group[-1] + 2], means[group][weights[group] > 0]
        if len(levels) > 1:
            places = np.unique(np.clip(ends[:, None] + np.arange(-_REACH, _REACH + 1), ends[0], ends[-1]))
            between = np.diff(totals.take(places, axis=1))
            expected = _forward_backward(between[0], between[1], chances[places], levels)
            part = fitted[ends[0] : ends[-1]]
            np.copyto(part, np.repeat(expected, np.diff(places)), where=~np.isnan(part))
    return fitted


@kernel
def _forward_backward(
    sums: np.ndarray, weights: np.ndarray, chances: np.ndarray, levels: np.ndarray
) -> np.ndarray:
    """Return each item's expected level, if with `chances[i]` a new one is drawn before item `i`."""
    n_items, n_levels = len(sums), len(levels)
    fits, forward = np.empty((n_items, n_levels)), np.ones((n_items + 1, n_levels))
    total = float(n_levels)
    for item in range(n_items):
        best = -np.inf
        for k in range(n_levels):
            fits[item, k] = levels[k] * (sums[item] - levels[k] * weights[item] / 2)
            best = max(best, fits[item, k])
        stay, move, total = (1 - chances[item]) / total, chances[item] / n_levels, 0.0
        for k in range(n_levels):
            fits[item, k] = np.exp(max(fits[item, k] - best, np.log(_LEAST_FIT)))
            forward[item + 1, k] = (stay * forward[item, k] + move) * fits[item, k]
            total += forward[item + 1, k]
    expected, backward = np.empty(n_items), np.ones(n_levels)
    for item in range(n_items - 1, -1, -1):
        moment = mass = total = 0.0
        for k in range(n_levels):
            moment += forward[item + 1, k] * backward[k] * levels[k]
            mass += forward[item + 1, k] * backward[k]
            backward[k] *= fits[item, k]
            total += backward[k]
        expected[item] = moment / mass
        for k in range(n_levels):
            backward[k] = (1 - chances[item]) * backward[k] / total + chances[item] / n_levels
    return expected
