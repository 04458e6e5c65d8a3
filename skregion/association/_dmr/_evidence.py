"""The pass over the genome: a calibrated p-value for each locus and each probe, from all views."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from skregion._stats.combination import cauchy_p_values, cauchy_terms
from skregion._stats.relabelling import TAIL, calibrate
from skregion._stats.weighted import orthonormal, sum_squares
from skregion._utils.parallel import batch_blocks, run_tasks
from skregion.association._dmr._factors import HiddenFactors, Pilot, by_exposure
from skregion.association._dmr._loci import locus_weights
from skregion.association._dmr._model import LinearModel
from skregion.association._dmr._variance_priors import VariancePriors
from skregion.association._dmr._views import Projection, levels_of, ranked, read_units
from skregion.association._dmr._whitening import Training
from skregion.association._dmr._windows import WindowTests, given_neighbours
from skregion.cohort import Columns

_RELABELLINGS = 31
# Ranks of fewer units cannot give a p-value that survives a scan.
_FEWEST_DF_FOR_RANKS = 14
# The cost of whitening grows with the square of the units, and its gain shrinks.
_MOST_DF_WHITENED = 400
# Filling a probe's gaps from the factors costs the cube of their number.
_MOST_FILLERS = 16
# Cauchy's rule is exact only in the limit. At a scan's thresholds, correlated views reject this much more.
_CAUCHY_EXCESS = 1.2
_TILE_CELLS = 2**17
_TAIL_TERM = cauchy_terms(np.array(TAIL))
# The weights of the values, the ranks, and the ranks given their neighbours.
_VIEW_WEIGHTS = np.array([0.4, 0.4, 0.2])


class Evidence(NamedTuple):
    """What the pass found. P-values are NaN where nothing could be tested.

    Attributes
    ----------
    locus_p : ndarray of shape (n_loci,)
    peaks : ndarray of shape (n_loci, 2)
        The first probe and the size of each locus's best window.
    probe_p : ndarray of shape (n_probes,)
    scores : ndarray of shape (n_probes, n_tested)
        Each probe's effects in standard errors.
    """

    locus_p: np.ndarray
    peaks: np.ndarray
    probe_p: np.ndarray
    scores: np.ndarray


class _Tile(NamedTuple):
    """By view: Cauchy terms under the real labels, and p-values in the tails of the relabellings."""

    loci: list[np.ndarray]
    null_loci: list[np.ndarray]
    probes: list[np.ndarray]
    null_probes: list[np.ndarray]
    peaks: np.ndarray
    scores: np.ndarray
    testable: np.ndarray


class _View(NamedTuple):
    projection: Projection
    tests: WindowTests


@dataclass(frozen=True, eq=False)
class LocusTests:
    """Everything that the pilot settles, so that loci can be tested in any order and anywhere."""

    model: LinearModel
    scale: str
    before_ranking: np.ndarray
    values: _View
    ranks: _View | None

    @classmethod
    def of(
        cls,
        pilot: Pilot,
        model: LinearModel,
        scale: str,
        factors: HiddenFactors,
        adjusted: np.ndarray,
        whiten: bool = False,
    ) -> Self:
        """`adjusted` marks the factors to adjust for. `whiten` does so by generalised least squares."""
        known, tracks = (
            np.hstack([model.nuisance, factors.scores[:, adjusted]]),
            factors.summary["tracks_exposure"].to_numpy(),
        )
        relabellings, levels = pilot.relabellings, levels_of(pilot.values)
        if factors.are_confounded:
            left_in = factors.scores[:, ~adjusted & tracks]
            relabellings = _unlike(np.hstack([model.tested, left_in]), relabellings, known)
        relabellings = relabellings[:_RELABELLINGS]
        whiten = whiten and factors.leave_structure(pilot, model)
        # Whitening would take out part of a factor that follows the exposure, where all of it must go.
        removed = orthonormal(np.hstack([model.nuisance, factors.scores[:, adjusted & tracks]]))

        def project(values: np.ndarray, variances: np.ndarray) -> Projection:
            projection = Projection.of(known, model.tested, relabellings, variances)
            if not whiten or not 2 <= projection.df <= _MOST_DF_WHITENED:
                return projection
            training = Training(*(part[factors.unaffected] for part in (values, levels, pilot.loci)))
            fillers = np.hstack([removed, factors.scores[:, :_MOST_FILLERS]])
            labellings = np.concatenate([model.tested[None], relabellings])
            filling = Projection.of(fillers, model.tested, relabellings[:0], variances)
            return filling.whitened(training, removed, labellings) or projection

        variances = factors.variances(pilot.values, model, adjusted)
        projection, ranks = project(pilot.values, variances), None
        priors = VariancePriors.of(projection.residuals(pilot.values, levels), pilot.offsets, projection)
        # Ranks compare means only if the groups spread alike: a skewed probe's median moves with its spread.
        if projection.df >= _FEWEST_DF_FOR_RANKS and np.ptp(by_exposure(variances, model)) == 0:
            scores = ranked(pilot.values, removed)
            of_ranks = project(scores, factors.variances(scores, model, adjusted))
            ranks = _View(of_ranks, WindowTests.of(of_ranks, VariancePriors()))
        return cls(model, scale, removed, _View(projection, WindowTests.of(projection, priors)), ranks)

    def run(self, probes: Columns, offsets: np.ndarray, n_jobs: int | None, progress: str | None) -> Evidence:
        tasks = [
            (probes[offsets[first] : offsets[last]], offsets[first : last + 1])
            for first, last in batch_blocks(offsets, probes.n_samples)
        ]
        tiles = [
            tile for batch in run_tasks(self._test, tasks, n_jobs=n_jobs, progress=progress) for tile in batch
        ]
        loci, null_loci, of_probes, null_probes, *rest = zip(*tiles, strict=True)
        peaks, scores, testable = map(np.concatenate, rest)
        sizes = locus_weights(np.add.reduceat(testable, offsets[:-1], dtype=np.intp))
        locus_p = self._combined(loci, null_loci, sizes)
        return Evidence(locus_p, peaks, self._combined(of_probes, null_probes, testable), scores)

    def _combined(self, terms: tuple, nulls: tuple, sizes: np.ndarray) -> np.ndarray:
        """Calibrate each view on its own, so that one with a heavy tail does not hold back the others.

        What is calibrated is a p-value over its weight in the FDR, since heavy tails favour the large loci.
        """
        testable, views = sizes > 0, []
        usual = sizes.sum() / max(testable.sum(), 1)
        weights = sizes[testable] / usual
        n_null = len(weights) * (self.values.projection.n_labellings - 1)
        for real, null in zip(zip(*terms, strict=True), zip(*nulls, strict=True), strict=True):
            weighted, null_p = (
                cauchy_p_values(np.concatenate(real)[testable]) / weights,
                usual * np.concatenate(null),
            )
            views.append(cauchy_terms(weights * calibrate(weighted, null_p[null_p < TAIL], n_null)))
        mean = np.average(views, axis=0, weights=_VIEW_WEIGHTS[: len(views)])
        combined = np.full(len(testable), np.nan)
        combined[testable] = cauchy_p_values(mean / (_CAUCHY_EXCESS if len(views) > 1 else 1))
        return combined

    def _test(self, probes: Columns, offsets: np.ndarray) -> list[_Tile]:
        within = offsets - offsets[0]
        marks = np.arange(0, len(probes), max(1, _TILE_CELLS // max(probes.n_samples, 2 * _RELABELLINGS)))
        bounds = np.unique(np.append(np.searchsorted(within, marks), len(within) - 1))
        return [
            self._test_tile(probes[within[first] : within[last]], offsets[first : last + 1])
            for first, last in pairwise(bounds)
        ]

    def _test_tile(self, probes: Columns, offsets: np.ndarray) -> _Tile:
        values, within = read_units(probes, self.model, self.scale), offsets - offsets[0]
        levels = levels_of(values)
        residuals = [self.values.projection.residuals(values, levels)]
        terms, testable = [self.values.tests.terms(residuals[0], within)], residuals[0].weights > 0
        if self.ranks is not None:
            projection, tests = self.ranks
            residuals.append(projection.residuals(ranked(values, self.before_ranking), levels))
            residuals[1].weights[~testable] = 0
            terms.append(tests.terms(residuals[1], within))
            terms.append(tests.terms(given_neighbours(residuals[1], within, projection), within, n_sizes=1))
        loci, alone = [view.loci for view in terms], [view.probes for view in terms[:2]]
        best = np.array([view.best for view in terms])
        peaks = best[best[:, :, 0].argmax(axis=0), np.arange(len(within) - 1), 1:].astype(np.intp)
        views, df = [self.values, self.ranks], self.values.tests.df[0]
        shares = np.mean(
            [view.tests.shares(own) for view, own in zip(views, residuals, strict=False) if view], axis=0
        )
        scores = shares * np.sqrt(df / np.maximum(1 - sum_squares(shares), 1 / (1 + df)))[:, None]
        sizes = locus_weights(np.add.reduceat(testable, within[:-1], dtype=np.intp))
        return _Tile(
            *_split(loci, sizes),
            *_split(alone, testable),
            peaks + np.array([offsets[0], 0]),
            scores,
            testable,
        )


def _split(views: list[np.ndarray], sizes: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Return the real labels' terms, and the relabellings' p-values in the tail, over their rows' `sizes`."""
    real, nulls = [view[:, 0].copy() for view in views], []
    for view in views:
        view[:, 0] = 0
        at = np.flatnonzero(view > _TAIL_TERM)
        nulls.append(cauchy_p_values(view.ravel()[at]) / sizes[at // view.shape[1]])
    return real, nulls


def _unlike(effects: np.ndarray, relabellings: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Drop the relabellings that are most like an effect on much of the genome, since they are not null."""
    likeness = np.sum((orthonormal(effects, orthonormal(known)).T @ relabellings) ** 2, axis=(1, 2))
    return relabellings[likeness <= np.quantile(likeness, 2 / 3) + 1e-9] if len(likeness) else relabellings
