"""The boundaries that single samples have, and each sample's own profile over the regions."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from skregion._utils.parallel import run_tasks, stop_if_abandoned
from skregion.cohort import Cohort
from skregion.cohort._columns import Columns
from skregion.cohort._sample_runs import looks_segmented, sample_batches
from skregion.finders._spacc.chain import Chain
from skregion.finders._spacc.sample_levels import expected_levels
from skregion.finders._spacc.sample_segments import segment
from skregion.finders._spacc.sample_totals import SampleTotals, by_samples, running
from skregion.genome import ProbeTable, Track, block_offsets

# Noise may add this share to many boundaries. Among few, one false cut does more harm, so it may add less.
_FALSE_SHARE, _MANY_BOUNDARIES = 0.008, 250
# What a cut costs a sample at a boundary that all others have, in chi-squared units.
_COMMON_PENALTY = 4.0
# What it costs in a profile, beyond the odds against a sample having that boundary.
_PROFILE_PENALTY = 6.0
_ROUNDS = 3


@dataclass(frozen=True, eq=False)
class OwnBoundaries:
    """Where samples step, counted in probes along `columns`, and what a step there costs.

    `places` includes the offsets of the `chromosomes`. `penalties` has an entry before each probe and after
    the last. `levels` are the probe offsets that the fit removed. Segmented data have `stated` places.
    """

    columns: np.ndarray
    chromosomes: np.ndarray
    places: np.ndarray
    penalties: np.ndarray
    levels: np.ndarray | None = None
    stated: bool = False

    @property
    def cuts(self) -> np.ndarray:
        """Whether each edge is a boundary."""
        return np.isin(np.arange(1, len(self.columns)), self.places, kind="table")

    def with_common(self, cuts: np.ndarray) -> "OwnBoundaries":
        """Add new boundaries that all samples have."""
        places = np.union1d(self.places, np.flatnonzero(cuts) + 1)
        return replace(
            self, places=places, penalties=np.where(np.pad(cuts, 1), _PROFILE_PENALTY, self.penalties)
        )

    def profiles(self, cohort: Cohort, n_jobs: int | None) -> Iterator[np.ndarray]:
        """Yield each sample's level in each region, or NaN if it has no value.

        It is averaged over the ways to cut the sample, which is closer to the truth but less flat.
        """
        chain = Chain(cohort.columns(self.columns), np.empty(0))
        if cohort.segmented or self.stated:
            tasks = [(part,) for part in by_samples(chain)]
            for profiles in run_tasks(self._means, tasks, n_jobs=n_jobs):
                yield from profiles
        else:
            yield from SampleTotals(chain, self.chromosomes, n_jobs).map(partial(self._fit, True))

    def at_probes(self, cohort: Cohort, n_jobs: int | None) -> np.ndarray:
        """Return the segment means in the shape of the cohort, with NaN for probes that are in no region."""
        probes, fitted = cohort.columns(self.columns), np.full(cohort.shape, np.nan, cohort.values.dtype)
        if self.stated and looks_segmented(probes):
            for row, values, means in zip(fitted, cohort.values, self.profiles(cohort, n_jobs), strict=True):
                own = values[self.columns]
                row[self.columns] = np.where(np.isnan(own), np.repeat(means, np.diff(self.places)), own)
        else:
            tasks = [(probes.of_samples(slice(row, row + 1)),) for row in range(len(cohort))]
            for row, profile in zip(
                fitted, run_tasks(self._segment_alone, tasks, n_jobs=n_jobs), strict=True
            ):
                row[self.columns] = profile
        return fitted

    def _segment_alone(self, sample: Columns) -> np.ndarray:
        """A sample that was not fitted has steps of its own, which are sought without the probe offsets."""
        centred, raw = (
            SampleTotals(Chain(sample, np.empty(0), levels), self.chromosomes, 1)
            for levels in (self.levels, None)
        )
        (found,) = centred.map(partial(segment, chromosomes=self.chromosomes, penalties=self.penalties))
        own = replace(self, places=np.union1d(self.places, found))
        (means,) = (centred if self.levels is None else raw).map(partial(own._fit, False))
        return np.repeat(means, np.diff(own.places))

    def _fit(self, expected: bool, totals: np.ndarray) -> np.ndarray:
        totals, penalties = totals.take(self.places, axis=1), self.penalties[self.places]
        chromosomes = np.searchsorted(self.places, self.chromosomes)
        cuts = segment(totals, chromosomes, penalties)
        if expected:
            return expected_levels(totals, cuts, chromosomes, penalties)
        sums, weights, _ = np.diff(totals[:, cuts])
        return np.repeat(sums / np.where(weights > 0, weights, np.nan), np.diff(cuts))

    def _means(self, chain: Chain) -> np.ndarray:
        values, starts = chain.read(), self.places[:-1]
        # Measured from the largest value, equal values keep their every digit.
        top = np.fmax.reduceat(values, starts)
        below = np.add.reduceat(np.nan_to_num(values - np.repeat(top, np.diff(self.places), axis=0)), starts)
        counts = np.add.reduceat(~np.isnan(values), starts, dtype=np.intp)
        return (top + below / np.maximum(counts, 1)).T.astype(chain.probes.matrix.dtype)


def stated_boundaries(values: Columns, track: Track) -> OwnBoundaries:
    """Cut segmented data wherever a sample's value differs from the last one that it has."""
    cuts = np.isinf(track.gaps)
    for samples in sample_batches(values.n_samples, len(values)):
        for row in np.ascontiguousarray(values.of_samples(samples).read(values.matrix.dtype).T):
            seen = np.flatnonzero(~np.isnan(row))
            cuts[seen[1:][np.diff(row[seen]) != 0] - 1] = True
    places = block_offsets(cuts & (track.gaps > 0))
    chromosomes = block_offsets(np.isinf(track.gaps))
    price = _new_boundary_penalty(len(values), len(chromosomes), 0)
    penalties = np.pad(np.where(track.gaps > 0, price, np.inf), 1)
    return OwnBoundaries(track.columns, chromosomes, places, penalties, stated=True)


