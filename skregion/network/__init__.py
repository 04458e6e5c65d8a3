"""Gaussian graphical models over regions."""

from skregion.network.distances import edge_distance_summary
from skregion.network.estimator import RegionNetwork
from skregion.network.glasso import graphical_lasso

__all__ = ["RegionNetwork", "edge_distance_summary", "graphical_lasso"]
