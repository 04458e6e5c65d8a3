"""A fitted estimator finds its probes in other data, and uses nothing but its training statistics."""

import pickle

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

from skregion import AClust, Cohort, ProbeTable, RegionAggregator
from skregion.base import _probe_transformer
from skregion.exceptions import BuildMismatchError, CoverageError, DataWarning, IdMismatchError


def located(cohort, build=None, shift=0):
    """The values and their positions, with no ids."""
    probes = ProbeTable(cohort.probes["chrom"], cohort.probes["position"] + shift, build=build)
    return Cohort(cohort.X.to_numpy(), probes)


@pytest.mark.parametrize("pooling", ["mean", "median", "pca", "zscore"])
def test_absent_columns_are_missing_and_extra_ones_ignored(make, cohort, pooling, monkeypatch):
    monkeypatch.setattr(_probe_transformer, "_ALIGNED_CELLS", 1)
    finder = make(cohort.probes, pooling=pooling).fit(cohort.X)
    other = cohort.X.sample(frac=0.8, axis=1, random_state=0).assign(extra=np.inf)
    expected = finder.transform(other.reindex(columns=cohort.X.columns))
    for X in [other, pl.from_pandas(other), Cohort(other), anndata.AnnData(other)]:
        assert_array_equal(finder.transform(X), expected)
    assert_allclose(finder.transform(other[3:4]), expected[3:4], rtol=1e-12)


def test_epic_v2_replicates_are_averaged_whichever_side_has_the_suffixes(cohort):
    X = cohort.X.fillna(0.5)
    finder = AClust(cohort.probes).fit(X)
    v2 = pd.concat(
        [(X + 0.1).add_suffix("_TC21"), (X - 0.1).add_suffix("_BC11"), X.add_suffix("_TO12") * np.nan], axis=1
    )
    assert_allclose(finder.transform(v2), finder.transform(X))
    assert_allclose(finder.transform(pd.concat([X + 0.1, X - 0.1], axis=1)), finder.transform(X))

    manifest = pd.concat([cohort.probes.add_suffix(suffix, axis=0) for suffix in ("_TC21", "_BC11", "_TO12")])
    finder = RegionAggregator(None, manifest).fit(v2)
    assert_array_equal(finder.check_matrix(X).values, np.tile(X, 3))
    assert_array_equal(finder.check_matrix(v2.iloc[:, ::-1]).values, v2)


def test_cohorts_without_shared_ids_are_matched_by_position(make, cohort):
    study, order = located(cohort, "hg38"), np.random.default_rng(0).permutation(160)
    for finder in [make(None).fit(study), make(cohort.probes).fit(cohort.X)]:
        expected = finder.transform(Cohort(cohort.X, cohort.probes))
        assert_array_equal(finder.transform(study[:, order]), expected)
        with pytest.raises(IdMismatchError, match="same genome build"):
            finder.transform(located(cohort, shift=1))


def test_builds_must_agree_unless_ids_are_free_of_them(cohort):
    with pytest.raises(BuildMismatchError, match="hg38 for the model and hg19"):
        AClust().fit(located(cohort, "hg38")).transform(located(cohort, "hg19"))

    def named(ids, build, shift=0):
        table = ProbeTable(cohort.probes["chrom"], cohort.probes["position"] + shift, ids, build=build)
        return Cohort(cohort.X.to_numpy(), table)

    finder = AClust().fit(named(cohort.X.columns, "hg38"))
    assert_array_equal(finder.transform(named(cohort.X.columns, "hg19", 500)), finder.transform(cohort.X))
    spelled = cohort.probes["chrom"] + ":" + cohort.probes["position"].astype(str)
    with pytest.raises(BuildMismatchError):
        AClust().fit(named(spelled, "hg38")).transform(named(spelled, "hg19"))


def test_bins_of_another_width_are_not_the_same_probes():
    def bins(width):
        start = 1 + width * np.arange(20)
        return Cohort(np.ones((2, 20)), ProbeTable("1", start, end=start + width - 1))

    with pytest.raises(IdMismatchError, match="same ends"):
        RegionAggregator().fit(bins(100)).transform(bins(200))


