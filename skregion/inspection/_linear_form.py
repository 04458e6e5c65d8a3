"""Following a linear model's coefficients back through the steps before it."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.cross_decomposition import CCA, PLSCanonical, PLSRegression
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_selection import SelectorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    RobustScaler,
    StandardScaler,
)
from sklearn.svm import SVC, NuSVC

from skregion.base import ProbeTransformer, RegionTransformer
from skregion.exceptions import InputError
from skregion.finders import ProbeImputer, SpaCC
from skregion.inspection._steps import branches, unwrap


class LinearForm(NamedTuple):
    """``X @ weights.T + intercept``, with a row of `weights` for each output.

    If a step finds its columns by name, `names` are those that the weights are for.
    """

    weights: np.ndarray
    intercept: np.ndarray
    names: pd.Index | None = None

    def on(self, names: pd.Index | None) -> np.ndarray:
        """Return the weights of columns with these names. A frozen step may have been fitted on others."""
        if names is None or self.names is None or names.equals(self.names):
            return self.weights
        places = names.get_indexer(self.names)
        if places.max() < 0 and len(names) == len(places):  # An array came between, and order counts.
            return self.weights
        if len(absent := self.names[(places < 0) & self.weights.any(axis=0)]):
            raise InputError(
                f"A step uses probes that do not reach it, such as {absent[:3].tolist()}, so no sample is "
                "complete.",
                "Fit all the steps on the same probes.",
            )
        weights = np.zeros((len(self.weights), len(names)))
        weights[:, places[places >= 0]] = self.weights[:, places >= 0]
        return weights


def linear_form(model: Any) -> LinearForm:
    """Return what the model computes for a complete sample, before any link function."""
    model = unwrap(model)
    if isinstance(model, Pipeline):
        return _through([step for _, step in model.steps[:-1]], linear_form(model[-1]))
    if not (hasattr(model, "coef_") and hasattr(model, "intercept_")):
        raise InputError(
            f"{type(model).__name__} is not a fitted linear model: it has no coef_ and intercept_.",
            "Pass the whole fitted Pipeline, ending in a model such as Ridge or LogisticRegression.",
        )
    if isinstance(model, SVC | NuSVC) and len(model.classes_) > 2:
        raise InputError(
            f"{type(model).__name__} lets pairs of classes vote, so a class's score is not linear.",
            "Use LinearSVC or LogisticRegression.",
        )
    weights = np.atleast_2d(
        np.asarray(model.coef_.toarray() if issparse(model.coef_) else model.coef_, float)
    )
    if isinstance(model, PLSRegression | PLSCanonical | CCA):  # Their intercept_ is for centred features.
        origin = pd.DataFrame(
            np.zeros((1, weights.shape[1])), columns=getattr(model, "feature_names_in_", None)
        )
        return LinearForm(weights, model.predict(origin).ravel())
    return LinearForm(weights, np.zeros(len(weights)) + model.intercept_)


def _through(steps: list[Any], form: LinearForm) -> LinearForm:
    for step in map(unwrap, reversed(steps)):
        if (
            step is None
            or step == "passthrough"
            or (isinstance(step, FunctionTransformer) and step.func is None)
        ):
            continue
        if isinstance(step, Pipeline):
            form = _through([inner for _, inner in step.steps], form)
            continue
        weights = form.weights if form.names is None else form.on(_names_out(step))
        weights, shift, names = (
            _before_branches(step, weights) if branches(step) else (*_before(step, weights), _names_in(step))
        )
        form = LinearForm(weights, form.intercept + shift, names)
    return form


def _names_in(step: Any) -> pd.Index | None:
    if isinstance(step, ProbeTransformer):
        return step.probes_.ids
    return pd.Index(step.feature_names_in_) if hasattr(step, "feature_names_in_") else None


def _names_out(step: Any) -> pd.Index | None:
    return pd.Index(step.get_feature_names_out()) if hasattr(step, "get_feature_names_out") else None


def _before(step: Any, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray | float]:
    """Turn weights of the step's output into weights of its input, and a constant."""
    if isinstance(step, SpaCC) and step._fits_profiles:
        raise InputError(
            "These features depend on where each sample steps, so no weights give the same predictions.",
            'Fit with boundaries="shared", or pool plain means with RegionAggregator(finder.regions_).',
        )
    if isinstance(step, RegionTransformer):
        rows, constants = zip(
            *(step.pooling_.linear_form(row, step.n_features_in_) for row in weights), strict=True
        )
        return np.array(rows), np.array(constants)
    if isinstance(step, ProbeImputer):
        constant = np.zeros(step.n_features_in_, bool)
        constant[step.never_observed_] = True
        return weights * ~constant, weights[:, constant].sum(axis=1) * step.mean_
    if isinstance(step, SelectorMixin):
        return _scattered(weights, step.get_support()), 0.0
    if isinstance(step, SimpleImputer) and not step.add_indicator:
        return _scattered(weights, ~np.isnan(step.statistics_)), 0.0
    if isinstance(step, PCA | TruncatedSVD):
        spread = np.sqrt(step.explained_variance_) if getattr(step, "whiten", False) else 1
        weights = (weights / spread) @ step.components_
        return weights, -weights @ step.mean_ if isinstance(step, PCA) else 0.0
    if isinstance(step, MinMaxScaler) and not step.clip:
        return weights * step.scale_, weights @ step.min_
    if isinstance(step, StandardScaler | RobustScaler | MaxAbsScaler) and not getattr(step, "clip", False):
        weights = weights if step.scale_ is None else weights / step.scale_
        center = step.mean_ if getattr(step, "with_mean", False) else getattr(step, "center_", None)
        return weights, 0.0 if center is None else -weights @ center
    raise InputError(
        f"{type(step).__name__} is not known to be linear, so no weights give the same predictions.",
        "Between the probes and the model, use only region steps, imputers, scalers, selectors and PCA.",
    )


def _before_branches(step: Any, weights: np.ndarray) -> LinearForm:
    forms, start = [], 0
    for name, branch, choice in branches(step):
        if isinstance(step, FeatureUnion):
            width = step.n_features_in_ if branch == "passthrough" else len(branch.get_feature_names_out())
            outputs = slice(start, start := start + width)
        else:
            outputs = step.output_indices_[name]
        own = weights[:, outputs] * (step.transformer_weights or {}).get(name, 1)
        forms.append((choice, _through([branch], LinearForm(own, np.zeros(len(own))))))
    names, n_columns = _names_in(step), step.n_features_in_
    if isinstance(step, FeatureUnion) and names is not None:
        # It reports the names of its first branch, which if frozen may have been fitted on other columns.
        seen = [_names_in(branch) for _, branch, _ in branches(step) if not _starts_frozen(branch)]
        names = names.append([form.names for _, form in forms if form.names is not None]).unique()
        names = next((own for own in seen if own is not None), names)
        n_columns = len(names)
    total = np.zeros((len(weights), n_columns))
    for choice, form in forms:
        columns = slice(None) if choice is None else choice.among(n_columns)
        total[:, columns] += form.on(None if names is None else names[columns])
    return LinearForm(total, np.sum([form.intercept for _, form in forms], axis=0), names)


def _starts_frozen(step: Any) -> bool:
    return _starts_frozen(step[0]) if isinstance(step, Pipeline) else isinstance(step, FrozenEstimator)


def _scattered(weights: np.ndarray, kept: np.ndarray) -> np.ndarray:
    wide = np.zeros((len(weights), len(kept)))
    wide[:, kept] = weights
    return wide
