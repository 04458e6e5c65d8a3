"""The table of results: effects in the units of X, with their intervals and the group means."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from skregion._stats.fdr import q_values
from skregion._stats.status import STATUS_NAMES, Status
from skregion._stats.weighted import fit_weighted, orthonormal, sum_squares
from skregion._utils.parallel import batch_blocks, run_tasks
from skregion.association._dmr._loci import Calls, runs
from skregion.association._dmr._model import LinearModel
from skregion.association._dmr._reads.pooling import region_levels, site_weights
from skregion.cohort import Columns

_TILE_CELLS = 2**16
_ROUNDING = 1e-12
_SURVIVING_Q = 0.05


@dataclass(frozen=True, eq=False)
class EffectModel:
    """Least squares of a region's mean on the exposure and the orthonormal columns `known`.

    `variances` are the units' relative ones. They widen the intervals if the effect rests on noisy units.
    Cells count by their coverage. With a `full_scale`, the value of a fully methylated site, that is reads.
    """

    model: LinearModel
    known: np.ndarray
    variances: np.ndarray
    full_scale: float | None = None

    def table(self, probes: Columns, calls: Calls, n_jobs: int | None) -> dict[str, Any]:
        """Return the columns of a result from ``n_probes`` on. `probes` are those of the track."""
        return self._columns(self._estimates(probes, calls.first, calls.last, n_jobs), calls)

    def tested_table(
        self, probes: Columns, first: np.ndarray, last: np.ndarray, n_jobs: int | None
    ) -> dict[str, Any]:
        """Return those columns for regions that were not searched for, with the t test of their effect."""
        held = last >= first
        estimates = np.full((5 + len(self.model.groups), len(first)), np.nan)
        estimates[:2] = 0
        estimates[:, held] = self._estimates(probes, first[held], last[held], n_jobs)
        effect, se, df = estimates[2:5]
        t = np.abs(effect) / np.where(se > _ROUNDING, se, np.nan)
        # The strongest of several contrasts is the one reported.
        p_values = np.minimum(2 * stdtr(df, -t) * len(self.model.contrasts), 1)
        return self._columns(estimates, Calls(first, last, p_values, q_values(p_values)))

    def _estimates(
        self, probes: Columns, first: np.ndarray, last: np.ndarray, n_jobs: int | None
    ) -> np.ndarray:
        sizes = last - first + 1
        members, offsets = probes[runs(first, sizes)], np.append(0, np.cumsum(sizes))
        tasks = [
            (members[offsets[first] : offsets[last]], offsets[first : last + 1] - offsets[first])
            for first, last in (batch_blocks(offsets, probes.n_samples) if len(sizes) else [])
        ]
        parts = [np.empty((5 + len(self.model.groups), 0)), *run_tasks(self._estimate, tasks, n_jobs=n_jobs)]
        return np.hstack(parts)

    def _columns(self, estimates: np.ndarray, calls: Calls) -> dict[str, Any]:
        n_samples, chosen, effect, se, df, *means = estimates
        codes, distinct = pd.factorize(df, use_na_sentinel=False)
        margin = se * stdtrit(distinct, 0.975)[codes]
        untested = np.where((df < 1) | np.isnan(effect), Status.TOO_FEW_SAMPLES, Status.CONSTANT)
        status = np.where(np.isnan(calls.p_value), untested, Status.OK)
        effect = np.where(status == Status.OK, effect, np.nan)
        table = {
            "n_probes": calls.last - calls.first + 1,
            "n_samples": n_samples.astype(np.int64),
            "effect": effect,
            "se": np.where(status == Status.OK, se, np.nan),
            "ci_low": effect - margin,
            "ci_high": effect + margin,
            "p_value": calls.p_value,
            "q_value": calls.q_value,
            "status": _spell(STATUS_NAMES, status),
            "contrast": _spell(self.model.contrasts, chosen.astype(np.intp)),
            "direction": _spell(["down", "up"], np.where(np.isnan(effect), -1, effect > 0)),
        }
        table |= {f"mean_{level}": mean for level, mean in zip(self.model.groups, means, strict=True)}
        if calls.q_adjusted is not None:
            table |= {"q_adjusted": calls.q_adjusted, "survives_adjustment": calls.q_adjusted <= _SURVIVING_Q}
        return table

    def _estimate(self, probes: Columns, offsets: np.ndarray) -> np.ndarray:
        marks = np.arange(0, len(probes), max(1, _TILE_CELLS // probes.n_samples))
        bounds = np.unique(np.append(np.searchsorted(offsets, marks), len(offsets) - 1))
        widening, tiles = self._widening(), []
        groups = np.reshape(list(self.model.groups.values()), (-1, probes.n_samples)).T.astype(np.float64)
        with np.errstate(all="ignore"):  # Regions that cannot be tested divide by 0.
            for first, last in pairwise(bounds):
                members, within = probes[offsets[first] : offsets[last]], offsets[first : last + 1]
                means, weights = (
                    region_means(members, within)
                    if self.full_scale is None
                    else region_levels(members, within, self.full_scale)
                )
                if weights is None:
                    fit = fit_weighted(self.model.merge(means), None, self.known, self.model.tested)
                else:
                    merged = self.model.merge(weights)
                    values = self.model.merge(np.nan_to_num(means) * weights) / merged
                    fit = fit_weighted(values, merged * self.model.repeats, self.known, self.model.tested)
                se = np.sqrt(fit.unscaled * widening * (fit.rss / fit.df)[:, None])
                at = np.arange(len(se)), np.nan_to_num(np.abs(fit.effect) / se).argmax(axis=1)
                seen = ~np.isnan(means)
                shares = seen if weights is None else weights
                levels = (np.where(seen, means, 0) * shares) @ groups / (shares @ groups)
                n_samples = self.model.units.select(seen).sum(axis=1)
                tiles.append([n_samples, at[1], fit.effect[at], se[at], fit.df, *levels.T])
        return np.hstack(tiles)

    def _widening(self) -> np.ndarray:
        """Return the variance of each effect, over what equal variances would give."""
        directions = orthonormal(self.model.tested, self.known)
        influence = np.linalg.solve(directions.T @ self.model.tested, directions.T) ** 2
        freedom = 1 - sum_squares(self.known) - sum_squares(directions)
        return (
            influence @ self.variances / influence.sum(axis=1) / np.average(self.variances, weights=freedom)
        )


def region_means(probes: Columns, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Return each sample's mean over each region, and its weight if the cells have any.

    A gap does not shift a mean by the missing probe's baseline.
    """
    values, starts, sizes = probes.read(), offsets[:-1] - offsets[0], np.diff(offsets)[:, None]
    is_weighted = probes.coverage is not None
    if not is_weighted and len(starts) == len(values):
        return values, None
    seen = ~np.isnan(values)
    if not is_weighted and seen.all():
        return np.add.reduceat(values, starts) / sizes, None
    weights = site_weights(probes.read_weights()) if is_weighted else seen.astype(np.float64)
    weighted = np.where(seen, values, 0) * weights
    baselines = weighted.sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
    totals = np.add.reduceat(weights, starts)
    deviations = np.add.reduceat(weighted - baselines * weights, starts) / totals
    means = np.add.reduceat(baselines, starts) / sizes + deviations
    return means, totals if is_weighted else None


def _spell(names: list[str], codes: np.ndarray) -> Any:
    return pd.Index(names).array.take(codes, allow_fill=True)
