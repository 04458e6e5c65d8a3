"""The stages of the scan, in a row."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from skregion._stats.fdr import weighted_q_values
from skregion._stats.weighted import orthonormal
from skregion._utils.parameters import check_number
from skregion.association._dmr._adjustment import Adjustment, choose_adjustment
from skregion.association._dmr._calls import call_regions
from skregion.association._dmr._effects import EffectModel
from skregion.association._dmr._evidence import LocusTests
from skregion.association._dmr._factors import HiddenFactors, Pilot
from skregion.association._dmr._loci import Calls, chosen_loci, locus_offsets
from skregion.association._dmr._model import LinearModel
from skregion.association._dmr._reads.false_calls import best_overlapping_q, weigh_against_nulls
from skregion.association._dmr._reads.pilot import ReadPilot
from skregion.association._dmr._reads.pooling import read_loci
from skregion.association._dmr._reads.search import WindowSearch
from skregion.cohort import Cohort, Measurement, detect_measurement
from skregion.cohort._columns import counts_reads
from skregion.exceptions import InputError
from skregion.genome import Track

_METHYLATION_GAP_BP = 1000
_READS_GAP_BP = 500
_FULL_SCALES = {"Methylated fraction": 1, "Percent methylated": 100}
# In a smaller study of reads, a factor costs more than it gains.
_FEWEST_DF_FOR_READ_FACTORS = 12
_ALWAYS_KEPT_Q = 0.25


@dataclass(frozen=True)
class ScanOptions:
    factors: int | str
    max_gap: float | str
    max_p: float
    min_regions: int
    kind: str | None
    n_jobs: int | None
    verbose: int

    def __post_init__(self) -> None:
        check_number("factors", self.factors, integer=True, words=("auto", "all"))
        check_number("max_gap", self.max_gap, words=("auto",))
        check_number("max_p", self.max_p, 0, 1)
        check_number("min_regions", self.min_regions, integer=True)

    @property
    def progress(self) -> str | None:
        return "dmr_scan" if self.verbose else None

    def reported(self, calls: Calls) -> np.ndarray:
        """Return the numbers of the calls that get a row."""
        kept = (calls.p_value <= self.max_p) | (calls.q_value <= _ALWAYS_KEPT_Q)
        if kept.sum() < self.min_regions:
            kept[np.lexsort((calls.p_value, calls.q_value))[: self.min_regions]] = True
        return np.flatnonzero(kept)


class Found(NamedTuple):
    """What the stages give, before it is made into tables.

    Attributes
    ----------
    calls : Calls
        Those that get a row.
    probe_p : ndarray of shape (n_track_probes,)
    factors : ndarray of shape (n_units, n_factors)
    details : dict
        For ``attrs``.
    adjusted_probe_p : ndarray of shape (n_track_probes,) or None
        With all factors removed, if one follows the exposure. A probe of a locus with no row may have 1.
    """

    calls: Calls
    probe_p: np.ndarray
    effects: EffectModel
    factors: np.ndarray
    factor_summary: pd.DataFrame
    details: dict[str, object]
    adjusted_probe_p: np.ndarray | None

    @property
    def n_factors(self) -> int:
        """How many were adjusted for."""
        return int(self.factor_summary["adjusted"].sum())


def find(cohort: Cohort, track: Track, model: LinearModel, options: ScanOptions) -> Iterator[Found]:
    """Yield the scan that was asked for, and then one without hidden factors, from the same pilot."""
    measurement = detect_measurement(cohort, kind=options.kind)
    full_scale = _FULL_SCALES.get(measurement.scale) if counts_reads(cohort.coverage) else None
    if full_scale is None:
        return _scan_array(cohort, track, model, options, measurement)
    return _scan_reads(cohort, track, model, options, full_scale)


def _scan_array(
    cohort: Cohort, track: Track, model: LinearModel, options: ScanOptions, measurement: Measurement
) -> Iterator[Found]:
    probes = cohort.columns(track.columns)
    usual_gap = np.inf if measurement.is_copy_number else _METHYLATION_GAP_BP
    max_gap = usual_gap if isinstance(options.max_gap, str) else options.max_gap
    offsets = locus_offsets(track, max_gap)

    pilot = Pilot.of(probes, offsets, model, measurement.scale)
    count = options.factors if isinstance(options.factors, int | np.integer) else None
    hidden = HiddenFactors.of(pilot, model, count or None)
    # The components of copy number are its large gains and losses, which are what is looked for.
    is_wanted = count != 0 and not (measurement.is_copy_number and options.factors == "auto")
    for is_used in (is_wanted, False):
        factors, adjusted = hidden, np.full(len(hidden.summary), is_used)
        tests = whole = LocusTests.of(
            pilot, model, measurement.scale, factors, adjusted, is_used and count is None
        )
        if is_used and options.factors == "auto":
            tests, factors, adjusted = choose_adjustment(
                Adjustment(whole, factors, adjusted), pilot, probes, offsets
            )
        evidence = tests.run(probes, offsets, options.n_jobs, options.progress)
        if np.isnan(evidence.locus_p).all():
            raise InputError(
                "No probe can be tested: each is constant or missing in too many samples.",
                "Check the matrix.",
            )
        calls, loci, shares = call_regions(evidence, offsets, track, max_gap)
        rows = options.reported(calls)
        calls, probe_p = calls.take(rows), None
        if is_used and not adjusted.all() and len(rows):
            members, within = chosen_loci(offsets, loci[rows])
            adjusted_evidence = whole.run(probes[members], within, options.n_jobs, None)
            calls = calls._replace(q_adjusted=weighted_q_values(adjusted_evidence.locus_p, shares[rows]))
            probe_p = np.where(np.isnan(evidence.probe_p), np.nan, 1)
            probe_p[members] = adjusted_evidence.probe_p

        known = orthonormal(np.hstack([model.nuisance, factors.scores[:, adjusted]]))
        shown = slice(None if is_used else 0)
        yield Found(
            calls,
            evidence.probe_p,
            EffectModel(model, known, tests.values.projection.scales.astype(np.float64) ** -2),
            factors.scores[:, shown],
            factors.summary.assign(adjusted=adjusted)[shown],
            {
                "n_loci": int(np.isfinite(evidence.locus_p).sum()),
                "scale": measurement.scale,
                "max_gap": max_gap,
            },
            probe_p,
        )


def _scan_reads(
    cohort: Cohort, track: Track, model: LinearModel, options: ScanOptions, full_scale: float
) -> Iterator[Found]:
    sites, max_gap = (
        cohort.columns(track.columns),
        _READS_GAP_BP if options.max_gap == "auto" else options.max_gap,
    )
    offsets = read_loci(track, float(max_gap))
    pilot = ReadPilot.of(sites, offsets, model, full_scale)
    count = options.factors if isinstance(options.factors, int | np.integer) else None
    is_used = count != 0 and (options.factors != "auto" or model.df >= _FEWEST_DF_FOR_READ_FACTORS)
    hidden = HiddenFactors.of(pilot.for_factors(), model, count) if is_used else HiddenFactors.none(model)

    def run(scores: np.ndarray) -> tuple[WindowSearch, Calls, np.ndarray]:
        search = pilot.search(
            orthonormal(np.hstack([model.nuisance, scores])), len(sites), options.min_regions
        )
        real, null, site_p = search.run(sites, offsets, options.n_jobs, options.progress)
        return search, weigh_against_nulls(real, null, search.designs.shape, offsets), site_p

    for factors in (hidden, HiddenFactors.none(model)):
        adjusted = factors.to_adjust(options.factors)
        search, calls, site_p = run(factors.scores[:, adjusted])
        if np.isnan(site_p).all():
            raise InputError(
                "No site can be tested: each is constant or covered in too few samples.", "Check the files."
            )
        calls, adjusted_p = calls.take(options.reported(calls)), None
        if not adjusted.all():
            _, surviving, adjusted_p = run(factors.scores)
            calls = calls._replace(q_adjusted=best_overlapping_q(calls, surviving))
        scale = next(name for name, full in _FULL_SCALES.items() if full == full_scale)
        n_loci = int(np.count_nonzero(np.diff(offsets) >= search.fewest_sites))
        details = {"n_loci": n_loci, "scale": scale, "max_gap": max_gap}
        yield Found(
            calls,
            site_p,
            EffectModel(model, search.nuisance, search.variances, full_scale),
            factors.scores,
            factors.summary.assign(adjusted=adjusted),
            details | {"fdr": "relabelling", "n_relabellings": len(search.designs) - 1},
            adjusted_p,
        )
