"""Targets found in the A-clustering paper's resampling simulation on tcga_brca_chr1, at an FDR of 0.05."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Bunch

from benchmarks import harness
from benchmarks.real_data import load
from skregion import AClust, RegionAggregator
from skregion.association import gee_scan, select_regions
from skregion.base import RegionTransformer
from skregion.datasets import make_resampled


def discoveries(finder: RegionTransformer, study: Bunch, inference: str) -> tuple[int, float]:
    """Return the number of targets in a selected region, and the share of those regions in other blocks."""
    selected = select_regions(gee_scan(finder, study.X, study.samples, "group", inference=inference))
    names = pd.Series(np.append(finder.get_feature_names_out(), "")[finder.labels_], study.X.columns)
    affected = names[study.blocks.isin(study.blocks[study.targets])]
    false = (~selected.index.isin(affected)).sum()
    return names[study.targets].isin(selected.index).sum(), false / max(len(selected), 1)


def measure(quick: bool) -> Iterator[dict[str, Any]]:
    cohort = load("tcga_brca_chr1")
    for min_correlation, n_runs in [(0.7, 20)] if quick else [(0.5, 100), (0.7, 200), (0.8, 100)]:
        runs = []
        for seed in range(n_runs):
            study = make_resampled(
                cohort.X, cohort.probes, min_correlation=min_correlation, random_state=seed
            )
            finders = [finder(probes=study.probes).fit(study.X) for finder in (AClust, RegionAggregator)]
            runs.append(
                [[discoveries(finder, study, mode) for finder in finders] for mode in ("calibrated", "paper")]
            )
        for mode, (regions, probes) in zip(("calibrated", "paper"), np.mean(runs, axis=0), strict=True):
            yield {
                "neighbours' correlation": min_correlation,
                "inference": mode,
                "AClust, of 5": regions[0],
                "probe-wise, of 5": probes[0],
                "ratio": regions[0] / probes[0],
                "goal": 1.5 if mode == "calibrated" else None,
                "AClust FDR": regions[1],
                "probe-wise FDR": probes[1],
            }


if __name__ == "__main__":
    harness.run(measure, __doc__)
