"""Loci, the runs of neighbouring probes that are each tested once, and the calls made in them."""

from typing import NamedTuple

import numpy as np

from skregion.genome import Track, block_offsets

MOST_PROBES = 64

_PIECE_PROBES = 32
_HEAVIEST = 8
# Column order says little, so its loci are short. Neighbours with the same effect are joined later.
_PIECE_COLUMNS = 4


class Calls(NamedTuple):
    """Disjoint regions in genome order, each from its `first` to its `last` probe of the track.

    `q_adjusted` is the q-value once the factors that follow the exposure are adjusted for as well.
    """

    first: np.ndarray
    last: np.ndarray
    p_value: np.ndarray
    q_value: np.ndarray
    q_adjusted: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "Calls":
        return Calls(*(field if field is None else field[rows] for field in self))  # type: ignore[arg-type]


def locus_offsets(track: Track, max_gap: float) -> np.ndarray:
    """Cut the track at gaps over `max_gap`, and long runs into pieces at their widest gaps."""
    if not track.has_positions:
        return np.append(np.arange(0, len(track), _PIECE_COLUMNS), len(track))
    cuts = (track.gaps > max_gap) | np.isinf(track.gaps)
    offsets = block_offsets(cuts)
    long = np.flatnonzero(np.diff(offsets) > MOST_PROBES)
    n_cuts = np.diff(offsets)[long] // _PIECE_PROBES - 1
    marks = np.repeat(offsets[long], n_cuts) + _PIECE_PROBES * (1 + runs(np.zeros_like(n_cuts), n_cuts))
    edges = marks[:, None] + np.arange(_PIECE_PROBES // 2)
    widest = marks + track.gaps[edges].argmax(axis=1)
    cuts[widest] = track.gaps[widest] > 0
    return block_offsets(cuts)


def locus_weights(sizes: np.ndarray) -> np.ndarray:
    """Return the loci's relative shares of the error rate. A long locus mostly has one effect or none."""
    return np.minimum(sizes, _HEAVIEST)


def runs(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the ranges that begin at `starts`, one after another."""
    return np.arange(sizes.sum()) + np.repeat(starts - np.cumsum(sizes) + sizes, sizes)


def chosen_loci(offsets: np.ndarray, loci: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the probes of some loci, and those loci's offsets among these probes."""
    sizes = offsets[loci + 1] - offsets[loci]
    return runs(offsets[loci], sizes), np.append(0, np.cumsum(sizes))
