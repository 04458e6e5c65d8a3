from itertools import combinations, pairwise, product

import numpy as np
import pytest
from scipy.signal import lfilter

from benchmarks.copy_number_cohort import focal_heights
from benchmarks.real_data import glioma
from skregion import Cohort, SpaCC
from skregion.finders._spacc.sample_levels import _forward_backward
from skregion.finders._spacc.sample_segments import segment
from skregion.genome import ProbeTable
from skregion.io import call_segments, read_copy_number, write_seg
from skregion.metrics import adjusted_rand_index

PROBES = ProbeTable(np.repeat([1, 2], 1000), np.tile(8000 * np.arange(1, 1001), 2))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def starts(X, **options):
    return (np.flatnonzero(np.diff(SpaCC(PROBES, decay="cnv", **options).fit(X).labels_)) + 1).tolist()


def test_one_patients_amplification_keeps_its_height(rng):
    X = rng.normal(0, 0.25, (60, 2000))
    X[7, 300:312] += 2.4
    finder = SpaCC(PROBES, decay="cnv").fit(X)
    assert starts(X) == [300, 312, 1000]
    assert finder.transform(X)[7, 1] == pytest.approx(X[7, 300:312].mean())
    # The others are not given the noise of that short region.
    assert np.median(np.abs(finder.transform(X)[:, 1])) < 0.015
    np.testing.assert_array_equal(finder.transform(X[7:8]), finder.transform(X)[7:8])


@pytest.mark.parametrize("offsets", [0, 0.2])
def test_a_new_samples_own_event_is_segmented(rng, offsets):
    X = rng.normal(0, 0.1, (21, 2000)) + lfilter([1], [1, -0.7], rng.normal(0, offsets, 2000))
    X[20, 300:312] += 2.4
    calls = call_segments(SpaCC(PROBES, decay="cnv").fit(X[:20]).segment(X[20:]))
    assert list(calls["n_markers"]) == [300, 12, 688, 1000]


@pytest.mark.parametrize("noise", [0, 0.25])
def test_a_fit_on_segments_loses_no_new_samples_event(rng, noise):
    X, new = np.zeros((10, 2000)), rng.normal(0, noise, (1, 2000))
    X[:5, 1000:1500], new[0, 300:320] = 0.5, new[0, 300:320] + 2.4
    assert SpaCC(decay="cnv").fit(X).segment(new).values[0, 300:320] == pytest.approx(2.4, abs=0.2)


def test_a_sample_is_segmented_alike_alone_and_in_a_batch(rng):
    X = rng.normal(0, 0.25, (70, 2000)) + rng.normal(0, 0.2, 2000)
    for row, start in zip(X, rng.integers(1900, size=70), strict=True):
        row[start : start + rng.integers(5, 100)] += rng.choice([-1, 0.5])
    finder = SpaCC(decay="cnv").fit(X[:30])
    alone = [finder.segment(row[None]).values[0] for row in X[30:]]
    np.testing.assert_array_equal(finder.segment(X[30:]).values, alone)


def test_a_quiet_sample_is_not_taken_for_betas_after_a_noisy_fit(rng):
    finder = SpaCC(decay="cnv").fit(rng.normal(0, 0.7, (20, 2000)))
    assert np.abs(finder.transform(rng.normal(0, 0.02, (1, 2000)))).max() < 0.1


def test_shared_boundaries_leave_out_a_small_private_event(rng):
    X = rng.normal(0, 0.2, (60, 2000))
    X[0, 300:400] += 0.5
    X[20:, 1500:] += 0.5
    assert (len(starts(X)), starts(X, boundaries="shared")) == (4, [1000, 1500])


def test_a_step_is_judged_by_its_own_samples_noise(rng):
    X = rng.normal(0, 1, (10, 2000)) * np.array([0.03, *[0.6] * 9])[:, None]
    X[0, 200:210] += 0.3
    X[1, 600:610] += 0.3
    assert starts(X) == [200, 210, 1000]


