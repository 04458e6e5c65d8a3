"""What SpaCC, AClust, RegionAggregator and DMRSelector share: one feature for each region."""

import warnings
from abc import abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from skregion._utils.parameters import check_choice, check_number
from skregion.base._probe_transformer import ProbeTransformer
from skregion.cohort import Cohort, Columns
from skregion.cohort._align import Alignment
from skregion.cohort._columns import sum_observed
from skregion.exceptions import CoverageError, DataWarning, InputError, NoRegionsWarning
from skregion.genome import Regions, Track
from skregion.pooling import POOLING_METHODS, Pooling, Segments

# A sample is refused if it has under this share of the regions that nine in ten training samples had,
_LEAST_SHARE = 0.5
# unless it is short of so few that scattered gaps explain it. They do not explain absent columns.
_LOST_BY_CHANCE, _ABSENT_BY_CHANCE = 8, 2
# Under this share it draws a warning. The step from 450K to EPIC keeps more.
_SAFE_SHARE = 0.8


class RegionTransformer(ProbeTransformer):
    """Groups the probes of a samples x probes matrix into regions, and pools each region into a feature.

    Attributes
    ----------
    labels_ : ndarray of shape (n_probes,)
        The output column of each probe, or -1 for a probe in no region. Where given regions overlap, it is
        the first that holds the probe.
    regions_ : Regions
        One interval for each output column, in genome order.
    n_probes_ : ndarray of shape (n_regions,)
        The size of each region. Probes at one position count once.
    probes_ : ProbeTable
        The coordinates of each column of X, with X's column names as ids.
    left_out_ : dict of str to ndarray
        For each reason that applies, the columns of X that are in no region.
    pooling_ : Pooling
        The probes of each region, and the training means and loadings that `transform` uses.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_probes,)
        Only if X had column names.
    """

    pooling: str
    min_probes: int
    _pooling_methods: tuple[str, ...] = POOLING_METHODS
    _had_covariates = False

    @abstractmethod
    def _group(
        self, values: Columns, track: Track, **fit_params: Any
    ) -> tuple[np.ndarray | Segments, Regions]:
        """Return the region of each probe of `track` (-1 for none) or each region's probes, and the regions.

        `fit_params` holds what `_fit` was given, and the training data as ``cohort``.
        """

    def may_join(self, gaps: np.ndarray) -> np.ndarray:
        """Return which neighbouring probes, `gaps` base pairs apart, some data could put in one region."""
        return np.isfinite(gaps)

    def _check_parameters(self) -> None:
        check_choice("pooling", self.pooling, self._pooling_methods)
        check_number("min_probes", self.min_probes, integer=True)
        super()._check_parameters()

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Find the regions.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_probes), Cohort or AnnData
            An array, memmap, or pandas or polars frame. NaN marks a missing cell.
        y : ignored
        """
        return self._fit(X)

    def fit_transform(self, X: ArrayLike, y: Any = None, **fit_params: Any) -> np.ndarray:
        """Call `fit` and then `transform`.

        Parameters
        ----------
        X, y, **fit_params
            As for `fit`.
        """
        cohort: Any = Cohort.of(X)  # A frame may have to be copied, and once is enough.
        return self.fit(cohort, y, **fit_params).transform(cohort)

    def _learn(self, cohort: Cohort, **fit_params: Any) -> None:
        sums, counts = sum_observed(cohort.values, self.n_jobs)
        if not np.isfinite(sums).all():
            cohort.probe_means()  # Names the infinite cell.
        means = sums / np.where(counts > 0, counts, np.nan)
        track = Track.along(self.probes_, means, has_positions=cohort.probes is not None)
        if len(track) == 0:
            raise InputError(
                "No probe has both a position and an observed value.",
                "Check the chrom and position columns of the probe table, and that X is not all NaN.",
                command_remedy="Check the chrom and position columns of the manifest, and that the matrix "
                "has values.",
            )
        found, regions = self._group(cohort.columns(track.columns), track, cohort=cohort, **fit_params)
        if not isinstance(found, Segments):
            found = Segments.from_labels(found, len(regions))
        sizes = found.sum(np.append(True, track.gaps > 0)[found.columns]).astype(np.intp)
        grouped = Segments(track.columns[found.columns], found.offsets)
        segments, kept = grouped, np.flatnonzero(sizes >= self.min_probes)
        if len(kept) < len(regions):
            segments, regions = grouped.take(kept), regions[kept]
            if len(kept) == 0:
                problem = f"No region has min_probes={self.min_probes} probes (the largest has {sizes.max()})"
                warnings.warn(
                    NoRegionsWarning(f"{problem}, so transform will return no columns."), stacklevel=4
                )

        self.pooling_ = self._learn_pooling(segments, cohort, means)
        self.regions_, self.n_probes_ = regions, sizes[kept]
        self.labels_ = segments.first_labels(len(means))
        self.left_out_ = self._left_out(cohort, means, grouped)
        self._regions_observed = segments.count_observed(cohort.values, counts < len(cohort), self.n_jobs)

    def _learn_pooling(self, segments: Segments, cohort: Cohort, means: np.ndarray) -> Pooling:
        return Pooling.learn(self.pooling, segments, cohort, means, self.n_jobs)

    def _left_out(self, cohort: Cohort, means: np.ndarray, grouped: Segments) -> dict[str, np.ndarray]:
        left = self.labels_ < 0
        reasons = {
            "not in the probe table": cohort.unlisted,
            "no position": self.probes_.chrom_codes < 0,
            "never observed": np.isnan(means),
            "in a region under min_probes": grouped.columns,
            "outside the regions": slice(None),
        }
        left_out = {}
        for reason, probes in reasons.items():
            if not left.any():
                break
            unexplained = left.copy()
            left[probes] = False
            if len(columns := np.flatnonzero(unexplained & ~left)):
                left_out[reason] = columns
        return left_out

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Pool each region of X into one value a sample, with the training statistics.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_columns), Cohort or AnnData
            If the probes have ids, its columns are matched to them, so it may come from another array.

        Returns
        -------
        ndarray of shape (n_samples, n_regions)
            float32 if X is. A sample that lacks a whole region gets the region's training mean.

        Raises
        ------
        CoverageError
            If a sample has under half of the regions that the training samples had. Under 80% draws a
            `DataWarning`.
        InputError
            If training saw betas and a sample has percentages or M-values, or the reverse.
        """
        cohort, alignment = self._match_new(X)
        pooled, observed = self._pool(cohort, alignment, fill=True)
        if observed.min() < len(self.regions_):
            self._judge_coverage(cohort, alignment, observed)
        return self._with_sample_ids(pooled, cohort)

    def pool(self, X: ArrayLike, dtype: DTypeLike | None = None) -> np.ndarray:
        """Pool as `transform` does, but make up no value and refuse no sample.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_columns), Cohort or AnnData
        dtype : dtype, optional
            float32 or float64; by default that of X.

        Returns
        -------
        ndarray of shape (n_samples, n_regions)
            NaN where a sample lacks a whole region.
        """
        return self._pool(*self._match(X), fill=False, dtype=dtype)[0]

    def _pool(
        self, cohort: Cohort, alignment: Alignment | None, fill: bool, dtype: DTypeLike | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the pooled values, and how many regions each sample has."""
        pooled = np.empty((len(self.regions_), len(cohort)), cohort.values.dtype if dtype is None else dtype)
        observed = np.empty(len(cohort), np.intp)
        for rows, part in self._aligned_parts(cohort, alignment):
            observed[rows] = self.pooling_.apply(part, pooled[:, rows], fill, self.n_jobs)
        return pooled.T, observed

    def _judge_coverage(self, cohort: Cohort, alignment: Alignment | None, observed: np.ndarray) -> None:
        # Not the least of them: one failed training sample must not switch the check off.
        usual = np.sort(self._regions_observed)[len(self._regions_observed) // 10]
        is_low = (observed < min(_SAFE_SHARE * usual, usual - _ABSENT_BY_CHANCE)) & ~np.isin(
            observed, self._regions_observed
        )
        sparse = is_low & (observed < max(1, min(_LEAST_SHARE * usual, usual - _LOST_BY_CHANCE)))
        if alignment is not None:
            present = np.count_nonzero(self.pooling_.segments.sum(alignment.counts[self.pooling_.columns]))
            sparse |= present == 0 or present < min(_LEAST_SHARE * usual, usual - _ABSENT_BY_CHANCE)
        rows = np.flatnonzero(sparse if sparse.any() else is_low)
        if len(rows) == 0:
            return
        worst, n_regions = rows[observed[rows].argmin()], len(self.regions_)
        name = f"in row {worst}" if cohort.sample_ids is None else repr(str(cohort.sample_ids[worst]))
        others = f" {len(rows):,} of the {len(cohort):,} samples lack that much." if len(rows) > 1 else ""
        problem = (
            f"Sample {name} covers {observed[worst]:,} of the {n_regions:,} regions "
            f"({observed[worst] / n_regions:.0%}), where the training samples covered "
            f"{usual / n_regions:.0%}, so its other features are training means, which pull a prediction "
            f"towards the average.{others}"
        )
        remedy = "Put ProbeImputer before this step and fit the Pipeline again, or leave such samples out."
        subject = rows if cohort.sample_ids is None else cohort.sample_ids[rows]
        if sparse.any():
            raise CoverageError(problem, remedy, subject=subject)
        warnings.warn(DataWarning(problem, remedy, subject=subject), stacklevel=4)

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """Give each probe the value of its region, or with ``pooling="pca"`` its rank-one reconstruction.

        This maps values. For a linear model's coefficients, use `skregion.inspection.probe_weights`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_regions)

        Returns
        -------
        ndarray of shape (n_samples, n_probes)
            NaN for probes in no region.
        """
        self._check_fitted()
        pooled = Cohort.of(X, min_columns=0).values
        if pooled.shape[1] != len(self.regions_):
            raise InputError(
                f"X has {pooled.shape[1]:,} columns, but there are {len(self.regions_):,} regions.",
                "Pass what transform returned.",
            )
        return self.pooling_.spread(pooled, self.n_features_in_, self.n_jobs)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Return the region names, such as ``chr17:48712-48990``; `input_features` is only checked."""
        self._check_input_features(input_features)
        return self.regions_.feature_names.to_numpy(dtype=object)
