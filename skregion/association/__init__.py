"""Tests of every region for association with an exposure, an outcome or survival."""

from skregion.association.cox import cox_scan
from skregion.association.follow_up import inflation_factor, permutation_check, select_regions
from skregion.association.gee import gee_scan
from skregion.association.linear import linear_scan
from skregion.association.m_values import beta_to_m

__all__ = [
    "beta_to_m",
    "cox_scan",
    "gee_scan",
    "inflation_factor",
    "linear_scan",
    "permutation_check",
    "select_regions",
]
