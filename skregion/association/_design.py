"""Which samples a scan uses, and what it knows about them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from skregion._stats.least_squares import Terms, fit_rows
from skregion._stats.status import Status
from skregion.cohort import Cohort
from skregion.cohort._variables import (
    as_levels,
    as_numbers,
    covariate_terms,
    find_level,
    indicators,
    is_quantity,
    read_column,
)
from skregion.exceptions import DesignError, InputTypeError

_FEWEST_ABSORBED = 4


@dataclass(frozen=True, eq=False)
class Units:
    """How the rows of X become the units of a model: the samples used, with replicates averaged.

    Replicates are samples of one subject that agree in what is tested.

    Attributes
    ----------
    rows : ndarray of shape (n_samples_used,)
        Rows of X; those of one subject are adjacent.
    offsets : ndarray of shape (n_subjects + 1,)
        Subject `s` has `rows[offsets[s]:offsets[s + 1]]`.
    layout : {"independent", "averaged", "paired", "clustered"}
    starts : ndarray of shape (n_units,)
        Where in `rows` each unit begins.
    """

    rows: np.ndarray
    offsets: np.ndarray
    layout: str
    starts: np.ndarray

    def are_rows_of(self, n_samples: int) -> bool:
        """Say whether the units are all rows of X, as they stand."""
        return len(self.rows) == n_samples and self.layout == "independent"

    def select(self, values: np.ndarray) -> np.ndarray:
        """Narrow the last axis from the rows of X to the samples used."""
        return values if self.are_rows_of(values.shape[-1]) else values.take(self.rows, axis=-1)

    def merge(self, values: np.ndarray) -> np.ndarray:
        """Turn the last axis from the samples used into units, as float64."""
        values = np.ascontiguousarray(values, np.float64)
        if len(self.starts) == len(self.rows):
            return values
        seen = ~np.isnan(values)
        counts = np.add.reduceat(seen, self.starts, axis=-1, dtype=np.float64)
        totals = np.add.reduceat(np.where(seen, values, 0), self.starts, axis=-1)
        return totals / np.where(counts > 0, counts, np.nan)

    def gather(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Select and merge; also return how many of the samples used each row of `values` has."""
        used = self.select(values)
        missing = np.isnan(used)
        return self.merge(used), used.shape[1] - (
            missing.sum(axis=1) if missing.any() else np.zeros(len(used), int)
        )

    def terms(self, columns: np.ndarray) -> Terms:
        """Describe a model with these columns, of shape (n_terms, n_units), and an intercept."""
        n_units = columns.shape[1]
        centred = np.vstack([np.ones(n_units), columns - columns.mean(axis=1, keepdims=True)])
        return Terms(centred, np.searchsorted(self.starts, self.offsets), self.layout == "paired")


