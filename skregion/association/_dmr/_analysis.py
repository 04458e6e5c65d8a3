"""From what the scan found to the tables and the warning that the user gets."""

import warnings

import numpy as np
import pandas as pd
from scipy.special import chdtri

from skregion._utils.parallel import one_blas_thread
from skregion.association._dmr._findings import Found, ScanOptions, find
from skregion.association._dmr._loci import runs
from skregion.association._dmr._model import LinearModel
from skregion.association._dmr._results import DMRAnalysis
from skregion.cohort import Cohort
from skregion.exceptions import ConfoundingWarning, InputError
from skregion.genome import ProbeTable, Regions, Track
from skregion.genome._chromosomes import UNPLACED

_FACTORS_NAMED = 3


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


def _track_of(cohort: Cohort) -> Track:
    probes = cohort.probes
    if probes is None:
        probes = ProbeTable("columns", np.arange(1, cohort.shape[1] + 1), cohort.probe_ids)
    track = Track.along(probes, cohort.probe_means(), has_positions=cohort.probes is not None)
    if len(track) == 0:
        raise InputError("No probe has both a position and a value.", "Check the matrix and the probe table.")
    return track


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
