import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectKBest, VarianceThreshold
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.metrics import cohen_kappa_score
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from skregion import AClust, Cohort, ProbeImputer, ProbeTable, RegionAggregator, SpaCC
from skregion.datasets import make_methylation
from skregion.exceptions import DataWarning
from skregion.metrics import (
    adjusted_rand_index,
    jaccard_index,
    make_reference_scorer,
    make_stability_scorer,
    rand_index,
    variation_of_information,
)


@pytest.fixture(scope="module")
def data():
    data = make_methylation(60, 300, contrast="low", random_state=0)
    data.y = np.arange(60) % 2
    return data


class JoinsWithinOneKilobase(RegionAggregator):
    """Joins all that it may, whatever the data."""

    def may_join(self, gaps):
        return gaps <= 1000

    def _group(self, values, track, **fit_params):
        return track.split(~self.may_join(track.gaps))


@pytest.mark.parametrize(
    ("metric", "measure", "sign"),
    [
        ("vi", variation_of_information, -1),
        ("rand", rand_index, 1),
        ("adjusted_rand", adjusted_rand_index, 1),
        ("jaccard", jaccard_index, 1),
    ],
)
def test_scorers_equal_the_plain_measures(data, metric, measure, sign):
    train, test = data.X[:30], data.X[30:]
    finder = AClust(data.probes, min_probes=2).fit(train)
    labels = finder.labels_.copy()
    again = AClust(data.probes, min_probes=2).fit(test).labels_
    assert make_reference_scorer(data.labels, metric)(finder, test) == sign * measure(data.labels, labels)
    assert make_stability_scorer(metric)(finder, test) == sign * measure(again, labels)
    np.testing.assert_array_equal(finder.labels_, labels)


@pytest.mark.parametrize("metric", ["vi", "boundary_kappa"])
def test_every_form_of_reference_and_column_order_scores_the_same(data, metric, tmp_path):
    expected = make_reference_scorer(data.labels, metric)(AClust(data.probes).fit(data.X), data.X)
    X = data.X.sample(frac=1, axis=1, random_state=0)
    regions = RegionAggregator(data.labels, data.probes).fit(X).regions_
    regions.to_bed(tmp_path / "truth.bed")
    superset = pd.concat([data.labels, pd.Series({"elsewhere": 0})]).iloc[::-1]
    by_column = data.labels[X.columns].to_numpy()
    finder = AClust(data.probes).fit(X)
    for reference in [superset, regions, regions.to_frame(), tmp_path / "truth.bed", by_column]:
        assert make_reference_scorer(reference, metric)(finder, X) == pytest.approx(expected)


def test_probes_that_the_reference_does_not_list_are_left_out(data):
    finder = AClust(data.probes).fit(data.X)
    score = make_reference_scorer(data.labels[:100], "jaccard")(finder, data.X)
    assert score == jaccard_index(data.labels[:100], finder.labels_[:100])


def test_kappa_is_cohens_on_the_pairs_that_may_join(data):
    train, test = data.X[:30], data.X[30:]
    finder = AClust(data.probes).fit(train)
    fusable = finder.may_join(np.diff(data.probes["position"]).astype(float))
    fusable &= data.probes["chrom"].to_numpy()[1:] == data.probes["chrom"].to_numpy()[:-1]
    cuts = [np.diff(fit.labels_)[fusable] != 0 for fit in (finder, AClust(data.probes).fit(test))]
    assert make_stability_scorer()(finder, test) == pytest.approx(cohen_kappa_score(*cuts))


@pytest.mark.parametrize("min_probes", [1, 4])
def test_joining_everything_is_not_stable(data, min_probes):
    X = data.X.copy()
    X.iloc[:, ::17] = np.nan
    finder = JoinsWithinOneKilobase(probes=data.probes, min_probes=min_probes).fit(X[:30])
    assert len(finder.regions_) > 5
    assert make_stability_scorer()(finder, X[30:]) == 0
    assert make_stability_scorer("adjusted_rand")(finder, X[30:]) == 1


