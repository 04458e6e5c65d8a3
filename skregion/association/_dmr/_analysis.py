"""The stages of the scan, in a row."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtri

from skregion._stats.fdr import weighted_q_values
from skregion._stats.weighted import orthonormal
from skregion._utils.parallel import one_blas_thread
from skregion._utils.parameters import check_number
from skregion.association._dmr._adjustment import Adjustment, choose_adjustment
from skregion.association._dmr._calls import call_regions
from skregion.association._dmr._effects import EffectModel
from skregion.association._dmr._evidence import LocusTests
from skregion.association._dmr._factors import HiddenFactors, Pilot
from skregion.association._dmr._loci import Calls, chosen_loci, locus_offsets, runs
from skregion.association._dmr._model import LinearModel
from skregion.association._dmr._reads.false_calls import best_overlapping_q, weigh_against_nulls
from skregion.association._dmr._reads.pilot import ReadPilot
from skregion.association._dmr._reads.pooling import read_loci
from skregion.association._dmr._reads.search import WindowSearch
from skregion.association._dmr._results import DMRAnalysis
from skregion.cohort import Cohort, Measurement, detect_measurement
from skregion.cohort._columns import counts_reads
from skregion.exceptions import ConfoundingWarning, InputError
from skregion.genome import ProbeTable, Regions, Track
from skregion.genome._chromosomes import UNPLACED

_METHYLATION_GAP_BP = 1000
_READS_GAP_BP = 500
_FULL_SCALES = {"Methylated fraction": 1, "Percent methylated": 100}
# In a smaller study of reads, a factor costs more than it gains.
_FEWEST_DF_FOR_READ_FACTORS = 12
_ALWAYS_KEPT_Q = 0.25
_FACTORS_NAMED = 3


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


@one_blas_thread()
def analyse(cohort: Cohort, model: LinearModel, options: ScanOptions) -> DMRAnalysis:
    track = _track_of(cohort)
    findings = next(find(cohort, track, model, options))
    if options.factors == "auto" and findings.factor_summary["tracks_exposure"].any():
        warnings.warn(_confounding(findings.factor_summary, model.description["exposure"]), stacklevel=3)
        if (calls := findings.calls).q_adjusted is None:
            findings = findings._replace(
                calls=calls._replace(q_adjusted=calls.q_value), adjusted_probe_p=findings.probe_p
            )
    return _tabulate(cohort, track, model, findings, options)


def find(cohort: Cohort, track: Track, model: LinearModel, options: ScanOptions) -> Iterator[Found]:
    """Yield the scan that was asked for, and then one without hidden factors, from the same pilot."""
    measurement = detect_measurement(cohort, kind=options.kind)
    full_scale = _FULL_SCALES.get(measurement.scale) if counts_reads(cohort.coverage) else None
    if full_scale is None:
        return _scan_array(cohort, track, model, options, measurement)
    return _scan_reads(cohort, track, model, options, full_scale)


def _track_of(cohort: Cohort) -> Track:
    probes = cohort.probes
    if probes is None:
        probes = ProbeTable("columns", np.arange(1, cohort.shape[1] + 1), cohort.probe_ids)
    track = Track.along(probes, cohort.probe_means(), has_positions=cohort.probes is not None)
    if len(track) == 0:
        raise InputError("No probe has both a position and a value.", "Check the matrix and the probe table.")
    return track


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


def _confounding(factors: pd.DataFrame, exposure: str) -> ConfoundingWarning:
    tracking = factors[factors["tracks_exposure"]]
    closest = tracking["correlation"].nlargest(_FACTORS_NAMED)
    listed = ", ".join(f"{name} (r = {correlation:.2f})" for name, correlation in closest.items())
    listed += f" and {len(tracking) - len(closest)} more" * (len(tracking) > len(closest))
    problem = f"Hidden factors follow {exposure!r}: {listed}."
    if tracking["adjusted"].all():
        advice = "If they are part of the effect, that has cost hits: compare with {}."
        return ConfoundingWarning(
            f"{problem} They were adjusted for, since that may be chance or a batch.",
            advice.format("factors=0"),
            command_remedy=advice.format("--factors 0"),
            subject=exposure,
        )
    if leaning := int((~factors["adjusted"] & ~factors["tracks_exposure"]).sum()):
        problem += f" {leaning} more lean{'s' * (leaning == 1)} its way."
    advice = "Column survives_adjustment marks the hits that hold without them. To remove a batch, {}."
    return ConfoundingWarning(
        f"{problem} They may be a batch or a real effect on much of the genome, and were left in.",
        advice.format('pass factors="all"'),
        command_remedy=advice.format("give --factors all"),
        subject=exposure,
    )


def _tabulate(
    cohort: Cohort, track: Track, model: LinearModel, findings: Found, options: ScanOptions
) -> DMRAnalysis:
    calls, summary = findings.calls, findings.factor_summary
    regions = Regions.spanning(track.probes, track.columns[calls.first], track.columns[calls.last]).to_frame()
    regions = regions.assign(**findings.effects.table(cohort.columns(track.columns), calls, options.n_jobs))
    tested = findings.probe_p[~np.isnan(findings.probe_p)]
    regions.attrs = {
        "scan": "dmr_scan",
        "contrast": "; ".join(model.contrasts),
        "fdr": "bh",
        **model.description,
        **findings.details,
        **({} if track.probes.build is None else {"build": track.probes.build}),
        "n_probes_tested": len(tested),
        "inflation": float(chdtri(1, np.median(tested)) / chdtri(1, 0.5)),
        "factors": options.factors,
        "n_factors": findings.n_factors,
        "confounded_factors": summary.index[summary["tracks_exposure"]].tolist(),
    }
    labels, sizes = np.full(cohort.shape[1], -1), calls.last - calls.first + 1
    labels[track.columns[runs(calls.first, sizes)]] = np.repeat(np.arange(len(sizes)), sizes)
    order = np.argsort(model.rows)
    scores = np.repeat(findings.factors, model.repeats, axis=0)[order]
    ids = pd.RangeIndex(len(cohort)) if cohort.sample_ids is None else cohort.sample_ids
    factors = pd.DataFrame(scores, ids[model.rows[order]], summary.index)
    left_out = _left_out(cohort, track, findings.probe_p)
    return DMRAnalysis(
        regions,
        labels,
        factors,
        summary,
        left_out,
        cohort,
        track,
        findings.effects,
        findings.probe_p,
        findings.adjusted_probe_p,
        options.n_jobs,
    )


def _left_out(cohort: Cohort, track: Track, probe_p: np.ndarray) -> dict[str, np.ndarray]:
    unplaced = track.probes.chrom_codes == UNPLACED
    reasons = {
        "not in the probe table": cohort.unlisted,
        "no position": np.setdiff1d(np.flatnonzero(unplaced), cohort.unlisted),
        "never observed": np.flatnonzero(np.isnan(track.means) & ~unplaced),
        "constant or too few samples": np.sort(track.columns[np.isnan(probe_p)]),
    }
    return {reason: columns for reason, columns in reasons.items() if len(columns)}
