"""A linear model's weights, probe by probe."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skregion._utils.words import count
from skregion.base import ProbeTransformer
from skregion.exceptions import InputError, ParameterError
from skregion.genome import COLUMN_AXIS, ProbeTable, Track
from skregion.inspection._linear_form import linear_form
from skregion.inspection._steps import find_routes, unwrap


@dataclass(frozen=True, eq=False, repr=False)
class ProbeWeights:
    """A model as ``X @ weights + intercept``, as `probe_weights` returns it.

    Attributes
    ----------
    weights : Series, or DataFrame with a column for each class or target
        By column of X. It is 0 for a probe that the model does not use.
    intercept : float, or Series by class or target
    probes : ProbeTable
        The coordinates of each column of X.
    """

    weights: pd.Series | pd.DataFrame
    intercept: float | pd.Series
    probes: ProbeTable

    def __repr__(self) -> str:
        used = (pd.DataFrame(self.weights) != 0).any(axis=1).sum()
        return f"ProbeWeights({used:,} of {count(len(self.probes), 'probe')} used)"

    def to_frame(self) -> pd.DataFrame:
        """Return ``chrom``, ``position`` and the weights, by probe."""
        return pd.concat([self.probes.to_frame().set_axis(self.weights.index), self.weights], axis=1)

    def to_bedgraph(self, path: str | os.PathLike[str] | None = None, *, target: object = None) -> str | None:
        """Write a track for a genome browser, or return its text if `path` is None.

        It has a line for each position with a weight; probes at one position are added up.

        Parameters
        ----------
        path : path, optional
        target : optional
            Which class or target to write, if the model has several.
        """
        weights = self.weights
        if isinstance(weights, pd.DataFrame):
            if target not in weights.columns:
                problem = f"target must be one of {weights.columns.tolist()}; got {target!r}."
                raise ParameterError(problem, subject="target")
            weights = weights[target]
        track = Track.along(self.probes, np.zeros(len(self.probes)))
        if self.probes.chromosomes == (COLUMN_AXIS,):
            raise InputError("The model's probes have no positions.", "Fit it with probes=, or on a Cohort.")
        labels, sites = track.split(track.gaps > 0)
        totals = np.bincount(labels, weights.to_numpy()[track.columns])
        return sites[totals != 0].to_bedgraph(totals[totals != 0], path, name=str(weights.name))


def probe_weights(model: Any) -> ProbeWeights:
    """Map a fitted linear model back to the probes, exactly.

    For a sample with no missing value and no coverage, ``X @ weights + intercept`` is the model's
    `decision_function`, or a regressor's prediction before any link function.

    Parameters
    ----------
    model : Pipeline or fitted search
        It ends in an estimator with ``coef_`` and ``intercept_``. Before that may come region steps (but not
        with ``pooling="median"``, or copy number segmented by sample), `ProbeImputer`, ``SimpleImputer``,
        scalers, selectors, ``PCA`` and ``TruncatedSVD``, also inside a ``ColumnTransformer``,
        ``FeatureUnion`` or ``FrozenEstimator``.

    Returns
    -------
    ProbeWeights

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> from sklearn.pipeline import make_pipeline
    >>> from skregion import RegionAggregator
    >>> X = np.random.default_rng(0).random((9, 3))
    >>> model = make_pipeline(RegionAggregator([0, 0, 1]), LinearRegression()).fit(X, X @ [1, 1, 5])
    >>> probe_weights(model).weights.round(9).tolist()
    [1.0, 1.0, 5.0]
    """
    model = unwrap(model)
    check_is_fitted(model)
    weights, intercept, names = linear_form(model)
    probes = _probes_of(model, weights.shape[1], names)
    index = pd.RangeIndex(len(probes)) if probes.ids is None else probes.ids.rename("probe_id")
    if len(weights) == 1:
        return ProbeWeights(pd.Series(weights[0], index, name="weight"), float(intercept[0]), probes)
    classes = getattr(model, "classes_", ())
    targets = classes if len(classes) == len(weights) else range(len(weights))
    return ProbeWeights(pd.DataFrame(weights.T, index, targets), pd.Series(intercept, targets), probes)


def _probes_of(model: Any, n_columns: int, ids: pd.Index | None) -> ProbeTable:
    """Return the coordinates of X's columns, from the first of our steps that each reaches."""
    routes = [route for _, route in find_routes(model, ProbeTransformer)]  # type: ignore[type-abstract]
    if not routes:
        raise InputError("The model has no step of skregion's, so nothing says where its probes lie.")
    first = routes[0].step.probes_
    is_in_order = ids is None or first.ids is None or ids.equals(first.ids)
    if not routes[0].before and len(first) == n_columns and is_in_order:
        return first
    tables = []
    for route in routes:
        if any(isinstance(unwrap(step), ProbeTransformer) for step in route.before):
            continue
        own = route.step.probes_
        columns = route.source_columns(n_columns, ids)
        tables.append(own.to_frame().set_axis(columns).assign(end=own.end))
    table = pd.concat(tables).dropna().drop(-1, errors="ignore")
    table = table[~table.index.duplicated()].reindex(range(n_columns))
    return ProbeTable(table["chrom"], table["position"], ids, end=table["end"], build=first.build)
