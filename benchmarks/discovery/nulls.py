"""The share of studies with random labels that make a call at an FDR of 5%.

The cohorts are those of `planted`. A design has about 100 studies, of which sva, being slow, sees 2 to 6.
"""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from benchmarks import harness
from benchmarks.discovery.methods import cohort_of
from benchmarks.discovery.planted import COHORTS, SCAN, scores

NULL_DESIGNS: dict[str, dict[str, Any]] = {
    "3+3": {"group_sizes": (3, 3)},
    "5+5": {"group_sizes": (5, 5)},
    "10+10": {"group_sizes": (10, 10)},
    "25+25": {"group_sizes": (25, 25)},
    "50+50": {"group_sizes": (50, 50)},
    "10+70": {"group_sizes": (10, 70)},
    "5+95": {"group_sizes": (5, 95)},
    "8+40": {"group_sizes": (8, 40)},
    "skewed exposure, 40": {"group_sizes": (20, 20), "exposure": "skewed"},
    "10+70, twice the SD": {"group_sizes": (10, 70), "case_spread": 2},
    "12+36, twice the SD": {"group_sizes": (12, 36), "case_spread": 2},
    "3+3, genotypes": {"group_sizes": (3, 3), "genotype_share": 0.02},
    "6+14, genotypes": {"group_sizes": (6, 14), "genotype_share": 0.02},
}


def measure(quick: bool) -> Iterator[dict[str, Any]]:
    rows, totals = [], (4, 0) if quick else (100, 2)
    for label, design in NULL_DESIGNS.items():
        names = [name for name in COHORTS if len(cohort_of(name)) >= sum(design["group_sizes"])]
        for name in names:
            counts = (-(-total // len(names)) for total in totals)
            found = scores([SCAN, "limma", "limma + sva"], name, *counts, n_targets=0, **design)
            rows += [{"design": label, **row} for row in found]
    table = pd.DataFrame(rows).pivot_table("any call", "design", "method", sort=False)
    table.loc["mean"] = table.mean()
    yield from table.rename_axis("null studies with a call").reset_index().to_dict("records")


if __name__ == "__main__":
    harness.run(measure, __doc__)
