"""Whether to remove the hidden factors, which may have soaked up an effect on much of the genome.

A small study cannot show that a factor follows the exposure, but it can show that adjusting costs it hits.
"""

from typing import NamedTuple

import numpy as np

from skregion._stats.factors import share_p_values
from skregion._stats.fdr import q_values, weighted_q_values
from skregion._stats.moderation import fit_prior
from skregion._stats.weighted import sum_squares
from skregion.association._dmr._evidence import LocusTests
from skregion.association._dmr._factors import HiddenFactors, Pilot, pilot_loci
from skregion.association._dmr._loci import locus_weights
from skregion.association._dmr._model import LinearModel
from skregion.association._dmr._views import Projection, levels_of
from skregion.cohort import Columns

_FDR = 0.05
# Groups that differ in a factor by chance give a flood of weak hits, so only strong ones count against
# adjusting. A tiny study has no strong hits.
_STRONG_FDR, _FEWEST_DF_FOR_STRONG = 0.002, 12
_FEWEST_HITS = 10
# In standard errors of the difference between two counts.
_CLEARLY_MORE = 2.5


class Adjustment(NamedTuple):
    """The tests to run, which adjust for the `factors` that are marked."""

    tests: LocusTests
    factors: HiddenFactors
    adjusted: np.ndarray


def choose_adjustment(whole: Adjustment, pilot: Pilot, probes: Columns, offsets: np.ndarray) -> Adjustment:
    """Return `whole`, which removes all the factors, unless that costs the pilot's loci their hits.

    If it costs only weak ones, a factor is marked as following the exposure, so that the user is told.
    """
    model, factors = whole.tests.model, whole.factors
    if not factors.are_confounded and not _has_wide_effect(pilot, model):
        return whole
    blamed = factors if factors.are_confounded else factors.blamed()
    adjusted = blamed.to_adjust("auto") & factors.are_confounded
    plain = Adjustment(LocusTests.of(pilot, model, whole.tests.scale, blamed, adjusted), blamed, adjusted)
    members, within = pilot_loci(offsets)
    q_whole, q_plain = (_q_values(each.tests, probes[members], within) for each in (whole, plain))
    kept = int(np.sum(q_whole <= _FDR))

    def finds_more(fdr: float) -> bool:
        found = int(np.sum(q_plain <= fdr))
        return found - kept >= (
            0 if factors.are_confounded else max(_CLEARLY_MORE * np.sqrt(kept + found), 1)
        )

    if finds_more(_STRONG_FDR if model.df >= _FEWEST_DF_FOR_STRONG else _FDR):
        return plain
    return whole._replace(factors=blamed) if finds_more(_FDR) else whole


def _q_values(tests: LocusTests, probes: Columns, offsets: np.ndarray) -> np.ndarray:
    p_values, weights = tests.run(probes, offsets, 1, None).locus_p, locus_weights(np.diff(offsets))
    return weighted_q_values(p_values, weights / weights.sum())


def _has_wide_effect(pilot: Pilot, model: LinearModel) -> bool:
    """Tell whether plain moderated tests of the pilot's probes find many. It is a quick first look."""
    projection = Projection.of(
        model.nuisance, model.tested, pilot.relabellings[:0], np.ones(len(model.tested))
    )
    residuals = projection.residuals(pilot.values, levels_of(pilot.values))
    testable = residuals.weights > 0
    totals, explained = residuals.weights[testable] ** -2.0, sum_squares(residuals.projections[testable])
    prior = fit_prior((totals - explained) / model.df, model.df)
    shares = explained / (totals + prior.df * prior.variance)
    p_values = share_p_values(shares.astype(np.float64), projection.n_tested, model.df + prior.df)
    return bool(np.sum(q_values(p_values) <= _FDR) >= _FEWEST_HITS)
