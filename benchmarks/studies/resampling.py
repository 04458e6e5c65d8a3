"""A-clustering's Tables 1 and 2: finding targets planted in real methylation by resampling."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from benchmarks import harness
from benchmarks.real_data import Cohort, load, tiled
from benchmarks.rivals.permutation_tests import bump_hunting
from benchmarks.studies.discoveries import block_view, calls_of, calls_of_scan
from benchmarks.studies.repeats import TUNING_SEED, best_settings, spell, summarise
from skregion import AClust, RegionAggregator
from skregion.association import gee_scan
from skregion.datasets import make_resampled

# The rows of the paper's Table 1, each with the threshold that it found best.
SETTINGS = [
    {"metric": metric, "linkage": linkage, "merge_distance": merge_distance, "threshold": threshold}
    for metric, linkage, merge_distance, threshold in [
        ("pearson", "average", 999, 0.15),
        ("pearson", "average", 0, 0.25),
        ("pearson", "complete", 999, 0.15),
        ("pearson", "complete", 0, 0.35),
        ("spearman", "average", 999, 0.2),
        ("spearman", "average", 0, 0.3),
        ("spearman", "complete", 999, 0.2),
        ("spearman", "complete", 0, 0.35),
    ]
]
_PAPER_MIN_PROBES = 3


def measure(quick: bool) -> Iterator[dict[str, Any]]:
    cohort = load("tcga_brca_chr1")
    bumps = _tune(list(_simulate(cohort, 5, range(TUNING_SEED, TUNING_SEED + (1 if quick else 15)))))
    for source, n_targets, repeats, settings in [
        (cohort, 5, 100, SETTINGS),
        (tiled(300, 12_000 if quick else 120_000), 10, 15, []),
    ]:
        case = {"study": f"{source.X.shape[1]:,} probes, {n_targets} targets"}
        records = []
        for data in _simulate(source, n_targets, range(2 if quick else repeats)):
            for method, calls in _calls(data, settings, bumps):
                scores = _scores(data, calls)
                records.append(
                    case | {"method": method} | scores | {"all found": scores["found"] == n_targets}
                )
        yield from summarise(records, gain=("found", "single sites"))
    yield {"bump hunting, tuned": spell(bumps)}


def _simulate(cohort: Cohort, n_targets: int, seeds: range) -> Iterator[Bunch]:
    return (make_resampled(cohort.X, cohort.probes, n_targets=n_targets, random_state=seed) for seed in seeds)


def _scores(data: Bunch, calls: np.ndarray) -> dict[str, float]:
    return block_view(calls, data.blocks.to_numpy(), data.blocks[data.targets].to_numpy())


def _hunt(data: Bunch, **settings: Any) -> np.ndarray:
    cases, rng = data.samples["group"] == "case", np.random.default_rng(0)
    return calls_of(*bump_hunting(data.X, cases, data.probes["position"], rng, **settings))


def _tune(trials: list[Bunch]) -> dict[str, Any]:
    return best_settings(
        lambda **settings: -sum(_scores(data, _hunt(data, **settings))["found"] for data in trials),
        quantile=[0.95, 0.975, 0.99, 0.995, 0.998, 0.999],
        min_probes=[1, 2, 3],
    )


def _calls(
    data: Bunch, settings: Iterable[dict[str, Any]], bumps: dict[str, Any]
) -> Iterator[tuple[str, np.ndarray]]:
    X, probes = data.X, data.probes
    sites, aclust = RegionAggregator(probes=probes).fit(X), AClust(probes).fit(X)
    scans = {
        "single sites": (sites, {}),
        "AClust": (aclust, {}),
        "AClust, min_probes=1": (aclust, {"min_probes": 1}),
        "AClust, min_probes=3": (aclust, {"min_probes": _PAPER_MIN_PROBES}),
        "single sites, paper's test": (sites, {"inference": "paper"}),
        "AClust, min_probes=3, paper's test": (
            aclust,
            {"min_probes": _PAPER_MIN_PROBES, "inference": "paper"},
        ),
    } | {spell(row): (AClust(probes, **row).fit(X), {"min_probes": _PAPER_MIN_PROBES}) for row in settings}
    for method, (finder, options) in scans.items():
        yield method, calls_of_scan(finder, gee_scan(finder, X, data.samples, "group", **options))
    yield "bump hunting, tuned", _hunt(data, **bumps)


if __name__ == "__main__":
    harness.run(measure, __doc__)
