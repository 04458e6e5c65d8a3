"""The scans against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from benchmarks.association_peers import statsmodels_gee
from skregion import RegionAggregator
from skregion.association import cox_scan, gee_scan, linear_scan


@pytest.fixture
def study(load):
    def make(n_samples, missing, n_probes=100):
        cohort, rng = load("tcga_brca_chr1"), np.random.default_rng(n_samples)
        X = cohort.X.iloc[:n_samples, 500 : 500 + n_probes]
        X = X.mask(rng.random(X.shape) < missing)
        labels = np.repeat(np.arange(n_probes), rng.integers(1, 8, n_probes))[:n_probes]
        samples = pd.DataFrame(
            {
                "case": rng.permutation(n_samples) % 3 == 0,
                "age": rng.normal(60, 10, n_samples),
                "site": rng.permutation(n_samples) % 2,
                "days": rng.integers(1, 30, n_samples),
                "died": rng.random(n_samples) < 0.6,
            },
            index=X.index,
        )
        return RegionAggregator(labels).fit(X), X, samples

    return make


def pooled_regions(finder, X):
    for label, values in enumerate(finder.transform(X).T):
        seen = X.loc[:, finder.labels_ == label].notna().any(axis=1).to_numpy()
        yield values[seen], seen


def assert_close(row, effect, se, tolerance):
    assert row.status == "ok"
    assert abs(row.effect - effect) < tolerance * se
    assert abs(row.se - se) < tolerance * se


@pytest.mark.parametrize(
    ("n_samples", "missing", "tolerance"), [(40, 0, 1e-6), (60, 0.05, 1e-3), (20, 0.1, 0.02), (40, 0.4, 0.02)]
)
def test_paper_gee_equals_statsmodels(study, n_samples, missing, tolerance):
    finder, X, samples = study(n_samples, missing)
    result = gee_scan(finder, X, samples, "case", ["age"], inference="paper")
    labels = np.flatnonzero(finder.n_probes_ > 1)
    assert result.index.tolist() == finder.get_feature_names_out()[labels].tolist()
    for label, row in zip(labels, result.itertuples(), strict=True):
        cells = X.to_numpy()[:, finder.labels_ == label]
        fit = statsmodels_gee(cells, samples[["age", "case"]].to_numpy(float))
        assert_close(row, fit.params[-1], fit.bse[-1], tolerance)
        assert row.p_value == pytest.approx(fit.pvalues[-1], abs=tolerance)
        assert row.n_samples == (~np.isnan(cells)).any(axis=1).sum()


@pytest.mark.parametrize("missing", [0, 0.3])
def test_linear_equals_ols(study, missing):
    finder, X, samples = study(40, missing)
    paper, default = (
        linear_scan(finder, X, samples, "days", ["age", "case"], inference=mode)
        for mode in ("paper", "calibrated")
    )
    pd.testing.assert_frame_equal(paper[["effect", "se"]], default[["effect", "se"]])
    for (values, seen), row in zip(pooled_regions(finder, X), paper.itertuples(), strict=True):
        design = sm.add_constant(np.column_stack([samples[["age", "case"]].to_numpy(float)[seen], values]))
        fit = sm.OLS(samples["days"].to_numpy()[seen], design).fit()
        assert_close(row, fit.params[-1], fit.bse[-1], 1e-9)
        assert [row.p_value, row.ci_low, row.ci_high] == pytest.approx([fit.pvalues[-1], *fit.conf_int()[-1]])


@pytest.mark.parametrize(("missing", "covariates"), [(0, []), (0, ["age", "site"]), (0.3, ["age"])])
def test_cox_equals_phreg(study, missing, covariates):
    finder, X, samples = study(60, missing)
    paper, default = (
        cox_scan(finder, X, samples, "days", "died", covariates, inference=mode)
        for mode in ("paper", "calibrated")
    )
    pd.testing.assert_frame_equal(paper[["effect", "se"]], default[["effect", "se"]])
    for (values, seen), row in zip(pooled_regions(finder, X), paper.itertuples(), strict=True):
        used = samples[seen]
        design = np.column_stack([used[covariates].to_numpy(float), values])
        fit = sm.PHReg(used["days"].to_numpy(), design, used["died"].to_numpy(int), ties="efron").fit()
        assert_close(row, fit.params[-1], fit.bse[-1], 1e-5)
        assert row.p_value == pytest.approx(fit.pvalues[-1], abs=1e-5)
