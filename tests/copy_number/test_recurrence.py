from itertools import product

import numpy as np
import pytest
from matplotlib.figure import Figure

from benchmarks.real_data import GLIOMA_GENES, glioma
from skregion import Cohort
from skregion.association import recurrence_scan
from skregion.association._recurrence_null import RotationNull
from skregion.exceptions import DesignError, InputError
from skregion.genome import ProbeTable
from skregion.plot import CopyNumberDisplay, FrequencyDisplay

PROBES = ProbeTable(np.arange(5000) // 500 + 1, (np.arange(5000) % 500 + 1) * 200_000, build="hg38")


def random_events(rng):
    X = np.zeros((40, 5000))
    for row, _ in product(X, range(8)):
        length = int(10 ** rng.uniform(0.5, 2.5))
        row[(rng.integers(5000) + np.arange(length)) % 5000] += rng.choice([-0.6, 0.5])
    return X


@pytest.fixture(scope="module")
def planted():
    X = random_events(np.random.default_rng(0))
    X[:24, 1000:1500] += 0.5
    for row in range(10):
        X[row, 1200 - row : 1205 + row] += 1.5
        X[30 + row, 4000 : 4004 + row] -= 1
    return X


def test_the_null_equals_a_count_over_every_rotation():
    genomes = np.array([[0, 2, 2, 0, 1, 0], [3, 0, 0, 0, 1, 1], [1, 1, 1, 2, 2, 1]])
    null = RotationNull.of([(row, np.full(6, 1 / 6)) for row in genomes], n_chromosomes=0)
    shifts = list(product(range(6), repeat=3))
    sums = np.array([sum(map(np.roll, genomes, shift)) for shift in shifts])
    np.testing.assert_allclose(null.tail[:8], [np.mean(sums >= score) for score in range(8)])
    # Turned by a further fraction of a probe each, no two samples step at once.
    fine = np.repeat(genomes, 3, axis=1)
    sums = np.array([sum(map(np.roll, fine, 3 * np.array(shift) + [0, 1, 2])) for shift in shifts])
    rises = [np.sum((sums >= score) & (np.roll(sums, 1, axis=1) < score)) / len(sums) for score in range(8)]
    np.testing.assert_allclose(null.expected_peaks[:8], np.maximum.accumulate(rises[::-1])[::-1])


@pytest.mark.parametrize("noise", [0, 0.15])
def test_a_focal_gain_is_told_from_the_broad_one_around_it(planted, noise):
    X = planted + np.random.default_rng(1).normal(0, noise, planted.shape)
    peaks = recurrence_scan(X, PROBES)
    assert peaks[["chrom", "kind", "scale"]].to_numpy().tolist() == [
        ["chr3", "gain", "broad"],
        ["chr3", "gain", "focal"],
        ["chr9", "loss", "focal"],
    ]
    broad, focal, loss = peaks.itertuples()
    assert broad.end - broad.start > 90e6
    assert 38e6 < focal.start <= focal.peak_start <= 40.4e6 <= focal.peak_end <= focal.end < 43e6
    assert loss.frequency == pytest.approx(np.mean(planted[:, 4001] < -0.2), abs=0.03)
    assert peaks.attrs["build"] == "hg38"


def test_random_events_seldom_recur():
    scans = [recurrence_scan(random_events(np.random.default_rng(seed)), PROBES) for seed in range(30)]
    assert sum(len(peaks) > 0 for peaks in scans) <= 3
    assert "q_value" in min(scans, key=len)


def test_the_ends_of_chromosomes_recur_only_if_one_stands_out():
    probes = ProbeTable(np.repeat(np.arange(1, 13), 200), np.tile(500_000 * np.arange(1, 201), 12))
    rng = np.random.default_rng(0)
    starts = (rng.random((300, 2400)) < 0.03) | (np.arange(2400) % 200 == 0)
    X = rng.normal(0, 0.25, starts.sum())[np.cumsum(starts) - 1].reshape(starts.shape)
    assert recurrence_scan(X, probes).empty
    X[:40, 400:406] = 1
    assert recurrence_scan(X, probes)[["chrom", "start", "kind"]].values.tolist() == [
        ["chr3", 500_000, "gain"]
    ]


def test_gaps_in_some_samples_split_no_peak(planted):
    X = np.where(np.random.default_rng(0).random(planted.shape) < 0.1, np.nan, planted)
    assert len(recurrence_scan(Cohort(X, PROBES, segmented=True))) == 3


def test_events_on_a_few_dense_markers_are_ignored():
    X, probes = np.zeros((20, 1000)), ProbeTable("1", 5000 * np.arange(1, 1001))
    X[:10, 100:103] = -1
    assert (len(recurrence_scan(X, probes)), len(recurrence_scan(X, probes, min_markers=3))) == (0, 1)


def test_refusals(planted):
    with pytest.raises(DesignError, match="one sample"):
        recurrence_scan(planted[:1], PROBES)
    with pytest.raises(InputError, match="not log2 ratios"):
        recurrence_scan(2 * 2**planted, PROBES)


def test_the_known_events_of_glioma_lie_in_focal_peaks(shared):
    peaks = recurrence_scan(glioma())
    for gene, (chrom, position, kind) in GLIOMA_GENES.items():
        found = peaks.query(
            f"chrom == '{chrom}' and kind == '{kind}' and peak_start <= {position} <= peak_end"
        )
        assert "focal" in set(found["scale"]), gene
    broad = peaks.query("scale == 'broad'")
    assert {"chr7 gain", "chr10 loss"} <= set(broad["chrom"] + " " + broad["kind"])


def test_the_frequency_plot_keeps_focal_events_and_names_them(planted):
    peaks = recurrence_scan(planted, PROBES).assign(label=[None, "GENE$1", None])
    display = FrequencyDisplay.from_cohort(planted, peaks, probes=PROBES, ax=Figure().subplots())
    assert display.frequencies["gain"].max() == (planted > 0.2).mean(axis=0).max()
    assert display.frequencies["loss"].max() == (planted < -0.2).mean(axis=0).max()
    assert [text.get_text()[:6] for text in display.ax_.texts] == ["GENE\\$", "9: 0.8"]
    display.figure_.draw_without_rendering()


def test_the_heat_map_shows_every_sample_with_like_ones_together():
    X = np.zeros((6, 5000))
    X[::2, :500], X[1, 4500:] = 0.8, np.nan
    display = CopyNumberDisplay.from_cohort(X, probes=PROBES, ax=Figure().subplots())
    np.testing.assert_allclose(display.values[:, 50], X[:, 0])
    assert np.isnan(display.values[:, -50]).tolist() == [False, True, False, False, False, False]
    assert np.count_nonzero(np.diff(display.order % 2)) == 1
