"""What ``skregion find`` adds for copy number: each sample's segments, and the events that recur."""

from argparse import Namespace
from pathlib import Path

import pandas as pd

from skregion.association import recurrence_scan
from skregion.base import RegionTransformer
from skregion.cli._console import Console
from skregion.cohort._sample_runs import CALL_THRESHOLD, SampleRuns
from skregion.finders import SpaCC, make_finder
from skregion.io import call_segments, write_seg, write_table, write_track
from skregion.report import CopyNumberEvents, Study


def describe_events(
    options: Namespace, study: Study, finder: RegionTransformer, folder: Path, console: Console
) -> CopyNumberEvents:
    """Write the segments, the calls and the peaks into `folder`."""
    threshold = CALL_THRESHOLD if options.call_threshold is None else options.call_threshold
    fdr = 0.05 if options.fdr is None else options.fdr
    profiles = study.segments or _segment(options, study, finder, console)
    write_seg(profiles, folder / "segments.seg")
    calls = call_segments(profiles, threshold=threshold)
    write_table(calls, folder / "calls.tsv")

    events = CopyNumberEvents(profiles, calls, threshold, fdr)
    study.settings["Calls"] = f"log2 ratio beyond {threshold:g} either way"
    if profiles.n_samples > 1:
        console.step("Looking for recurrent gains and losses")
        max_q = max(0.25, fdr)
        peaks = recurrence_scan(profiles, threshold=threshold, max_q=max_q)
        events.peaks = _with_genes_of_the_top(study, peaks)
        write_table(events.peaks, folder / "peaks.tsv")
        write_track(events.significant, folder / "peaks.bed")
    return events


def _segment(options: Namespace, study: Study, finder: RegionTransformer, console: Console) -> SampleRuns:
    # Segments at 1 may be ratios or log2 of copies, so they are refused below rather than converted.
    ratios = study.cohort if study.cohort.segmented else study.measurement.as_log_ratios(study.cohort)
    if ratios is not study.cohort:
        console.step(
            f"Taking each value as a {study.measurement.scale.lower()}, and calling on its log2 ratio"
        )
    cuts_each_sample = isinstance(finder, SpaCC) and finder.boundaries == "any" and finder.threshold != 0
    if ratios is not study.cohort or not cuts_each_sample:
        console.step("Segmenting each sample")
        finder = make_finder("spacc", "copy-number", n_jobs=options.jobs, verbose=console.verbose).fit(ratios)
    assert isinstance(finder, SpaCC)
    return SampleRuns.of(finder.segment(ratios))


def _with_genes_of_the_top(study: Study, peaks: pd.DataFrame) -> pd.DataFrame:
    """A broad event holds thousands of genes, so only those at a focal peak's top are listed."""
    tops = study.annotated(peaks.assign(start=peaks["peak_start"], end=peaks["peak_end"]))
    return peaks.assign(genes=tops["genes"].where(peaks["scale"] == "focal")) if "genes" in tops else peaks
