"""The table of results, untestable regions, and what follows a scan."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from joblib import parallel_config
from pandas.testing import assert_frame_equal
from scipy.stats import false_discovery_control

from skregion import AClust, RegionAggregator
from skregion.association import (
    beta_to_m,
    cox_scan,
    gee_scan,
    inflation_factor,
    linear_scan,
    permutation_check,
    select_regions,
)

NUMBERS = ["effect", "se", "ci_low", "ci_high", "p_value", "q_value"]
each_scan = pytest.mark.parametrize(
    ("scan", "options"),
    [
        (gee_scan, {"exposure": "type"}),
        (linear_scan, {"outcome": "type"}),
        (cox_scan, {"time": "days", "event": "died"}),
    ],
)


@each_scan
@pytest.mark.parametrize("fdr", ["bh", "by"])
def test_untestable_regions_get_a_status_and_no_share_of_the_fdr(small, scan, options, fdr):
    finder, X, samples = small
    X.iloc[:, 3:6] = [0.1, 0.7, 0.3]
    X.iloc[:, 6:9] = [0.1, 0.7, 0.3]
    X.iloc[::5, 6] = np.nan
    X.iloc[2:, 9:12] = np.nan
    result = scan(finder.fit(X), X, samples, **options, fdr=fdr)
    assert list(result) == ["chrom", "start", "end", "n_probes", "n_samples", *NUMBERS, "status", "contrast"]
    assert result["status"].iloc[1:3].tolist() == ["constant", "constant"]
    assert result["status"].iloc[3].startswith("too few")
    assert result[NUMBERS].iloc[1:4].isna().all(axis=None)
    tested = result[result["status"] == "ok"]
    assert len(tested) == 7
    np.testing.assert_allclose(tested["q_value"], false_discovery_control(tested["p_value"], method=fdr))


def test_gaps_that_break_the_design(small):
    finder, X, samples = small
    X.iloc[2::2, 0:3] = np.nan
    X.iloc[::2, 3:6] = np.nan
    X.iloc[:, 6:9] = np.tile([[0.0], [1.0]], (12, 3))
    X.iloc[:, 9:12] = np.nan
    X.iloc[::2, 12], X.iloc[1::2, 13:15] = np.nan, np.nan  # No probe is seen in both groups.
    result = gee_scan(finder, X, samples, "type")
    expected = ["group of one", "collinear", "perfect fit", "too few samples", "diverged", "ok"]
    assert result["status"].iloc[:6].tolist() == expected
    assert result["n_samples"].iloc[:6].tolist() == [13, 12, 24, 0, 24, 24]


def test_cox_divergence_and_outliers(small):
    finder, X, samples = small
    X.iloc[:, 0:3] = -samples[["days"] * 3].to_numpy()
    X.iloc[:, 3:6] = samples[["died"] * 3].to_numpy(float)
    X.iloc[5, 6:9] = -20
    samples["spared"] = ~samples["died"] & (np.arange(24) < 12)  # A covariate with no finite coefficient.
    result = cox_scan(finder, X, samples, "days", "died")
    assert result["status"].iloc[:3].tolist() == ["diverged", "diverged", "ok"]
    pooled = finder.transform(X)
    model = sm.PHReg(samples["days"].to_numpy(), pooled[:, [2]], samples["died"].to_numpy(), ties="efron")
    assert abs(model.score(result["effect"].iloc[2:3].to_numpy())[0]) * result["se"].iloc[2] < 1e-6
    adjusted = cox_scan(finder, X, samples, "days", "died", "spared")
    without = cox_scan(finder, X[~samples["spared"]], samples, "days", "died")
    np.testing.assert_allclose(adjusted[["effect", "se"]].iloc[3:], without[["effect", "se"]].iloc[3:], 1e-5)


@each_scan
def test_no_region_is_large_enough(small, scan, options):
    result = scan(*small, **options, min_probes=4)
    assert result.empty
    assert list(select_regions(result)) == list(scan(*small, **options))
    assert np.isnan(inflation_factor(result))


@each_scan
def test_probes_of_chosen_regions_equal_the_probe_wise_scan(small, scan, options):
    finder, X, samples = small
    X.iloc[0, 4] = np.nan
    chosen = scan(*small, **options).iloc[[4, 1]]
    result = scan(finder.set_params(pooling="pca").fit(X), X, samples, **options, probes_of=chosen)
    assert result.index.tolist() == ["cg3", "cg4", "cg5", "cg12", "cg13", "cg14"]
    assert result["region"].tolist() == np.repeat(chosen.index[::-1], 3).tolist()
    probe_wise = scan(RegionAggregator().fit(X), X, samples, **options).iloc[[3, 4, 5, 12, 13, 14]]
    np.testing.assert_allclose(result[NUMBERS[:-1]], probe_wise[NUMBERS[:-1]])
    assert scan(*small, **options, probes_of=chosen[:0]).empty
    with pytest.raises(ValueError, match="chr9:1-2"):
        scan(*small, **options, probes_of="chr9:1-2")


@each_scan
def test_permutation_check_finds_nothing(small, scan, options):
    check = permutation_check(scan, *small, **options, covariates="age", n_permutations=30)
    assert len(check) == 30
    assert check["min_p"].nunique() == 30
    assert check["n_selected"].mean() < 0.2
    assert check["below_0.05"].mean() < 0.08


def test_permutation_check_keeps_subjects_together(small):
    _, _, samples = small
    sheets = []

    def recording(finder, X, sheet, **options):
        sheets.append(sheet)
        return gee_scan(finder, X, sheet, **options)

    for exposure, n_distinct in (("type", 2), ("tissue", 1)):
        permutation_check(recording, *small, exposure=exposure, subject="pair", n_permutations=1)
        assert (sheets[-1].groupby("pair")[exposure].nunique() == n_distinct).all()
        assert (sheets[-1][exposure] != samples[exposure]).any()


def test_beta_to_m():
    betas = pd.DataFrame([[0, 0.2], [np.nan, 1]], index=["a", "b"], columns=["cg1", "cg2"], dtype=np.float32)
    expected = pd.DataFrame(
        [[-np.log2(99), -2], [np.nan, np.log2(99)]], betas.index, betas.columns, np.float32
    )
    assert_frame_equal(beta_to_m(betas, margin=0.01), expected)
    assert betas.iloc[0, 0] == 0
    assert beta_to_m(pl.from_pandas(betas))["cg2"][0] == pytest.approx(-2)
    for wrong, message in (([5, 95], "from 5 to 95.*percentages"), ([-2, 1], "from -2 to 1.*log ratios")):
        with pytest.raises(ValueError, match=message):
            beta_to_m(wrong)


def test_the_known_region_of_dmseg(load):
    cohort = load("dmseg_chr10")
    hits = select_regions(gee_scan(AClust(cohort.probes).fit(cohort.X), cohort.X, cohort.samples, "type"))
    assert len(hits.query("chrom == 'chr10' and start <= 696356 and end >= 695844"))


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A float32 memmap with gaps, of which a fifth is one region."""
    rng = np.random.default_rng(0)
    values = rng.random((300, 60_000), np.float32)
    values[rng.random(values.shape, np.float32) < 0.02] = np.nan
    np.save(path := tmp_path_factory.mktemp("large") / "X.npy", values)
    X = np.load(path, mmap_mode="r")
    samples = pd.DataFrame(
        {"type": np.arange(300) % 2, "days": rng.random(300), "died": rng.random(300) < 0.5}
    )
    return RegionAggregator(np.maximum(np.arange(60_000), 12_000) // 4).fit(X), X, samples


@each_scan
def test_memory_is_a_fraction_of_the_matrix(large, scan, options):
    expected = scan(*large, **options)
    tracemalloc.start()
    result = scan(*large, **options, n_jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < large[1].nbytes / 3
    assert (result["status"] == "ok").all()
    assert_frame_equal(result, expected, check_exact=True)


def test_processes_give_the_same_result(large):
    with parallel_config("loky", n_jobs=2):
        result = gee_scan(*large, "type")
    assert_frame_equal(result, gee_scan(*large, "type"))


@each_scan
@pytest.mark.parametrize("pooling", ["mean", "median"])
def test_a_finder_fitted_on_betas_scans_m_values_with_gaps(small, scan, options, pooling):
    _, X, samples = small
    betas = (X * np.tile([0.1, 0.5, 1], 10)).mask(np.random.default_rng(0).random(X.shape) < 0.15)
    m_values, finder = beta_to_m(betas), RegionAggregator(np.arange(30) // 3, pooling=pooling)
    expected = scan(finder.fit(m_values), m_values, samples, **options)
    assert_frame_equal(scan(finder.fit(betas), m_values, samples, **options), expected)


def test_gaps_on_the_training_scale_are_pooled_as_transform_does(small):
    finder, X, samples = small
    X.iloc[::4, 0] = np.nan
    expected = np.polyfit(finder.transform(X)[:, 0], samples["age"], 1)[0]
    assert linear_scan(finder, X, samples, "age")["effect"].iloc[0] == pytest.approx(expected, rel=1e-9)


def test_permutation_check_removes_a_real_effect_when_few_subjects_are_paired(small):
    finder, X, samples = small
    samples["person"] = np.append([0, 0, 1, 1], np.arange(2, 22))
    options = {"exposure": "type", "subject": "person"}
    assert len(select_regions(gee_scan(finder, X, samples, **options)))
    assert permutation_check(gee_scan, finder, X, samples, **options)["n_selected"].mean() < 0.3
