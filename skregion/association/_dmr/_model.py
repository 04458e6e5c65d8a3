"""The design stage: from a sample sheet to the columns that are tested and adjusted for."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from skregion._stats.weighted import orthonormal, sum_squares
from skregion.association._design import ScanDesign, Units
from skregion.association._dmr._exposures import Comparison, Contrast, column_exposure, formula_exposure
from skregion.association._dmr._formulas import (
    columns_in,
    formula_terms,
    is_formula,
)
from skregion.cohort import Cohort
from skregion.cohort._variables import (
    covariate_terms,
    indicators,
    read_column,
)
from skregion.exceptions import DesignError, InputError

_SPARE_DRAWS = 300


@dataclass(frozen=True, eq=False)
class LinearModel:
    """A design over units, which are samples, or the means of a subject's repeats.

    Attributes
    ----------
    nuisance : ndarray of shape (n_units, n_nuisance)
        Orthonormal columns for the intercept, which is the first, the covariates and the pairs.
    tested : ndarray of shape (n_units, n_tested)
        Their coefficients are the effects, which `contrasts` names.
    strata : ndarray of shape (n_units,)
        Units trade labels only within a stratum.
    groups : dict of str to ndarray of shape (n_samples,)
        Marks the rows of X that give the mean of each level of a categorical exposure.
    """

    units: Units
    nuisance: np.ndarray
    tested: np.ndarray
    contrasts: list[str]
    strata: np.ndarray
    groups: dict[str, np.ndarray]
    description: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        cohort: Cohort,
        exposure: str,
        covariates: str | Sequence[str] | None = None,
        subject: str | None = None,
        reference: object = None,
        level: object = None,
        contrast: Contrast | None = None,
    ) -> Self:
        if (sheet := cohort.samples) is None:
            raise InputError("There is no sample sheet.", "Pass samples, or a Cohort that has them.")
        adjusted = (
            [covariates] if isinstance(covariates, str) else [] if covariates is None else [*covariates]
        )
        named = {text: _columns_of(text, sheet) for text in [exposure, *adjusted]}
        variables = [name for text in adjusted for name in named[text]]
        comparison = Comparison.of(sheet, exposure, reference, level, contrast)
        # A level that varies less than those compared would make their difference look too certain.
        bystanders = comparison.bystanders if comparison else {}
        unwanted = {f"{exposure} is {name}": members for name, members in bystanders.items()}
        design = ScanDesign.of(cohort, None, named[exposure], variables, subject, unwanted)
        units, strata = _units_of(design)
        used = {text: {name: _read(sheet, name, units) for name in names} for text, names in named.items()}
        if is_formula(exposure, sheet):
            terms = formula_exposure(exposure, used[exposure], reference)
        else:
            terms = column_exposure(exposure, used[exposure][exposure], reference, comparison)
        blocks = {
            text: formula_terms(text, used[text]).to_numpy().T
            if is_formula(text, sheet)
            else covariate_terms(used[text][text])
            for text in adjusted
        }
        blocks = {name: _centred(units.merge(rows)) for name, rows in blocks.items()}
        if strata.any():
            blocks[str(subject)] = _centred(indicators(strata))
        fixed = np.column_stack([np.ones(len(strata)), _centred(units.merge(terms.implied))])
        tested = _centred(units.merge(terms.tested))
        _refuse_untestable(exposure, fixed, blocks, tested)
        columns = list(dict.fromkeys([*named[exposure], *variables]))
        description = design.describe() | {"exposure": exposure, "covariates": adjusted, "columns": columns}
        nuisance = orthonormal(np.hstack([fixed, *blocks.values()]))
        rows = np.arange(len(sheet))
        groups = {name: np.isin(rows, units.rows[members]) for name, members in terms.groups.items()}
        return cls(units, nuisance, tested, terms.names, strata, groups | bystanders, description)

    @property
    def rows(self) -> np.ndarray:
        """The rows of X that are used."""
        return self.units.rows

    @property
    def repeats(self) -> np.ndarray:
        """The number of samples in each unit."""
        return np.diff(self.units.starts, append=len(self.rows))

    @property
    def df(self) -> int:
        """The residual degrees of freedom."""
        return len(self.tested) - self.nuisance.shape[1] - self.tested.shape[1]

    def merge(self, values: np.ndarray) -> np.ndarray:
        """Turn the last axis from the rows of X into units."""
        used = self.units.select(values)
        return self.units.merge(used).astype(values.dtype) if len(self.tested) < len(self.rows) else used

    def relabellings(self, count: int, order: np.ndarray | None = None) -> np.ndarray:
        """Return up to `count` shuffles of the tested columns, each a different test from the real one.

        The covariates' part is taken out first. With an `order` of the units that comes from their data, the
        shuffles do not depend on the order of the samples.
        """
        rng, n_units = np.random.default_rng(0), len(self.tested)
        order = np.arange(n_units) if order is None else order
        own, strata = orthonormal(self.tested, self.nuisance), self.strata[order]
        places, witness = order[np.argsort(strata, kind="stable")], rng.normal(size=n_units)
        shuffled = np.empty((1 + count + min(_SPARE_DRAWS, 7 * count), *own.shape))
        shuffled[:, places] = own[order[np.argsort(strata + rng.random(shuffled.shape[:2]), axis=1)]]
        shuffled[0] = own
        bases, lengths = np.linalg.qr(shuffled - self.nuisance @ (self.nuisance.T @ shuffled))
        # Two sets of columns that explain the same part of a random vector are the same test.
        distinct = np.sort(np.unique(sum_squares(witness @ bases).round(9), return_index=True)[1])[1:]
        is_testable = (np.abs(np.einsum("rii->ri", lengths)) > 1e-3).all(axis=1)
        return shuffled[distinct[is_testable[distinct]][:count]]


def _columns_of(text: str, sheet: pd.DataFrame) -> list[str]:
    return (columns_in(text, sheet) if is_formula(text, sheet) else []) or [text]


def _read(sheet: pd.DataFrame, name: str, units: Units) -> pd.Series:
    return read_column(sheet, name).iloc[units.rows]


def _centred(rows: np.ndarray) -> np.ndarray:
    """Return rows of a design as columns with a mean of 0, and exactly 0 if they are constant."""
    return ((rows - rows.mean(axis=1, keepdims=True)) * (np.ptp(rows, axis=1, keepdims=True) > 0)).T


def _units_of(design: ScanDesign) -> tuple[Units, np.ndarray]:
    """Return the units and their strata. Subjects that are not compared within themselves are averaged."""
    units = design.units
    if units.layout == "paired":
        return units, np.searchsorted(units.offsets, units.starts, side="right") - 1
    return replace(units, starts=units.offsets[:-1]), np.zeros(len(units.offsets) - 1, int)


def _refuse_untestable(
    name: str, fixed: np.ndarray, blocks: dict[str, np.ndarray], tested: np.ndarray
) -> None:
    def is_testable(adjusted: list[str]) -> bool:
        known = orthonormal(np.hstack([fixed, *(blocks[block] for block in adjusted)]))
        return orthonormal(tested, known).shape == tested.shape

    if orthonormal(np.hstack([fixed, *blocks.values(), tested])).shape[1] >= len(tested):
        widths = {name: tested.shape[1]} | {block: columns.shape[1] for block, columns in blocks.items()}
        raise DesignError(
            f"{len(tested)} samples or subjects leave no residual degrees of freedom for this many terms: "
            f"{widths}.",
            "Add samples, drop covariates or merge levels.",
            subject=name,
        )
    if is_testable(culprits := list(blocks)):
        return
    for block in blocks:
        if not is_testable(fewer := [other for other in culprits if other != block]):
            culprits = fewer
    if not culprits:
        raise DesignError(
            f"{name!r} cannot be estimated, since the samples lack some combinations of its levels.",
            "Merge levels, or join the columns into one and give a contrast.",
            subject=name,
        )
    raise DesignError(
        f"{name!r} is collinear with {culprits}, so their effects cannot be told apart.",
        "Drop that from the model.",
        subject=name,
    )
