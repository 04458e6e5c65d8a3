"""Real methylation in which a few blocks differ between two groups, chosen in three ways.

- "regional" targets are the A-clustering paper's, with two correlated neighbours. This favours regions.
- "any" targets are chosen without regard to their neighbours. This favours single probes, since the groups
  are drawn on the target's own values, noise included.
- "phenotype" chooses no probe: random blocks keep their real link with a real phenotype; others lose it.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Bunch

from benchmarks.real_data import Cohort, load
from skregion.association import linear_scan
from skregion.base import RegionTransformer
from skregion.datasets import make_resampled

# The column, one of its classes, the size of each group, and the number of blocks that keep the link.
PHENOTYPES = {
    "tcga_brca_chr1": ("ER_status", "Positive", 20, 20),
    "dmseg_chr10": ("type", "case", 30, 8),
    "spaccr_methy_chr19": ("tissue", "normal", 8, 5),
    "skin_sun_genes": ("histo", "dermis", 6, 2),
    "blood_chrX_sex": ("gender", "F", 10, 10),
}
_MIN_CORRELATIONS = {"regional": 0.7, "any": -1}


def resampled(cohort: Cohort, repeats: int, first_seed: int = 0, **settings: Any) -> Iterator[Bunch]:
    """Yield `make_resampled` studies, with `blocks` as an array and the `affected` ones among them."""
    for seed in range(first_seed, first_seed + repeats):
        data = make_resampled(cohort.X, cohort.probes, random_state=seed, **settings)
        data.update(blocks=data.blocks.to_numpy(), affected=data.blocks[data.targets].to_numpy())
        yield data


def planted(name: str, kind: str, repeats: int, n_targets: int = 5) -> Iterator[Bunch]:
    """Yield studies like those of `resampled`, with this kind of target."""
    if kind == "phenotype":
        return (_with_phenotype(name, np.random.default_rng(seed)) for seed in range(repeats))
    cohort = load(name)
    size, correlation = min(40, len(cohort.X) // 2), _MIN_CORRELATIONS[kind]
    return resampled(cohort, repeats, group_size=size, n_targets=n_targets, min_correlation=correlation)


def p_values(finder: RegionTransformer, data: Bunch) -> np.ndarray:
    """Test each region's pooled value for a difference between the groups; 1 where there is no test."""
    return linear_scan(finder, data.X, data.samples, "group")["p_value"].fillna(1).to_numpy()


def in_class(cohort: Cohort, column: str, level: str) -> np.ndarray:
    """Return whether each row of X has this `level`."""
    assert cohort.samples is not None
    return (cohort.samples[column].loc[cohort.X.index] == level).to_numpy()


def _with_phenotype(name: str, rng: np.random.Generator) -> Bunch:
    cohort, (column, level, group_size, n_blocks) = load(name), PHENOTYPES[name]
    data = make_resampled(cohort.X, cohort.probes, group_size=group_size, n_targets=0, random_state=rng)
    blocks, values = data.blocks.to_numpy(), data.X.to_numpy(copy=True)
    source = cohort.X[data.X.columns].to_numpy()
    cases = in_class(cohort, column, level)
    affected = rng.choice(blocks[-1] + 1, n_blocks, replace=False)
    for block in affected:
        drawn = [rng.choice(np.flatnonzero(group), group_size, replace=False) for group in (cases, ~cases)]
        values[:, blocks == block] = source[np.ix_(np.concatenate(drawn), blocks == block)]
    data.update(X=pd.DataFrame(values, data.X.index, data.X.columns), blocks=blocks, affected=affected)
    return data
