"""Plots in scikit-learn's Display style: make one with ``from_...``, draw it again with ``plot``."""

from skregion.plot.correlation import CorrelationDisplay
from skregion.plot.cross_validation import CrossValidationDisplay
from skregion.plot.heatmap import HeatmapDisplay
from skregion.plot.manhattan import ManhattanDisplay
from skregion.plot.network import NetworkDisplay
from skregion.plot.qq import QQDisplay
from skregion.plot.regions import RegionDisplay

__all__ = [
    "CorrelationDisplay",
    "CrossValidationDisplay",
    "HeatmapDisplay",
    "ManhattanDisplay",
    "NetworkDisplay",
    "QQDisplay",
    "RegionDisplay",
]
