"""Finding our steps inside a fitted model, and the columns of X that reach them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, clone
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from skregion.base import ProbeTransformer, RegionTransformer
from skregion.cohort._containers import unpack
from skregion.exceptions import IdMismatchError, InputError, ParameterError

_Found = TypeVar("_Found", bound=ProbeTransformer)


class ColumnChoice(BaseEstimator):
    """The columns that a ColumnTransformer hands to one of its transformers, as a step."""

    def __init__(self, columns: Any, names: np.ndarray | None = None) -> None:
        self.columns = columns
        self.names = names

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Any:
        return _safe_indexing(X, self.columns, axis=1)

    def among(self, n_columns: int) -> np.ndarray:
        """Return the numbers of the chosen columns."""
        return np.ravel(self.transform(pd.DataFrame(np.arange(n_columns)[None], columns=self.names)))


@dataclass(frozen=True, eq=False)
class Route(Generic[_Found]):
    """A fitted step of ours, and the fitted transformers that X passes through first."""

    before: list[Any]
    step: _Found

    def refit(self, X: Any, y: Any, fit_params: dict[str, Any]) -> Self:
        """Fit copies of all the steps to other samples."""
        before = clone(self.before)
        for step in before:
            X = step.fit(X, y).transform(X)
        return type(self)(before, clone(self.step).fit(X, y, **fit_params))

    def probe_ids(self, X: Any) -> pd.Index | None:
        """Return the id of each of the step's probes, even if an earlier step has dropped X's names."""
        if self.step.probes_.ids is not None:
            return self.step.probes_.ids
        names = column_names(X)
        return None if names is None else names[self.source_columns(len(names))]

    def source_columns(self, n_columns: int, names: pd.Index | None = None) -> np.ndarray:
        """Return the column of X behind each of the step's probes; -1 if X has `names`, but not that one."""
        if self.step._by_id and names is not None:
            columns = names.get_indexer(self.step.probes_.ids)
            if columns.max() >= 0:
                return columns
        columns = np.arange(n_columns)
        for step in self.before:
            columns = columns[_kept_columns(unwrap(step), len(columns))]
        if len(columns) != self.step.n_features_in_:
            raise _untraceable(f"{len(columns):,} columns became {self.step.n_features_in_:,}")
        return columns


def column_names(X: Any) -> pd.Index | None:
    return X.probe_ids if hasattr(X, "probe_ids") else unpack(X).probe_ids


def region_route(model: Any, name: str | None) -> Route[RegionTransformer]:
    """Find the region step called `name`, or the only one."""
    routes = dict(find_routes(model, RegionTransformer))  # type: ignore[type-abstract]
    if not routes:
        raise InputError(
            "This scorer needs SpaCC, AClust, RegionAggregator or DMRSelector, alone or in a Pipeline; found "
            f"{[type(step).__name__ for _, step in _in_sequence(model, ())]}."
        )
    if name not in routes and (name is not None or len(routes) > 1):
        raise ParameterError(
            f"step= must be one of the region steps {list(routes)}; got {name!r}.", subject="step"
        )
    route = next(iter(routes.values())) if name is None else routes[name]
    check_is_fitted(route.step)
    return route


def find_routes(
    model: Any, kind: type[_Found], path: tuple[str, ...] = (), earlier: tuple[Any, ...] = ()
) -> Iterator[tuple[str, Route[_Found]]]:
    """Yield each step of this kind with its name, such as ``features__spacc``, however it is nested."""
    before = list(earlier)
    for at, given in _in_sequence(model, path):
        step = unwrap(given)
        if isinstance(step, kind):
            yield "__".join(at), Route(before.copy(), step)
        elif isinstance(step, Pipeline):
            yield from find_routes(step, kind, at, (*before,))
        for name, branch, choice in branches(step):
            yield from find_routes(
                branch, kind, (*at, name), (*before, *([] if choice is None else [choice]))
            )
        before.append(given)


def branches(step: Any) -> list[tuple[str, Any, ColumnChoice | None]]:
    """Return the transformers that run side by side in `step`, each with its columns; None means all."""
    if isinstance(step, FeatureUnion):
        return [(name, branch, None) for name, branch in step.transformer_list if branch != "drop"]
    if not isinstance(step, ColumnTransformer):
        return []
    check_is_fitted(step)
    names, outputs = getattr(step, "feature_names_in_", None), step.output_indices_
    return [
        (name, branch, ColumnChoice(columns, names))
        for name, branch, columns in step.transformers_
        if outputs[name].stop > outputs[name].start
    ]


def unwrap(model: Any) -> Any:
    """Return the estimator that a fitted search or a FrozenEstimator stands for."""
    if isinstance(model, FrozenEstimator):
        return unwrap(model.estimator)
    return unwrap(model.best_estimator_) if hasattr(model, "best_estimator_") else model


def _in_sequence(model: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Yield the steps of nested Pipelines. What is frozen stays so, and is left alone in a refit."""
    if not isinstance(model, FrozenEstimator):
        model = unwrap(model)
    if not isinstance(model, Pipeline):
        yield path, model
        return
    for name, step in model.steps:
        if step is not None and step != "passthrough":
            yield from _in_sequence(step, (*path, name))


def _kept_columns(step: Any, n_columns: int) -> np.ndarray | slice:
    # The first cases spare a million names being made and matched.
    if isinstance(step, ColumnChoice):
        return step.among(n_columns)
    if isinstance(step, SelectorMixin):
        return step.get_support(indices=True)
    if isinstance(step, OneToOneFeatureMixin) or not hasattr(step, "get_feature_names_out"):
        return slice(None)
    names = getattr(step, "feature_names_in_", None)
    if names is None:
        names = [f"x{column}" for column in range(n_columns)]
    kept = pd.Index(names).get_indexer(step.get_feature_names_out(names))
    if (kept < 0).any():
        raise _untraceable(f"{type(step).__name__} renames or combines columns")
    return kept


def _untraceable(reason: str) -> IdMismatchError:
    return IdMismatchError(
        f"The region step's probes cannot be traced to the columns of X: {reason}.",
        'Pass X as a DataFrame, call set_output(transform="pandas") on the Pipeline, and index any reference '
        "labels by probe id.",
    )
