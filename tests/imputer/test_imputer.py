import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import block_diag
from sklearn.impute import KNNImputer
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GroupShuffleSplit
from sklearn.pipeline import make_pipeline

from skregion import AClust, Cohort, ProbeImputer, ProbeTable
from skregion.datasets import make_methylation
from skregion.exceptions import DataWarning, IdMismatchError, InputError
from skregion.finders._imputer import training


@pytest.fixture(scope="module")
def data():
    return make_methylation(80, 400, random_state=0)


def sequenced(betas, depth, seed=0):
    rng = np.random.default_rng(seed)
    reads = rng.poisson(depth, betas.shape)
    return Cohort(0 * betas + rng.binomial(reads, betas) / np.maximum(reads, 1), coverage=reads)


def error(values, truth):
    return np.nanmean((np.asarray(values) - np.asarray(truth)) ** 2)


def conditional_mean(model, sample, depth):
    """Solve with dense matrices: the factors against the diagonal, then the residuals against the blocks."""
    factors, offsets = model.loadings * model.steps, model.blocks.offsets
    local = block_diag(
        *(block[:, : len(block)] for block in np.split(model.local.astype(float), offsets[1:-1]))
    )
    values = (sample[model.blocks.columns] - model.means) / model.scales
    seen = ~np.isnan(values)
    noise = np.diag((model.read_variances / depth[model.blocks.columns])[seen])
    factors, biases = factors[:, :-2], factors[seen, -2:]
    across, limit = factors @ factors[seen].T, 4 * np.sqrt(1 + noise.diagonal())
    inverse = np.linalg.inv(across[seen] + np.diag(local.diagonal()[seen]) + noise)
    tamed = values[seen].clip(-limit, limit)
    bias = np.linalg.solve(np.eye(2) + biases.T @ inverse @ biases, biases.T @ inverse @ tamed)
    bias *= 1 - 6 / max(bias @ biases.T @ inverse @ tamed, 6)
    expected = across @ inverse @ (tamed - biases @ bias)
    expected += local[:, seen] @ np.linalg.solve(local[seen][:, seen] + noise, (values - expected)[seen])
    return (model.means + model.scales * expected).clip(0, 1)[np.argsort(model.blocks.columns)]


@pytest.mark.filterwarnings("ignore::skregion.exceptions.DataWarning")
@given(
    st.integers(1, 12), st.integers(1, 30), st.sampled_from([0, 0.2, 0.8]), st.booleans(), st.integers(0, 99)
)
def test_it_equals_a_dense_solve(n_samples, n_probes, missing, has_depth, seed):
    rng = np.random.default_rng(seed)
    train = (rng.random((n_samples, n_probes)) + rng.random((n_samples, 1))) / 2
    train[1:][rng.random(train[1:].shape) < missing] = np.nan
    imputer = ProbeImputer(
        ProbeTable(rng.choice(["1", "2", "*"], n_probes), rng.integers(1, 9000, n_probes))
    ).fit(train)
    X = np.where(rng.random((3, n_probes)) < missing, np.nan, rng.random((3, n_probes)))
    depth = rng.integers(1, 20, X.shape) if has_depth else np.full(X.shape, np.inf)
    expected = [conditional_mean(imputer._covariance, *row) for row in zip(X, depth, strict=True)]
    filled = imputer.transform(Cohort(X, coverage=depth) if has_depth else X)
    assert_allclose(filled, np.where(np.isnan(X) | has_depth, expected, X), atol=1e-3)


def test_observed_cells_are_kept_and_no_sample_depends_on_its_batch(data):
    imputer = ProbeImputer(data.probes).fit(data.X[:50])
    X = data.X[50:].mask(np.random.default_rng(0).random((30, 400)) < 0.3).iloc[:, :99:-1]
    filled = imputer.transform(X)
    assert_array_equal(np.where(X.isna(), np.nan, filled[:, :99:-1]), X)
    assert_array_equal([imputer.transform(X[row : row + 1])[0] for row in range(30)], filled)
    shuffled = ProbeImputer(data.probes, n_jobs=1).fit(data.X[:50].iloc[:, ::-1])
    assert_allclose(shuffled.transform(X)[:, ::-1], filled, atol=1e-5)


@pytest.mark.parametrize("missing", [0.05, 0.4])
def test_gaps_in_the_training_data_are_filled_better_than_by_neighbours(data, missing):
    X = data.X.mask(np.random.default_rng(0).random(data.X.shape) < missing)
    assert error(ProbeImputer(data.probes).fit_transform(X), data.X) < 0.7 * error(
        KNNImputer().fit_transform(X), data.X
    )


def test_reads_are_shrunk_by_their_depth(data):
    imputer, truth = ProbeImputer(data.probes).fit(data.X[:50]), data.X[50:]
    shallow, deep = sequenced(truth, 5), sequenced(truth, 10**6)
    trust = truth.var() / (
        truth.var()
        + (truth * (1 - truth)).mean() / pd.DataFrame(shallow.coverage, truth.index, truth.columns)
    )
    probe_by_probe = truth.mean() + trust * (shallow.to_frame() - truth.mean()).fillna(0)
    assert error(imputer.transform(shallow), truth) < 0.9 * error(probe_by_probe, truth)
    assert_allclose(imputer.transform(deep), deep.values, atol=1e-3)
    assert error(imputer.fit_transform(shallow), truth) < 0.6 * error(shallow, truth)


