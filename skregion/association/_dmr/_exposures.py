"""What a scan tests: a column, a comparison of its levels, or a term of a formula."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from skregion._stats.weighted import orthonormal
from skregion.association._design import refuse_one_value
from skregion.association._dmr._formulas import (
    contrast_weights,
    formula_terms,
    is_formula,
    with_main_effects,
)
from skregion.cohort._variables import (
    as_levels,
    as_numbers,
    find_level,
    is_quantity,
    read_column,
)
from skregion.exceptions import DataWarning, DesignError, ParameterError

Contrast = str | Mapping[Any, float]


class Exposure(NamedTuple):
    """Rows of a design, over samples: those tested, with their names, and those that come with them."""

    tested: np.ndarray
    names: list[str]
    implied: np.ndarray
    groups: dict[str, np.ndarray]


class Comparison(NamedTuple):
    """The weights of the levels that are compared, and the rows of X of each other level."""

    weights: dict[Any, float]
    label: str
    bystanders: dict[str, np.ndarray]

    @classmethod
    def of(
        cls, sheet: pd.DataFrame, name: str, reference: object, level: object, contrast: Contrast | None
    ) -> Self | None:
        if level is None and contrast is None:
            return None
        if is_formula(name, sheet):
            raise DesignError(
                f"A level or contrast needs one column as the exposure, and {name!r} is a formula.",
                "Join its columns into one, with a level for each combination.",
            )
        if level is not None and contrast is not None:
            raise ParameterError("level and contrast both say what to compare.", "Give one.", subject="level")
        column, codes = read_column(sheet, name), np.full(len(sheet), -1)
        if column.nunique() < 2:
            return None
        codes[column.notna()], levels = as_levels(column.dropna(), reference)
        if contrast is None:
            chosen = find_level(levels, level, name)
            if chosen == 0 and reference is not None:
                raise DesignError(f"level and reference are both {level!r}.", f"Name two levels of {name!r}.")
            baseline = levels[1 if chosen == 0 else 0]
            contrast, label = {levels[chosen]: 1, baseline: -1}, f"{levels[chosen]} vs {baseline}"
        else:
            label = (
                contrast
                if isinstance(contrast, str)
                else " ".join(f"{w:+g} {k}" for k, w in contrast.items())
            )
        weights = contrast_weights(contrast, levels, name)
        return cls(
            {levels[at]: weights[at] for at in np.flatnonzero(weights)},
            label,
            {levels[at]: codes == at for at in np.flatnonzero(weights == 0)},
        )


def column_exposure(
    name: str, column: pd.Series, reference: object, comparison: Comparison | None
) -> Exposure:
    nothing = np.empty((0, len(column)))
    refuse_one_value(name, column)
    if reference is None and comparison is None and is_quantity(column):
        return Exposure(as_numbers(column)[None], [f"{name}: per unit"], nothing, {})
    codes, levels = as_levels(column, next(iter(comparison.weights)) if comparison else reference)
    members = (codes == np.arange(len(levels))[:, None]).astype(np.float64)
    groups = dict(zip(levels, members > 0, strict=True))
    if 2 * len(levels) > len(column) + 1:
        raise DesignError(
            f"Column {name!r} has {len(levels):,} levels among {len(column):,} samples, so most are a "
            "group of one.",
            "Name a column of groups or of numbers.",
            subject=name,
        )
    if lone := [each for each, member in groups.items() if member.sum() == 1]:
        warning = DataWarning(
            f"Column {name!r} has a group of one: {lone[:5]}. Whatever is odd in that sample counts as an "
            "effect.",
            "If it is a slip, correct it; to leave the sample out, make its value missing.",
            subject=name,
        )
        warnings.warn(warning, stacklevel=4)
    if comparison is None:
        return Exposure(
            members[1:], [f"{name}: {each} vs {levels[0]}" for each in levels[1:]], nothing, groups
        )
    weights = contrast_weights(comparison.weights, levels, name)
    others = orthonormal(np.eye(len(levels)), orthonormal(np.column_stack([np.ones(len(levels)), weights])))
    tested = weights @ members / (weights @ weights)
    return Exposure(tested[None], [f"{name}: {comparison.label}"], others.T @ members, groups)


def formula_exposure(formula: str, columns: dict[str, pd.Series], reference: object) -> Exposure:
    terms = formula_terms(with_main_effects(formula), columns, reference)
    degrees = terms.columns.get_level_values("degree")
    tested = terms.loc[:, degrees == degrees.max()]
    if degrees.max() == 0 or tested.columns.get_level_values("term").nunique() > 1:
        raise DesignError(
            f"The exposure {formula!r} is not one term that varies.",
            "Name a column or an interaction such as 'group:sex', and give the rest as covariates.",
            subject="exposure",
        )
    groups = {}
    if not any(is_quantity(column) for column in columns.values()):
        spelled = [np.array(levels)[codes] for codes, levels in map(as_levels, columns.values())]
        cells = np.array([":".join(cell) for cell in zip(*spelled, strict=True)])
        groups = {str(cell): cells == cell for cell in np.unique(cells)}
    names = tested.columns.get_level_values("name").tolist()
    return Exposure(tested.to_numpy().T, names, terms.loc[:, degrees < degrees.max()].to_numpy().T, groups)
