"""Probes in the form that correlations are computed from: adjusted, ranked and centred."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from skregion.aclust.covariates import subtract_fit
from skregion.aclust.ranks import rank_rows
from skregion.columns import Columns
from skregion.jit import kernel


class Profiles(NamedTuple):
    """One row a probe. Row `i` lacks the samples `missing[offsets[i]:offsets[i + 1]]`."""

    values: np.ndarray  # Centred on the observed samples, and 0 at the others.
    squares: np.ndarray  # Each row's sum of squares, exactly 0 for a constant probe.
    missing: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Profiles":
        """Centre the rows of `values`, which may hold NaN, in place."""
        squares, offsets = np.empty(len(values)), np.zeros(len(values) + 1, np.intp)
        missing = np.empty(np.count_nonzero(np.isnan(values)) + 1, np.uint32)
        _centre(values, squares, missing, offsets)
        return cls(values, squares, missing, offsets)


@dataclass(frozen=True, eq=False)
class ProfileSource:
    """A run of probes whose profiles are made on demand, so that only a window of them is ever held."""

    columns: Columns
    ranked: bool
    covariate_basis: np.ndarray | None

    def __len__(self) -> int:
        return len(self.columns)

    def __getitem__(self, probes: slice | np.ndarray) -> Self:
        return replace(self, columns=self.columns[probes])

    def load(self) -> Profiles:
        values = self.columns.read()
        if self.covariate_basis is not None:
            subtract_fit(values, self.covariate_basis)
        if self.ranked:
            rank_rows(values)
        return Profiles.of(values)


@kernel
def _centre(values: np.ndarray, squares: np.ndarray, missing: np.ndarray, offsets: np.ndarray) -> None:
    n_samples = values.shape[1]
    for row in range(len(values)):
        # Measuring from one of its own values centres a constant probe on exactly 0.
        origin = np.nan
        for sample in range(n_samples):
            origin = values[row, sample]
            if not np.isnan(origin):
                break
        total, n_missing = 0.0, 0
        for sample in range(n_samples):
            value = values[row, sample]
            total += 0.0 if value == origin or np.isnan(value) else value - origin
            n_missing += np.isnan(value)
        end = offsets[row]
        for sample in range(n_samples if n_missing else 0):
            missing[np.uintp(end)] = sample
            end += np.isnan(values[row, sample])
        mean, square = origin + total / (n_samples - n_missing), 0.0
        for sample in range(n_samples):
            value = values[row, sample]
            value = 0.0 if np.isnan(value) else value - mean
            values[row, sample] = value
            square += value * value
        squares[row], offsets[row + 1] = square, end
