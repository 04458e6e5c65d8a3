"""The SpaCC paper's measures of a partition."""

from numpy.typing import ArrayLike

from skregion.metrics import adjusted_rand_index, jaccard_index, rand_index, variation_of_information


def agreement(truth: ArrayLike, labels: ArrayLike) -> dict[str, float]:
    return {
        "VI": variation_of_information(truth, labels),
        "Jaccard": jaccard_index(truth, labels),
        "Rand": rand_index(truth, labels),
        "adjusted Rand": adjusted_rand_index(truth, labels),
    }
