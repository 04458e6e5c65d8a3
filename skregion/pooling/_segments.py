"""Which probes each region holds."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from skregion._utils.jit import kernel
from skregion._utils.parallel import batch_blocks, run_tasks
from skregion.cohort._columns import in_memory_order

# The processor can follow this many rows of a matrix that is stored sample by sample.
_ROWS_AT_ONCE = 16
_REGIONS_SURVEYED, _FEW_LACKING = 256, 0.1


@dataclass(frozen=True, eq=False)
class Segments:
    """Region `r` holds the members `columns[offsets[r]:offsets[r + 1]]`, in genome order.

    A region may be empty, and a column is a member more than once if regions overlap.
    """

    columns: np.ndarray
    offsets: np.ndarray

    @classmethod
    def from_labels(cls, labels: np.ndarray, n_regions: int) -> Self:
        """Build from the region of each column, -1 for none. The regions must be in order."""
        columns = np.flatnonzero(labels >= 0)
        return cls(columns, np.append(0, np.cumsum(np.bincount(labels[columns], minlength=n_regions))))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def sizes(self) -> np.ndarray:
        """The number of members of each region."""
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def regions(self) -> np.ndarray:
        """The region of each member."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @property
    def places(self) -> np.ndarray:
        """The place of each member within its region."""
        return np.arange(len(self.columns)) - np.repeat(self.offsets[:-1], self.sizes)

    def sum(self, values: np.ndarray) -> np.ndarray:
        """Add up a value for each member within each region."""
        return np.bincount(self.regions, values, minlength=len(self))

    def first_labels(self, n_columns: int) -> np.ndarray:
        """Return the first region that holds each column, or -1."""
        labels = np.full(n_columns, len(self))
        np.minimum.at(labels, self.columns, self.regions)
        return np.where(labels < len(self), labels, -1)

    def members_of(self, regions: np.ndarray) -> np.ndarray:
        """Return the places in `columns` of these regions' members."""
        sizes = self.offsets[regions + 1] - self.offsets[regions]
        return np.arange(sizes.sum()) + np.repeat(self.offsets[regions + 1] - np.cumsum(sizes), sizes)

    def take(self, regions: np.ndarray) -> Self:
        """Narrow to these regions."""
        offsets = np.append(0, np.cumsum(self.offsets[regions + 1] - self.offsets[regions]))
        return type(self)(self.columns[self.members_of(regions)], offsets)

    def part(self, first: int, last: int) -> Self:
        """Narrow to the regions `first:last`."""
        offsets = self.offsets[first : last + 1]
        return type(self)(self.columns[offsets[0] : offsets[-1]], offsets - offsets[0])

    def by_size(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the regions of each size with their members, shape (n_such_regions, size), for stacking."""
        sizes = self.sizes
        for size in np.unique(sizes[sizes > 0]):
            regions = np.flatnonzero(sizes == size)
            yield regions, self.offsets[regions, None] + np.arange(size)

    def count_observed(self, matrix: np.ndarray, has_gap: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """Count each sample's regions that have a value; `has_gap` marks the columns that hold a NaN.

        If every sample has most regions, the counts of a large matrix are estimates.
        """
        counts = np.full(len(matrix), np.count_nonzero(self.sizes))
        if not has_gap.any():
            return counts
        regions = np.flatnonzero((self.sizes > 0) & (self.sum(~has_gap[self.columns]) == 0))
        if (step := len(regions) // _REGIONS_SURVEYED) > 1:
            lacking = step * _count_lacking(self.take(regions[::step]), matrix)
            if (lacking < _FEW_LACKING * counts).all():
                return counts - lacking
        gapped = self.take(regions)
        tasks = [(gapped.part(*batch), matrix) for batch in batch_blocks(gapped.offsets, len(matrix))]
        return counts - sum(run_tasks(_count_lacking, tasks, n_jobs=n_jobs, shared_memory=True))


def _count_lacking(segments: Segments, matrix: np.ndarray) -> np.ndarray:
    counts = np.zeros(len(matrix), np.intp)
    step = len(matrix) if in_memory_order(matrix)[0] else _ROWS_AT_ONCE
    for start in range(0, len(matrix), step):
        rows = matrix[start : start + step].T
        rows.flags.writeable = False  # One type for numba, whatever the user's array allows.
        _add_lacking(rows, segments.columns, segments.offsets, counts[start : start + step])
    return counts


@kernel
def _add_lacking(rows: np.ndarray, members: np.ndarray, offsets: np.ndarray, counts: np.ndarray) -> None:
    """Add 1 to a sample's count for each region that it lacks, reading no more members than it takes."""
    lacks = np.empty_like(counts)
    for region in range(len(offsets) - 1):
        for sample in range(len(lacks)):
            lacks[sample] = 1
        for member in range(offsets[region], offsets[region + 1]):
            row, n_lacking = np.uintp(members[member]), 0
            for sample in range(len(lacks)):
                lacks[sample] &= np.isnan(rows[row, sample])
                n_lacking += lacks[sample]
            if n_lacking == 0:
                break
        for sample in range(len(lacks)):
            counts[sample] += lacks[sample]
