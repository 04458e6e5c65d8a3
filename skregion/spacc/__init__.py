"""Spatial convex clustering."""

from skregion.spacc.boundaries import EntrywiseThreshold
from skregion.spacc.estimator import SpaCC
from skregion.spacc.path import spacc_path

__all__ = ["EntrywiseThreshold", "SpaCC", "spacc_path"]
