"""From the scans' regions to the few that predict best, and how much each should count."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy.special import ndtri

from skregion.association._dmr._findings import Found
from skregion.cohort import Cohort
from skregion.genome import Track
from skregion.pooling import Pooling, Segments

_Item = TypeVar("_Item")

_PROBES_LOOKED_AT = 2000
# Most probes of a tumour or of mixed tissues carry biology, so the median would overstate the noise.
_QUIET_SHARE = 0.2
# In units of the mean variance of the features that are kept. It does not grow with the samples.
_PENALTY_A_FEATURE, _LEAST_PENALTY = 3.0, 150.0
_ROUNDS = 2


class Scan(NamedTuple):
    """What the scan of a target found, with the `columns` of its table."""

    target: int
    found: Found
    columns: dict[str, Any]


class Candidates(NamedTuple):
    """Regions in genome order. `row` counts through the scans' tables, one after another."""

    first: np.ndarray
    last: np.ndarray
    row: np.ndarray
    target: np.ndarray
    n_factors: np.ndarray


def best_disjoint(scans: list[Scan], n_probes: int, n_regions: int) -> Candidates:
    """Let the scans take turns to name their best region that overlaps none so far."""
    taken = np.zeros(n_probes, bool)

    def best_first(scan: Scan, first_row: int) -> Iterator[tuple[int, ...]]:
        calls, n_factors = scan.found.calls, scan.found.n_factors
        sizes = np.abs(scan.columns["effect"]) / np.maximum(scan.columns["se"], 1e-100)
        for row in np.lexsort((-sizes, calls.p_value, calls.q_value)):
            first, last = calls.first[row], calls.last[row]
            if not taken[first : last + 1].any():
                taken[first : last + 1] = True
                yield first, last, first_row + row, scan.target, n_factors

    first_rows = np.cumsum([0, *(len(scan.found.calls.first) for scan in scans)])
    chosen = _in_turns(map(best_first, scans, first_rows), n_regions)
    return Candidates(*np.array(sorted(chosen), np.intp).reshape(-1, len(Candidates._fields)).T)


def heaviest(weights: np.ndarray, groups: Iterable[np.ndarray], n_regions: int) -> np.ndarray:
    """Let the groups of regions take turns to name their heaviest; return those in order."""
    ranked = (rows[np.argsort(-weights[rows], kind="stable")] for rows in groups)
    return np.sort(np.array(_in_turns(ranked, n_regions), np.intp))


def _in_turns(queues: Iterable[Iterable[_Item]], n_items: int) -> list[_Item]:
    turns = chain.from_iterable(zip_longest(*queues))
    return list(islice((item for item in turns if item is not None), n_items))


def quiet_deviation(cohort: Cohort, track: Track) -> float:
    """Return the standard deviation of a probe that shows little but the noise of measuring."""
    values = cohort.columns(track.columns[:: max(1, len(track) // _PROBES_LOOKED_AT)]).read()
    deviations = np.nanstd(values[np.nanmax(values, axis=1) > np.nanmin(values, axis=1)], axis=1)
    return float(np.quantile(deviations, _QUIET_SHARE)) if len(deviations) else 0.0


def steady_pooling(
    segments: Segments, cohort: Cohort, means: np.ndarray, quiet: float, n_jobs: int | None
) -> tuple[Pooling, np.ndarray, np.ndarray]:
    """Pool probes over their standard deviation plus the `quiet` one, which tames the nearly constant.

    Return the pooling, whose features have a variance of 1; those features, as samples x regions; and each
    region's amplitude, which is near 0 if its probes hardly move and near 1 if they move far.
    """
    pooling = Pooling.learn("zscore", segments, cohort, means, n_jobs)
    inverse = pooling.loadings
    deviations = segments.sum(np.divide(1, inverse, out=np.zeros(len(inverse)), where=inverse > 0))
    pooling = replace(pooling, loadings=inverse / (1 + quiet * inverse))
    features = pooling.pool(cohort.columns(segments.columns)).T.astype(np.float64)
    spread = features.std(axis=0)
    spread[spread == 0] = 1
    return (
        replace(pooling, loadings=pooling.loadings / spread[segments.regions]),
        features / spread,
        deviations / np.maximum(deviations + quiet * segments.sizes, np.finfo(float).tiny),
    )


def weigh(
    features: np.ndarray, target: np.ndarray, p_values: np.ndarray, amplitudes: np.ndarray, n_kept: int
) -> np.ndarray:
    """Return each region's weight: the root of its slope in a ridge model, whose prior is the evidence.

    `features` and `target` are residuals, of the mean and any covariates.
    """
    weights = ndtri(np.clip(p_values, 1e-300, 0.5) / 2) ** 2 * amplitudes
    penalty = max(_PENALTY_A_FEATURE * min(n_kept, len(weights)), _LEAST_PENALTY)
    for _ in range(_ROUNDS):
        weights = unit_mean_square(weights, n_kept)
        weights = np.sqrt(np.abs(weights * _ridge(features * weights, target, penalty)))
    return weights


def _ridge(features: np.ndarray, target: np.ndarray, penalty: float) -> np.ndarray:
    """Solve among the samples or among the features, whichever are fewer."""
    ridge = penalty * np.eye(min(features.shape))
    if len(target) < features.shape[1]:
        return np.linalg.solve(features @ features.T + ridge, target) @ features
    return np.linalg.solve(features.T @ features + ridge, target @ features)


def unit_mean_square(weights: np.ndarray, n_kept: int) -> np.ndarray:
    """Scale the weights so that the `n_kept` largest have a mean square of 1."""
    size = np.sqrt(np.mean(np.sort(weights)[-n_kept:] ** 2))
    return weights / size if size > 0 else np.ones(len(weights))