@pytest.mark.parametrize("boundaries", ["any", "shared"])
@pytest.mark.parametrize("trouble", ["noisy samples", "weights", "outliers", "waves", "rough stretch"])
def test_noise_of_other_kinds_neither_hides_nor_makes_boundaries(rng, trouble, boundaries):
    labels = np.arange(2000) // 200
    noise, weights = rng.normal(0, 0.1, (20, 2000)), None
    if trouble == "noisy samples":
        noise[:10] *= 10
    elif trouble == "weights":
        weights = np.where(rng.random(noise.shape) < 0.2, 0.01, 1)
        noise /= np.sqrt(weights)
    elif trouble == "outliers":
        noise += (rng.random(noise.shape) < 0.01) * rng.choice([-3, 3], noise.shape)
    elif trouble == "waves":
        noise = lfilter([1], [1, -0.3], noise)
    else:
        noise[:3, 400:600] *= 3
    X = rng.choice([-0.2, 0, 0.2], (20, 10))[:, labels] + noise
    finder = SpaCC(decay="cnv", boundaries=boundaries).fit(Cohort(X, PROBES, coverage=weights))
    assert len(finder.regions_) <= 13
    assert adjusted_rand_index(labels, finder.labels_) > 0.95


def test_heavy_tails_make_no_events_and_hide_none(rng):
    X = 0.18 * rng.standard_t(3, (60, 2000))
    X[7, 300:312] += 2.4
    assert starts(X) == [300, 312, 1000]


@pytest.mark.parametrize("boundaries", ["any", "shared"])
def test_a_gain_in_every_sample_is_not_taken_for_probe_offsets(rng, boundaries):
    X = rng.normal(0, 0.15, (4, 2000)) + rng.normal(0, 0.2, 2000)
    X[:, 300:600] += 0.4
    finder = SpaCC(PROBES, decay="cnv", boundaries=boundaries)
    np.testing.assert_allclose(finder.fit_transform(X), [[0, 0.4, 0, 0]] * 4, atol=0.05)


def test_weights_count_in_a_segments_mean(rng):
    weights = rng.uniform(0.05, 1, (3, 2000))
    cohort = Cohort(rng.normal(0, 0.1, (3, 2000)) / np.sqrt(weights), PROBES, coverage=weights)
    expected = np.average(cohort.values[:, :1000], weights=weights[:, :1000], axis=1)
    np.testing.assert_allclose(
        SpaCC(decay="cnv").fit(cohort).segment(cohort).values[:, 0], expected, atol=1e-3
    )


def test_single_outliers_make_no_region_even_at_a_chromosomes_end(rng):
    X = rng.normal(0, 0.1, (5, 2000))
    X[0, [0, 500, 999, 1000, 1999]] = [3, -20, 2, 2, -4]
    assert starts(X) == [1000]
    assert np.abs(SpaCC(PROBES, decay="cnv").fit_transform(X)).max() < 0.02


def test_an_outlier_at_a_step_goes_to_the_nearer_side(rng):
    X = rng.normal(0, 0.1, (3, 2000))
    X[0, 300:312] += [4, *[2] * 10, 4]
    assert starts(X) == [300, 312, 1000]


def test_the_order_of_rows_and_columns_and_threads_do_not_matter(load, rng):
    data = load("cgh_lymphoma")
    first = SpaCC(data.probes, decay="cnv", n_jobs=1).fit(data.X)
    shuffled = data.X.iloc[rng.permutation(len(data.X)), rng.permutation(data.X.shape[1])]
    again = SpaCC(data.probes, decay="cnv", gamma=first.gamma_, threshold=first.threshold_, n_jobs=2)
    assert again.fit(shuffled).regions_ == first.regions_


def test_profiles_bridge_gaps_but_invent_no_ends(rng, tmp_path):
    X = rng.normal(0, 0.1, (3, 2000))
    X[0, 500:1000] += 1
    X[0, [*range(10), 200, 700]] = X[1, 1000:] = np.nan
    profiles = SpaCC(PROBES, decay="cnv").fit(X).segment(X)
    assert np.isnan(profiles.values).sum(axis=1).tolist() == [10, 1000, 0]
    assert list(call_segments(profiles)["call"][:3]) == ["neutral", "gain", "neutral"]
    write_seg(profiles, tmp_path / "out.seg")
    np.testing.assert_array_equal(
        read_copy_number(tmp_path / "out.seg", markers=PROBES).values, profiles.values
    )


