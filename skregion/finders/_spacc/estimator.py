"""The SpaCC estimator."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from skregion._utils.parallel import run_tasks
from skregion._utils.parameters import check_choice, check_number
from skregion.base import RegionTransformer
from skregion.cohort import Cohort
from skregion.cohort._align import Alignment
from skregion.cohort._columns import Columns, counts_reads
from skregion.cohort._sample_runs import looks_segmented
from skregion.exceptions import ParameterError
from skregion.finders._spacc.boundaries import (
    automatic_threshold,
    check_threshold,
    largest_entries,
    paper_threshold,
)
from skregion.finders._spacc.chain import Chain
from skregion.finders._spacc.copy_number import confirmed_cuts, probe_effects, steps_of_all, weigh_samples
from skregion.finders._spacc.own_boundaries import (
    OwnBoundaries,
    as_profiles,
    find_own_boundaries,
    stated_boundaries,
)
from skregion.finders._spacc.reads import LARGEST_THRESHOLD, hidden_depth, holds_fractions, supported_cuts
from skregion.finders._spacc.sample_totals import SampleTotals
from skregion.finders._spacc.solver import Effort, Solver
from skregion.finders._spacc.tuning import CrossValidation, check_gammas, cross_validate
from skregion.finders._spacc.weights import decay_rate, distance_weights
from skregion.genome import ProbesLike, Regions, Track, block_offsets


class SpaCC(RegionTransformer):
    """Spatial convex clustering: regions of neighbouring probes whose values agree in every sample.

    A Cohort's coverage weighs each cell, in the fit and in the cross-validation.

    Parameters
    ----------
    probes : ProbeTable or DataFrame, optional
        The probes' coordinates. None means those of a Cohort, or else that column order alone counts.
    gamma : "auto", float or array-like, default="auto"
        The strength of fusion, in the units of X times those of its coverage, if it has any: the paper's
        gamma divided by ``sqrt(n_samples)``. From a list, or for "auto" from a grid scaled to the data, it
        is chosen by cross-validation over cells.
    decay : {"methylation", "cnv"} or float, default="methylation"
        Neighbours are drawn together with weight ``exp(-rate * gap)``. The rate per base pair is 2e-4 for
        "methylation", and for "cnv" the smaller of 1e-5 and 0.08 over the median gap.
    threshold : {"auto", "paper"}, float or dict, default="auto"
        A boundary is dropped if its jump, as a root mean square over samples, is not above this. 0 keeps all
        boundaries of the convex solution. "auto" is half the cross-validated root mean squared error, moved
        into the gap between small and large jumps if there is one nearby. With ``decay="cnv"`` it applies to
        the means of the two segments, which must also differ beyond noise.
        For fractions with coverage, each jump is first multiplied by the Bayes factor that the reads give to
        a boundary, and "auto" is at most 0.1. ``{"jump": t, "reads": k}`` does the same for fractions
        without coverage, as if each came from k reads; "auto" turns to it if they prove shallow.
        ``{"entrywise": t}`` instead drops a boundary if no sample jumps by more than t. "paper" is that rule
        with t at ``sqrt(log(n_probes) / n_samples)`` standard deviations of X.
    boundaries : {"any", "shared"}, default="any"
        For ``decay="cnv"``. "any" also keeps a boundary that a single sample clearly has, and mean pooling
        then gives each sample's expected level in the region, judged from its whole genome. "shared" keeps
        only those that pass `threshold`. So do a threshold of 0 and the paper's rule.
    center : "auto" or bool, default="auto"
        True subtracts each probe's mean first, so that probes are grouped by how they vary, not by their
        level. "auto" subtracts nothing, except that with ``decay="cnv"`` it removes offsets that probes
        add to every sample, if the data show any.
    n_folds : int, default=5
    tol : float, default=1e-3
        The largest relative violation of the optimality conditions that is accepted.
    max_iter : int, default=10000
        The most sweeps over a block. Reaching it raises a ``ConvergenceWarning``.
    pooling : {"mean", "median", "pca"}, default="mean"
    min_probes : int, default=1
        Regions with fewer probes are dropped.
    n_jobs : int, optional
        Number of threads. None means all cores, or what ``joblib.parallel_config`` says.
    random_state : int, RandomState or None, default=0
        Seeds the folds.
    verbose : int, default=0
        Above 0, shows progress bars.

    Attributes
    ----------
    gamma_ : float
    threshold_ : float or dict
        Passing these two as `gamma` and `threshold` gives the same regions with no cross-validation.
    decay_ : float
        The rate per base pair; 0 if the probes have no positions.
    gammas_ : ndarray of shape (n_gammas,)
        The values tried, ascending.
    mse_path_ : ndarray of shape (n_gammas, n_folds)
        The held-out mean squared errors. It has no columns if nothing had to be cross-validated.
    n_iter_ : int
        The most sweeps that a block took in the final fit.

    See Also
    --------
    skregion.base.RegionTransformer : The other fitted attributes.

    References
    ----------
    Nagorski J, Allen GI (2018). Genomic region detection via Spatial Convex Clustering. PLoS ONE 13(9):
    e0203007. https://doi.org/10.1371/journal.pone.0203007

    Examples
    --------
    >>> X = [[0.1, 0.1, 0.9, 0.9], [0.8, 0.8, 0.2, 0.2], [0.5, 0.5, 0.7, 0.7]]
    >>> SpaCC(gamma=0.05, threshold=0).fit(X).labels_
    array([0, 0, 1, 1])
    """

    def __init__(
        self,
        probes: ProbesLike | None = None,
        *,
        gamma: str | float | ArrayLike = "auto",
        decay: str | float = "methylation",
        threshold: str | float | dict[str, float] = "auto",
        boundaries: str = "any",
        center: str | bool = "auto",
        n_folds: int = 5,
        tol: float = 1e-3,
        max_iter: int = 10_000,
        pooling: str = "mean",
        min_probes: int = 1,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
        verbose: int = 0,
    ) -> None:
        self.probes = probes
        self.gamma = gamma
        self.decay = decay
        self.threshold = threshold
        self.boundaries = boundaries
        self.center = center
        self.n_folds = n_folds
        self.tol = tol
        self.max_iter = max_iter
        self.pooling = pooling
        self.min_probes = min_probes
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def may_join(self, gaps: np.ndarray) -> np.ndarray:
        return distance_weights(gaps, self.decay_ if self._own is None else 0) > 0

    def segment(self, X: Any) -> Cohort:
        """Return each sample's fitted copy-number profile: at each probe, the mean of its segment.

        With ``decay="cnv"`` and its defaults, a new sample may also step where no fitted one does.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_probes), Cohort or AnnData

        Returns
        -------
        Cohort
            For `write_seg`, `call_segments` and `recurrence_scan`. A segment runs from its first to its last
            observed probe, with NaN outside. A Cohort that is already segmented is returned as it is.
        """
        if isinstance(X, Cohort) and X.segmented:
            return X
        cohort = self.check_matrix(X)
        if self._own is not None:
            fitted, columns = self._own.at_probes(cohort, self.n_jobs), self._own.columns
        elif self.pooling == "pca":
            raise ParameterError(
                "Principal components of shared regions are not segment means.",
                'Fit with pooling="mean", or with decay="cnv" and its default boundaries and threshold.',
            )
        else:
            fitted, columns = self.inverse_transform(self._pool(cohort, None, True)[0]), self.pooling_.columns
        return as_profiles(cohort, fitted, self.probes_, columns)

    @property
    def _fits_profiles(self) -> bool:
        """Whether features come from segmenting each sample, and are not plain means."""
        return self._own is not None and not self._own.stated and self.pooling == "mean"

    def _pool(
        self, cohort: Cohort, alignment: Alignment | None, fill: bool, dtype: DTypeLike | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        pooled, observed = super()._pool(cohort, alignment, fill, dtype)
        if self._own is not None and self.pooling == "mean":
            kept = self.labels_[self._own.columns[self._own.places[:-1]]] >= 0
            for rows, part in self._aligned_parts(cohort, alignment):
                profiles = self._own.profiles(part, self.n_jobs)
                for row, profile in zip(pooled[rows], profiles, strict=True):
                    np.copyto(row, profile[kept], where=~np.isnan(profile[kept]) & ~np.isnan(row))
        return pooled, observed

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("decay", self.decay, words=("methylation", "cnv"))
        check_threshold(self.threshold)
        check_choice("boundaries", self.boundaries, ("any", "shared"))
        check_choice("center", self.center, ("auto", True, False))
        check_number("n_folds", self.n_folds, 2, integer=True)
        if not isinstance(self.random_state, np.random.RandomState | np.random.Generator | None):
            check_number("random_state", self.random_state, integer=True)

    def _group(self, values: Columns, track: Track, **fit_params: Any) -> tuple[np.ndarray, Regions]:
        solver = Solver(self.tol, self.max_iter)
        rate = decay_rate(self.decay, track.gaps) if track.has_positions else 0.0
        self._own: OwnBoundaries | None = None
        if self.decay == "cnv":  # Log ratios may lie from 0 to 1, or far outside, by chance.
            self._scale = None
        keeps_own = self.decay == "cnv" and self.boundaries == "any"
        if keeps_own and (fit_params["cohort"].segmented or looks_segmented(values)):
            self._own = stated_boundaries(values, track)
            self.gamma_, self.threshold_, self.n_iter_, self.decay_ = 0.0, 0.0, 0, rate
            self.gammas_, self.mse_path_ = np.zeros(1), np.empty((1, 0))
            return track.split(self._own.cuts)
        chain = self._centered(Chain(values, distance_weights(track.gaps, rate)), track)
        noise = np.inf
        if (
            self.decay == "cnv"
            and self.threshold not in (0, "paper")
            and not isinstance(self.threshold, dict)
        ):
            chain, noise = weigh_samples(chain)
        counted = self.decay != "cnv" and counts_reads(values.coverage) and holds_fractions(chain)
        search = self._search(chain, solver, counted)
        jumps, effort = self._jumps(chain, solver, search.gamma)
        linked = chain.weights > 0

        threshold: Any = self.threshold
        if threshold == "paper":
            threshold = {"entrywise": paper_threshold(values)}
        elif threshold == "auto" and counted:
            threshold = min(search.rmse / 2, LARGEST_THRESHOLD)
        elif threshold == "auto":
            threshold = automatic_threshold(jumps[linked], min(search.rmse, noise))
            may_be_counts = self.decay != "cnv" and isinstance(self.gamma, str)
            if may_be_counts and (depth := hidden_depth(chain, jumps[linked], threshold, search.rmse)):
                threshold = {"jump": min(search.rmse / 2, LARGEST_THRESHOLD), "reads": depth}
                search = search.within_noise()
                jumps, effort = self._jumps(chain, solver, search.gamma)
        solver.warn_unless_converged(effort)

        if isinstance(threshold, dict) and "entrywise" in threshold:
            cuts = (jumps > threshold["entrywise"]) | ~linked
        elif isinstance(threshold, dict):
            cuts = supported_cuts(chain, jumps, threshold["jump"], threshold["reads"], self.n_jobs)
        elif counted and threshold > 0:
            cuts = supported_cuts(chain, jumps, threshold, None, self.n_jobs)
        elif self.decay == "cnv" and threshold > 0:
            samples = SampleTotals(chain, block_offsets(np.isinf(track.gaps)), self.n_jobs)
            cuts, n_stepping = confirmed_cuts(chain, samples, jumps, threshold)
            if keeps_own:
                self._own = find_own_boundaries(samples, track, n_stepping * linked, self.verbose)
                cuts = self._own.cuts
            if self.center == "auto" and chain.levels is not None:
                steps = steps_of_all(chain.levels, track.gaps, cuts, threshold)
                cuts, self._own = cuts | steps, self._own and self._own.with_common(steps)
        else:
            cuts = (jumps > threshold) | ~linked

        self.gamma_, self.threshold_, self.n_iter_ = search.gamma, threshold, effort.sweeps
        self.gammas_, self.mse_path_, self.decay_ = search.gammas, search.errors, rate
        return track.split(cuts)

    def _jumps(self, chain: Chain, solver: Solver, gamma: float) -> tuple[np.ndarray, Effort]:
        """Return the size of the convex solution's jump at each edge, as the threshold measures it."""
        entrywise = (
            "entrywise" in self.threshold if isinstance(self.threshold, dict) else self.threshold == "paper"
        )
        tasks = [(chain[run], gamma, largest_entries if entrywise else None) for run in chain.batches()]
        progress = "Finding regions" if self.verbose else None
        sizes, efforts = zip(
            *run_tasks(solver.jumps, tasks, n_jobs=self.n_jobs, progress=progress), strict=True
        )
        return np.concatenate(sizes)[:-1], Effort.worst(efforts)

    def _centered(self, chain: Chain, track: Track) -> Chain:
        if not (self.decay == "cnv" if self.center == "auto" else self.center):
            return chain
        means = track.means[track.columns]
        return replace(chain, levels=probe_effects(chain, means) if self.center == "auto" else means)

    def _search(self, chain: Chain, solver: Solver, counted: bool) -> CrossValidation:
        automatic = isinstance(self.gamma, str) and self.gamma == "auto"
        gammas = None if automatic else check_gammas("gamma", self.gamma, '"auto", ')
        if gammas is not None and len(gammas) == 1 and self.threshold != "auto":
            return CrossValidation(gammas, np.empty((1, 0)))
        seed = self.random_state
        rng = np.random.default_rng(seed.randint(2**31) if isinstance(seed, np.random.RandomState) else seed)
        return cross_validate(
            chain,
            gammas,
            n_folds=self.n_folds,
            solver=solver,
            rng=rng,
            within_noise=counted,
            flat=self.decay == "cnv",
        )
