"""Gains and losses that recur in a cohort more than chance allows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from skregion._utils.parameters import check_number
from skregion.association._recurrence_null import RotationNull
from skregion.cohort import Cohort
from skregion.cohort._sample_runs import CALL_THRESHOLD, SampleRuns, looks_segmented, pile_up
from skregion.exceptions import DesignError, InputError
from skregion.finders import SpaCC
from skregion.genome import COLUMN_AXIS, ProbesLike, ProbeTable, Track

# Heights count in steps of this many log2 units, and only up to the cap, so that no one sample makes a peak.
_STEP, _CAP = 0.05, 2.0
_BASELINE_POINTS = np.linspace(-1, 1, 41)
_LONGEST_FOCAL_SHARE = 1 / 4
# A peak this many focal lengths wide is broad, however few markers it has.
_SPARSEST = 3
_DENSE_SPACING_BP, _FEWEST_DENSE_MARKERS = 100_000, 4
# Gains and losses, focal and broad.
_N_SEARCHES = 4
_MOST_CHANCE_PEAKS, _LARGEST_P = 25, 0.05
_COLUMNS = {
    **{"chrom": object, "start": int, "end": int, "kind": object, "scale": object, "peak_start": int},
    **{
        "peak_end": int,
        "frequency": float,
        "n_samples": int,
        "score": float,
        "p_value": float,
        "q_value": float,
    },
}


def recurrence_scan(
    X: Any,
    probes: ProbesLike | None = None,
    *,
    threshold: float = CALL_THRESHOLD,
    focal_length: float = 10e6,
    min_markers: int | str = "auto",
    max_q: float = 0.05,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Find the gains and losses that more samples share than chance allows.

    Each sample is split into broad events and the focal ones that stand out from them. As in GISTIC, a place
    scores by both how many samples have an event there and how high it is. The null rotates each sample's
    genome at random, which keeps its own segments, and is computed exactly. A focal peak near the end of a
    chromosome must also stand out from the other ends. Once a peak is found, the events that cover it are set
    aside before the next is sought.

    Parameters
    ----------
    X : Cohort, SampleRuns, or array-like of shape (n_samples, n_probes)
        Log2 ratios. Unless they are segmented already, ``SpaCC(decay="cnv")`` segments them first.
    probes : ProbeTable or DataFrame, optional
        Not needed for a Cohort that has its own. With none, column order stands for position.
    threshold : float, default=0.2
        A gain lies above this, and a loss below its negative.
    focal_length : float, default=10e6
        Events shorter than this many base pairs, at the mean spacing of the markers, are focal. It is at most
        a quarter of the genome that the probes span.
    min_markers : int or "auto", default="auto"
        Events on fewer markers are ignored: on a dense array most are faults of the probes, which recur.
        "auto" is 4 if markers lie under 100 kb apart on average, and otherwise 1.
    max_q : float, default=0.05
        Peaks with a larger q-value are left out.
    n_jobs : int, optional
        Number of threads for segmenting.

    Returns
    -------
    DataFrame
        A row a peak, in genome order. A focal event may lie inside a broad one.

        - ``chrom``, ``start``, ``end``: where its events add up to at least half of their highest score.
        - ``kind``, ``scale``: "gain" or "loss", and "focal" or "broad".
        - ``peak_start``, ``peak_end``: where that score is within a standard error of its top.
        - ``frequency``: the share of samples with a gain or loss at the top, of whatever length.
        - ``n_samples``, ``score``: how many have an event of this scale there, and the cohort's mean height.
        - ``p_value``: the chance of that score at one place.
        - ``q_value``: the false discovery rate over the peaks of both kinds and scales.

    References
    ----------
    Beroukhim R et al. (2007). Assessing the significance of chromosomal aberrations in cancer: methodology
    and application to glioma. PNAS 104(50): 20007-20012.

    Walter V, Nobel AB, Wright FA (2011). DiNAMIC: a method to identify recurrent DNA copy number aberrations
    in tumors. Bioinformatics 27(5): 678-685.

    Examples
    --------
    >>> X = np.zeros((10, 1000))
    >>> X[:6, 400:420] = 1
    >>> peaks = recurrence_scan(X, ProbeTable("7", 100_000 * np.arange(1, 1001)))
    >>> peaks[["chrom", "start", "end", "kind", "scale", "frequency"]]
      chrom     start       end  kind  scale  frequency
    0  chr7  40100000  42000000  gain  focal        0.6
    """
    check_number("threshold", threshold)
    check_number("focal_length", focal_length, 1)
    check_number("min_markers", min_markers, 1, integer=True, words=["auto"])
    check_number("max_q", max_q, 0, 1)
    given = SampleRuns.of(X, probes) if isinstance(X, SampleRuns) else Cohort.of(X, probes)
    if (len(given) if isinstance(given, Cohort) else given.n_samples) < 2:
        raise DesignError("Nothing can recur in one sample.", "Give two samples or more.")
    runs = SampleRuns.of(_as_segmented(given, n_jobs)) if isinstance(given, Cohort) else given
    runs.refuse_other_scales()
    n_markers, span = runs.n_markers, _span(runs)
    if min_markers == "auto":
        is_dense = span * runs.n_samples / max(n_markers.sum(), 1) < _DENSE_SPACING_BP
        min_markers = _FEWEST_DENSE_MARKERS if is_dense else 1
    focal_length = min(focal_length, _LONGEST_FOCAL_SHARE * span)
    runs, along = _bridged(runs), np.append(0, np.cumsum(runs.markers)) / runs.markers.sum()
    values, shares = np.nan_to_num(runs.value), along[runs.stop] - along[runs.first]
    baseline = _baseline(runs, values, along, focal_length / span)

    rows = []
    for kind, sign in ("gain", 1), ("loss", -1):
        broad = np.maximum(sign * baseline, 0)
        for is_broad, heights in (False, sign * values - broad), (True, broad):
            levels = np.rint(np.clip(heights, _STEP, _CAP) / _STEP).astype(int) * (heights > threshold)
            # An event is an unbroken series of raised runs.
            event = np.cumsum((levels == 0) | np.isin(runs.first, runs.chromosomes))
            levels[np.bincount(event, n_markers * (levels > 0))[event] < min_markers] = 0
            samples = ((levels[own], shares[own]) for own in runs.by_sample())
            null = RotationNull.of(samples, len(runs.chromosomes) - 1)
            peaks = list(_peaks(runs, levels, event, sign * values > threshold, null))
            if not is_broad:
                near_ends = [
                    peak for peak in peaks if _from_end(runs, along, peak["top"]) < focal_length / span
                ]
                _judge_against_other_ends(near_ends, runs, levels)
            for peak in peaks:
                scale = "broad" if is_broad or peak["length"] > _SPARSEST * focal_length else "focal"
                rows.append(peak | {"kind": kind, "scale": scale})
    table = _as_table(rows, runs.track.probes, max_q)
    table.attrs |= {"scan": "recurrence_scan", "n_samples": runs.n_samples, "threshold": threshold}
    return table