@pytest.mark.parametrize("options", [{"pooling": "pca"}, {"pooling": "median"}, {"min_probes": 50}])
def test_profiles_do_not_depend_on_how_regions_are_pooled(rng, options):
    X = rng.normal(0, 0.1, (3, 2000))
    X[0, 300:312] += 2.4
    calls = call_segments(SpaCC(PROBES, decay="cnv", **options).fit(X).segment(X))
    assert list(calls["n_markers"]) == [300, 12, 688, *[1000] * 5]


def test_segment_means_are_recognised_and_kept_exactly():
    X = np.zeros((3, 2000))
    X[0, 10], X[1, 500:700], X[2, 650:1200] = 4, 0.001, -1 / 3
    finder = SpaCC(PROBES, decay="cnv").fit(X)
    np.testing.assert_array_equal(finder.inverse_transform(finder.transform(X)), X)


@pytest.mark.parametrize("seed", range(10))
def test_clear_steps_get_the_best_of_all_partitions(seed):
    rng = np.random.default_rng(seed)
    values, weights = np.repeat(rng.permutation([0, 8, 16]), 4) + rng.normal(size=12), rng.uniform(1, 2, 12)
    totals = np.pad(np.cumsum([values * weights, weights, np.ones(12)], axis=1), ((0, 0), (1, 0)))

    def cost(places):
        parts = [(values[a:b], weights[a:b]) for a, b in pairwise(places)]
        return sum(w @ (x - x @ w / w.sum()) ** 2 + 12 for x, w in parts)

    options = [[0, *inner, 12] for n in range(4) for inner in combinations(range(2, 11), n)]
    best = min((places for places in options if min(np.diff(places)) > 1), key=cost)
    assert segment(totals, np.array([0, 12]), np.full(13, 12.0)).tolist() == best


@pytest.mark.parametrize("seed", range(3))
def test_expected_levels_are_the_average_over_all_paths(seed):
    rng = np.random.default_rng(seed)
    values, weights, chances = rng.normal(size=6), rng.uniform(0, 3, 6), rng.random(6)
    levels = rng.normal(size=3)
    paths = np.array(list(product(levels, repeat=6)))
    priors = chances[1:] / 3 + (1 - chances[1:]) * (np.diff(paths) == 0)
    posterior = priors.prod(axis=1) * np.exp(-((paths - values) ** 2) @ weights / 2)
    found = _forward_backward(values * weights, weights, chances, levels)
    np.testing.assert_allclose(found, posterior @ paths / posterior.sum())


@pytest.mark.parametrize("n_events", [20, 200])
def test_features_are_closer_than_segment_means_where_levels_recur(rng, n_events):
    truth = np.zeros((10, 100 * n_events))
    for row, start in product(truth, range(0, truth.shape[1], 100)):
        row[start + rng.integers(30, 50) : start + rng.integers(55, 70)] = rng.choice([-0.8, 0.6])
    X = truth + rng.normal(0, 0.25, truth.shape)
    finder = SpaCC(decay="cnv").fit(X)
    expected, means = finder.inverse_transform(finder.transform(X)), finder.segment(X).values
    assert np.mean((expected - truth) ** 2) < 0.9 * np.mean((means - truth) ** 2)


def test_gliomas_with_noise_keep_their_focal_events(shared, rng):
    truth = glioma(at_markers=True)[3::12]
    X = truth.values + rng.normal(0, 0.3, truth.shape)
    finder = SpaCC(decay="cnv").fit(Cohort(X, truth.probes))
    fitted = finder.inverse_transform(finder.transform(Cohort(X, truth.probes)))
    assert np.mean(focal_heights(truth, fitted) < 0.5) <= 0.02
    assert np.sqrt(np.mean((fitted - truth.values) ** 2)) < 0.02
    assert len(finder.regions_) <= len(SpaCC(decay="cnv").fit(truth).regions_)
