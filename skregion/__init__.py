"""Genomic regions from DNA-methylation and copy-number probes, as scikit-learn estimators."""

from typing import TYPE_CHECKING

from skregion._utils.lazy import loading_on_use

if TYPE_CHECKING:
    from skregion.association import DMRSelector
    from skregion.cohort import Cohort
    from skregion.finders import AClust, ProbeImputer, RegionAggregator, SpaCC, spacc_path
    from skregion.genome import ProbeTable, Regions

__version__ = "0.3.0"
__all__ = [
    "AClust",
    "Cohort",
    "DMRSelector",
    "ProbeImputer",
    "ProbeTable",
    "RegionAggregator",
    "Regions",
    "SpaCC",
    "spacc_path",
]

# Names load on first use, so that `skregion --help` does not wait for scikit-learn and numba.
_HOMES = {
    "AClust": "finders",
    "Cohort": "cohort",
    "DMRSelector": "association",
    "ProbeImputer": "finders",
    "ProbeTable": "genome",
    "RegionAggregator": "finders",
    "Regions": "genome",
    "SpaCC": "finders",
    "spacc_path": "finders",
}
__getattr__ = loading_on_use(__name__, _HOMES)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