@dataclass(frozen=True, eq=False)
class ScanDesign:
    """The samples that have every variable of a model.

    Attributes
    ----------
    tested : dict of str to Series
        The exposure, the outcome, or time and event, for the samples used.
    covariates : dict of str to ndarray of shape (n_terms, n_units)
    sheet : DataFrame
        A row for each row of X, used or not.
    left_out : dict of str to list of str
        For each reason, the ids of the samples that are not used.
    """

    units: Units
    tested: dict[str, pd.Series]
    covariates: dict[str, np.ndarray]
    subject: str | None
    sheet: pd.DataFrame
    left_out: dict[str, list[str]]

    @classmethod
    def of(
        cls,
        matrix: Cohort,
        samples: Any,
        tested: Sequence[str],
        covariates: str | Sequence[str] | None,
        subject: str | None,
        unwanted: dict[str, np.ndarray] | None = None,
    ) -> Self:
        """`unwanted` marks, by reason, further rows of X to leave out."""
        sheet = _sheet_of(matrix, samples)
        adjusted = (
            [] if covariates is None else [covariates] if isinstance(covariates, str) else [*covariates]
        )
        names = [*tested, *adjusted, *([] if subject is None else [subject])]
        columns = {name: read_column(sheet, name) for name in names}
        reasons = {f"missing {name}": pd.isna(column.array) for name, column in columns.items()}
        reasons |= unwanted or {}
        rows = np.flatnonzero(~np.any(list(reasons.values()), axis=0))
        if len(rows) < 3:
            missing = {reason: int(lacks.sum()) for reason, lacks in reasons.items() if lacks.any()}
            raise DesignError(
                f"Only {len(rows)} samples have all of {names}{f' {missing}' if missing else ''}, which "
                "leaves no residual degrees of freedom.",
                "Add samples, or drop columns with missing values.",
            )
        units = Units(rows, np.arange(len(rows) + 1), "independent", np.arange(len(rows)))
        if subject is not None:
            units, unpaired = _by_subject(rows, columns[subject], [columns[name] for name in tested])
            reasons[f"one {tested[0]} within its {subject}"] = np.isin(np.arange(len(sheet)), unpaired)
        used = (
            columns
            if units.are_rows_of(len(sheet))
            else {name: column.iloc[units.rows] for name, column in columns.items()}
        )
        return cls(
            units,
            {name: used[name] for name in tested},
            {name: units.merge(covariate_terms(used[name])) for name in adjusted},
            subject,
            sheet,
            {why: sheet.index[out].astype(str).tolist() for why, out in reasons.items() if out.any()},
        )

    @property
    def adjustment(self) -> np.ndarray:
        """All covariates, of shape (n_terms, n_units)."""
        return np.vstack([np.empty((0, len(self.units.starts))), *self.covariates.values()])

    def contrasts(self, name: str, reference: object, level: object = None) -> dict[str, Terms]:
        """Return the models that test column `name`, by what each compares, such as "case vs control"."""
        column = self.tested[name]
        refuse_one_value(name, column)
        if reference is None and level is None and is_quantity(column):
            return {"": self.model(name, self.units.merge(as_numbers(column)[None]))}
        codes, levels = as_levels(column, reference)
        if level is not None and reference is None and find_level(levels, level, name) == 0:
            codes, levels = as_levels(column, levels[1])
        members = self.units.merge(indicators(codes))
        sizes = [members.shape[1] - members.sum(), *members.sum(axis=1)]
        if lone := [label for label, size in zip(levels, sizes, strict=True) if size < 2]:
            raise DesignError(
                f"Column {name!r} has a group of one: {lone[:5]}. Its variance cannot be estimated.",
                "Merge it with another level, or set it to NaN to leave it out.",
                command_remedy="Merge it with another level, or write NA for it to leave it out.",
                subject=name,
            )
        compared = range(1, len(levels)) if level is None else [find_level(levels, level, name)]
        if 0 in compared:
            raise DesignError(
                f"The level and the reference are both {level!r}.",
                f"Name two levels of {name!r}.",
                subject=name,
            )
        return {
            f"{levels[number]} vs {levels[0]}": self.model(name, np.roll(members, -number, axis=0))
            for number in compared
        }

    def model(self, name: str, columns: np.ndarray) -> Terms:
        """Return the covariates and `columns`, the last of them tested. Refuses an untestable design."""
        terms = self.units.terms(np.vstack([self.adjustment, columns]))
        status = _status_of(self.absorb(terms))
        if status == Status.TOO_FEW_SAMPLES:
            widths = {covariate: len(rows) for covariate, rows in self.covariates.items()}
            raise DesignError(
                f"{columns.shape[1]} samples or subjects leave no residual degrees of freedom for {name!r} "
                f"and covariates with this many terms: {widths}.",
                "Drop covariates or merge their levels.",
                subject=name,
            )
        if status == Status.COLLINEAR:
            raise DesignError(
                f"{name!r} is collinear with {self._culprits(name, columns)}, so their effects cannot be "
                "told apart.",
                "Drop that from the model.",
                subject=name,
            )
        if status == Status.GROUP_OF_ONE:
            given = f", given {list(self.covariates)}" if self.covariates else ""
            raise DesignError(
                f"The effect of {name!r} rests on a group of one sample or subject{given}, so its variance "
                "cannot be estimated.",
                "Add samples or simplify the model.",
                subject=name,
            )
        return terms

    def absorb(self, terms: Terms) -> Terms:
        """Turn the covariate with the most levels, such as the chip, from columns of `terms` into batches."""
        widths = [len(rows) for rows in self.covariates.values()]
        if max(widths, default=0) < _FEWEST_ABSORBED or len(terms.offsets) <= len(self.units.starts):
            return terms
        widest = int(np.argmax(widths))
        members = list(self.covariates.values())[widest]
        if not ((members == 0) | (members == 1)).all():  # Averaged replicates may lie in two batches.
            return terms
        first = 1 + sum(widths[:widest])
        return terms._replace(
            columns=np.delete(terms.columns, slice(first, first + len(members)), axis=0),
            batches=(np.arange(1, len(members) + 1) @ members).astype(np.intp),
        )

    def _culprits(self, name: str, columns: np.ndarray) -> list[str | None]:
        needed = self
        for covariate in self.covariates:
            fewer = replace(self, covariates={k: v for k, v in needed.covariates.items() if k != covariate})
            if _status_of(self.units.terms(np.vstack([fewer.adjustment, columns]))) == Status.COLLINEAR:
                needed = fewer
        return [*needed.covariates] or [self.subject or name]

    def describe(self) -> dict[str, Any]:
        return {
            "covariates": list(self.covariates),
            "subject": self.subject,
            "layout": self.units.layout,
            "n_samples": len(self.units.rows),
            "samples_left_out": self.left_out,
        }


