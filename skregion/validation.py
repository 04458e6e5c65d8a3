"""Checks on matrices and parameters, quick on frames with a million columns."""

from collections.abc import Collection
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from skregion.columns import sum_observed
from skregion.genome.probes import as_ids


@dataclass(frozen=True, eq=False)
class Matrix:
    """A float32 or float64 samples x probes array, with the names that it came with."""

    values: np.ndarray
    names: pd.Index | None
    sample_ids: pd.Index | None

    @classmethod
    def of(cls, X: Any, min_columns: int = 1) -> Self:
        """Take an array, memmap, pandas or polars frame, without a copy where it holds one float array."""
        names = sample_ids = None
        if hasattr(X, "columns"):
            names, sample_ids = as_ids(X.columns), getattr(X, "index", None)
            X = _frame_values(X)
        elif np.ma.isMaskedArray(X):
            X = np.where(np.ma.getmaskarray(X), np.nan, X.data)
        values = check_array(
            X,
            dtype=[np.float64, np.float32],
            ensure_all_finite=False,
            ensure_min_features=min_columns,
            input_name="X",
        )
        return cls(values, names, sample_ids)

    def probe_means(self) -> np.ndarray:
        """Return each probe's mean, NaN if it was never observed. Refuses infinite cells."""
        sums, counts = sum_observed(self.values)
        if not np.isfinite(sums).all():
            self._refuse_infinite(np.flatnonzero(~np.isfinite(sums)))
        return sums / np.where(counts > 0, counts, np.nan)

    def _refuse_infinite(self, columns: np.ndarray) -> None:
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


def _frame_values(frame: Any) -> np.ndarray:
    # Handing the frame itself to check_array would inspect every column, which takes seconds.
    try:
        if isinstance(frame, pd.DataFrame) and frame.head(0).to_numpy().dtype == object:  # Nullable or text.
            single = all(
                getattr(dtype, "numpy_dtype", dtype) == np.float32 for dtype in frame.dtypes.unique()
            )
            return frame.to_numpy(np.float32 if single else np.float64, na_value=np.nan)
        values = frame.to_numpy()
        return values.astype(np.float64) if values.dtype == object else values
    except (TypeError, ValueError) as error:
        cells = frame.to_numpy().T
        text = [name for name, column in zip(frame.columns, cells, strict=True) if str in map(type, column)]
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