def as_profiles(cohort: Cohort, fitted: np.ndarray, probes: ProbeTable, columns: np.ndarray) -> Cohort:
    """Put `fitted` in the cohort's place, less the ends of segments at which a sample has no value."""
    codes = probes.chrom_codes[columns]
    for values, profile in zip(cohort.values, fitted, strict=True):
        if not np.isnan(values).any():
            continue
        seen = ~np.isnan(values[columns])
        offsets = block_offsets((np.diff(profile[columns]) != 0) | (np.diff(codes) != 0))
        so_far = np.append(0, np.cumsum(seen))
        at_start, at_end = (
            np.repeat(so_far[bound], np.diff(offsets)) for bound in (offsets[:-1], offsets[1:])
        )
        profile[columns[(so_far[1:] == at_start) | (so_far[:-1] == at_end)]] = np.nan
    profiles = copy(cohort)
    profiles.values, profiles.coverage, profiles.probes, profiles.segmented = fitted, None, probes, True
    return profiles


def find_own_boundaries(
    samples: SampleTotals, track: Track, n_stepping: np.ndarray, verbose: int
) -> OwnBoundaries:
    """Add to the shared cuts, at which `n_stepping` samples step, those that any one sample clearly has.

    Each sample is first cut alone. Noise blurs where a step lies, so samples are then cut again, in turn,
    with a lower penalty where others have a cut, until those that share a boundary agree on its place.
    """
    gaps, n_samples, chromosomes = track.gaps, samples.n_samples, samples.chromosomes
    lenient = np.pad(np.where(gaps > 0, np.log(samples.n_probes), np.inf), 1)
    alone = samples.map(
        partial(segment, chromosomes=chromosomes, penalties=lenient), "Cutting samples" if verbose else None
    )
    given = block_offsets(((n_stepping > 0) & (gaps > 0)) | np.isinf(gaps))
    places = np.unique(np.concatenate([given, *alone]))
    sums = samples.between(places)
    edges = np.searchsorted(places, chromosomes)
    cuts = [np.searchsorted(places, own) for own in alone]
    counts = np.bincount(np.concatenate(cuts), minlength=len(places))
    # The more samples placed a shared cut, the less one of them may move it. A few steps nearby can also
    # make one, in between them, so it has no pull unless a good share of the samples step there.
    backing = (np.pad(n_stepping, 1)[places] ** 2 / n_samples) ** 2
    # Precise samples go first, and the order of the rows does not matter.
    order, n_found = np.argsort([-own[1].sum(dtype=np.float64) for own in sums]), 0
    for _ in range(_ROUNDS):
        price = _new_boundary_penalty(n_samples * samples.n_probes, counts.sum() - n_samples, n_found)
        for sample in order:
            stop_if_abandoned()
            counts[cuts[sample]] -= 1
            penalties = _COMMON_PENALTY + (price - _COMMON_PENALTY) / np.sqrt(1 + counts + backing)
            cuts[sample] = segment(running(sums[sample]), edges, penalties)
            counts[cuts[sample]] += 1
        n_found = int(np.count_nonzero(counts)) - len(edges)
    kept = counts > 0  # A shared cut that no sample takes lay just beside the step.
    penalties = np.pad(np.where(gaps > 0, price, np.inf), 1)
    penalties[places[kept]] = np.minimum(_PROFILE_PENALTY + 2 * np.log(n_samples / counts[kept]), price)
    return OwnBoundaries(track.columns, chromosomes, places[kept], penalties, samples.levels)


def _new_boundary_penalty(n_cells: int, n_segments: int, n_found: int) -> float:
    """Return the penalty at which noise adds `_FALSE_SHARE` to the boundaries found, over all samples.

    Noise can split any segment with one cut, or make a short event at any probe with two.
    """
    allowed = _FALSE_SHARE * (1 / 4 + n_found**3 / (n_found**2 + _MANY_BOUNDARIES**2))
    return max(2 * np.log(8 * n_segments / allowed), np.log(3 * n_cells / allowed), 2 * _COMMON_PENALTY)
