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
    for method, finder, *evidence in [
        ("probe-wise", sites, of_probes),
        ("SpaCC", spacc, of_means),
        ("min_probes=2", spacc, of_means, spacc.n_probes_ > 1),
        ("half the threshold", finer, test(finer)),
        ("threshold=0", finest, test(finest)),
        ("coherence weights", spacc, of_means, weights),
        ("Cauchy", spacc, combined),
        ("Cauchy, coherence weights", spacc, combined, weights),
        ("AClust, min_probes=2", aclust, test(aclust), aclust.n_probes_ > 1),
    ]:
        yield method, calls_of(finder.labels_, q_values(*evidence))
