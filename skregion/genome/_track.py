"""The probes that can join a region, in genome order."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skregion.genome._chromosomes import UNPLACED, linear_coordinate
from skregion.genome._probes import ProbeTable
from skregion.genome._regions import Regions


@dataclass(frozen=True, eq=False)
class Track:
    """The placed, observed probes of a matrix as one chain. Edge `i` links its probes `i` and `i + 1`.

    Attributes
    ----------
    probes : ProbeTable
        One row for each column of X.
    columns : ndarray of shape (n_track_probes,)
        The column of X that holds each probe of the chain.
    gaps : ndarray of shape (n_track_probes - 1,)
        The length of each edge in base pairs: 0 between replicates, inf between chromosomes.
    means : ndarray of shape (n_probes,)
        The mean of each column of X.
    has_positions : bool
        False if the positions only stand for the order of the columns.
    """

    probes: ProbeTable
    columns: np.ndarray
    gaps: np.ndarray
    means: np.ndarray
    has_positions: bool

    @classmethod
    def along(cls, probes: ProbeTable, means: np.ndarray, has_positions: bool = True) -> Self:
        """Chain the placed probes whose entry in `means` is not NaN."""
        columns = np.flatnonzero((probes.chrom_codes != UNPLACED) & ~np.isnan(means))
        where = linear_coordinate(probes.chrom_codes[columns], probes.position[columns])
        order = np.argsort(where, kind="stable")
        columns, gaps = columns[order], np.diff(where[order]).astype(np.float64)

        # Replicates are put in an order that does not depend on the order of the columns.
        if len(ties := np.flatnonzero(gaps == 0)):
            tied = np.union1d(ties, ties + 1)
            replicates = columns[tied]
            rank = means[replicates] if probes.ids is None else probes.ids[replicates].to_numpy(dtype=str)
            columns[tied] = replicates[np.lexsort((rank, where[order[tied]]))]

        gaps[np.diff(probes.chrom_codes[columns]) != 0] = np.inf
        return cls(probes, columns, gaps, means, has_positions)

    def __len__(self) -> int:
        return len(self.columns)

    def split(self, cuts: np.ndarray) -> tuple[np.ndarray, Regions]:
        """Cut the chain at the marked edges; return each of its probes' region, and the regions.

        Chromosomes are always cut apart, and probes at one position never are.
        """
        offsets = block_offsets((cuts & (self.gaps > 0)) | np.isinf(self.gaps))
        labels = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        return labels, Regions.spanning(
            self.probes, self.columns[offsets[:-1]], self.columns[offsets[1:] - 1]
        )


def block_offsets(cuts: np.ndarray) -> np.ndarray:
    """Turn a mask of cut edges into offsets: block `i` holds the probes `offsets[i]:offsets[i + 1]`."""
    return np.concatenate([[0], np.flatnonzero(cuts) + 1, [len(cuts) + 1]])
