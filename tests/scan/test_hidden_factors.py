import numpy as np
import pandas as pd
import pytest
from scipy.stats import f_oneway

from skregion.association import beta_to_m, dmr_analysis, dmr_scan, probe_scan
from skregion.association._dmr._whitening import Training, Whitening
from skregion.datasets import make_association
from skregion.exceptions import ConfoundingWarning


@pytest.fixture(scope="module")
def batched(make):
    """A batch that equals the group in 80% of the samples, and moves every third probe."""
    study = make(60)
    batch = study.is_case ^ (np.arange(60) < 12)
    shifts = np.random.default_rng(1).normal(0, 0.5, 1500) * (np.arange(1500) % 3 == 0)
    study.M = study.moved(study.is_case) + np.outer(batch, shifts)
    study.samples["batch"] = np.where(batch, "b", "a")
    return study


def test_the_factors_are_the_hidden_ones(make):
    study = make(40)
    X = study.moved(0.5 * study.is_case)
    auto, none, two = (
        dmr_analysis(X, study.probes, study.samples, exposure="group", factors=option)
        for option in ("auto", 0, 2)
    )
    assert [each.factors.shape[1] for each in (auto, none, two)] == [3, 0, 2]
    centred = study.hidden - study.hidden.mean(axis=0)
    assert (np.linalg.lstsq(auto.factors, centred)[1] < 0.03 * (centred**2).sum(axis=0)).all()


def test_the_factors_sharpen_the_test(make):
    def log_p(study, factors):
        X = study.moved(0.5 * study.is_case)
        result = probe_scan(X, study.probes, study.samples, exposure="group", factors=factors)
        return np.log10(result["p_value"].iloc[51:54]).sum()

    # In one study, a factor may add to the effect by chance.
    studies = [make(40, seed=seed) for seed in range(8)]
    assert np.mean([log_p(study, 0) - log_p(study, "auto") for study in studies]) > 2


def test_a_batch_that_follows_the_exposure_is_reported_and_left_in(batched):
    with pytest.warns(ConfoundingWarning, match="follow 'group'"):
        analysis = dmr_analysis(batched.M, batched.probes, batched.samples, exposure="group")
    found = analysis.regions.query("q_value <= 0.05")
    assert len(found) > 50 and found["survives_adjustment"].sum() <= 2
    assert found.loc[batched.target, "survives_adjustment"]
    closest = analysis.factor_associations().sort_values("p_value").iloc[0]
    assert closest["column"] == "batch" and closest["factor"] in analysis.regions.attrs["confounded_factors"]
    by_batch = analysis.factors[closest["factor"]].groupby(batched.samples["batch"])
    assert closest["p_value"] == pytest.approx(f_oneway(*(scores for _, scores in by_batch)).pvalue)


def test_single_probes_show_whether_they_survive_too(batched):
    with pytest.warns(ConfoundingWarning, match="survives_adjustment"):
        result = probe_scan(batched.M, batched.probes, batched.samples, exposure="group")
    assert (result["q_value"] <= 0.05).sum() > 50
    assert np.flatnonzero(result["survives_adjustment"]).tolist() == [51, 52, 53]


def test_an_exposure_that_moves_many_factors_makes_no_hits_of_probes_that_the_groups_share():
    rng, group = np.random.default_rng(0), np.arange(60) % 2
    hidden = rng.normal(size=(60, 8))
    hidden -= np.array([hidden[group == each].mean(axis=0) for each in (0, 1)])[group]
    leanings, loadings = np.array([1.6, 1.4, 0.3, 0.3, 0.3, 0.3, 0.3, 0.3]), rng.normal(size=(8, 3000))
    # In half of the probes, the factors' differences between the groups cancel.
    loadings[:, :1500] -= np.outer(leanings, leanings @ loadings[:, :1500]) / (leanings @ leanings)
    X = (hidden + np.outer(group, leanings)) @ loadings
    X += 0.3 * rng.normal(size=X.shape)
    with pytest.warns(ConfoundingWarning):
        result = probe_scan(X, None, pd.DataFrame({"group": group}), exposure="group", kind="methylation")
    is_hit = result["q_value"].to_numpy() <= 0.05
    assert is_hit[:1500].sum() < 0.05 * is_hit.sum() and is_hit.sum() > 300


def test_all_factors_remove_the_batch(batched):
    result = dmr_scan(batched.M, batched.probes, batched.samples, exposure="group", factors="all")
    assert result.query("q_value <= 0.01").index.tolist() == [batched.target]


@pytest.mark.filterwarnings("ignore::skregion.exceptions.ConfoundingWarning")
@pytest.mark.parametrize("size", [3, 5])
def test_factors_cost_a_small_study_of_a_wide_effect_no_hits(load, size):
    glioma = load("tcga_glioma_chr9")
    samples = glioma.samples.query("idh in ['Mutant', 'WT']").groupby("idh").head(size)
    auto, none = (
        dmr_scan(glioma.X.loc[samples.index], glioma.probes, samples, exposure="idh", factors=option)
        for option in ("auto", 0)
    )
    assert (auto["q_value"] <= 0.05).sum() >= 0.9 * (none["q_value"] <= 0.05).sum() > 20


def test_whitening_approaches_least_squares_with_the_true_covariance():
    rng, exposure = np.random.default_rng(0), np.tile([-1.0, 1.0], 6)
    root = rng.normal(size=(12, 12)) + 3 * np.eye(12)
    rows = (rng.normal(size=(30_000, 12)) @ root.T).astype(np.float32)
    training = Training(rows, rng.random(30_000), np.arange(30_000))
    whitening = Whitening.of(training, np.full((12, 1), 12**-0.5), exposure[None, :, None])
    design = np.linalg.solve(root, np.column_stack([np.ones(12), exposure]))
    expected = np.linalg.lstsq(design, np.linalg.solve(root, rows.T))[0][1]
    estimates = pd.DataFrame(
        {"plain": rows @ exposure, "whitened": whitening.apply(rows, training.levels)[1][:, 0]}
    )
    agreement = estimates.corrwith(pd.Series(expected))
    assert agreement["whitened"] > 0.98 > 0.9 > agreement["plain"]


@pytest.mark.parametrize("n_factors", [0, 3])
def test_samples_that_share_nothing_beyond_their_factors_are_not_whitened(n_factors):
    study, rng = make_association(120, 8000, random_state=0), np.random.default_rng(0)
    X = beta_to_m(study.X) + rng.normal(size=(120, n_factors)) @ rng.normal(size=(n_factors, 8000))
    auto, fixed = (
        dmr_scan(X, study.probes, study.samples, exposure="group", factors=factors, kind="methylation")
        for factors in ("auto", n_factors)
    )
    assert auto.attrs["n_factors"] == n_factors
    np.testing.assert_allclose(auto["p_value"], fixed["p_value"], rtol=1e-4)
