"""Planted effects, in other cohorts than the planted studies that chose the scan's constants.

A call is true if it holds a probe that was moved. sva is slow, so it sees the first few studies of each row.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Bunch

from benchmarks import harness
from benchmarks.discovery.methods import PEERS, Calls, Study, call, cohort_of, loci_of
from skregion.datasets import make_planted

SCAN = "dmr_scan"
COHORTS = [
    "clustermodel_chr1_mvalues",
    "aclust_betas_chr7",
    "spaccr_methy_chr19",
    "tcga_glioma_chr9",
    "rockermeth_controls",
    "brain_age",
]
GROUP_SIZES = dict(zip(COHORTS, [30, 40, 24, 10, 10, 50], strict=True))
# A peer with principal components then finds somewhat under half.
EFFECT = 2.3


def scores(
    methods: list[str], name: str, repeats: int, repeats_of_sva: int, **design: Any
) -> Iterator[dict[str, Any]]:
    """Yield what each method finds in each study."""
    cohort = cohort_of(name)
    # No two designs share their draws.
    seed = sum(f"{name}{design}".encode())
    planted = [make_planted(cohort, random_state=[seed, repeat], **design) for repeat in range(repeats)]
    for study in planted:
        study.X = study.X.reindex(columns=cohort.probe_ids)
        study.moved = study.probes["moved"].reindex(cohort.probe_ids, fill_value=False).to_numpy()
    studies = [Study(study.X.to_numpy(), _numeric(study.samples["exposure"])) for study in planted]
    for method in methods:
        if chosen := studies[: repeats_of_sva if "sva" in method else None]:
            for study, calls in zip(planted, call(method, name, chosen), strict=False):
                yield {"cohort": name, "method": method, **_score(study, calls)}


def _numeric(exposure: pd.Series) -> np.ndarray:
    return (exposure if exposure.dtype.kind == "f" else exposure == "case").to_numpy(float)


def _score(study: Bunch, calls: Calls) -> dict[str, float]:
    called = calls.labels >= 0
    n_calls, n_true = (len(np.unique(calls.labels[chosen])) for chosen in (called, called & study.moved))
    found = study.targets["locus"].isin(study.probes["locus"].loc[study.X.columns[called & study.moved]])
    return {
        "any call": n_calls > 0,
        "warned": calls.warned,
        "FDP": 1 - n_true / n_calls if n_calls else 0,
        "recall": found.mean(),
        **found.groupby(study.targets["shape"]).mean(),
    }


def _means(rows: list[dict[str, Any]], by: list[str], columns: list[str]) -> list[dict[str, Any]]:
    groups = pd.DataFrame(rows).groupby(by, sort=False)
    return groups[columns].mean().assign(studies=groups.size()).reset_index().to_dict("records")


def planted_studies(repeats: int, repeats_of_sva: int) -> Iterator[dict[str, Any]]:
    shapes = ["probe", "correlated", "run", "common run"]
    for label in ("sparse", "a third of the loci", "sparse, 1 case to 4 controls"):
        rows = []
        for name, size in GROUP_SIZES.items():
            sizes = np.bincount(loci_of(name))
            n_targets = min(len(sizes) // 3, int(0.9 * np.sum(sizes >= 3))) if "third" in label else 20
            cases = 2 * size // 5 if "case" in label else size
            design = {"group_sizes": (cases, 2 * size - cases), "n_targets": n_targets, "effect": EFFECT}
            # A few studies with many false calls decide the mean FDP, so the main design gets more.
            count = repeats * (3 if label == "sparse" else 1)
            rows += scores([SCAN, *PEERS], name, count, repeats_of_sva, **design)
        if label == "sparse":
            yield from _means(rows, ["cohort", "method"], ["FDP", "recall"])
        for row in _means(rows, ["method"], ["FDP", "recall", *shapes]):
            yield {"effects": label, **row}


def hidden_batch(repeats: int, repeats_of_sva: int) -> Iterator[dict[str, Any]]:
    methods, rows = [SCAN, f'{SCAN}, factors="all"', "limma", "limma + sva"], []
    for name, size in GROUP_SIZES.items():
        if size >= 20:
            design = {"group_sizes": (size, size), "batch_agreement": 0.8, "effect": 2 * EFFECT}
            rows += scores(methods, name, repeats, repeats_of_sva, **design)
    for row in _means(rows, ["method"], ["warned", "FDP", "recall"]):
        yield {"with a batch that follows the groups in 80%": row.pop("method"), **row}


def measure(quick: bool) -> Iterator[dict[str, Any]]:
    yield from planted_studies(*((1, 0) if quick else (12, 2)))
    yield from hidden_batch(*((1, 1) if quick else (10, 3)))


if __name__ == "__main__":
    harness.run(measure, __doc__)