def test_a_sample_that_lacks_far_too_much_is_refused_by_name(cohort):
    train = cohort.X.copy()
    train.iloc[0] = np.nan
    finder = RegionAggregator(None, cohort.probes).fit(train)
    assert np.isfinite(finder.transform(train)).all()
    X = cohort.X.fillna(0.5)
    X.iloc[5, 16:] = np.nan
    with pytest.raises(
        CoverageError, match=rf"'{X.index[5]}' covers 16 of the 160 regions \(10%\).*ProbeImputer"
    ) as error:
        finder.transform(X)
    assert error.value.subject.tolist() == [X.index[5]]
    with pytest.raises(CoverageError, match="24 of the 24 samples"):
        finder.transform(X.iloc[:, :16])
    assert np.isnan(finder.pool(X)).sum() == 144


def test_a_few_regions_with_none_of_their_probes_are_refused(cohort):
    finder = RegionAggregator(cohort.regions[:2], cohort.probes).fit(cohort.X)
    with pytest.raises(CoverageError):
        finder.transform(cohort.X.iloc[:, 100:])


def test_an_array_that_lacks_most_of_a_few_regions_is_refused(cohort):
    fitted = RegionAggregator(cohort.regions[:8], cohort.probes).fit(cohort.X)
    with pytest.warns(DataWarning, match=r"4 of the 8 regions.*ProbeImputer"):
        fitted.transform(cohort.X.loc[:, fitted.labels_ < 5])
    with pytest.raises(CoverageError, match="0 of the 8 regions"):
        fitted.transform(cohort.X[:1] * np.nan)
    with pytest.raises(CoverageError, match="of the 8 regions"):
        fitted.transform(cohort.X.loc[:, fitted.labels_ < 2])


def test_columns_that_cannot_be_matched_are_refused(make, cohort):
    finder = make(cohort.probes).fit(cohort.X)
    with pytest.raises(IdMismatchError, match="set_output"):
        finder.transform(cohort.X.to_numpy())
    with pytest.raises(IdMismatchError, match="none of the model's probes"):
        finder.transform(cohort.X.add_prefix("other"))
    with pytest.raises(IdMismatchError, match=r"(?s)same order.*probes="):
        AClust().fit(cohort.X).transform(cohort.X.iloc[:, ::-1])


def test_a_pickled_pipeline_holds_no_probe_that_it_did_not_see(cohort):
    others = pd.DataFrame({"chrom": "chr2", "position": np.arange(50_000)}).rename(index="o{}".format)
    manifest, y = pd.concat([cohort.probes, others]), np.arange(24)
    labels = cohort.labels.reindex(manifest.index)
    model = make_pipeline(RegionAggregator(labels, manifest), Ridge()).fit(cohort.X, y)
    saved = pickle.dumps(model)
    assert len(saved) < 50_000 and model[0].probes is manifest
    for other in [pickle.loads(saved), clone(pickle.loads(saved)).fit(cohort.X, y)]:
        assert_array_equal(other.predict(cohort.X), model.predict(cohort.X))


def test_cohorts_and_anndata_go_through_pipelines_and_cross_validation(make, cohort):
    y = np.arange(24.0)
    expected = cross_val_predict(make_pipeline(make(cohort.probes), Ridge()), cohort.X, y, cv=3)
    for X in [Cohort(cohort.X, cohort.probes), anndata.AnnData(cohort.X, var=cohort.probes)]:
        model = make_pipeline(make(None), Ridge()).set_output(transform="pandas")
        assert_allclose(cross_val_predict(model, X, y, cv=3), expected)
        assert model[0].fit_transform(X).index.equals(cohort.X.index)


@pytest.mark.parametrize("lost_in_training", [0.05, 0.9])
def test_a_wide_matrix_judges_coverage_by_its_training_samples(lost_in_training):
    rng = np.random.default_rng(0)
    X = np.where(rng.random((20, 5000)) < 0.05, np.nan, rng.random((20, 5000)))
    X[0, rng.random(5000) < lost_in_training] = np.nan
    fitted = RegionAggregator().fit(X)
    assert np.isfinite(fitted.transform(X)).all()
    with pytest.raises(ValueError, match=r"training samples covered 9[3-6]%"):
        fitted.transform(np.where(np.arange(5000) < 3500, np.nan, X[1:2]))
