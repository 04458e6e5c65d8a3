"""False discovery rates."""

import numpy as np

FDR_METHODS = ("bh", "by")

_FIRST_STAGE = 0.05
# P-values above this count as null. At the usual 0.5, tests that share a factor give too few by chance.
_NULL_P = 0.2
_LEAST_NULL_SHARE = 0.25


def q_values(p_values: np.ndarray, method: str = "bh") -> np.ndarray:
    """Return Benjamini-Hochberg or Benjamini-Yekutieli q-values. NaN is no test, and stays NaN."""
    n_tests = np.count_nonzero(~np.isnan(p_values))
    dependence = np.sum(1 / np.arange(1, n_tests + 1)) if method == "by" else 1
    return step_up(p_values * (n_tests * dependence))


def weighted_q_values(p_values: np.ndarray, shares: np.ndarray | float) -> np.ndarray:
    """Return q-values for tests that each get a share of the error rate; the shares sum to at most 1.

    The weights are those of Genovese, Roeder and Wasserman (2006), Biometrika 93, 509-524. Once something is
    discovered, the share of null tests is estimated as in Storey (2002), J R Stat Soc B 64, 479-498.
    """
    adjusted = step_up(p_values / shares)
    if np.any(adjusted <= _FIRST_STAGE):
        null_share = (1 - np.sum(shares * (p_values <= _NULL_P)) + np.max(shares)) / (1 - _NULL_P)
        adjusted *= np.clip(null_share, _LEAST_NULL_SHARE, 1)
    return np.maximum(adjusted, p_values, out=adjusted)


def step_up(false_calls: np.ndarray) -> np.ndarray:
    """Turn the false calls expected at each test's p-value into the least FDR at which it is called."""
    # A NaN would cost the sort its vector instructions, and each copy is 200 MB for a genome of sites.
    is_test = ~np.isnan(false_calls)
    order = np.argsort(false_calls[is_test])
    order = order if is_test.all() else np.flatnonzero(is_test)[order]
    rates = np.arange(1.0, len(order) + 1)
    np.divide(false_calls[order], rates, out=rates)
    np.minimum.accumulate(rates[::-1], out=rates[::-1])
    adjusted = np.full(len(false_calls), np.nan)
    adjusted[order] = np.minimum(rates, 1, out=rates)
    return adjusted