def refuse_one_value(name: str, column: pd.Series) -> None:
    if column.nunique() < 2:
        raise DesignError(
            f"Column {name!r} is {column.iloc[0]} in all {len(column):,} samples used, so there is nothing "
            "to compare.",
            "Check the column, and the missing values of the covariates.",
            subject=name,
        )


def _status_of(terms: Terms) -> int:
    # The design's faults are reported before those of the values, so any values will do.
    return fit_rows(np.zeros((1, terms.columns.shape[1])), terms).status[0]


def _sheet_of(matrix: Cohort, samples: Any) -> pd.DataFrame:
    sheet = Cohort.of(matrix, samples=samples).samples
    if sheet is None:
        raise InputTypeError(
            "There is no sample sheet.",
            "Pass samples=, or a Cohort or AnnData that has one.",
            subject="samples",
        )
    return sheet


def _by_subject(rows: np.ndarray, subject: pd.Series, tested: list[pd.Series]) -> tuple[Units, np.ndarray]:
    """Choose how to treat samples of one subject; also return the rows that then say nothing."""
    codes = pd.factorize(subject.iloc[rows])[0]
    keys = np.column_stack([codes, *(pd.factorize(column.iloc[rows])[0] for column in tested)])
    distinct, unit = np.unique(keys, axis=0, return_inverse=True)
    varies = np.bincount(distinct[:, 0]) > 1
    # Comparing within subjects is sharpest, unless it would discard most of the samples.
    layout = "paired" if varies[codes].mean() >= 0.5 else "clustered" if varies.any() else "averaged"
    kept = varies[codes] if layout == "paired" else np.ones(len(rows), bool)
    sizes = np.unique(codes[kept], return_counts=True)[1]
    unit = unit.ravel()[kept]
    order, starts = np.argsort(unit, kind="stable"), np.unique(np.sort(unit), return_index=True)[1]
    return Units(rows[kept][order], np.append(0, np.cumsum(sizes)), layout, starts), rows[~kept]
