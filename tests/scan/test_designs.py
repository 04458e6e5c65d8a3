"""Each design finds its effect, estimates it as statsmodels does, and ignores what it adjusts for."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import ols

from skregion.association import dmr_scan
from skregion.exceptions import DesignError

GROUP = "C(group, Treatment('control'))"


def hits(result):
    return result.query("q_value <= 0.01").index.tolist()


@pytest.mark.parametrize(
    ("options", "shift", "formula", "term"),
    [
        ({"exposure": "age"}, "age / 10", "age", "age"),
        ({"exposure": "group", "covariates": ["age", "sex"]}, "2 * case", f"age + sex + {GROUP}", "case"),
        ({"exposure": "group", "covariates": "age * sex"}, "2 * case", f"age * sex + {GROUP}", "case"),
        ({"exposure": "group", "subject": "pair"}, "2 * case + pair / 2", f"C(pair) + {GROUP}", "case"),
        ({"exposure": "group:sex"}, "3 * case * (sex == 'M')", f"{GROUP} * sex", "case]:sex"),
        ({"exposure": "tissue", "level": "skin"}, "2 * (tissue == 'skin')", "tissue", "skin"),
    ],
    ids=["numeric", "covariates", "formula", "pairs", "interaction", "level"],
)
def test_effects_are_those_of_least_squares(study, options, shift, formula, term):
    X = study.moved(study.samples.assign(case=study.is_case * 1.0).eval(shift, engine="python"))
    assert hits(dmr_scan(X, study.probes, study.samples, **options)) == [study.target]
    row = dmr_scan(X, study.probes, study.samples, factors=0, **options).loc[study.target]
    fit = ols(f"y ~ {formula}", study.samples.assign(y=X[:, 51:54].mean(axis=1))).fit()
    assert row["effect"] == pytest.approx(fit.params.filter(like=term).iloc[0])
    assert row["se"] == pytest.approx(fit.bse.filter(like=term).iloc[0], rel=0.1)


def test_a_covariate_explains_its_effect_away(study):
    samples = study.samples.assign(age=study.samples["age"] + 30 * study.is_case)
    X = study.moved(samples["age"] / 5)
    assert hits(dmr_scan(X, study.probes, samples, exposure="group")) == [study.target]
    assert hits(dmr_scan(X, study.probes, samples, exposure="group", covariates="age")) == []


def test_a_main_effect_is_no_interaction(study):
    assert hits(dmr_scan(study.betas, study.probes, study.samples, exposure="group:sex")) == []


def test_repeats_count_once(make):
    study = make(12)
    samples = study.samples.assign(donor=range(12))
    once = dmr_scan(study.betas, study.probes, samples, exposure="group")
    thrice = samples.loc[samples.index.repeat(3)].reset_index(drop=True)
    result = dmr_scan(study.betas.repeat(3, axis=0), study.probes, thrice, exposure="group", subject="donor")
    np.testing.assert_allclose(np.log(result["p_value"]), np.log(once["p_value"]), rtol=0.01)


def test_a_contrast_and_the_test_over_all_levels(study):
    tissue = study.samples["tissue"]
    X = study.moved(tissue.map({"blood": 0, "liver": 2, "skin": -2}))

    def scan(**options):
        return dmr_scan(X, study.probes, study.samples, exposure="tissue", **options)

    assert hits(scan()) == [study.target]
    assert {"mean_blood", "mean_liver", "mean_skin"} <= set(scan())
    assert hits(scan(contrast="blood - (liver + skin)/2")) == []
    for contrast in ("liver - skin", {"liver": 1, "skin": -1}):
        assert scan(contrast=contrast).loc[study.target, "effect"] == pytest.approx(4, abs=0.3)


def test_a_level_that_varies_less_does_not_sharpen_the_comparison_of_two_others(make):
    study = make(45)
    is_skin = (study.samples["tissue"] == "skin").to_numpy()
    X = np.where(is_skin[:, None], (study.M + 2 * study.M.mean(axis=0)) / 3, study.M)
    options = {"exposure": "tissue", "level": "liver", "reference": "blood"}
    result = dmr_scan(X, study.probes, study.samples, **options)
    alone = dmr_scan(X[~is_skin], study.probes, study.samples[~is_skin], **options)
    assert hits(result) == []
    pd.testing.assert_frame_equal(result.drop(columns="mean_skin"), alone)
    assert len(result.attrs["samples_left_out"]["tissue is skin"]) == 15
    first = result.iloc[0]
    columns = study.probes["position"].between(first["start"], first["end"])
    assert first["mean_skin"] == pytest.approx(X[is_skin][:, columns].mean())


def test_a_spline_finds_what_a_line_misses(make):
    study = make(48)
    age = study.samples["age"] = np.linspace(20, 80, 48)
    X = study.moved(((age - 50) / 20) ** 2)
    assert hits(dmr_scan(X, study.probes, study.samples, exposure="age")) == []
    assert hits(dmr_scan(X, study.probes, study.samples, exposure="bs(age, df=3)")) == [study.target]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exposure": "group", "covariates": ["age", "twin"]}, r"collinear with \['twin'\]"),
        ({"exposure": "tissue", "contrast": "liver + skin"}, "not one comparison"),
        ({"exposure": "tissue", "contrast": "liver - lung"}, "cannot be used"),
        ({"exposure": "group + sex"}, "not one term"),
        ({"exposure": "group:sex", "level": "case"}, "needs one column"),
    ],
)
def test_designs_that_cannot_be_tested_are_refused(study, options, message):
    with pytest.raises(DesignError, match=message):
        dmr_scan(study.betas, study.probes, study.samples.assign(twin=study.is_case), **options)
