"""The scan's public functions."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from skregion.association._dmr._analysis import analyse
from skregion.association._dmr._exposures import Contrast
from skregion.association._dmr._findings import ScanOptions
from skregion.association._dmr._model import LinearModel
from skregion.association._dmr._results import DMRAnalysis
from skregion.cohort import Cohort
from skregion.genome import ProbesLike


def dmr_scan(
    X: Any,
    probes: ProbesLike | None = None,
    samples: Any = None,
    *,
    exposure: str,
    covariates: str | Sequence[str] | None = None,
    factors: int | str = "auto",
    subject: str | None = None,
    reference: object = None,
    level: object = None,
    contrast: Contrast | None = None,
    max_gap: float | str = "auto",
    max_p: float = 0.05,
    min_regions: int = 100,
    kind: str | None = None,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> pd.DataFrame:
    """Find the regions whose methylation or copy number follows an exposure.

    Every probe is tested alone and in windows of up to 32 neighbours. A locus's tests are combined into one
    p-value, which is checked against relabelled studies, and the FDR is controlled over regions.
    A Cohort with read counts as its coverage is tested in windows of 5 to 90 sites, weighted by their reads.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_probes), Cohort or AnnData
        Betas, percentages, M-values or copy number. NaN is missing.
    probes : ProbeTable or DataFrame, optional
        Without positions, only the order of the columns counts.
    samples : DataFrame, optional
        Joined to X's index by its own index or an id column. If X has no sample ids, row i describes row i.
    exposure : str
        A numeric or categorical column of `samples`, or one term of a formula, such as ``"group:sex"`` or
        ``"bs(age, df=3)"``. Three levels or more are tested together.
    covariates : str or list of str, optional
        Columns or formulas to adjust for. A sample that lacks a value is left out.
    factors : "auto", "all" or int, default="auto"
        The hidden factors to adjust for. "auto" leaves in, with a `ConfoundingWarning`, those that follow
        the exposure if removing them costs hits; "all" does not. Both weight the samples by their covariance.
        A number takes that many factors as plain covariates, and 0 none.
    subject : str, optional
        A column that marks paired or repeated samples of one subject.
    reference : optional
        The level that the others are compared with; giving it makes a numeric exposure categorical. By
        default a level named like "control" or "normal", else the first.
    level : optional
        The one level to compare with the reference. Samples of other levels are left out of the test.
    contrast : str or dict, optional
        A comparison of levels, as ``"A - (B + C)/2"`` or ``{"A": 1, "B": -0.5, "C": -0.5}``.
    max_gap : float or "auto", default="auto"
        No region spans a wider gap, in base pairs. "auto" is 1,000 for methylation, 500 for read counts and
        none for copy number.
    max_p : float, default=0.05
        Regions with a larger p-value get no row, unless their q-value is at most 0.25.
    min_regions : int, default=100
        At least this many of the best regions get a row, whatever their p-values.
    kind : {"methylation", "copy-number"}, optional
        By default `skregion.cohort.detect_measurement` decides.
    n_jobs : int, optional
        Number of threads. None means all cores, or what ``joblib.parallel_config`` says.
    verbose : int, default=0
        1 shows a progress bar.

    Returns
    -------
    DataFrame
        Disjoint regions in genome order. ``chrom``, ``start``, ``end`` and ``n_probes`` are the extent of the
        effect, and ``p_value`` and ``q_value`` allow for having searched for it. ``effect`` is in X's units;
        its ``se``, ``ci_low`` and ``ci_high`` (95%) do not allow for the search. There are also
        ``n_samples``, ``status``, ``contrast``, ``direction`` and a ``mean_<level>`` for each level, and
        ``q_adjusted`` and ``survives_adjustment`` if "auto" met a factor that follows the exposure.
        ``attrs`` describes the model, the samples and the factors.

    See Also
    --------
    dmr_analysis : The same run, with its factors and probes.

    References
    ----------
    Smyth (2004), Stat Appl Genet Mol Biol 3, article 3: moderated variances.
    Sartor et al. (2006), BMC Bioinformatics 7, 538: their trend on the level.
    Allen and Tibshirani (2012), J R Stat Soc B 74, 721-743: decorrelating the samples.
    Laeuter (1996), Biometrics 52, 964-970: exact tests of standardised sums.
    Liu and Xie (2020), J Am Stat Assoc 115, 393-402: Cauchy's rule.
    Genovese, Roeder and Wasserman (2006), Biometrika 93, 509-524: the weighted FDR.

    Examples
    --------
    >>> X = [[0.11, 0.30], [0.13, 0.32], [0.10, 0.28], [0.70, 0.81], [0.66, 0.85], [0.74, 0.80]]
    >>> probes = pd.DataFrame({"chrom": "chr1", "position": [100, 150]})
    >>> samples = pd.DataFrame({"type": ["control"] * 3 + ["case"] * 3})
    >>> dmr_scan(X, probes, samples, exposure="type")[["effect", "direction"]].round(2).to_dict("index")
    {'chr1:100-150': {'effect': 0.55, 'direction': 'up'}}
    """
    options, cohort = (
        ScanOptions(factors, max_gap, max_p, min_regions, kind, n_jobs, verbose),
        Cohort.of(X, probes, samples),
    )
    model = LinearModel.of(cohort, exposure, covariates, subject, reference, level, contrast)
    return analyse(cohort, model, options).regions


def dmr_analysis(
    X: Any,
    probes: ProbesLike | None = None,
    samples: Any = None,
    *,
    exposure: str,
    covariates: str | Sequence[str] | None = None,
    factors: int | str = "auto",
    subject: str | None = None,
    reference: object = None,
    level: object = None,
    contrast: Contrast | None = None,
    max_gap: float | str = "auto",
    max_p: float = 0.05,
    min_regions: int = 100,
    kind: str | None = None,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> DMRAnalysis:
    """Run `dmr_scan`, and keep its hidden factors and its tests of single probes beside the regions.

    Parameters
    ----------
    X, probes, samples, exposure, covariates, factors, subject, reference, level, contrast
    max_gap, max_p, min_regions, kind, n_jobs, verbose
        As for `dmr_scan`.

    Returns
    -------
    DMRAnalysis
    """
    options, cohort = (
        ScanOptions(factors, max_gap, max_p, min_regions, kind, n_jobs, verbose),
        Cohort.of(X, probes, samples),
    )
    model = LinearModel.of(cohort, exposure, covariates, subject, reference, level, contrast)
    return analyse(cohort, model, options)


def probe_scan(
    X: Any,
    probes: ProbesLike | None = None,
    samples: Any = None,
    *,
    exposure: str,
    covariates: str | Sequence[str] | None = None,
    factors: int | str = "auto",
    subject: str | None = None,
    reference: object = None,
    level: object = None,
    contrast: Contrast | None = None,
    kind: str | None = None,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> pd.DataFrame:
    """Test each probe alone, with the designs, hidden factors and calibration of `dmr_scan`.

    Parameters
    ----------
    X, probes, samples, exposure, covariates, factors, subject, reference, level, contrast
    kind, n_jobs, verbose
        As for `dmr_scan`.

    Returns
    -------
    DataFrame
        A row for each placed and observed probe, as `DMRAnalysis.probe_results` gives it.

    References
    ----------
    Smyth (2004), Stat Appl Genet Mol Biol 3, article 3: moderated variances.
    Allen and Tibshirani (2012), J R Stat Soc B 74, 721-743: decorrelating the samples.
    """
    options, cohort = (
        ScanOptions(factors, "auto", 0.05, 0, kind, n_jobs, verbose),
        Cohort.of(X, probes, samples),
    )
    model = LinearModel.of(cohort, exposure, covariates, subject, reference, level, contrast)
    return analyse(cohort, model, options).probe_results()
