import numpy as np
import pandas as pd

from skregion import AClust


def test_boundaries_match_r_aclust(load, shared):
    cohort = load("aclust_betas_chr7")
    order = cohort.probes.sort_values("position").index
    reference = pd.read_csv(shared / "data/aclust_betas_chr7/r_aclust_labels.tsv", sep="\t", index_col=0)
    differing = {}
    for setting, expected in reference.loc[order].items():
        linkage, threshold, merge_distance = setting.split("_")
        model = AClust(
            cohort.probes,
            linkage=linkage,
            threshold=float(threshold),
            merge_distance=int(merge_distance),
            absolute=True,
        ).fit(cohort.X[order])
        differing[setting] = np.count_nonzero((np.diff(model.labels_) != 0) != (np.diff(expected) != 0))
    assert len(differing) == 12
    # R's package departs from the paper's definition at these two boundaries.
    assert {name: n for name, n in differing.items() if n} == {"average_0.5_0": 1, "complete_0.5_0": 1}
