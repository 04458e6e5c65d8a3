"""The report of ``skregion find`` for copy number."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from skregion._utils.words import count
from skregion.base import RegionTransformer
from skregion.cohort import SampleRuns
from skregion.plot import CopyNumberDisplay, FrequencyDisplay, RegionDisplay
from skregion.plot._groups import rows_of_samples
from skregion.plot._window import Window
from skregion.report._figures import WIDE, Figures
from skregion.report._page import listed, write_page
from skregion.report._study import Study

_N_PROFILES = 3
_N_PEAKS_LISTED = {"focal": 30, "broad": 20}


@dataclass
class CopyNumberEvents:
    """Each sample's segmented `profiles`, with their `calls` at `threshold` and the `peaks` that recur."""

    profiles: SampleRuns
    calls: pd.DataFrame
    threshold: float
    fdr: float
    peaks: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=["kind", "scale", "score", "q_value"])
    )

    @property
    def significant(self) -> pd.DataFrame:
        return self.peaks[self.peaks["q_value"] <= self.fdr]

    def __str__(self) -> str:
        segments = f"{count(len(self.calls), 'segment')} in {count(self.profiles.n_samples, 'sample')}."
        if self.profiles.n_samples == 1:
            return segments
        n_gains, n_losses = ((self.significant["kind"] == kind).sum() for kind in ("gain", "loss"))
        return f"{segments} Recurrent at FDR {100 * self.fdr:g}%: {n_gains:,} gained, {n_losses:,} lost."


def write_copy_number_report(
    folder: Path, study: Study, finder: RegionTransformer, regions: pd.DataFrame, events: CopyNumberEvents
) -> None:
    """Write ``report.html`` and its figures; `regions` has each region's size and annotation."""
    cohort, peaks, figures = study.cohort, events.significant, Figures(folder)
    figures.draw_tuning(finder)
    if "genes" in peaks:
        peaks = peaks.assign(label=[listed(genes, 2, "…") or None for genes in peaks["genes"]])
    with figures.draw("frequency", (WIDE, 4.4)) as ax:
        FrequencyDisplay.from_cohort(
            events.profiles, peaks if len(peaks) else None, threshold=events.threshold, fdr=events.fdr, ax=ax
        )
    with figures.draw("heatmap", (WIDE, 1 + 0.16 * np.clip(len(cohort), 6, 28)), fit_labels=True) as ax:
        CopyNumberDisplay.from_cohort(events.profiles, ax=ax)
    n_profiles = 0 if cohort.segmented else min(len(cohort), _N_PROFILES)
    for row in range(n_profiles):
        with figures.draw(f"profile_{row + 1}", (WIDE, 2.2)) as ax:
            RegionDisplay(Window.of(finder, None), cohort.values, rows_of_samples(cohort, [row])).plot(ax)
            ax.set_ylabel(study.measurement.scale)
    ranked = peaks.sort_values(["q_value", "score"], ascending=[True, False])
    write_page(
        folder,
        "copy_number.html",
        study,
        figures,
        regions,
        n_regions=len(regions),
        events=events,
        peaks={scale: ranked[ranked["scale"] == scale] for scale in _N_PEAKS_LISTED},
        n_listed=_N_PEAKS_LISTED,
        n_profiles=n_profiles,
    )
