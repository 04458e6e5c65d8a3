"""Ways to give SpaCC's regions more power without looking at the phenotype."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from sklearn.utils import Bunch

from benchmarks.studies.combining import cauchy_combination, coherence, q_values
from benchmarks.studies.discoveries import calls_of
from skregion import AClust, RegionAggregator, SpaCC
from skregion.base import RegionTransformer

Calls: TypeAlias = Iterator[tuple[str, np.ndarray]]
Test: TypeAlias = Callable[[RegionTransformer], np.ndarray]


def shortlist(spacc: SpaCC, data: Bunch, test: Test) -> Calls:
    """Yield the calls of the baselines and the best remedies. `test` gives a fitted finder's p-values."""
    sites = RegionAggregator(probes=data.probes).fit(data.X)
    finer, finest = (
        SpaCC(data.probes, gamma=spacc.gamma_, threshold=share * spacc.threshold_).fit(data.X)
        for share in (0.5, 0)
    )
    aclust = AClust(data.probes).fit(data.X)
    of_probes, of_means, labels = test(sites), test(spacc), spacc.labels_
    weights, combined = coherence(data.X, labels), cauchy_combination(of_probes, labels)
    yield "probe-wise", calls_of(sites.labels_, q_values(of_probes))
    yield "SpaCC", calls_of(labels, q_values(of_means))
    yield "min_probes=2", calls_of(labels, q_values(of_means, spacc.n_probes_ > 1))
    yield "half the threshold", calls_of(finer.labels_, q_values(test(finer)))
    yield "threshold=0", calls_of(finest.labels_, q_values(test(finest)))
    yield "coherence weights", calls_of(labels, q_values(of_means, weights))
    yield "Cauchy", calls_of(labels, q_values(combined))
    yield "Cauchy, coherence weights", calls_of(labels, q_values(combined, weights))
    yield "AClust, min_probes=2", calls_of(aclust.labels_, q_values(test(aclust), aclust.n_probes_ > 1))
