import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline

from skregion import AClust, Cohort, DMRSelector, ProbeImputer, ProbeTable
from skregion.association import dmr_scan
from skregion.exceptions import CoverageError, DataWarning, DesignError

IDS = [f"p{number}" for number in range(600)]
# Loci of five probes.
PROBES = ProbeTable("1", 1 + 50 * np.arange(600) + 5000 * (np.arange(600) // 5), IDS)
Y = np.arange(60) % 2


def planted(effects=()):
    """Noise, with each (locus, value for each sample) added."""
    values = np.random.default_rng(0).normal(size=(60, 600))
    for locus, effect in effects:
        values[:, 5 * locus : 5 * locus + 5] += effect[:, None]
    return pd.DataFrame(values, [f"s{number}" for number in range(60)], IDS)


def loci(selector):
    return sorted(set(np.flatnonzero(selector.labels_ >= 0) // 5))


def test_the_features_are_regions_of_the_scan_as_mean_z_scores():
    X = planted([(3, Y), (70, -Y)])
    selector = DMRSelector(PROBES, n_regions=7, pooling="zscore").set_output(transform="pandas").fit(X, Y)
    scan = dmr_scan(X, PROBES, pd.DataFrame({"y": Y}, X.index), exposure="y")
    features = selector.transform(X)
    assert features.columns.tolist() == selector.results_.index.tolist()
    assert set(selector.results_["weight"].nlargest(2).index) == set(scan["p_value"].nsmallest(2).index)
    assert_allclose(selector.results_["p_value"], scan.loc[features.columns, "p_value"])
    scores = (X - X.mean()) / X.std(ddof=0)
    assert_allclose(features, scores.T.groupby(selector.labels_).mean().drop(-1).T, atol=1e-12)


def test_by_default_a_feature_is_a_steadied_sum_as_wide_as_its_weight():
    X = planted([(3, Y)]) * np.random.default_rng(1).uniform(0.1, 2, 600)
    selector = DMRSelector(PROBES, n_regions=7)
    features, spread = selector.fit_transform(X, Y), X.std(ddof=0)
    sums = ((X - X.mean()) / (spread + spread.quantile(0.2))).T.groupby(selector.labels_).sum().drop(-1).T
    assert_allclose(features, sums / sums.std(ddof=0) * selector.results_["weight"].to_numpy())
    assert_allclose(features.var(axis=0).mean(), 1)


def test_a_region_counts_for_less_if_others_repeat_it_or_it_hardly_moves():
    X = planted([(3, Y), (20, Y), (70, Y)])
    X.iloc[:, 100:105] = X.iloc[:, 15:20] / 100
    selector = DMRSelector(PROBES, n_regions=20, factors=0).fit(X, Y)
    weights = selector.results_["weight"].to_numpy()
    assert selector.labels_[102] < 0 or weights[selector.labels_[102]] < 0.2 * weights[selector.labels_[17]]
    for locus in range(30, 40):
        X.iloc[:, 5 * locus : 5 * locus + 5] = X.iloc[:, 15:20].to_numpy()
    again = selector.fit(X, Y).results_["weight"].to_numpy()[selector.labels_[[17, 352]]]
    before = DMRSelector(PROBES, n_regions=20, factors=0).fit(planted([(3, Y), (70, Y)]), Y)
    alone = before.results_["weight"].to_numpy()[before.labels_[[17, 352]]]
    assert again[0] / again[1] < 0.7 * alone[0] / alone[1]


def test_quiet_regions_keep_their_weight_when_most_probes_are_loud():
    """As in tumours, where the median probe varies ten times as much as a quiet one."""
    X = planted([(3, 2.0 * Y), (70, 2.0 * Y)]) * np.where(np.arange(600) < 200, 0.1, 1)
    selector = DMRSelector(PROBES, n_regions=10, factors=0).fit(X, Y)
    quiet, loud = selector.results_["weight"].to_numpy()[selector.labels_[[17, 352]]]
    assert 0.4 * loud < quiet < loud


def test_a_region_that_a_hidden_factor_masks_is_found():
    rng = np.random.default_rng(2)
    loadings = np.append(rng.choice([-8, 8], 40), np.zeros(80)).repeat(5)
    X = planted([(3, 2.0 * Y)]) + np.outer(rng.normal(size=30).repeat(2), loadings)
    assert 3 in loci(DMRSelector(PROBES, n_regions=12).fit(X, Y))
    assert 3 not in loci(DMRSelector(PROBES, n_regions=12, factors=0).fit(X, Y))


def test_labels_in_another_order_than_the_rows_draw_a_warning():
    X = planted([(3, Y)])
    with pytest.warns(DataWarning, match=r"y.loc\[X.index\]"):
        DMRSelector(PROBES).fit(X, pd.Series(Y, X.index)[::-1])
    with pytest.warns(DataWarning, match=r"y.loc\[X.index\]"):  # As in a fold of cross-validation.
        DMRSelector(PROBES).fit(X[:40], pd.Series(Y, X.index)[::-1][:40])


def test_an_easy_class_does_not_take_all_the_regions():
    y = np.array(["none", "b", "c"])[np.arange(60) % 3]
    X = planted([*((locus, 4.0 * (y == "none")) for locus in range(20)), (90, (y == "b") - 1.0 * (y == "c"))])
    assert 90 in loci(DMRSelector(PROBES, n_regions=6).fit(X, y))


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (np.arange(60) / 7, "regression"),
        (20 + np.arange(60) // 2, "regression"),
        (np.arange(60) // 20 * 5, "classification"),
        (np.where(np.arange(60) < 3, None, np.array(["a", "b"])[Y]), "classification"),
        (pd.Series(Y == 1, index=np.arange(60)[::-1]), "classification"),
    ],
)
def test_the_task_is_read_from_the_target(y, task):
    codes = pd.factorize(np.asarray(y), sort=True)[0]
    selector = DMRSelector(PROBES, n_regions=1).fit(planted([(8, 3 * codes / codes.max())]), y)
    assert (selector.task_, loci(selector)) == (task, [8])


def test_covariates_are_adjusted_for():
    batch = np.where(np.arange(60) < 4, 1 - Y, Y)
    X = planted([(3, 8.0 * batch), (70, 1.2 * Y)])
    study = Cohort(X, PROBES, pd.DataFrame({"y": batch}, X.index))
    assert loci(DMRSelector(n_regions=1, factors=0).fit(study, Y)) == [3]
    for covariates in [["y"], batch, study.samples[::-1]]:
        assert loci(DMRSelector(n_regions=1, factors=0).fit(study, Y, covariates=covariates)) == [70]


def test_a_covariate_coded_1_2_3_gives_the_weights_of_its_names():
    codes = 1 + np.arange(60) // 20
    X = planted([(3, 1.5 * Y + 3.0 * (codes == 2)), (70, 1.2 * Y), (90, Y)])
    by_code, by_name = (
        DMRSelector(PROBES, n_regions=5, factors=0).fit(X, Y, covariates=given).results_["weight"]
        for given in (codes, np.array(list("-abc"))[codes])
    )
    pd.testing.assert_series_equal(by_code, by_name)


def test_nothing_leaks_from_the_held_out_samples():
    X, rng = planted(), np.random.default_rng(0)
    model = make_pipeline(DMRSelector(PROBES, n_regions=15), RidgeClassifier())
    honest = [cross_val_score(model, X, rng.permutation(Y), cv=3, scoring="roc_auc") for _ in range(8)]
    leaky = cross_val_score(RidgeClassifier(), model[0].fit_transform(X, Y), Y, cv=3, scoring="roc_auc")
    assert abs(np.mean(honest) - 0.5) < 0.07 and leaky.mean() > 0.8


def test_one_pipeline_works_on_frames_cohorts_and_anndata():
    X = planted([(3, Y), (70, -Y)]).mask(np.random.default_rng(1).random((60, 600)) < 0.05)

    def predictions(X, probes, container):
        model = make_pipeline(ProbeImputer(probes), DMRSelector(probes, n_regions=5), RidgeClassifier())
        return cross_val_predict(
            model.set_output(transform=container), X, Y, cv=2, method="decision_function"
        )

    expected = predictions(X, PROBES, "pandas")
    assert_allclose(predictions(X, PROBES, "default"), expected)
    for study in [Cohort(X, PROBES), anndata.AnnData(X, var=PROBES.to_frame().rename_axis(None))]:
        for container in ["default", "pandas"]:
            assert_allclose(predictions(study, None, container), expected)


@pytest.mark.parametrize("step", [DMRSelector, AClust])
def test_a_prediction_is_the_same_alone_and_needs_the_imputer_on_few_probes(step):
    X = planted([(3, Y)])
    model = make_pipeline(ProbeImputer(PROBES), step(PROBES), RidgeClassifier()).set_output(
        transform="pandas"
    )
    few = X.iloc[:5, ::-10]
    together = model.fit(X, Y).decision_function(few)
    assert_allclose(
        [model.decision_function(few[row : row + 1])[0] for row in range(5)], together, rtol=1e-12
    )
    with pytest.raises(CoverageError):
        model[1:].predict(few)


def test_repeated_samples_of_a_bootstrap_are_accepted():
    rows = np.random.default_rng(0).integers(60, size=60)
    X = planted([(3, 2.0 * Y)]).iloc[rows]
    assert_array_equal(loci(DMRSelector(PROBES, n_regions=1).fit(X, Y[rows])), [3])


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (None, {}, "requires y"),
        (Y[1:], {}, "one class or number a sample"),
        (IDS[:60], {}, "60 classes"),
        (0 * Y, {}, "only one class"),
        (np.array(["a", "b"])[Y], {"task": "regression"}, "needs numbers"),
    ],
)
def test_a_target_that_cannot_be_used_is_explained(y, options, message):
    with pytest.raises(DesignError, match=message):
        DMRSelector(PROBES, **options).fit(planted(), y)
