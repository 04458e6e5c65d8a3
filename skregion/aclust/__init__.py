"""A-clustering: regions as runs of neighbouring probes that are correlated across samples."""

from skregion.aclust.estimator import AClust

__all__ = ["AClust"]
