"""How alike two partitions of probes are, as plain functions and as scikit-learn scorers."""

from skregion.metrics.partitions import (
    adjusted_rand_index,
    boundary_kappa,
    jaccard_index,
    rand_index,
    variation_of_information,
)

__all__ = [
    "adjusted_rand_index",
    "boundary_kappa",
    "jaccard_index",
    "rand_index",
    "variation_of_information",
]
