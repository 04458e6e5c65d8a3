"""What every estimator on probes shares: it remembers its probes, and finds them again in other data."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from skregion.base._scale import Scale, refuse_another_scale, scale_of
from skregion.cohort import Cohort
from skregion.cohort._align import Alignment
from skregion.cohort._columns import has_infinite
from skregion.cohort._probe_join import refuse_probe_ids_as_rows, transposed_error
from skregion.exceptions import IdMismatchError, ParameterError, TransposedError
from skregion.genome import COLUMN_AXIS, ProbesLike, ProbeTable

_ALIGNED_CELLS = 2**24


class ProbeTransformer(TransformerMixin, BaseEstimator, ABC):
    """A transformer of a samples x probes matrix, which can be applied to another array or cohort.

    If it was fitted on probes with ids, it finds them in later data by id: in any order, with extra columns
    ignored, absent ones missing, and EPIC v2's replicates averaged. A `Cohort` that shares no id is matched
    by position. Otherwise the columns must be those that `fit` saw.

    Attributes
    ----------
    probes_ : ProbeTable
        The coordinates of each column of X, with X's column names as ids.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_probes,)
        Only if X had column names.
    """

    probes: ProbesLike | None
    n_jobs: int | None
    _scale: Scale | None = None

    @abstractmethod
    def _learn(self, cohort: Cohort, **fit_params: Any) -> None:
        """Set the fitted attributes other than `probes_`."""

    def _check_parameters(self) -> None:
        if self.n_jobs is not None and (not isinstance(self.n_jobs, Integral) or self.n_jobs == 0):
            raise ParameterError(
                f"n_jobs must be None or an integer other than 0; got {self.n_jobs!r}.", subject="n_jobs"
            )

    def _fit(self, X: Any, **fit_params: Any) -> Self:
        self._check_parameters()
        given = Cohort.of(X)
        cohort = Cohort.of(given, self.probes)
        if self.probes is None:
            refuse_probe_ids_as_rows(cohort.sample_ids)
        before = vars(self).copy()
        try:
            self.probes_ = cohort.probes or ProbeTable(
                COLUMN_AXIS, np.arange(1, cohort.shape[1] + 1), cohort.probe_ids
            )
            self.n_features_in_, self._fitted_table = cohort.shape[1], self.probes
            self._by_id = cohort.joined_by_id
            # Where `probes` overrules a Cohort's own positions, those of later Cohorts say nothing either.
            self._by_position = cohort.probes is not None and (self.probes is None or given.probes is None)
            self._scale = scale_of(cohort)
            self._learn(cohort, **fit_params)
        except BaseException:  # An error or Ctrl-C must not leave a mixture of two fits.
            self.__dict__ = before
            raise
        return self

    @property
    def _has_positions(self) -> bool:
        """Whether `probes` or the training Cohort gave positions, so that more than column order counts."""
        return self.probes is not None or getattr(self, "_by_position", False)

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The column names seen in `fit`."""
        # Made on demand: a million Python strings cost more time and memory than the rest of a fit.
        names = self.probes_.ids
        if names is None:
            raise AttributeError("feature_names_in_ exists only after a fit on X with column names.")
        return names.to_numpy(dtype=object)

    def check_matrix(self, X: Any) -> Cohort:
        """Return X as a `Cohort` with the columns seen in `fit`, checked to have no infinite cell."""
        return self._aligned(*self._match(X))

    def _match(self, X: Any) -> tuple[Cohort, Alignment | None]:
        """Return X as it is, and where its columns differ from those seen in `fit`."""
        self._check_fitted()
        cohort = Cohort.of(X)
        alignment = Alignment.of(self.probes_, cohort, by_id=self._by_id, by_position=self._by_position)
        if not (self._by_id or (self._by_position and cohort.probes is not None)):
            self._check_columns(cohort)
        return cohort, alignment

    def _match_new(self, X: Any) -> tuple[Cohort, Alignment | None]:
        """Match samples that a model is to judge, which must be on the training scale."""
        cohort, alignment = self._match(X)
        refuse_another_scale(self._scale, cohort, alignment)
        return cohort, alignment

    def _aligned(self, cohort: Cohort, alignment: Alignment | None) -> Cohort:
        aligned = cohort if alignment is None else alignment.apply(cohort)
        if has_infinite(aligned.values, self.n_jobs):
            aligned.probe_means()  # Names the cell.
        return aligned

    def _aligned_parts(self, cohort: Cohort, alignment: Alignment | None) -> Iterator[tuple[slice, Cohort]]:
        """Yield runs of samples on the fitted probes, so that a large matrix is never copied whole."""
        step = len(cohort) if alignment is None else max(16, _ALIGNED_CELLS // self.n_features_in_)
        for start in range(0, len(cohort), step):
            rows = slice(start, start + step)
            yield rows, self._aligned(cohort if step >= len(cohort) else cohort[rows], alignment)

    def _check_columns(self, cohort: Cohort) -> None:
        (n_rows, n_columns), names = cohort.shape, self.probes_.ids
        if n_columns == self.n_features_in_ and _same_names(names, cohort.probe_ids):
            return
        if names is not None and _same_names(names, cohort.sample_ids):
            raise transposed_error()
        try:  # scikit-learn words the difference, or warns that only one side has names.
            header = pd.DataFrame(cohort.values[:1], columns=cohort.probe_ids)
            validate_data(self, header, reset=False, skip_check_array=True)
        except ValueError as error:
            if n_rows == self.n_features_in_ != n_columns:
                raise TransposedError(str(error), str(transposed_error())) from None
            advice = "To match columns by id, fit with probes= a table that has ids."
            raise IdMismatchError(str(error), advice) from None

    def _check_fitted(self) -> None:
        # scikit-learn's check builds the estimator's tags, which takes as long as a small transform.
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet. Call fit first.")

    def _check_input_features(self, input_features: ArrayLike | None) -> None:
        self._check_fitted()
        if input_features is None:
            return
        given = pd.Index(input_features).astype(str)
        if self.probes_.ids is not None and not self.probes_.ids.equals(given):
            if self._by_id and given.isin(self.probes_.ids).any():  # As a frozen step is told of new columns.
                return
            raise IdMismatchError("input_features is not equal to feature_names_in_.")
        if len(given) != self.n_features_in_:
            raise IdMismatchError(
                f"input_features should have length equal to number of features ({self.n_features_in_}), "
                f"got {len(given)}."
            )

    def _output_container(self) -> str:
        """Return what ``set_output`` or the global configuration asks of `transform`."""
        return getattr(self, "_sklearn_output_config", {}).get("transform", get_config()["transform_output"])

    def _with_sample_ids(self, values: np.ndarray, cohort: Cohort) -> Any:
        """Index pandas output by sample, which scikit-learn does only if X is a pandas frame too."""
        if self._output_container() != "pandas":
            return values
        return pd.DataFrame(values, cohort.sample_ids, copy=False)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the rows of the manifest that X did not have."""
        state = dict(super().__getstate__())
        if self.__sklearn_is_fitted__() and self._by_id and self.probes is self._fitted_table is not None:
            state["probes"] = state["_fitted_table"] = self.probes_
        return state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "probes_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _same_names(first: pd.Index | None, second: pd.Index | None) -> bool:
    return first is second if first is None or second is None else first.equals(second)
