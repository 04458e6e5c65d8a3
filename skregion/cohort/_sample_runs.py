"""A copy-number cohort as each sample's runs of one value."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from skregion._utils.words import count
from skregion.cohort._cohort import Cohort
from skregion.cohort._columns import Columns
from skregion.exceptions import InputError
from skregion.genome import ProbesLike, ProbeTable, Track, block_offsets

# A log2 ratio beyond this is a gain or a loss: one copy in about 30% of the cells of a diploid sample.
CALL_THRESHOLD = 0.2
_FEW_CHROMOSOMES = 5
_CELLS_AT_ONCE = 2**19


@dataclass(frozen=True, eq=False, repr=False)
class SampleRuns:
    """A cohort's segments, with no matrix of samples x probes. `skregion.io.read_segments` returns one.

    They are runs `first:stop` of the probes of `track`, by sample and then in genome order. A sample's runs
    cover the whole track, with NaN where it has no value. None spans chromosomes. A probe may be a piece of
    a segment, and stand for a number of `markers`.
    """

    track: Track
    markers: np.ndarray
    sample_ids: pd.Index | None
    sample: np.ndarray
    first: np.ndarray
    stop: np.ndarray
    value: np.ndarray
    n_markers: np.ndarray

    @classmethod
    def of(cls, X: Any, probes: ProbesLike | None = None) -> Self:
        """Find the runs of a cohort that has positions."""
        if isinstance(X, cls):
            if probes is not None:
                raise InputError("Segments have their own positions.", "Leave probes out.")
            return X
        cohort = Cohort.of(X, probes)
        track = Track.along(cohort.positions(), cohort.probe_means())
        if len(track) == 0:
            raise InputError(
                "No probe has both a position and an observed value.", "Check the chromosomes and positions."
            )
        # A file's segments are cut into pieces, whose coverage shares out the markers.
        shares = cohort.coverage if cohort.segmented else None
        found, is_parted, markers = [], np.zeros(len(track) - 1, bool), np.ones(len(track))
        if shares is not None:  # Pieces of one segment leave no base out.
            is_parted = track.probes.position[track.columns[1:]] > track.probes.end[track.columns[:-1]] + 1
            markers = shares.sum(axis=0, dtype=np.float64)[track.columns]
            markers /= np.count_nonzero(shares, axis=0)[track.columns]
        for samples in sample_batches(len(cohort), len(track)):
            values = cohort.values[samples].take(track.columns, axis=1)
            missing, starts = np.isnan(values), np.ones(values.shape, bool)
            starts[:, 1:] = (values[:, 1:] != values[:, :-1]) & ~(missing[:, 1:] & missing[:, :-1])
            starts[:, 1:] |= np.isinf(track.gaps) | (is_parted & ~missing[:, 1:])
            cells = np.flatnonzero(starts)
            if shares is None:
                n_markers = np.diff(cells, append=values.size)
            else:
                in_order = shares[samples].take(track.columns, axis=1).ravel()
                n_markers = np.rint(np.add.reduceat(in_order, cells, dtype=np.float64)).astype(np.intp)
            found.append((cells + samples.start * len(track), values.take(cells), n_markers))
        return cls.starting_at(
            track, markers, cohort.sample_ids, *map(np.concatenate, zip(*found, strict=True))
        )

    @classmethod
    def starting_at(
        cls,
        track: Track,
        markers: np.ndarray,
        sample_ids: pd.Index | None,
        cells: np.ndarray,
        value: np.ndarray,
        n_markers: np.ndarray,
    ) -> Self:
        """Make runs that start at these `cells` of a flattened samples x track matrix."""
        sample, first = np.divmod(cells, len(track))
        stop = np.append(first[1:], 0)
        return cls(
            track, markers, sample_ids, sample, first, np.where(stop > 0, stop, len(track)), value, n_markers
        )

    @property
    def n_samples(self) -> int:
        return int(self.sample[-1]) + 1

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        raise InputError("This needs a matrix, not segments.", "Read the files with read_copy_number.")

    def __repr__(self) -> str:
        n_segments = int(np.count_nonzero(~np.isnan(self.value)))
        return f"SampleRuns({count(self.n_samples, 'sample')}, {count(n_segments, 'segment')})"

    @property
    def chromosomes(self) -> np.ndarray:
        """The offsets of the chromosomes along the track."""
        return block_offsets(np.isinf(self.track.gaps))

    def by_sample(self) -> list[slice]:
        """Return each sample's runs."""
        bounds = np.searchsorted(self.sample, np.arange(self.n_samples + 1))
        return list(map(slice, bounds[:-1], bounds[1:]))

    def count(self, chosen: np.ndarray) -> np.ndarray:
        """Return how many of the `chosen` runs cover each probe of the track."""
        return pile_up(self.first[chosen], self.stop[chosen], None, len(self.track))

    def of_samples(self, chosen: np.ndarray) -> Self:
        """Keep the samples that a mask has `chosen`."""
        kept, renumbered = chosen[self.sample], np.cumsum(chosen) - 1
        parts = {name: getattr(self, name)[kept] for name in ("first", "stop", "value", "n_markers")}
        ids = None if self.sample_ids is None else self.sample_ids[chosen]
        return replace(self, sample_ids=ids, sample=renumbered[self.sample[kept]], **parts)

    def integrate(self, lengths: np.ndarray, edges: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield each sample's sum of value times length, and of observed length, between the `edges`.

        Those are measured along the probes, laid end to end with these `lengths`.
        """
        covered = np.append(0, np.cumsum(lengths))
        for own in self.by_sample():
            knots, values = covered[np.append(0, self.stop[own])], self.value[own]
            total, length = (
                np.diff(np.interp(edges, knots, np.append(0, np.cumsum(part * np.diff(knots)))))
                for part in (np.nan_to_num(values), ~np.isnan(values))
            )
            yield total, length

    def in_windows(self, n_windows: int) -> Cohort:
        """Return each sample's means, by length, over about so many windows of equally many probes."""
        probes, columns = self.track.probes, self.track.columns
        offsets = np.union1d(self.chromosomes, np.linspace(0, len(columns), n_windows, dtype=np.intp))
        lengths = (probes.end - probes.position + 1)[columns]
        means = np.empty((self.n_samples, len(offsets) - 1))
        sums = self.integrate(lengths, np.append(0, np.cumsum(lengths))[offsets])
        for row, (total, length) in zip(means, sums, strict=True):
            row[:] = total / np.where(length > 0, length, np.nan)
        first, last = columns[offsets[:-1]], columns[offsets[1:] - 1]
        windows = ProbeTable(
            probes.chrom[first], probes.position[first], end=probes.end[last], build=probes.build
        )
        return Cohort(pd.DataFrame(means, self.sample_ids, copy=False), windows, segmented=True)

    def refuse_other_scales(self) -> None:
        """Refuse copy ratios, copy numbers and their log2, in which every value would pass for a gain."""
        seen = ~np.isnan(self.value)
        values, lengths = self.value[seen], (self.stop - self.first)[seen]
        # A gained chromosome or two may be all that was given, but not most of a genome.
        is_telling = values.min() >= 0 or len(self.chromosomes) > _FEW_CHROMOSOMES
        if is_telling and np.average(values > 0.7, weights=lengths) > 0.75:
            raise InputError(
                f"These are not log2 ratios, which gather at 0: the median is {np.median(values):.2g}.",
                "Take log2 of copy ratios, or of copy numbers divided by 2; subtract 1 from log2 of copies.",
            )


def pile_up(first: np.ndarray, stop: np.ndarray, heights: np.ndarray | None, length: int) -> np.ndarray:
    """Add up runs `first:stop` of the given `heights`, or of 1, over `length` probes."""
    return np.cumsum(np.bincount(first, heights, length + 1) - np.bincount(stop, heights, length + 1))[:-1]


def sample_batches(n_samples: int, n_probes: int) -> list[slice]:
    """Cut the samples into runs whose whole genomes are cheap to hold at once."""
    step = max(1, _CELLS_AT_ONCE // n_probes)
    return [slice(first, first + step) for first in range(0, n_samples, step)]


def looks_segmented(probes: Columns) -> bool:
    """Tell segment means, spread over their probes, from noisy values and from calls with many strays."""
    n_samples = probes.n_samples
    some = probes.of_samples(slice(None, None, 1 + n_samples * len(probes) // _CELLS_AT_ONCE)).read()
    steps = np.diff(some, axis=0)
    n_steps = np.count_nonzero(np.abs(steps) > 0)
    n_strays = np.count_nonzero(steps[1:] * steps[:-1] < 0)
    return bool(np.count_nonzero(steps == 0) >= n_steps and 4 * n_strays <= n_steps)
