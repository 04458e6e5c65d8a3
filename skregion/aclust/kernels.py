"""The distance between two probes, and the compiled loops that call it.

Clusters are runs of probes. Boundary `b` lies just before probe `b`.
"""

from typing import NamedTuple

import numpy as np

from skregion.aclust.profiles import Profiles
from skregion.jit import kernel

LINKAGES = ("single", "average", "complete")
SINGLE, AVERAGE, COMPLETE = range(3)


class Rule(NamedTuple):
    """When probes, and clusters, are close enough to join."""

    ranked: bool
    absolute: bool
    min_shared: int
    linkage: int
    limit: float


@kernel
def distance(profiles: Profiles, first: int, second: int, rule: Rule, scratch: np.ndarray) -> float:
    values, squares, missing, offsets = profiles
    n = values.shape[1]
    if offsets[first] == offsets[first + 1] and offsets[second] == offsets[second + 1]:
        product = 0.0
        for sample in range(n):
            product += values[first, sample] * values[second, sample]
        r = product / np.sqrt(squares[first] * squares[second]) if n >= rule.min_shared else np.nan
    else:
        shared = np.ones(n, np.bool_)
        shared[missing[offsets[first] : offsets[first + 1]]] = False
        shared[missing[offsets[second] : offsets[second + 1]]] = False
        x, y = values[first][shared], values[second][shared]
        if len(x) < rule.min_shared or x.min() == x.max() or y.min() == y.max():
            return np.inf
        if rule.ranked:
            x = np.array([np.sign(value - x).sum() for value in x])
            y = np.array([np.sign(value - y).sum() for value in y])
        x, y = x - x.mean(), y - y.mean()
        r = (x * y).sum() / np.sqrt((x * x).sum() * (y * y).sum())
    return np.inf if np.isnan(r) else 1 - (abs(r) if rule.absolute else r)


@kernel
def cluster(
    profiles: Profiles, reach: np.ndarray, linkable: np.ndarray, cuts: np.ndarray, rule: Rule
) -> None:
    scratch = np.empty(1)
    for first in range(len(reach)):
        for second in range(reach[first], first, -1):
            if distance(profiles, first, second, rule, scratch) < rule.limit:
                cuts[first:second] = False
                break
    changed = True
    while changed:
        changed, start = False, 0
        for edge in np.flatnonzero(cuts):
            stop = edge + 1
            while stop < len(cuts) and not cuts[stop]:
                stop += 1
            least, total, most = np.inf, 0.0, 0.0
            for first in range(start, edge + 1 if linkable[edge] else start):
                for second in range(edge + 1, stop + 1):
                    apart = distance(profiles, first, second, rule, scratch)
                    least, total, most = min(least, apart), total + apart, max(most, apart)
            mean = total / ((edge + 1 - start) * (stop - edge))
            if linkable[edge] and (least, mean, most)[rule.linkage] < rule.limit:
                cuts[edge], changed = False, True
            else:
                start = edge + 1