@pytest.mark.parametrize(
    "finder",
    [AClust(threshold=0), AClust(threshold=2), SpaCC(gamma=0, threshold=0), SpaCC(gamma=1e4, threshold=0)],
    ids=repr,
)
def test_neither_extreme_is_stable_where_gaps_force_cuts(data, finder):
    probes = data.probes.assign(position=data.probes["position"] + 10**6 * (np.arange(300) // 50))
    assert make_stability_scorer()(finder.set_params(probes=probes).fit(data.X[:30]), data.X[30:]) == 0


def test_searches_without_y_avoid_both_extremes(data):
    scoring = {"truth": make_reference_scorer(data.labels), "stable": make_stability_scorer()}
    grid = {"threshold": [0, 0.3, 2]}
    search = GridSearchCV(AClust(), grid, scoring=scoring, refit="stable", cv=2, error_score="raise")
    results = search.fit(data.X).cv_results_
    assert results["rank_test_truth"][1] == results["rank_test_stable"][1] == 1
    assert search.score(data.X) == 1


@pytest.mark.parametrize("routing", [False, True])
def test_nested_pipelines_score_alike_in_one_process_and_in_two(data, routing):
    regions = make_pipeline(
        VarianceThreshold(), "passthrough", SpaCC(data.probes, gamma=0.05, threshold=0.05)
    )
    pipe = make_pipeline(SimpleImputer(), regions, PCA(3), GaussianNB()).set_output(transform="pandas")
    scoring = {"acc": "accuracy", "vi": make_reference_scorer(data.labels), "kappa": make_stability_scorer()}
    with config_context(enable_metadata_routing=routing):
        options = {"scoring": scoring, "cv": KFold(2), "params": {}, "error_score": "raise"}
        one, two = (cross_validate(pipe, data.X, data.y, n_jobs=n_jobs, **options) for n_jobs in (1, 2))
    bare = cross_validate(regions[-1], data.X, scoring=scoring["vi"], cv=2)
    np.testing.assert_array_equal(one["test_vi"], bare["test_score"])
    for name in scoring:
        np.testing.assert_array_equal(one[f"test_{name}"], two[f"test_{name}"])


def test_a_fitted_search_is_scored_by_its_best_model(data):
    scorer = make_reference_scorer(data.labels)
    search = GridSearchCV(AClust(data.probes), {"threshold": [0.1, 0.3]}, scoring=scorer, cv=2).fit(data.X)
    assert scorer(search, data.X) == scorer(search.best_estimator_, data.X) < 0


@pytest.mark.parametrize("output", ["default", "pandas"])
@pytest.mark.parametrize("kind", ["array", "pandas", "polars"])
def test_probes_are_traced_through_steps_that_drop_them(data, kind, output):
    values = data.X.to_numpy().copy()
    values[:, 5] = np.nan
    X = {
        "array": values,
        "pandas": pd.DataFrame(values, columns=data.X.columns),
        "polars": pl.DataFrame(values, schema=list(data.X.columns), orient="row"),
    }[kind]

    def fit(rows):
        pipe = make_pipeline(SimpleImputer(), SelectKBest(k=200), StandardScaler(), AClust())
        pipe.set_output(transform=output).fit(X[rows], data.y[rows])
        kept = np.delete(np.arange(300), 5)[pipe[1].get_support()]
        return pipe, pd.Series(pipe[-1].labels_, data.X.columns[kept])

    with pytest.warns(UserWarning, match="Skipping features"):
        (pipe, found), (_, again) = fit(slice(30)), fit(slice(30, 60))
        stability = make_stability_scorer("jaccard")(pipe, X[30:], data.y[30:])
    assert stability == jaccard_index(found, again)
    for reference in [data.labels.to_numpy()] + ([] if kind == "array" else [data.labels[::-1]]):
        assert make_reference_scorer(reference, "jaccard")(pipe, X) == jaccard_index(data.labels, found)


def test_probes_are_traced_through_a_step_that_reorders_them(data):
    keep = [("probes", "passthrough", list(data.X.columns[::-1]))]
    probes = ProbeTable(data.probes["chrom"][::-1], data.probes["position"][::-1])
    pipe = make_pipeline(ColumnTransformer(keep, verbose_feature_names_out=False), AClust(probes)).fit(data.X)
    scorer = make_reference_scorer(data.labels.to_numpy())
    assert scorer(pipe, data.X) == pytest.approx(scorer(AClust(data.probes).fit(data.X), data.X))


def test_fit_params_reach_the_refit(data):
    covariates = data.X.iloc[:, ::40]
    finder = AClust(data.probes).fit(data.X, covariates=covariates)
    assert make_stability_scorer(fit_params={"covariates": covariates})(finder, data.X) == 1
    with pytest.warns(DataWarning, match="refitted without"):
        assert make_stability_scorer()(finder, data.X) < 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("alias", [True, "sheet"])
def test_routed_covariates_reach_the_refit(data, alias):
    covariates, options = data.X.iloc[:, ::40], {"cv": 2, "error_score": "raise"}
    with config_context(enable_metadata_routing=True):
        model = make_pipeline(AClust(data.probes).set_fit_request(covariates=alias), GaussianNB())
        scoring = {
            "routed": make_stability_scorer().set_score_request(covariates=alias),
            "given": make_stability_scorer(fit_params={"covariates": covariates}),
        }
        params = {"covariates" if alias is True else alias: covariates.to_numpy()}
        scores = cross_validate(model, data.X, data.y, scoring=scoring, params=params, **options)
        search = GridSearchCV(model, {}, scoring=scoring["routed"], **options).fit(data.X, data.y, **params)
    assert scores["test_routed"].tolist() == scores["test_given"].tolist()
    assert search.best_score_ == scores["test_given"].mean()


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("wrapper", ["columns", "union", "frozen", "frozen pipeline"])
def test_the_region_step_is_found_inside_other_estimators(data, wrapper, named):
    X = data.X if named else data.X.to_numpy()
    chosen = np.arange(299, 99, -1) if wrapper == "columns" else np.arange(300)
    finder = AClust(data.probes if named else data.probes.iloc[chosen].reset_index(drop=True))
    part = data.X.iloc[:, chosen] if named else X[:, chosen]
    alone = clone(finder).fit(part[:30])
    step = {
        "columns": ColumnTransformer([("other", PCA(2), slice(5)), ("regions", finder, chosen)]),
        "union": FeatureUnion([("other", PCA(2)), ("regions", finder)]),
        "frozen": FrozenEstimator(alone),
        "frozen pipeline": FrozenEstimator(make_pipeline(alone)),
    }[wrapper]
    model, truth = make_pipeline(step, GaussianNB()).fit(X[:30], data.y[:30]), data.labels.to_numpy()
    assert make_reference_scorer(truth)(model, X) == make_reference_scorer(truth[chosen])(alone, part) < 0
    assert make_stability_scorer()(model, X[30:]) == make_stability_scorer()(alone, part[30:]) < 1


def test_labels_by_column_follow_a_step_that_was_frozen_in_another_order(data):
    scorer, finder = make_reference_scorer(data.labels.to_numpy()), AClust(data.probes)
    frozen = FrozenEstimator(clone(finder).fit(data.X.iloc[:, ::-1]))
    assert scorer(frozen, data.X) == pytest.approx(scorer(finder.fit(data.X), data.X))


def test_scorers_take_a_cohort(data):
    study, finder = Cohort(data.X, data.probes), AClust(data.probes).fit(data.X[:30])
    model = make_pipeline(ProbeImputer(), AClust()).fit(study[:30])
    for scorer in [make_reference_scorer(data.labels), make_stability_scorer()]:
        assert scorer(model, study[30:]) == scorer(finder, data.X[30:])


def test_one_of_several_region_steps_is_chosen_by_name(data):
    inner = Pipeline([("given", RegionAggregator(data.labels, data.probes))])
    pipe = Pipeline([("first", inner), ("second", AClust())]).fit(data.X)
    assert make_reference_scorer(data.labels, step="first__given")(pipe, data.X) == 0
    for step in [None, "third"]:
        with pytest.raises(ValueError, match=r"\['first__given', 'second'\]"):
            make_reference_scorer(data.labels, step=step)(pipe, data.X)


def test_scorers_pickle_and_print_briefly(data):
    finder = AClust(data.probes).fit(data.X[:30])
    for scorer in [make_reference_scorer(data.labels), make_stability_scorer("vi")]:
        assert pickle.loads(pickle.dumps(scorer))(finder, data.X) == scorer(finder, data.X)
        assert len(repr(scorer)) < 60


def test_misuse_is_explained(data):
    X, scorer = data.X, make_reference_scorer(data.labels)
    with pytest.raises(ValueError, match="metric must be one of"):
        make_stability_scorer("accuracy")
    with pytest.raises(ValueError, match=r"needs SpaCC.*PCA"):
        scorer(PCA(2).fit(X), X)
    with pytest.raises(NotFittedError):
        scorer(AClust(), X)
    with pytest.raises(ValueError, match="X as a DataFrame"):
        scorer(AClust().fit(X.to_numpy()), X.to_numpy())
    with pytest.raises(ValueError, match="do not fit X's 300 probes"):
        make_reference_scorer([0, 1])(AClust().fit(X), X)
    with pytest.raises(ValueError, match="PCA renames or combines"):
        scorer(make_pipeline(PCA(5), AClust()).fit(X), X)
    with pytest.raises(ValueError, match="300 columns became 5"):
        scorer(make_pipeline(FunctionTransformer(lambda X: X.to_numpy()[:, :5]), AClust()).fit(X), X)
