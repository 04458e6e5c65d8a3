"""Loci found for real phenotypes, and the share of them that replicate in the samples that were not drawn.

Counts are means over 20 draws, or 100 at 3+3, where a few draws hold most of the hits; for sva, over the
first two. A call replicates if the mean M-value of its probes moves the same way in the other samples, at a
one-sided p of 0.05. "As many" is the share among the scan's best calls, as many as limma made. Only the first
five phenotypes took no part in setting the scan's rules.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import gmean, ttest_ind

from benchmarks import harness
from benchmarks.discovery.methods import Calls, Study, call, cohort_of, loci_of, m_values

# The cohort, the column, its two levels, and the sizes of a group.
PHENOTYPES = [
    ("skin_sun_genes", "expo", "exposed", "protected", [25]),
    ("clustermodel_chr1_mvalues", "gender", "F", "M", [10, 20]),
    ("tcga_brca_chr1", "race", "WHITE", "ASIAN", [9]),
    ("tcga_brca_chr1", "menopause", "Post", "Pre", [45]),
    ("tcga_brca_chr1", "her2_status", "Positive", "Equivocal", [25]),
    ("skin_sun_genes", "histo", "dermis", "epidermis", [3, 10]),
    ("tcga_brca_chr1", "her2_status", "Positive", "Negative", [25]),
    ("tcga_glioma_chr9", "mgmt", "Methylated", "Unmethylated", [8]),
    ("brain_age", "is_old", True, False, [3, 5, 20]),
    ("clustermodel_chr1_mvalues", "disease", "T", "F", [3, 10, 20, 33]),
    ("tcga_glioma_chr9", "idh", "Mutant", "WT", [3, 5]),
    ("tcga_glioma_chr9", "project", "TCGA-GBM", "TCGA-LGG", [10]),
    ("tcga_brca_chr1", "PGR_status", "Positive", "Negative", [20, 40]),
    ("tcga_brca_chr1", "ER_status", "Positive", "Negative", [3, 10, 40]),
    ("tcga_brca_chr1", "race", "WHITE", "BLACK OR AFRICAN AMERICAN", [40]),
    ("dmseg_chr10", "type", "case", "control", [32]),
    ("spaccr_methy_chr19", "tissue", "tumour", "normal", [3, 9]),
    ("blood_chrX_sex", "gender", "F", "M", [3, 6]),
    ("tissue_chr17_18", "tissue", "Adipose", "Brainstem", [3]),
]
_FEWEST_HELD_OUT = 5
# A ratio to fewer loci than this says nothing.
_FEWEST_LOCI = 5


def _replicated(calls: Calls, first: np.ndarray, second: np.ndarray) -> list[bool]:
    if not (called := calls.labels >= 0).any() or min(len(first), len(second)) < _FEWEST_HELD_OUT:
        return []
    means = [
        pd.DataFrame((values * calls.signs).T[called]).groupby(calls.labels[called]).mean()
        for values in (first, second)
    ]
    return list(ttest_ind(*means, axis=1, alternative="greater").pvalue < 0.05)


def _compare(name: str, groups: list[np.ndarray], size: int, repeats: int, of_sva: int) -> dict[str, float]:
    values, rng = cohort_of(name).values, np.random.default_rng(size)
    draws = [[rng.permutation(group) for group in groups] for _ in range(repeats)]
    studies = [Study(values[[*a[:size], *b[:size]]], np.repeat([1.0, 0.0], size)) for a, b in draws]
    logits, methods = m_values(values), ("dmr_scan", "limma", "limma + sva")
    results = {
        method: call(method, name, studies[: of_sva if "sva" in method else None]) for method in methods
    }
    counts = {
        method: [len(np.unique(loci_of(name)[calls.labels >= 0])) for calls in found]
        for method, found in results.items()
    }
    row = {method: np.mean(numbers) for method, numbers in counts.items()}
    results["as many"] = list(map(Calls.best, results["dmr_scan"], counts["limma"]))
    for method, found in results.items():
        held = [
            holds
            for calls, (a, b) in zip(found, draws, strict=False)
            for holds in _replicated(calls, logits[a[size:]], logits[b[size:]])
        ]
        row[f"{method}, replicated"] = np.mean(held) if held else np.nan
    return row


def _labels(sheet: pd.DataFrame, column: str) -> pd.Series:
    if column == "is_old":
        return sheet["age"] > sheet["age"].median()
    return sheet["menopause_status"].str.split().str[0] if column == "menopause" else sheet[column]


def measure(quick: bool) -> Iterator[dict[str, Any]]:
    ratios = []
    for name, column, *levels, sizes in PHENOTYPES[:2] if quick else PHENOTYPES:
        labels = _labels(cohort_of(name).samples, column)
        groups = [np.flatnonzero(labels == level) for level in levels]
        for size in sizes[-1:] if quick else sizes:
            repeats = 1 if quick or sum(map(len, groups)) == 2 * size else 100 if size == 3 else 20
            row = _compare(name, groups, size, repeats, 2)
            ratio = row["dmr_scan"] / row["limma"] if row["limma"] >= _FEWEST_LOCI else np.nan
            ratios.append(ratio)
            yield {
                "phenotype": f"{name}, {column}: {levels[0]}, {levels[1]}",
                "samples": f"{size}+{size}",
                **row,
                "ratio to limma": ratio,
            }
    yield {"least ratio": np.nanmin(ratios), "geometric mean": gmean(ratios, nan_policy="omit")}


if __name__ == "__main__":
    harness.run(measure, __doc__)
