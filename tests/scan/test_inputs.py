"""The scales, gaps and containers that `dmr_scan` takes."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from skregion import Cohort
from skregion.association import dmr_analysis, dmr_scan, probe_scan
from skregion.exceptions import InputError, ParameterError


def scan(study, X=None, **options):
    return dmr_scan(study.betas if X is None else X, study.probes, study.samples, exposure="group", **options)


def test_a_row_has_the_extent_and_the_group_means_of_its_effect(study):
    result = scan(study)
    row, means = result.loc[study.target], study.betas[:, 51:54].mean(axis=1)
    assert result["q_value"].idxmin() == study.target and (result["q_value"] <= 0.01).sum() == 1
    assert (row["n_probes"], row["n_samples"], row["direction"]) == (3, 24, "up")
    assert row["mean_case"] == pytest.approx(means[study.is_case].mean())
    assert row["mean_control"] == pytest.approx(means[~study.is_case].mean())
    assert row["ci_low"] < row["mean_case"] - row["mean_control"] < row["ci_high"]
    assert (result["start"].to_numpy()[1:] > result["end"].to_numpy()[:-1]).all()


def test_betas_percentages_and_m_values_give_one_test_and_their_own_units(study):
    betas, percent, m_values = (scan(study, X) for X in (study.betas, 100 * study.betas, logit(study.betas)))
    for other in (percent, m_values):
        assert other.index.equals(betas.index)
        np.testing.assert_allclose(np.log(other["p_value"]), np.log(betas["p_value"]), rtol=0.01)
    np.testing.assert_allclose(percent["effect"], 100 * betas["effect"], rtol=1e-3)
    assert m_values.loc[study.target, "effect"] == pytest.approx(1.5, abs=0.2)


def test_three_against_three_finds_a_lone_probe(make):
    study = make(6)
    result = scan(study, study.moved(-4 * study.is_case, slice(52, 53)))
    assert result.loc["chr1:100201-100201", "q_value"] < 0.05


def test_gaps_cost_little_and_probes_without_a_group_are_left_out(study):
    X = np.where(np.random.default_rng(0).random(study.betas.shape) < 0.1, np.nan, study.betas)
    X[:, 0], X[:, 1], X[study.is_case, 2] = np.nan, 0.5, np.nan
    analysis = dmr_analysis(X, study.probes, study.samples, exposure="group")
    assert analysis.regions.query("q_value <= 0.01").index.tolist() == [study.target]
    assert analysis.left_out["never observed"].tolist() == [0]
    assert analysis.left_out["constant or too few samples"].tolist() == [1, 2]


def test_containers_threads_and_orders_agree(study, tmp_path):
    expected, rng = scan(study), np.random.default_rng(0)
    np.save(tmp_path / "betas.npy", study.betas)
    frame = pd.DataFrame(study.betas).rename(index="s{}".format, columns="cg{}".format)
    probes, samples = study.probes.set_axis(frame.columns), study.samples.set_axis(frame.index)
    shuffled = frame.iloc[rng.permutation(24), rng.permutation(1500)]
    for result in (
        scan(study, np.load(tmp_path / "betas.npy", mmap_mode="r")),
        scan(study, np.asfortranarray(study.betas, np.float32), n_jobs=2),
        dmr_scan(Cohort(frame, probes, samples), exposure="group"),
        dmr_scan(shuffled, probes, samples, exposure="group"),
    ):
        assert result.index.equals(expected.index)
        np.testing.assert_allclose(np.log(result["p_value"]), np.log(expected["p_value"]), rtol=0.01)


@pytest.mark.parametrize("n_probes", [60, 150, 300])
def test_a_panel_of_few_probes(make, n_probes):
    study = make(60, n_probes)
    assert scan(study).query("q_value <= 0.01").index.tolist() == [study.target]


def test_without_positions_the_order_of_the_columns_counts(study):
    analysis = dmr_analysis(study.betas, samples=study.samples, exposure="group")
    best = analysis.regions["q_value"].argmin()
    assert np.flatnonzero(analysis.labels == best).tolist() == [51, 52, 53]


def test_an_effect_through_a_long_run_is_one_region(study):
    study.probes["position"] = 1 + 100 * np.arange(1500)
    result = scan(study, expit(study.moved(1.5 * study.is_case, slice(200, 300))))
    assert result.query("q_value <= 0.001").index.tolist() == ["chr1:20001-29901"]


def test_every_probe_is_tested_alone(study):
    result = probe_scan(study.betas, study.probes, study.samples, exposure="group")
    assert len(result) == 1500 and result["p_value"].notna().all()
    assert sorted(result["p_value"].nsmallest(3).index) == [51, 52, 53]


def test_bad_input_is_refused(study):
    with pytest.raises(InputError, match="No probe can be tested"):
        scan(study, np.full_like(study.betas, 0.5))
    with pytest.raises(ParameterError, match="at most 21"):
        scan(study, factors=22)
    with pytest.raises(ParameterError, match="factors"):
        scan(study, factors="some")


@pytest.mark.parametrize("flaw", ["repeated sample", "empty sample", "most of a group missing"])
def test_samples_that_add_nothing_add_no_false_calls(study, flaw):
    X = study.betas.copy()
    if flaw == "most of a group missing":
        X[np.flatnonzero(study.is_case)[:9], 100:] = np.nan
    else:
        X[2] = X[0] if flaw == "repeated sample" else np.nan
    assert scan(study, X).query("q_value <= 0.01").index.tolist() == [study.target]


def test_cells_count_by_their_weights(study):
    rng = np.random.default_rng(0)
    weights, targets = rng.uniform(0.03, 1, study.M.shape), np.arange(1500) // 5 % 10 == 0
    X = rng.normal(size=weights.shape) / np.sqrt(weights) + 1.5 * np.outer(study.is_case, targets)

    def scan(coverage):
        cohort = Cohort(X, study.probes, study.samples, coverage=coverage)
        return probe_scan(cohort, exposure="group", kind="copy-number")["p_value"].to_numpy()

    plain, weighted = scan(None), scan(weights)
    assert np.log(weighted[targets]).mean() < 1.2 * np.log(plain[targets]).mean()
    assert 0.03 < np.mean(weighted[~targets] < 0.05) < 0.07
    np.testing.assert_allclose(scan(np.full(X.shape, 0.5)), plain, rtol=0.01)


def test_a_small_study_expects_each_level_to_have_its_own_spread(make):
    study, rng = make(6), np.random.default_rng(0)
    levels, targets = rng.uniform(-4, 4, 1500), np.arange(1500) % 10 == 0
    noise = rng.normal(size=(6, 1500)) + 5 * np.outer(study.is_case - 0.5, targets)
    X = levels + 0.1 * np.exp(levels / 3) * noise
    p_values = probe_scan(X, study.probes, study.samples, exposure="group", factors=0)["p_value"].to_numpy()
    # A t test with its 4 degrees of freedom would give about 0.004.
    assert np.median(p_values[targets]) < 1e-4
    for side in (levels < -2, levels > 2):
        assert 0.02 < np.mean(p_values[side & ~targets] < 0.05) < 0.08


def test_a_cell_of_little_weight_cannot_turn_an_effect_around(study):
    X, weights = study.moved(1.5 * study.is_case), np.full(study.M.shape, 0.8)
    X[1, 51:54], weights[1, 51:54] = -40, 1e-5
    cohort = Cohort(X, study.probes, study.samples, coverage=weights)
    hit = dmr_scan(cohort, exposure="group", kind="copy-number").nsmallest(1, "p_value").iloc[0]
    assert hit["effect"] == pytest.approx(1.5, abs=0.2)
    assert hit["mean_case"] - hit["mean_control"] == pytest.approx(1.5, abs=0.2)


def test_the_order_of_quantile_normalised_samples_changes_nothing(make):
    study = make(10)
    X = study.moved(1.5 * study.is_case)
    X = np.sort(X, axis=1).mean(axis=0)[X.argsort(axis=1).argsort(axis=1)]
    X, order = np.round(X * 256) / 256, np.random.default_rng(0).permutation(10)
    first, second = (
        dmr_scan(X[rows], study.probes, study.samples.iloc[rows], exposure="group")["p_value"]
        for rows in (np.arange(10), order)
    )
    pd.testing.assert_series_equal(first, second, rtol=0.01)
