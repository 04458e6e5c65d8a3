"""Checks on matrices and parameters, quick on frames with a million columns."""

from collections.abc import Collection
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from skregion.columns import sum_observed


@dataclass(frozen=True, eq=False)
class Matrix:
    """A float32 or float64 samples x probes array, with the names that it came with."""

    values: np.ndarray
    names: pd.Index | None
    sample_ids: pd.Index | None

    @classmethod
    def of(cls, X: Any) -> Self:
        """Take an array, memmap, pandas or polars frame, without a copy where it holds one float array."""
        names = sample_ids = None
        if hasattr(X, "columns"):
            columns = pd.Index(X.columns)
            names = columns if columns.inferred_type == "string" else None
            sample_ids = getattr(X, "index", None)
            X = _frame_values(X, columns)
        values = check_array(X, dtype=[np.float64, np.float32], ensure_all_finite=False, input_name="X")
        return cls(values, names, sample_ids)

    def probe_means(self) -> np.ndarray:
        """Return each probe's mean, NaN if it was never observed. Refuses infinite cells."""
        sums, counts = sum_observed(self.values)
        if not np.isfinite(sums).all():
            self.refuse_infinite(np.flatnonzero(~np.isfinite(sums)))
        return sums / np.where(counts > 0, counts, np.nan)

    def refuse_infinite(self, columns: np.ndarray) -> None:
        """Name the first infinite cell of these columns, whose sums are not finite."""
        column = columns[0]
        row = int(np.nanargmax(np.abs(self.values[:, column])))
        probe = f"in column {column}" if self.names is None else repr(self.names[column])
        sample = f"in row {row}" if self.sample_ids is None else repr(str(self.sample_ids[row]))
        raise ValueError(
            f"X contains infinity or a value too large ({self.values[row, column]}) at probe {probe}, sample "
            f"{sample}; {len(columns):,} probes have such cells. Betas of exactly 0 or 1 give infinite "
            "M-values: convert them with skregion.association.beta_to_m, which clips, or set them to NaN."
        )


def _frame_values(frame: Any, columns: pd.Index) -> np.ndarray:
    # Handing the frame itself to check_array would inspect every column, which takes seconds.
    values = frame.to_numpy()
    if values.dtype != object:
        return values
    try:
        return np.where(pd.isna(values), np.nan, values).astype(np.float64)
    except (TypeError, ValueError) as error:
        text = [name for name, column in zip(columns, values.T, strict=True) if str in map(type, column)]
        raise ValueError(
            f"X must hold numbers alone, but columns such as {text[:3]} do not ({error}). Move ids to the "
            "index, drop annotation columns, and mark missing cells as NaN."
        ) from error


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Refuse a parameter that is not one of `choices`."""
    if not np.isscalar(value) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def check_number(
    name: str,
    value: Any,
    low: float = 0,
    high: float = np.inf,
    *,
    integer: bool = False,
    words: Collection[str] = (),
) -> None:
    """Refuse a parameter that is neither a number from `low` to `high` nor one of `words`."""
    if isinstance(value, str) and value in words:
        return
    is_number = isinstance(value, Integral if integer else Real) and not isinstance(value, bool)
    if not (is_number and low <= value <= high):
        kind = "".join(f"{word!r} or " for word in words) + ("an integer" if integer else "a number")
        span = f"of at least {low}" if high == np.inf else f"from {low} to {high}"
        raise ValueError(f"{name} must be {kind} {span}; got {value!r}.")
