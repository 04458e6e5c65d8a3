"""Scorers that judge a model's regions. ``make_scorer`` cannot build them, because it needs `predict`."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.metadata_routing import MetadataRequest

from skregion._utils.parameters import check_choice
from skregion.base import RegionTransformer
from skregion.cohort._probe_join import label_rows, match_ids
from skregion.exceptions import DataWarning
from skregion.finders._given_regions import RegionsLike, load_regions, locate_probes, region_codes
from skregion.genome import Regions, Track
from skregion.genome._probes import ids_matching
from skregion.inspection._steps import Route, column_names, region_route
from skregion.metrics import _partitions as partitions

_ORDERLESS_SCORES: dict[str, Callable[[np.ndarray, np.ndarray], float]] = {
    "vi": lambda first, second: 0.0 - partitions.variation_of_information(first, second),
    "rand": partitions.rand_index,
    "adjusted_rand": partitions.adjusted_rand_index,
    "jaccard": partitions.jaccard_index,
}
METRICS = (*_ORDERLESS_SCORES, "boundary_kappa")


def make_reference_scorer(
    reference: RegionsLike, metric: str = "vi", *, step: str | None = None
) -> Callable[..., float]:
    """Make a scorer of how closely a fitted model's regions agree with known ones.

    Parameters
    ----------
    reference : Series, Regions, path, DataFrame or array-like
        Labels by probe id, intervals in any form that `RegionAggregator` takes, or a label for each column of
        X. A probe labelled -1 or missing, or outside the intervals, is a region of one. A probe that a Series
        does not list is left out.
    metric : {"vi", "rand", "adjusted_rand", "jaccard", "boundary_kappa"}, default="vi"
        "vi" is negated, so that greater is always better.
    step : str, optional
        Which region step to judge if a Pipeline has several, such as ``"features__spacc"``.

    Returns
    -------
    callable
        ``scorer(model, X, y=None)``, for the `scoring` of ``GridSearchCV`` or ``cross_validate``.

    Examples
    --------
    >>> from skregion import RegionAggregator
    >>> X = [[0.1, 0.2, 0.8, 0.9]]
    >>> scorer = make_reference_scorer([0, 0, 0, 1], metric="jaccard")
    >>> scorer(RegionAggregator([0, 0, 1, 1]).fit(X), X)
    0.25
    """
    check_choice("metric", metric, METRICS)
    return _ReferenceScorer(load_regions(reference), metric, step)


def make_stability_scorer(
    metric: str = "boundary_kappa", *, step: str | None = None, fit_params: dict[str, Any] | None = None
) -> Callable[..., float]:
    """Make a scorer of how closely a fitted model's regions are found again in the held-out samples.

    Copies of the region step and of the steps before it are fitted to those samples.

    Parameters
    ----------
    metric : {"boundary_kappa", "vi", "rand", "adjusted_rand", "jaccard"}, default="boundary_kappa"
        "boundary_kappa" is 0 both if nothing is joined and if everything is. The others are perfect at
        those extremes, so a search can drift to them. "vi" is negated.
    step : str, optional
        Which region step to judge if a Pipeline has several, such as ``"features__spacc"``.
    fit_params : dict, optional
        Passed to the region step's `fit`, such as AClust's `covariates`, indexed by sample id. With
        metadata routing, covariates reach the scorer without this.

    Returns
    -------
    callable
        ``scorer(model, X, y=None)``, for the `scoring` of ``GridSearchCV`` or ``cross_validate``.

    Examples
    --------
    >>> from skregion import AClust
    >>> train = [[0.1, 0.2, 0.9], [0.4, 0.5, 0.1], [0.8, 0.7, 0.5]]
    >>> test = [[0.3, 0.3, 0.2], [0.6, 0.5, 0.9], [0.7, 0.9, 0.1]]
    >>> make_stability_scorer()(AClust().fit(train), test)
    1.0
    """
    check_choice("metric", metric, METRICS)
    return _StabilityScorer(metric, step, fit_params or {})


@dataclass(frozen=True, eq=False)
class _ReferenceScorer:
    reference: Any = field(repr=False)
    metric: str
    step: str | None

    def __call__(self, estimator: Any, X: Any, y: Any = None) -> float:
        fitted = region_route(estimator, self.step)
        finder = fitted.step
        if isinstance(self.reference, Regions):
            labels, rows = locate_probes(self.reference, finder.probes_), np.arange(finder.n_features_in_)
        else:
            rows = self._rows(fitted, X)
            labels = region_codes(self.reference)[0]
        return _score(self.metric, finder, labels[rows], rows >= 0, rows >= 0)

    def _rows(self, fitted: Route[RegionTransformer], X: Any) -> np.ndarray:
        if isinstance(self.reference, pd.Series):
            ids = fitted.probe_ids(X)
            if ids_matching(self.reference.index, ids) is not None:
                return label_rows(self.reference, ids, fitted.step.n_features_in_)
        rows = label_rows(np.asarray(self.reference), None, np.shape(X)[1])
        return np.append(rows, -1)[fitted.source_columns(len(rows), column_names(X))]


@dataclass(eq=False)
class _StabilityScorer:
    metric: str
    step: str | None
    fit_params: dict[str, Any] = field(repr=False)
    covariates_request: bool | str | None = field(default=True, repr=False)

    def set_score_request(self, *, covariates: bool | str | None) -> Self:
        """Say under which name, if any, metadata routing passes the covariates."""
        self.covariates_request = covariates
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner="make_stability_scorer")
        request.score.add_request(param="covariates", alias=self.covariates_request)
        return request

    def __call__(self, estimator: Any, X: Any, y: Any = None, covariates: Any = None) -> float:
        fitted, fit_params = region_route(estimator, self.step), self.fit_params
        if fitted.step._had_covariates and "covariates" not in fit_params:
            if covariates is None and self.covariates_request is not False:
                warning = DataWarning(
                    "The regions were found with covariates, but are refitted without: the scorer got none.",
                    "Call sklearn.set_config(enable_metadata_routing=True) and the step's "
                    "set_fit_request(covariates=True), or give the scorer fit_params={'covariates': table}.",
                )
                warnings.warn(warning, stacklevel=2)
            fit_params = fit_params | {"covariates": covariates}
        again = fitted.refit(X, y, fit_params)
        if fitted.step.probes_.ids is not None and again.step.probes_.ids is not None:
            rows = match_ids(fitted.step.probes_.ids, again.step.probes_.ids)
        else:
            rows = match_ids(
                pd.Index(fitted.source_columns(np.shape(X)[1])),
                pd.Index(again.source_columns(np.shape(X)[1])),
            )
        observed = (rows >= 0) & _observed(again.step)[rows]
        return _score(self.metric, fitted.step, again.step.labels_[rows], rows >= 0, observed)


def _score(
    metric: str, finder: RegionTransformer, other: np.ndarray, shared: np.ndarray, observed: np.ndarray
) -> float:
    """Compare with `other`, a label for each of the finder's probes.

    `shared` marks the probes that the other partition has, and `observed` those that it could have joined.
    """
    if metric in _ORDERLESS_SCORES:
        return _ORDERLESS_SCORES[metric](other[shared], finder.labels_[shared])
    track = Track.along(finder.probes_, np.where(observed & _observed(finder), 0.0, np.nan))
    if len(track) < 2:
        return 0.0
    fusable = _fusable_edges(finder, track)
    return partitions.boundary_kappa(other[track.columns], finder.labels_[track.columns], fusable)


def _observed(finder: RegionTransformer) -> np.ndarray:
    observed = np.ones(finder.n_features_in_, dtype=bool)
    observed[finder.left_out_.get("never observed", [])] = False
    return observed


def _fusable_edges(finder: RegionTransformer, track: Track) -> np.ndarray:
    """Mark the edges whose fate the data decide. Agreement on the others would reward joining everything."""
    joinable = finder.may_join(track.gaps) & (track.gaps > 0)
    blocks, _ = track.split(~joinable)
    sizes = np.bincount(blocks[np.append(True, track.gaps > 0)])
    return joinable & (sizes[blocks[1:]] >= finder.min_probes)
