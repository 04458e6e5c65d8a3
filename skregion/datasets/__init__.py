"""Simulated cohorts that come with their truth."""

from skregion.datasets.models import make_association, make_copy_number, make_methylation

__all__ = ["make_association", "make_copy_number", "make_methylation"]
