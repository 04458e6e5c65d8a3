"""Why SpaCC's regions find no more than single probes in real methylation: each cause removed in turn."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Bunch

from benchmarks import harness
from benchmarks.rivals.ld_blocks import neighbour_correlations
from benchmarks.studies.combining import q_values
from benchmarks.studies.discoveries import block_view, calls_of
from benchmarks.studies.planted import p_values, planted
from benchmarks.studies.remedies import Calls, shortlist
from benchmarks.studies.repeats import summarise
from skregion import RegionAggregator, SpaCC


def measure(quick: bool) -> Iterator[dict[str, Any]]:
    for kind in ("regional", "any", "phenotype"):
        records = [
            {"targets": kind, "method": method} | block_view(calls, data.blocks, data.affected)
            for data in planted("tcga_brca_chr1", kind, 2 if quick else 80)
            for method, calls in _calls(data)
        ]
        yield from summarise(records, digits=2, gain=("found", "probe-wise"))


def _calls(data: Bunch) -> Calls:
    spacc = SpaCC(data.probes).fit(data.X)
    yield from shortlist(spacc, data, partial(p_values, data=data))
    for method, finder in _other_regions(spacc, data).items():
        yield method, calls_of(finder.labels_, q_values(p_values(finder, data)))
    yield "size weights", calls_of(spacc.labels_, q_values(p_values(spacc, data), spacc.n_probes_))
    if len(data.targets):
        yield from _told_the_targets(spacc, data)


def _other_regions(spacc: SpaCC, data: Bunch) -> dict[str, RegionAggregator]:
    X, probes = data.X, data.probes
    split = np.append(0, np.cumsum((np.diff(spacc.labels_) > 0) | (neighbour_correlations(X) < 0.3)))
    partitions = {
        "center=True": SpaCC(probes, center=True).fit(X).labels_,
        "standardised probes": SpaCC(probes).fit((X - X.mean()) / X.std()).labels_,
        "ranked probes": SpaCC(probes).fit(X.rank()).labels_,
        "split where r < 0.3": split,
    }
    finders = {method: RegionAggregator(labels, probes).fit(X) for method, labels in partitions.items()}
    return finders | {'pooling="pca"': RegionAggregator(spacc.labels_, probes, pooling="pca").fit(X)}


def _told_the_targets(spacc: SpaCC, data: Bunch) -> Calls:
    """Yield two analyses that need the truth, and so explain but cannot be used."""
    of_probes = p_values(RegionAggregator(probes=data.probes).fit(data.X), data)
    undiluted, targets = p_values(spacc, data).copy(), data.X.columns.get_indexer(data.targets)
    undiluted[spacc.labels_[targets]] = of_probes[targets]
    yield "SpaCC with the target's own p-value", calls_of(spacc.labels_, q_values(undiluted))

    # Benjamini-Hochberg relaxes with each hit, and a target's correlated neighbours are further hits.
    runner_up = pd.Series(of_probes).groupby(data.blocks).rank(method="first") > 1
    one_hit = np.where(runner_up & np.isin(data.blocks, data.affected), 1, of_probes)
    yield "probe-wise with one hit a target", calls_of(np.arange(len(one_hit)), q_values(one_hit))


if __name__ == "__main__":
    harness.run(measure, __doc__)
