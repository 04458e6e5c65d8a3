"""Simulated cohorts that come with their truth."""

from skregion.datasets.models import make_association, make_copy_number, make_methylation
from skregion.datasets.resampling import make_resampled

__all__ = ["make_association", "make_copy_number", "make_methylation", "make_resampled"]
