"""The selector as a scikit-learn transformer."""

from dataclasses import replace
from math import ceil
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from skregion._utils.parallel import one_blas_thread
from skregion._utils.parameters import check_choice, check_number
from skregion.association._dmr._findings import Found, ScanOptions, find
from skregion.association._dmr._loci import runs
from skregion.association._dmr._model import LinearModel
from skregion.association._selector.choice import (
    Scan,
    best_disjoint,
    heaviest,
    quiet_deviation,
    steady_pooling,
    unit_mean_square,
    weigh,
)
from skregion.association._selector.targets import read_targets
from skregion.base import RegionTransformer
from skregion.cohort import Cohort, Columns
from skregion.cohort._handover import with_sheet
from skregion.cohort._variables import encode_covariates
from skregion.exceptions import DesignError
from skregion.genome import ProbesLike, Regions, Track
from skregion.pooling import POOLING_METHODS, Pooling, Segments

_CANDIDATES_A_REGION = 3


class DMRSelector(RegionTransformer):
    """Keep the regions that follow the target most clearly, each as one feature.

    `fit` runs `dmr_scan` on the samples that it is given, so in a Pipeline each fold selects its own regions.
    The scan proposes three times `n_regions`. A ridge model weighs them, starting from their p-values and
    from how far their probes move beyond noise, and the heaviest are kept. With three or more classes each
    is scanned against the rest, and they take turns to choose a region.

    Parameters
    ----------
    probes : ProbeTable or DataFrame, optional
        The coordinates of the probes. None means those of a `Cohort`, or else that column order alone counts.
    n_regions : int, default=50
        How many regions to keep, significant or not. There are fewer if the scan has no more.
    task : {"auto", "classification", "regression"}, default="auto"
        "auto" takes as classes: text, booleans, categoricals, any two values, and whole numbers with three
        samples a value on average if there are at most ten or they count up from 0 or 1.
    factors, max_gap
        As in `dmr_scan`. With "auto", regions come from a scan with the hidden factors and from one without.
        The factors stay in the features.
    pooling : {"evidence", "zscore", "mean", "median", "pca"}, default="evidence"
        "evidence" adds up the probes, each over its standard deviation plus that of a quiet probe. The
        sum gets the region's weight as its standard deviation, so that PCA or a penalty heeds the best
        regions most. "zscore" is the mean of the standardised probes. The others are in the units of X.
    n_jobs : int, optional
        Number of threads. None means all cores, or what ``joblib.parallel_config`` says.

    Attributes
    ----------
    results_ : DataFrame
        The scan's row for each output column, with the ``n_factors`` that it adjusted for and the region's
        ``weight``.
    task_ : {"classification", "regression"}

    See Also
    --------
    skregion.base.RegionTransformer : The other fitted attributes.

    References
    ----------
    Tusher, Tibshirani and Chu (2001), PNAS 98, 5116-5121: a constant added to each standard deviation.
    Zou (2006), J Am Stat Assoc 101, 1418-1429: penalties adapted to a first estimate.

    Examples
    --------
    >>> from skregion import ProbeTable
    >>> X, y = np.random.default_rng(0).normal(size=(40, 300)), np.arange(40) % 2
    >>> X[:, 100:104] += 2 * y[:, None]
    >>> probes = ProbeTable("chr1", 1 + 300 * np.arange(300))
    >>> DMRSelector(probes, n_regions=1).fit(X, y).get_feature_names_out()
    array(['chr1:30001-30901'], dtype=object)
    """

    min_probes = 1
    _pooling_methods = ("evidence", *POOLING_METHODS)

    def __init__(
        self,
        probes: ProbesLike | None = None,
        *,
        n_regions: int = 50,
        task: str = "auto",
        factors: int | str = "auto",
        max_gap: float | str = "auto",
        pooling: str = "evidence",
        n_jobs: int | None = None,
    ) -> None:
        self.probes = probes
        self.n_regions = n_regions
        self.task = task
        self.factors = factors
        self.max_gap = max_gap
        self.pooling = pooling
        self.n_jobs = n_jobs

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("n_regions", self.n_regions, 1, integer=True)
        check_choice("task", self.task, ("auto", "classification", "regression"))

    def fit(self, X: ArrayLike, y: Any = None, covariates: ArrayLike | None = None) -> Self:
        """Scan, and keep the best regions.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_probes), Cohort or AnnData
        y : array-like of shape (n_samples,)
            Classes or numbers, in the order of X's rows. Samples where it is missing are not scanned.
        covariates : array-like of shape (n_samples,) or (n_samples, n_covariates), or list of str, optional
            What the selection adjusts for: values, or columns of a Cohort's sample sheet. If both are pandas
            objects, rows are matched to X by sample id. `transform` still pools X itself.
        """
        if y is None:
            raise DesignError(
                "DMRSelector requires y to be passed, but the target y is None.", "Call fit(X, y)."
            )
        return self._fit(X, y=y, covariates=covariates)

    def _group(self, values: Columns, track: Track, **fit_params: Any) -> tuple[Segments, Regions]:
        cohort: Cohort = fit_params["cohort"]
        self.task_, targets = read_targets(fit_params["y"], cohort, self.task)
        sheet = pd.DataFrame(index=range(len(cohort)))
        self._had_covariates = fit_params["covariates"] is not None
        if self._had_covariates:
            sheet = (
                cohort.covariate_table(fit_params["covariates"]).reset_index(drop=True).rename(columns=str)
            )
        scans = [
            Scan(number, found, found.effects.table(values, found.calls, self.n_jobs))
            for number, target in enumerate(targets)
            for found in self._scans(cohort, track, sheet, target)
        ]
        chosen = best_disjoint(scans, len(track), _CANDIDATES_A_REGION * self.n_regions)
        sizes = chosen.last - chosen.first + 1
        places = Segments(runs(chosen.first, sizes), np.append(0, np.cumsum(sizes)))
        self._quiet_deviation = quiet_deviation(cohort, track)
        _, features, amplitudes = steady_pooling(
            Segments(track.columns[places.columns], places.offsets),
            cohort,
            track.means,
            self._quiet_deviation,
            self.n_jobs,
        )
        table = pd.concat([pd.DataFrame(scan.columns, copy=False) for scan in scans]).iloc[chosen.row]
        groups = {number: np.flatnonzero(chosen.target == number) for number in np.unique(chosen.target)}
        weights, share = np.zeros(len(table)), ceil(self.n_regions / len(groups))
        for number, rows in groups.items():
            residuals = _residuals(np.column_stack([_as_numbers(targets[number]), features[:, rows]]), sheet)
            p_values = table["p_value"].to_numpy()[rows]
            weights[rows] = weigh(residuals[:, 1:], residuals[:, 0], p_values, amplitudes[rows], share)

        kept = heaviest(weights, groups.values(), self.n_regions)
        # Each class's regions get the same mean square, or the easiest class would drown the others.
        for number in np.unique(chosen.target[kept]):
            rows = kept[chosen.target[kept] == number]
            weights[rows] = unit_mean_square(weights[rows], len(rows))
        first, last = track.columns[chosen.first[kept]], track.columns[chosen.last[kept]]
        regions = Regions.spanning(track.probes, first, last)
        table = table.iloc[kept].assign(n_factors=chosen.n_factors[kept], weight=weights[kept])
        self.results_ = regions.to_frame().join(table.set_axis(regions.names))
        return places.take(kept), regions

    def _learn_pooling(self, segments: Segments, cohort: Cohort, means: np.ndarray) -> Pooling:
        if self.pooling != "evidence":
            return super()._learn_pooling(segments, cohort, means)
        pooling = steady_pooling(segments, cohort, means, self._quiet_deviation, self.n_jobs)[0]
        weights = self.results_["weight"].to_numpy()[segments.regions]
        return replace(pooling, loadings=pooling.loadings * weights)

    @one_blas_thread()
    def _scans(self, cohort: Cohort, track: Track, sheet: pd.DataFrame, target: pd.Series) -> list[Found]:
        """Hidden factors reveal faint regions, but hide those that predict through them: ask both ways."""
        n_candidates = _CANDIDATES_A_REGION * self.n_regions
        options = ScanOptions(self.factors, self.max_gap, 0, n_candidates, None, self.n_jobs, 0)
        name = "y"
        while name in sheet.columns:
            name += "_"
        cohort = with_sheet(cohort, sheet.assign(**{name: target}))
        scans = find(cohort, track, LinearModel.of(cohort, name, list(sheet.columns)), options)
        adjusted = next(scans)
        return [next(scans), adjusted] if self.factors == "auto" and adjusted.n_factors else [adjusted]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _as_numbers(target: pd.Series) -> np.ndarray:
    if isinstance(target.dtype, pd.CategoricalDtype):
        target = target.cat.codes.where(target.notna())
    return target.to_numpy(np.float64)


def _residuals(values: np.ndarray, sheet: pd.DataFrame) -> np.ndarray:
    """Return the complete rows of `values`, less their mean and what the covariates in `sheet` explain."""
    rows, terms = encode_covariates(sheet)
    complete = ~np.isnan(values[rows]).any(axis=1)
    known, values = np.vstack([np.ones(len(rows)), terms]).T[complete], values[rows[complete]]
    return values - known @ np.linalg.lstsq(known, values, rcond=None)[0]