def _as_segmented(cohort: Cohort, n_jobs: int | None) -> Cohort:
    if cohort.probes is None:
        cohort = Cohort(cohort, ProbeTable(COLUMN_AXIS, np.arange(1, cohort.shape[1] + 1)))
    if cohort.segmented:
        return cohort
    track = Track.along(cohort.positions(), cohort.probe_means())
    if len(track) and looks_segmented(cohort.columns(track.columns)):
        return cohort
    if np.nanmin(cohort.values) >= 0:
        raise InputError(
            "These are not log2 ratios: they vary from probe to probe, but none is below 0.",
            "Take log2 of copy ratios, or of copy numbers divided by 2. For methylation, use dmr_scan.",
        )
    return SpaCC(decay="cnv", n_jobs=n_jobs).fit(cohort).segment(cohort)


def _bridged(runs: SampleRuns) -> SampleRuns:
    """Give a gap inside a chromosome as much of a gain or loss as both of its sides have."""
    values = runs.value.astype(np.float64)
    inner = ~np.isin(runs.first, runs.chromosomes) & ~np.isin(runs.stop, runs.chromosomes)
    gaps = np.flatnonzero(np.isnan(values) & inner)
    values[gaps] = np.median([values[gaps - 1], values[gaps + 1], np.zeros(len(gaps))], axis=0)
    return replace(runs, value=values)


def _span(runs: SampleRuns) -> float:
    probes, columns, offsets = runs.track.probes, runs.track.columns, runs.chromosomes
    return float(np.sum(probes.end[columns[offsets[1:] - 1]] - probes.position[columns[offsets[:-1]]] + 1))


def _baseline(runs: SampleRuns, values: np.ndarray, along: np.ndarray, reach: float) -> np.ndarray:
    """Return the sample's median value within `reach` of each run's middle; no shorter event moves it.

    The genome counts as one circle, as in the null. Were each chromosome taken alone, the stubs of long
    events would gather at its ends as focal ones.
    """
    baseline = np.empty(len(values))
    for own in runs.by_sample():
        starts = along[runs.first[own]]
        points = ((starts + along[runs.stop[own]])[:, None] / 2 + reach * _BASELINE_POINTS) % 1
        baseline[own] = np.median(values[own][np.searchsorted(starts, points, "right") - 1], axis=1)
    return baseline


def _judge_against_other_ends(peaks: list[dict[str, Any]], runs: SampleRuns, levels: np.ndarray) -> None:
    if not peaks:  # The null takes a convolution for every sample.
        return
    null, n_ends = _null_at_ends(runs, levels), 2 * (len(runs.chromosomes) - 1)
    for peak in peaks:
        p_value = null.at(peak["total"])[0]
        peak["p_value"] = max(peak["p_value"], p_value)
        peak["expected"] += n_ends * p_value


