"""The remedies that did best on breast tumours, tried on six other sets."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from benchmarks import harness
from benchmarks.studies.discoveries import block_view
from benchmarks.studies.planted import p_values, planted
from benchmarks.studies.remedies import shortlist
from benchmarks.studies.repeats import summarise
from skregion import SpaCC

# The kinds of target that each set has the samples and the phenotype for.
CHECKS = {
    "dmseg_chr10": ("regional", "any", "phenotype"),
    "spaccr_methy_chr19": ("regional", "any", "phenotype"),
    "aclust_betas_chr7": ("regional", "any"),
    "clustermodel_chr1_mvalues": ("regional", "any"),
    "skin_sun_genes": ("regional", "any", "phenotype"),
    "blood_chrX_sex": ("phenotype",),
}


def measure(quick: bool) -> Iterator[dict[str, Any]]:
    records = (
        {"set": name, "targets": kind, "method": method} | block_view(calls, data.blocks, data.affected)
        for name, kinds in CHECKS.items()
        for kind in kinds
        for data in planted(name, kind, 2 if quick else 60, n_targets=2)
        for method, calls in shortlist(SpaCC(data.probes).fit(data.X), data, partial(p_values, data=data))
    )
    return summarise(records, digits=2, gain=("found", "probe-wise"))


if __name__ == "__main__":
    harness.run(measure, __doc__)