def test_percentages_are_filled_as_fractions_are(data):
    shallow = sequenced(data.X[50:], 5)
    percent = Cohort(100 * shallow.to_frame(), coverage=shallow.coverage)
    for train, scaled in [(data.X[:50], 100 * data.X[:50]), (shallow, percent)]:
        expected = ProbeImputer(data.probes).fit(train).transform(shallow)
        filled = ProbeImputer(data.probes).fit(scaled).transform(percent)
        assert_allclose(np.asarray(filled) / 100, expected, atol=2e-3)


def test_betas_that_overshoot_are_still_fractions_but_centred_ones_are_not(data):
    train, shallow = data.X[:50].copy(), sequenced(data.X[50:], 5)
    train.iloc[0, 0] = -0.05
    assert error(ProbeImputer(data.probes).fit(train).transform(shallow), data.X[50:]) < 0.5 * error(
        shallow, data.X[50:]
    )
    centred = (data.X - data.X.mean()) / 3
    assert ProbeImputer(data.probes).fit(centred).transform(centred.iloc[:, 1:])[:, 0].min() < 0


def test_many_samples_take_a_randomised_route_to_the_same_result(data, monkeypatch):
    X = data.X[60:].iloc[:, ::3]
    exact = ProbeImputer(data.probes).fit(data.X[:60]).transform(X)
    monkeypatch.setattr(training, "_MOST_SAMPLES_EXACTLY", 10)
    assert_allclose(ProbeImputer(data.probes).fit(data.X[:60]).transform(X), exact, atol=5e-3)


def test_awkward_probes_and_samples_still_give_no_gap(data):
    train = (10 * data.X).assign(never=np.nan, constant=3.0, once=[1.0] + [np.nan] * 79)
    probes = pd.concat([data.probes, data.probes[:3].set_axis(["never", "constant", "once"])])
    imputer = ProbeImputer(probes).fit(train)
    with pytest.warns(DataWarning, match="Nearly all probes are missing in 1 sample"):
        filled = imputer.transform(np.nan * train[:1])[0]
    assert_allclose(filled, train.mean().fillna(train.mean().mean()), rtol=1e-2)
    with pytest.raises(IdMismatchError, match="none of the model's probes"):
        imputer.transform(train.add_prefix("other"))


@pytest.mark.parametrize("container", ["default", "pandas"])
def test_a_cohort_hands_its_positions_to_the_next_step(data, container, tmp_path):
    expected = AClust(data.probes).fit(data.X)
    for study in [Cohort(data.X, data.probes), Cohort(data.X.to_numpy(), data.probes.reset_index(drop=True))]:
        model = make_pipeline(ProbeImputer(), AClust(), memory=str(tmp_path)).set_output(transform=container)
        assert model.fit(study).fit(study)[-1].regions_ == expected.regions_
        assert np.isfinite(np.asarray(model.transform(study[:3, ::-20]))).all()


def test_the_array_hands_its_ids_to_the_next_step_but_not_to_what_is_made_from_it(data, tmp_path):
    X = data.X.iloc[:, ::-1]
    model = make_pipeline(ProbeImputer(data.probes), AClust(data.probes), "passthrough", memory=str(tmp_path))
    assert model.fit(X).set_params(aclust__n_jobs=1).fit(X)[1].regions_ == AClust(data.probes).fit(X).regions_
    filled = model[0].transform(X)
    assert type(filled + 1) is type(filled[:, ::-1]) is np.ndarray and np.isscalar(filled.sum())
    with pytest.raises(IdMismatchError, match="no column names"):
        model[1].transform(filled.take(np.arange(400)[::-1], axis=1))


@pytest.mark.parametrize("step", [ProbeImputer, AClust])
@pytest.mark.parametrize("convert", [lambda betas: 100 * betas, lambda betas: np.log2(betas / (1 - betas))])
def test_a_sample_on_another_scale_is_refused(data, step, convert):
    betas = data.X.clip(0.001, 0.999)
    for train, other in [(betas, convert(betas)), (convert(betas), betas)]:
        fitted = step(data.probes).fit(train)
        mixed = pd.concat([train[:5], other[5:6]])
        for X in (mixed, mixed.iloc[:, :20:-1]):
            with pytest.raises(InputError, match="training scale") as caught:
                fitted.transform(X)
            assert caught.value.subject.tolist() == [betas.index[5]]
        fitted.transform(1.1 * train)


def test_a_fitted_imputer_is_far_smaller_than_its_training_data(load):
    study = load("tcga_brca_chr1")
    assert len(pickle.dumps(ProbeImputer(study.probes).fit(study.X))) < 0.1 * 8 * study.X.size


def test_an_age_clock_survives_the_loss_of_nine_probes_in_ten(load):
    study = load("brain_age")
    X, age = study.X, study.samples["age"]
    train, test = next(GroupShuffleSplit(train_size=0.75, random_state=7).split(X, groups=age))
    clock = make_pipeline(ProbeImputer(study.probes), RidgeCV()).fit(X.iloc[train], age.iloc[train])
    whole, tenth = (
        np.abs(clock.predict(X.iloc[test].sample(frac=share, axis=1, random_state=0)) - age.iloc[test]).mean()
        for share in (1, 0.1)
    )
    assert tenth < 1.3 * whole

    # Sequencing reaches further towards 0 and 1 than an array does, and some probes of an array are faulty.
    few, rng = X.iloc[test, ::10], np.random.default_rng(0)
    for other in (1.1 * few - 0.05).clip(0, 1), few.mask(rng.random(few.shape) < 0.02, 1 - few):
        assert np.abs(clock.predict(other) - age.iloc[test]).mean() < 1.7 * whole
