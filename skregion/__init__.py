"""Genomic regions from DNA-methylation and copy-number probes, as scikit-learn estimators."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skregion.aclust import AClust
    from skregion.aggregator import RegionAggregator
    from skregion.genome import ProbeTable, Regions
    from skregion.spacc import SpaCC, spacc_path

__version__ = "0.1.0"
__all__ = ["AClust", "ProbeTable", "RegionAggregator", "Regions", "SpaCC", "spacc_path"]

# Names load on first use, so that `skregion --help` does not wait for scikit-learn and numba.
_HOMES = {
    "AClust": "aclust",
    "ProbeTable": "genome",
    "RegionAggregator": "aggregator",
    "Regions": "genome",
    "SpaCC": "spacc",
    "spacc_path": "spacc",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'skregion' has no attribute {name!r}")
    return getattr(import_module(f"skregion.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
