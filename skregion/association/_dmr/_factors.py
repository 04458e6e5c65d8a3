"""The factors stage: what a sample of the loci shows about the samples."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from skregion._stats.confounding import find_confounding
from skregion._stats.factors import (
    components,
    count_factors,
    sample_variances,
    share_p_values,
    unit_rows,
)
from skregion._stats.weighted import orthonormal, sum_squares
from skregion.association._dmr._loci import chosen_loci
from skregion.association._dmr._model import LinearModel
from skregion.association._dmr._suspects import find_suspects
from skregion.association._dmr._views import FEWEST_PROBES, read_units, residuals_on, varies
from skregion.cohort import Columns
from skregion.exceptions import ParameterError

_PILOT_PROBES = 12_000
_VARIANCE_PROBES = 3000
_MOST_FACTORS = 50
_ROUNDS, _SETTLED = 4, 0.002
_FEWEST_DF_TO_JUDGE, _STRETCHES, _LEAST_AGREEMENT = 20, 16, 0.12
_RELABELLINGS = 199
_LEANING_P = 0.5
_UNEQUAL_P, _UNEQUAL_RATIO = 0.01, 1.5


def pilot_loci(offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the probes of evenly spaced loci, and those loci's offsets among them."""
    return chosen_loci(offsets, np.arange(0, len(offsets) - 1, -(-offsets[-1] // _PILOT_PROBES)))


@dataclass(frozen=True, eq=False)
class Pilot:
    """Whole loci from all over the genome, as they are tested, of shape (n_probes, n_units)."""

    values: np.ndarray
    offsets: np.ndarray
    relabellings: np.ndarray

    @classmethod
    def of(cls, probes: Columns, offsets: np.ndarray, model: LinearModel, scale: str) -> Self:
        members, offsets = pilot_loci(offsets)
        return cls.holding(read_units(probes[members], model, scale), offsets, model)

    @property
    def loci(self) -> np.ndarray:
        """The number of each probe's locus."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    @classmethod
    def holding(cls, values: np.ndarray, offsets: np.ndarray, model: LinearModel) -> Self:
        # Plain sums would tie after quantile normalisation.
        order = np.argsort(np.arange(1.0, len(values) + 1) @ np.nan_to_num(values), kind="stable")
        return cls(values, offsets, model.relabellings(_RELABELLINGS, order))


@dataclass(frozen=True, eq=False)
class HiddenFactors:
    """Principal components of the probes that the exposure leaves alone.

    Attributes
    ----------
    scores : ndarray of shape (n_units, n_factors)
    summary : DataFrame
        By factor: ``variance_share``, ``correlation``, ``p_value`` and ``tracks_exposure``.
    unaffected : ndarray of shape (n_pilot_probes,)
        Marks the probes that they come from.
    are_confounded : bool
        Whether those that track the exposure do so beyond chance.
    """

    scores: np.ndarray
    summary: pd.DataFrame
    unaffected: np.ndarray
    are_confounded: bool

    @classmethod
    def of(cls, pilot: Pilot, model: LinearModel, count: int | None) -> Self:
        """Find `count` factors, or those that stand out from the noise."""
        residuals = residuals_on(pilot.values, model.nuisance)
        usable, observed, rows = (
            varies(residuals, pilot.values),
            ~np.isnan(residuals),
            np.nan_to_num(residuals),
        )
        if count is not None and count > (most := max(min(model.df, usable.sum()) - 1, 0)):
            raise ParameterError(
                f"factors is {count}, but these samples and probes allow at most {most}.",
                "Ask for fewer, or for 'all'.",
                subject="factors",
            )
        if model.df < 2 or (not count and usable.sum() < FEWEST_PROBES):
            return replace(cls.none(model), unaffected=usable)

        # Coordinates in which samples are equally noisy, the covariates are gone and the exposure is first.
        scales = 1 / np.sqrt(by_exposure(_variances(pilot.values[usable], model.nuisance), model))[:, None]
        known, n_tested = model.nuisance.shape[1], model.tested.shape[1]
        axes = np.linalg.qr(scales * np.hstack([model.nuisance, model.tested]), "complete")[0][:, known:]
        to_axes, unaffected = scales * axes, usable
        coordinates = rows @ to_axes.astype(np.float32)
        rows = rows / np.sqrt(np.where(usable, sum_squares(coordinates), 1))[:, None]
        labellings = np.linalg.qr(to_axes.T @ np.concatenate([model.tested[None], pilot.relabellings]))[0]
        # Effects that leak into the factors hide their own loci, so each round finds more of them.
        for rounds_left in reversed(range(_ROUNDS)):
            gram = to_axes.T @ _gram(rows[unaffected], observed[unaffected]) @ to_axes
            eigenvalues, vectors = components(gram, n_tested)
            found = min(count_factors(eigenvalues, unaffected.sum()), model.df // 4, _MOST_FACTORS)
            vectors = vectors[:, : found if count is None else count]
            if not rounds_left:
                break
            before, unaffected = unaffected, usable.copy()
            unaffected[usable] = ~_suspects(coordinates[usable], vectors, labellings, pilot.loci[usable])
            if np.mean(unaffected != before) <= _SETTLED:
                break

        shares = eigenvalues[: vectors.shape[1]] / eigenvalues.sum()
        p_values, tracks, is_real = find_confounding(
            unit_rows(coordinates[usable]), vectors, shares, labellings
        )
        scores = axes @ vectors / scales
        scores = (scores - scores.mean(axis=0)) / scores.std(axis=0)
        scores *= np.where((scores**3).sum(axis=0) < 0, -1, 1)
        correlations = np.sqrt(sum_squares(vectors[:n_tested].T))
        return cls(scores, _summary(shares, correlations, p_values, tracks), unaffected, is_real)

    @classmethod
    def none(cls, model: LinearModel) -> Self:
        numbers, marks = np.empty(0), np.empty(0, bool)
        return cls(model.tested[:, :0], _summary(numbers, numbers, numbers, marks), marks, False)

    def blamed(self) -> Self:
        """Return these factors once adjusting for them has proved to hide an effect on much of the genome."""
        strength = self.summary["variance_share"] * self.summary["correlation"] ** 2
        summary = self.summary.assign(
            tracks_exposure=self.summary["tracks_exposure"] | (strength == strength.max())
        )
        return replace(self, summary=summary, are_confounded=len(summary) > 0)

    def to_adjust(self, option: int | str) -> np.ndarray:
        """Mark the factors to adjust for."""
        leans = self.summary["tracks_exposure"].to_numpy()
        # An exposure that moves several factors moves others faintly, and adjusting for a part of its
        # effects would make hits of probes that the groups do not differ in.
        if leans.sum() > 1:
            leans = leans | (self.summary["p_value"].to_numpy() <= _LEANING_P)
        return ~(leans & self.are_confounded & (option == "auto"))

    def leave_structure(self, pilot: Pilot, model: LinearModel) -> bool:
        """Tell whether the units are correlated beyond these factors, in the same way all over the genome.

        If they are not, whitening would only fit noise, and favour the loci that were set aside as suspects.
        """
        if model.df < _FEWEST_DF_TO_JUDGE or self.unaffected.sum() < FEWEST_PROBES:
            return True
        known = orthonormal(np.hstack([model.nuisance, model.tested, self.scores]))
        values = pilot.values[self.unaffected]
        rows = unit_rows(np.nan_to_num(residuals_on(values[:: -(-len(values) // _VARIANCE_PROBES)], known)))
        white = (np.eye(len(known)) - known @ known.T) / (len(known) - known.shape[1])
        # Alternate stretches, since neighbouring probes would agree by themselves.
        is_first = np.arange(len(rows)) * _STRETCHES // len(rows) % 2 == 0
        first, second = (
            half.T @ half - sum_squares(half).sum() * white for half in (rows[is_first], rows[~is_first])
        )
        return bool(np.sum(first * second) > _LEAST_AGREEMENT * np.sqrt(np.sum(first**2) * np.sum(second**2)))

    def variances(self, values: np.ndarray, model: LinearModel, adjusted: np.ndarray) -> np.ndarray:
        """Return each unit's relative variance in the pilot's `values`, about the model that is fitted."""
        known = [model.nuisance, self.scores[:, adjusted]]
        if not self.are_confounded:
            return _variances(values[self.unaffected], np.hstack(known))
        # The samples that stand out are then those with the strongest effect, and must keep their weight.
        return by_exposure(_variances(values, np.hstack([*known, model.tested])), model)


def _variances(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    if len(values) < FEWEST_PROBES:
        return np.ones(len(known))
    residuals = residuals_on(values[:: -(-len(values) // _VARIANCE_PROBES)], orthonormal(known))
    return sample_variances(np.nan_to_num(residuals), ~np.isnan(residuals), known)


def by_exposure(variances: np.ndarray, model: LinearModel) -> np.ndarray:
    """Return the variances that the exposure predicts, or ones unless it clearly does."""
    logs, exposure = np.log(variances), orthonormal(model.tested, model.nuisance)
    fitted = exposure @ (logs @ exposure)
    if np.ptp(fitted) > np.log(_UNEQUAL_RATIO):
        share = (fitted @ fitted) / (logs @ logs - sum_squares(logs @ model.nuisance))
        if share_p_values(share, exposure.shape[1], model.df) < _UNEQUAL_P:
            return np.exp(fitted.clip(logs.min() - logs.mean(), logs.max() - logs.mean()))
    return np.ones(len(variances))


def _gram(rows: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Return the mean product of each two units, over the probes that both have."""
    seen = observed.astype(np.float32)
    return (rows.T @ rows).astype(np.float64) / (len(rows) if seen.all() else np.maximum(seen.T @ seen, 1))


def _suspects(
    coordinates: np.ndarray, factors: np.ndarray, labellings: np.ndarray, loci: np.ndarray
) -> np.ndarray:
    """Mark the loci in which some probe follows the exposure more than the factors explain."""
    single, df = factors.astype(np.float32), len(factors) - factors.shape[1] - labellings.shape[2]
    rows = unit_rows(coordinates - (coordinates @ single) @ single.T)
    return find_suspects(rows, labellings - factors @ (factors.T @ labellings), df, loci)


def _summary(
    shares: np.ndarray, correlations: np.ndarray, p_values: np.ndarray, tracks: np.ndarray
) -> pd.DataFrame:
    names = pd.Index([f"factor_{number + 1}" for number in range(len(shares))], name="factor", dtype=str)
    columns = {"variance_share": shares, "correlation": correlations, "p_value": p_values}
    return pd.DataFrame(columns | {"tracks_exposure": tracks}, names)
