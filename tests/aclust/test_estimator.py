import numpy as np
import pytest
from joblib import parallel_config
from sklearn.utils import estimator_checks

from benchmarks import real_data
from skregion import AClust, ProbeTable, Regions


@estimator_checks.parametrize_with_checks([AClust()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_labels_do_not_depend_on_order_layout_or_workers(shared):
    cohort = real_data.tiled(40, 13_000, missing=0.05)
    X, probes = cohort.X, cohort.probes
    expected = AClust(probes, n_jobs=1).fit(X).labels_
    order = np.random.default_rng(0).permutation(X.shape[1])
    np.testing.assert_array_equal(AClust(probes, n_jobs=2).fit(X.iloc[:, order]).labels_, expected[order])
    positional = AClust(ProbeTable(probes["chrom"].to_numpy(), probes["position"].to_numpy()))
    for layout in (np.ascontiguousarray(X), np.asfortranarray(X), X.to_numpy(np.float32)):
        np.testing.assert_array_equal(positional.fit(layout).labels_, expected)
    with parallel_config("loky", n_jobs=2):
        np.testing.assert_array_equal(AClust(probes).fit(X).labels_, expected)


def test_every_real_matrix_gives_finite_features(load, shared):
    names = [path.parent.name for path in shared.glob("data/*/values.parquet")]
    assert len(names) > 10
    for name in names:
        cohort = load(name)
        assert np.isfinite(AClust(cohort.probes).fit_transform(cohort.X)).all(), name


def test_gaps_and_chromosomes_end_regions():
    X = np.tile([[1.0], [2], [4]], 5)
    probes = ProbeTable(["chr1"] * 4 + ["chr2"], [1, 1001, 2002, 10**6, 10**6 + 1])
    assert AClust(probes).fit(X).labels_.tolist() == [0, 0, 1, 2, 3]
    assert AClust(probes, max_gap=None).fit(X).labels_.tolist() == [0, 0, 0, 0, 1]
    assert AClust(probes, max_gap=0, merge_distance=np.inf).fit(X).labels_.tolist() == [0, 0, 0, 0, 1]
    assert AClust(probes, max_gap=0).fit(X).labels_.tolist() == [0, 1, 2, 3, 4]
    gaps = np.array([500, 1000, 1001, np.inf])
    assert AClust(probes).may_join(gaps).tolist() == [True, True, False, False]
    assert AClust(probes, max_gap=0).may_join(gaps).tolist() == [True, False, False, False]


def test_without_probes_there_is_no_gap_limit_or_merge():
    X = np.array([[1.0, 2, 3], [1, 2, 3], [3, 1, 2], [1, 2, 3]]).T
    assert AClust(max_gap=0).fit(X).labels_.tolist() == [0, 0, 1, 2]
    assert AClust(ProbeTable("chr1", [1, 2, 3, 4])).fit(X).labels_.tolist() == [0, 0, 0, 0]


def test_initial_regions_hold_across_gaps_and_grow():
    X = np.array([[1.0, 2, 3], [3, 1, 2], [3, 1, 2], [2, 3, 1]]).T
    probes, start = ProbeTable("chr1", [1, 5000, 5100, 5200]), Regions(["chr1"], [1], [5000])
    model = AClust(probes, initial_regions=start, merge_distance=0)
    assert model.fit(X).labels_.tolist() == [0, 0, 1, 2]
    assert model.set_params(linkage="single").fit(X).labels_.tolist() == [0, 0, 0, 1]


def test_verbose_shows_progress(capsys):
    AClust(verbose=1).fit(np.eye(3))
    assert "AClust" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("metric", "kendall"),
        ("linkage", "ward"),
        ("threshold", 20),
        ("threshold", np.nan),
        ("merge_distance", None),
        ("max_gap", -1),
        ("absolute", "yes"),
        ("min_shared_samples", 1),
    ],
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=f"{name} must be"):
        AClust(**{name: value}).fit(np.eye(3))