def _null_at_ends(runs: SampleRuns, levels: np.ndarray) -> RotationNull:
    """Let each sample's chromosome ends trade places. An end cuts events short, so more of them are focal."""
    (seen,) = np.nonzero(~np.isnan(runs.value))
    chromosome = np.searchsorted(runs.chromosomes, runs.first[seen], "right")
    starts = np.flatnonzero(np.diff(runs.sample[seen] * len(runs.chromosomes) + chromosome, prepend=-1))
    ends = np.sort(seen[np.concatenate([starts, np.append(starts[1:], len(seen)) - 1])])
    by_sample = np.split(levels[ends], np.flatnonzero(np.diff(runs.sample[ends])) + 1)
    return RotationNull.of(((own, np.full(len(own), 1 / len(own))) for own in by_sample), 0)


def _from_end(runs: SampleRuns, along: np.ndarray, place: int) -> float:
    """Return the share of the markers that lie between a place and the nearest end of a chromosome."""
    return float(np.abs(along[runs.chromosomes] - along[place]).min())


def _peaks(
    runs: SampleRuns, levels: np.ndarray, event: np.ndarray, is_called: np.ndarray, null: RotationNull
) -> Iterator[dict[str, Any]]:
    """Yield each chromosome's highest place, set aside the events that cover it, and look again."""
    offsets = runs.chromosomes
    chromosome = np.searchsorted(offsets, runs.first, "right") - 1
    by_chromosome = np.argsort(chromosome, kind="stable")
    for number, here in enumerate(np.split(by_chromosome, np.cumsum(np.bincount(chromosome))[:-1])):
        origin, length = offsets[number], offsets[number + 1] - offsets[number]
        first, stop, level = runs.first[here] - origin, runs.stop[here] - origin, levels[here]
        is_taken = np.zeros(length, bool)
        while level.any():
            scores = pile_up(first, stop, level, length)
            top = int(scores.argmax())
            p_value, expected = null.at(int(scores[top]))
            if p_value > _LARGEST_P or expected > _MOST_CHANCE_PEAKS:
                break
            at_top = (first <= top) & (top < stop)
            carried = np.isin(event[here], event[here[at_top & (level > 0)]])
            profile = pile_up(first[carried], stop[carried], level[carried], length)
            heights, level = level[at_top], np.where(carried, 0, level)
            if is_taken[top]:  # The other pieces of a shattered amplicon are no second peak.
                continue
            half = scores[top] / 2
            extent = _around(top, profile >= half)
            peak = _around(top, profile >= max(scores[top] - np.linalg.norm(heights), half))
            is_taken[extent[0] : extent[1] + 1] = True
            columns = runs.track.columns[origin + np.array([*extent, *peak])]
            yield {
                "columns": columns,
                "top": origin + top,
                "total": int(scores[top]),
                "length": runs.track.probes.end[columns[1]] - runs.track.probes.position[columns[0]],
                "frequency": is_called[here[at_top]].sum() / np.isfinite(runs.value[here[at_top]]).sum(),
                "n_samples": np.count_nonzero(heights),
                "score": scores[top] * _STEP / runs.n_samples,
                "p_value": p_value,
                "expected": expected,
            }


def _around(place: int, is_high: np.ndarray) -> tuple[int, int]:
    """Return the first and last probe of the high stretch that holds `place`."""
    low = np.concatenate([[-1], np.flatnonzero(~is_high), [len(is_high)]])
    after = np.searchsorted(low, place)
    return low[after - 1] + 1, low[after] - 1


def _as_table(rows: list[dict[str, Any]], probes: ProbeTable, max_q: float) -> pd.DataFrame:
    rows = sorted(rows, key=lambda row: row["expected"])
    table = pd.DataFrame(rows, columns=[*_COLUMNS, "expected"])
    first, last, peak_first, peak_last = np.array([row["columns"] for row in rows], int).reshape(-1, 4).T
    table["chrom"] = probes.chrom[first]
    table["start"], table["end"] = probes.position[first], probes.end[last]
    table["peak_start"], table["peak_end"] = probes.position[peak_first], probes.end[peak_last]
    # The peaks that chance would give at each height, over those that were found.
    rates = _N_SEARCHES * table.pop("expected").to_numpy(float) / np.arange(1, len(table) + 1)
    table["q_value"] = np.clip(np.minimum.accumulate(rates[::-1])[::-1], table["p_value"].to_numpy(float), 1)
    table = table.astype(_COLUMNS).iloc[np.lexsort((table["end"], table["start"], probes.chrom_codes[first]))]
    table = table[table["q_value"] <= max_q].reset_index(drop=True)
    table.attrs = {} if probes.build is None else {"build": probes.build}
    return table
