"""Reading probes out of a samples x probes matrix without copying the whole of it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from skregion._utils.jit import kernel, read_only
from skregion._utils.parallel import run_tasks, stop_if_abandoned

# About what a core's own cache holds.
TILE_CELLS = 2**16
_SUM_CELLS = 2**21
_SHORTEST_RUN = 2**12
# The reads that a cell needs, by default, in a method that cannot weight cells.
MIN_DEPTH = 5


@dataclass(frozen=True, eq=False)
class Columns:
    """Chosen columns of a matrix, in a chosen order, left in place until they are read.

    This is what a task is given. A thread shares the matrix; another process is sent these columns alone.
    """

    matrix: np.ndarray
    index: np.ndarray
    coverage: np.ndarray | None = None
    min_depth: int = 0

    @property
    def n_samples(self) -> int:
        return self.matrix.shape[0]

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, probes: slice | np.ndarray) -> "Columns":
        return Columns(self.matrix, self.index[probes], self.coverage, self.min_depth)

    def __reduce__(self) -> tuple[Any, ...]:
        coverage = None if self.coverage is None else self.coverage[:, self.index]
        return Columns, (self.read(self.matrix.dtype).T, np.arange(len(self)), coverage)

    def of_samples(self, samples: slice) -> "Columns":
        """Narrow to a run of samples."""
        coverage = None if self.coverage is None else self.coverage[samples]
        return replace(self, matrix=self.matrix[samples], coverage=coverage)

    def at_depth(self, min_depth: int) -> "Columns":
        """Read cells with fewer reads as missing, if the coverage counts reads."""
        return replace(self, min_depth=min_depth) if counts_reads(self.coverage) else self

    def read(self, dtype: DTypeLike = np.float64) -> np.ndarray:
        """Copy the values into a new C-ordered array of shape (n_probes, n_samples)."""
        stop_if_abandoned()
        if self.matrix.flags.c_contiguous:
            values = np.empty((len(self), self.n_samples), dtype)
            _transpose_columns(read_only(self.matrix), read_only(self.index.astype(np.intp)), values)
        else:
            values = np.ascontiguousarray(self.matrix.T[self.index], dtype)
        if self.min_depth > 1 and self.coverage is not None:
            np.putmask(values, self.coverage.T[self.index] < self.min_depth, np.nan)
        return values

    def read_in_place(self, dtype: DTypeLike = np.float64) -> tuple[np.ndarray, np.ndarray]:
        """Return `rows` and `index`, where ``rows[index]`` is what `read` gives, with no copy if possible."""
        stop_if_abandoned()
        if self.lies_ready(dtype):
            return read_only(self.matrix.T), read_only(self.index.astype(np.intp, copy=False))
        return in_order(self.read(dtype))

    def lies_ready(self, dtype: DTypeLike = np.float64) -> bool:
        """Tell whether each probe is already a run of memory that holds what `read` would give."""
        return self.matrix.flags.f_contiguous and self.matrix.dtype == dtype and self.min_depth <= 1

    def read_weights(self, dtype: DTypeLike = np.float64) -> np.ndarray:
        """Copy the coverage, laid out as `read` is and 0 in missing cells. With none, a value weighs 1."""
        if self.coverage is None:
            return (~np.isnan(self.read(self.matrix.dtype))).astype(dtype)
        return Columns(self.coverage, self.index).read(dtype)

    def weighted_means(self) -> np.ndarray:
        """Return each probe's mean over the samples, weighted by their coverage."""
        means = np.empty(len(self))
        for tile in self.tiles():
            weights = self[tile].read_weights()
            means[tile] = np.nansum(self[tile].read() * weights, axis=1) / weights.sum(axis=1)
        return means

    def tiles(self) -> Iterator[slice]:
        """Cut the probes into runs that are cheap to read at once."""
        width = max(16, TILE_CELLS // self.n_samples)
        return (slice(start, min(start + width, len(self))) for start in range(0, len(self), width))


def in_order(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give rows that have been read the form of `Columns.read_in_place`."""
    return read_only(rows), read_only(np.arange(len(rows)))


def counts_reads(coverage: np.ndarray | None) -> bool:
    """Tell read counts from the weights of bins, which are not whole numbers."""
    if coverage is None or coverage.dtype.kind != "f":
        return coverage is not None
    some = coverage[:, :: max(1, coverage.size // TILE_CELLS)]
    return bool((some == np.floor(some)).all() and some.max() > 1)


def sum_observed(matrix: np.ndarray, n_jobs: int | None = 1) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's sum and count of the cells that are not NaN, in one pass in memory order."""
    sums, counts = np.zeros(matrix.shape[1]), np.zeros(matrix.shape[1])
    by_probe, rows, _ = in_memory_order(matrix)

    def add(probes: slice) -> None:
        if by_probe:
            _add_along_rows(read_only(rows[probes]), sums[probes], counts[probes])
        elif rows.flags.c_contiguous:
            _add_down_columns(read_only(rows), probes.start, sums[probes], counts[probes])
        else:
            _add_down_columns(read_only(rows[:, probes]), 0, sums[probes], counts[probes])

    # Each task has whole columns, so the sums do not depend on the number of threads.
    width = max(1 if by_probe else _SHORTEST_RUN, _SUM_CELLS // max(1, len(matrix)))
    tasks = [(slice(start, start + width),) for start in range(0, len(sums), width)]
    list(run_tasks(add, tasks, n_jobs=n_jobs, shared_memory=True))
    return sums, counts


def has_infinite(matrix: np.ndarray, n_jobs: int | None) -> bool:
    """Look for an infinite cell, in memory order and on all cores."""
    _, rows, parts = in_memory_order(matrix)
    tasks = [(rows[part],) for part in parts]
    counts = run_tasks(
        lambda part: _count_infinite(read_only(part)), tasks, n_jobs=n_jobs, shared_memory=True
    )
    return sum(counts) > 0


def in_memory_order(matrix: np.ndarray) -> tuple[bool, np.ndarray, list[slice]]:
    """Return whether memory runs probe by probe, the matrix with those runs as rows, and parts to read."""
    by_probe = abs(matrix.strides[0]) < abs(matrix.strides[1])
    rows = matrix.T if by_probe else matrix
    step = max(1, _SUM_CELLS // rows.shape[1])
    return by_probe, rows, [slice(start, start + step) for start in range(0, len(rows), step)]


@kernel
def _count_infinite(rows: np.ndarray) -> int:
    count = 0
    for row in range(rows.shape[0]):
        for cell in range(rows.shape[1]):
            count += np.isinf(rows[row, cell])
    return count


@kernel
def _transpose_columns(matrix: np.ndarray, index: np.ndarray, out: np.ndarray) -> None:
    # Eight rows at a time fill a cache line of `out` while each row is read in sequence.
    n_samples = matrix.shape[0]
    in_strips = n_samples - n_samples % 8
    for first in range(0, in_strips, 8):
        for probe in range(len(index)):
            column = np.uintp(index[probe])
            for step in range(8):
                sample = np.uintp(first + step)
                out[probe, sample] = matrix[sample, column]
    for last in range(in_strips, n_samples):
        for probe in range(len(index)):
            out[probe, last] = matrix[last, index[probe]]


@kernel
def _add_along_rows(rows: np.ndarray, sums: np.ndarray, counts: np.ndarray) -> None:
    for row in range(rows.shape[0]):
        total, count = 0.0, 0.0
        for cell in range(rows.shape[1]):
            value = rows[row, cell]
            total += 0.0 if np.isnan(value) else value
            count += 0.0 if np.isnan(value) else 1.0
        sums[row], counts[row] = total, count


@kernel
def _add_down_columns(rows: np.ndarray, first: int, sums: np.ndarray, counts: np.ndarray) -> None:
    # Four rows at a time, because writing the totals takes longer than reading the cells.
    for top in range(0, len(rows), 4):
        for cell in range(len(sums)):
            total, count = 0.0, 0.0
            for step in range(4):
                value = rows[min(top + step, len(rows) - 1), np.uintp(first + cell)]
                counted = (top + step < len(rows)) & (not np.isnan(value))
                total += value if counted else 0.0
                count += 1.0 if counted else 0.0
            sums[cell] += total
            counts[cell] += count
