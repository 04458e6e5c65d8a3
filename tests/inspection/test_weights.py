import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, Normalizer, RobustScaler, StandardScaler
from sklearn.svm import SVC

from skregion import AClust, DMRSelector, ProbeImputer, ProbeTable, RegionAggregator, Regions, SpaCC
from skregion.datasets import make_methylation
from skregion.exceptions import InputError, ParameterError
from skregion.inspection import probe_weights

DATA = make_methylation(30, 120, random_state=0)
X, PROBES, Y = DATA.X, DATA.probes, np.arange(30) % 3
AT = PROBES["position"].to_numpy()


def frozen(columns):
    return FrozenEstimator(AClust(PROBES).set_output(transform="pandas").fit(X[columns]))


STEPS = {
    "mean": lambda: [AClust(PROBES, min_probes=2)],
    "pca": lambda: [AClust(PROBES, pooling="pca"), StandardScaler(), PCA(4, whiten=True)],
    "selected": lambda: [ProbeImputer(PROBES), DMRSelector(PROBES, n_regions=5), RobustScaler()],
    "overlapping": lambda: [RegionAggregator(Regions("1", AT[[0, 5]], AT[[20, 40]]), PROBES), MinMaxScaler()],
    "steps before": lambda: [
        SimpleImputer(),
        MaxAbsScaler(),
        SelectKBest(k=50),
        AClust(PROBES),
        "passthrough",
    ],
    "union": lambda: [make_union(AClust(PROBES), make_pipeline(AClust(PROBES), TruncatedSVD(2)), "drop")],
    "columns": lambda: [make_column_transformer((AClust(PROBES), X.columns[:9:-1]), remainder="passthrough")],
    "frozen": lambda: [FrozenEstimator(make_pipeline(AClust(PROBES), StandardScaler()).fit(X[:20]))],
    "frozen on other columns": lambda: [ProbeImputer(PROBES), frozen(X.columns[:9:-1])],
    "frozen in a union": lambda: [make_union(frozen(X.columns[30:9:-1]), AClust(PROBES))],
    "frozen in columns": lambda: [make_column_transformer((frozen(X.columns[::-1]), X.columns))],
}


@pytest.mark.parametrize("steps", STEPS)
@pytest.mark.parametrize("last", [Ridge, RidgeClassifier])
def test_the_weights_give_the_models_own_output(steps, last):
    model = make_pipeline(*STEPS[steps](), last()).set_output(transform="pandas").fit(X, Y)
    new = pd.DataFrame(np.random.default_rng(0).random(X.shape), columns=X.columns)
    found = probe_weights(model)
    expected = getattr(model, "decision_function", model.predict)(new)
    assert_allclose(new @ found.weights + found.intercept, expected, atol=1e-9)
    placed = found.to_frame().dropna()
    assert len(placed) >= 50 and placed["position"].tolist() == PROBES["position"][placed.index].tolist()


@pytest.mark.parametrize("container", ["default", "pandas"])
def test_partial_least_squares_centres_its_features(container):
    model = make_pipeline(AClust(PROBES).set_output(transform=container), PLSRegression()).fit(X, Y)
    found = probe_weights(model)
    assert_allclose(X @ found.weights + found.intercept, model.predict(X))


@pytest.mark.parametrize("other", ["passthrough", SelectKBest(k=5)])
@pytest.mark.parametrize("step", [1, -1])
def test_a_union_with_a_frozen_step_follows_the_order_of_x(other, step):
    backwards = X.iloc[:, ::-1]
    model = make_pipeline(make_union(*[frozen(X.columns), other][::step]), Ridge()).fit(backwards, Y)
    found = probe_weights(model)
    assert found.weights.index.equals(backwards.columns)
    assert found.to_frame()["position"].tolist() == AT[::-1].tolist()
    assert_allclose(backwards @ found.weights + found.intercept, model.predict(backwards))


def test_copy_number_has_weights_only_with_shared_boundaries():
    ratios = np.random.default_rng(0).normal(0, 0.2, (30, 200)) + np.outer(Y, np.arange(200) < 50)
    with pytest.raises(InputError, match='boundaries="shared"'):
        probe_weights(make_pipeline(SpaCC(decay="cnv"), Ridge()).fit(ratios, Y))
    model = make_pipeline(SpaCC(decay="cnv", boundaries="shared"), Ridge()).fit(ratios, Y)
    found = probe_weights(model)
    assert_allclose(ratios @ found.weights + found.intercept, model.predict(ratios), atol=1e-9)


def test_a_frozen_step_that_lacks_some_of_its_probes_is_refused():
    model = make_pipeline(ProbeImputer(PROBES), frozen(X.columns), Ridge()).fit(X.iloc[:, 3:], Y)
    with pytest.raises(InputError, match=r"do not reach it.*probe0"):
        probe_weights(model)


def test_a_probe_that_the_imputer_never_saw_has_no_weight():
    model = make_pipeline(ProbeImputer(PROBES), Ridge(fit_intercept=False))
    found = probe_weights(GridSearchCV(model, {}, cv=2).fit(X.assign(probe3=np.nan), Y))
    assert found.weights["probe3"] == 0
    assert_allclose(X @ found.weights + found.intercept, model.fit(X.assign(probe3=np.nan), Y).predict(X))


def test_the_track_has_one_line_for_each_position_with_a_weight(tmp_path):
    probes = ProbeTable(["2", "1", "1", "1"], [7, 100, 100, 500], build="hg38")
    values = np.random.default_rng(0).random((9, 4))
    model = make_pipeline(RegionAggregator([1, 0, 0, -1], probes), LinearRegression())
    probe_weights(model.fit(values, values @ [-3, 1, 1, 0])).to_bedgraph(path := tmp_path / "w.bedgraph")
    assert path.read_text().splitlines()[:2] == ["# build=hg38", 'track type=bedGraph name="weight"']
    lines = pd.read_csv(path, sep="\t", skiprows=2, header=None).round(9).to_numpy().tolist()
    assert lines == [["chr1", 99, 100, 2], ["chr2", 6, 7, -3]]


def test_sparse_coefficients_are_read():
    model = make_pipeline(AClust(PROBES), LogisticRegression()).fit(X, Y)
    dense = probe_weights(model).weights
    model[-1].sparsify()
    assert_allclose(probe_weights(model).weights, dense)


def test_a_track_of_several_classes_needs_one_named():
    found = probe_weights(
        make_pipeline(AClust(PROBES), RidgeClassifier()).fit(X, np.array(["a", 'b"\n', "c"])[Y])
    )
    assert found.to_bedgraph(target='b"\n').splitlines()[0] == 'track type=bedGraph name="b\'"'
    with pytest.raises(ParameterError, match="target must be one of"):
        found.to_bedgraph()


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([AClust(pooling="median"), Ridge()], "median is not a weighted sum"),
        ([AClust(), Normalizer(), Ridge()], "Normalizer is not known to be linear"),
        ([AClust(), GaussianNB()], "not a fitted linear model"),
        ([AClust(), SVC(kernel="linear")], "pairs of classes vote"),
        ([StandardScaler(), Ridge()], "no step of skregion's"),
        ([AClust(), Ridge()], "no positions"),
    ],
)
def test_what_has_no_exact_answer_is_refused(steps, message):
    with pytest.raises(InputError, match=message):
        probe_weights(make_pipeline(*steps).fit(X, Y)).to_bedgraph()
