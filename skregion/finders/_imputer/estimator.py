"""The imputer as a scikit-learn transformer."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import gen_batches

from skregion._utils.parallel import run_tasks
from skregion._utils.words import count
from skregion.base import ProbeTransformer
from skregion.cohort import Cohort
from skregion.cohort._containers import with_ids
from skregion.cohort._handover import as_frame, is_cohort, with_values
from skregion.exceptions import DataWarning, InputError
from skregion.finders._imputer.covariance import N_BIASES, Predictor
from skregion.finders._imputer.training import learn_covariance
from skregion.genome import ProbesLike

# Too few probes to place a sample on the factors, unless they are at least this share of all.
_FEWEST_PROBES, _LEAST_SHARE = 64, 0.01


class ProbeImputer(ProbeTransformer):
    """Fill absent probes from the training covariance, and shrink shallow reads by their depth.

    As the first step of a Pipeline it lets a model meet another array, or sequencing. Each sample is filled
    on its own, from the genome-wide factors of the training samples and from its neighbouring probes.

    Parameters
    ----------
    probes : ProbeTable or DataFrame, optional
        The coordinates of the probes. With ids, `transform` takes any columns, in any order. None means those
        of a `Cohort`, or else that column order alone counts.
    n_jobs : int, optional
        Number of threads. None means all cores, or what ``joblib.parallel_config`` says.

    Attributes
    ----------
    n_factors_ : int
        The number of genome-wide factors: at most 62.
    never_observed_ : ndarray
        The columns that had no value in training. `transform` gives them `mean_`.
    mean_ : float
        The mean of all probes.
    probes_ : ProbeTable
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_probes,)
        Only if X had column names.

    Notes
    -----
    The probes are taken as Gaussian, with a covariance of low rank plus a full matrix for each block of up
    to eight probes that are at most 1 kb apart. The blocks' matrices come from the residuals of each training
    sample when it is predicted from the others, so a probe counts for as much as it proved predictable.
    A fraction of `d` reads has an error of variance ``mean(b * (1 - b)) / d``. A sample is placed on the
    factors allowing for a shift and a stretch of all its values, as on another platform, and with no probe
    counting for more than four standard deviations.

    References
    ----------
    Fan, Liao and Mincheva (2013), J R Stat Soc B 75, 603-680: a covariance of low rank plus a sparse rest.
    Schneider (2001), J Climate 14, 853-871: filling gaps by regularised regression on the covariance.

    Examples
    --------
    >>> import pandas as pd
    >>> from skregion import ProbeTable
    >>> level = np.linspace(0.1, 0.8, 50)
    >>> train = pd.DataFrame({"cg1": level, "cg2": level + 0.1})
    >>> imputer = ProbeImputer(ProbeTable("chr1", [100, 150], ids=["cg1", "cg2"])).fit(train)
    >>> imputer.transform(pd.DataFrame({"cg2": [0.7]})).round(2)
    array([[0.6, 0.7]])
    """

    def __init__(self, probes: ProbesLike | None = None, *, n_jobs: int | None = None) -> None:
        self.probes = probes
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn the means and the covariance.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_probes), Cohort or AnnData
            It may have missing cells and coverage of its own.
        y : ignored
        """
        return self._fit(X, is_cohort=is_cohort(X))

    def fit_transform(self, X: ArrayLike, y: object = None) -> np.ndarray | Cohort:
        """Call `fit` and then `transform`.

        Parameters
        ----------
        X, y
            As for `fit`.
        """
        cohort: Any = Cohort.of(X)  # A frame may have to be copied, and once is enough.
        return self._fit(cohort, is_cohort=is_cohort(X)).transform(cohort)

    def _learn(self, cohort: Cohort, **fit_params: Any) -> None:
        means = cohort.probe_means()
        if np.isnan(means).all():
            raise InputError("The matrix has no observed value.", "Check that it is not all NaN.")
        self._covariance = learn_covariance(cohort, self.probes_, means, self.n_jobs)
        self.never_observed_, self.mean_ = np.flatnonzero(np.isnan(means)), np.nanmean(means)
        self._gives_cohorts, self.n_factors_ = fit_params["is_cohort"], len(self._covariance.steps) - N_BIASES

    def transform(self, X: ArrayLike) -> np.ndarray | Cohort:
        """Return the training probes, none missing.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_columns), Cohort or AnnData
            Observed values are kept, unless they are fractions or percentages with coverage.

        Returns
        -------
        ndarray or Cohort of shape (n_samples, n_probes)
            A `Cohort` if the imputer was fitted on one, or on an AnnData, so that the next step gets the
            positions. An array still tells skregion's next step the probe ids.
        """
        cohort, alignment = self._match_new(X)
        filled = np.empty((len(cohort), self.n_features_in_), cohort.values.dtype)
        predictor, observed = Predictor(self._covariance), np.empty(len(cohort), np.intp)
        for rows, part in self._aligned_parts(cohort, alignment):
            batches = gen_batches(len(part), max(16, 2**18 // self.n_features_in_))
            tasks = [(predictor, part[batch], filled[rows][batch]) for batch in batches]
            observed[rows] = np.concatenate(
                [*run_tasks(_fill, tasks, n_jobs=self.n_jobs, shared_memory=True)]
            )
        filled[:, self.never_observed_] = self.mean_
        self._warn_of_bare_samples(observed, cohort)
        return self._as_asked(filled, cohort)

    def _warn_of_bare_samples(self, observed: np.ndarray, cohort: Cohort) -> None:
        rows = np.flatnonzero(observed < min(_FEWEST_PROBES, _LEAST_SHARE * self.n_features_in_))
        if len(rows):
            names = rows if cohort.sample_ids is None else cohort.sample_ids[rows]
            warning = DataWarning(
                f"Nearly all probes are missing in {count(len(rows), 'sample')}, such as "
                f"{names[:3].tolist()}, with at most {observed[rows].max()} of {self.n_features_in_:,}.",
                "Leave them out: they get little more than the training means.",
                subject=names,
            )
            warnings.warn(warning, stacklevel=4)

    def _as_asked(self, filled: np.ndarray, cohort: Cohort) -> Any:
        container = self._output_container()
        if container == "default" and self._by_id and not self._gives_cohorts:
            return with_ids(filled, self.probes_.ids, cohort.sample_ids)
        if not self._gives_cohorts or container == "polars":
            return self._with_sample_ids(filled, cohort)
        result = with_values(cohort, filled, self.probes_, placed=self._has_positions, by_id=self._by_id)
        return as_frame(result) if container == "pandas" else result

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Return the ids of the training probes; without ids, ``x0``, ``x1`` and so on."""
        self._check_input_features(input_features)
        if input_features is not None or self.probes_.ids is not None:
            return np.asarray(input_features if self.probes_.ids is None else self.probes_.ids, dtype=object)
        return np.array([f"x{column}" for column in range(self.n_features_in_)], dtype=object)


def _fill(predictor: Predictor, cohort: Cohort, out: np.ndarray) -> np.ndarray:
    """Write the filled samples into `out`; return how many probes each had."""
    _copy_in_tiles(cohort.values, out)
    depths = [None] * len(out) if cohort.coverage is None else np.ascontiguousarray(cohort.coverage)
    return np.array([predictor.fill(cells, depth) for cells, depth in zip(out, depths, strict=True)])


def _copy_in_tiles(values: np.ndarray, out: np.ndarray) -> None:
    # A frame's memory runs probe by probe, and numpy would go through all of it for each sample.
    for start in range(0, out.shape[1], 512):
        out[:, start : start + 512] = values[:, start : start + 512]
