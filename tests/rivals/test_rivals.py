from itertools import combinations
from shutil import which

import numpy as np
import pytest
from scipy import stats

from benchmarks.rivals.copy_number import consensus, dnacopy, ruptures_bic
from benchmarks.rivals.ld_blocks import ld_blocks
from benchmarks.rivals.permutation_tests import bump_hunting, fisher_product
from benchmarks.rivals.segmentation import kernel_cpd


def correlated_runs(rng, n_samples, labels):
    return rng.normal(size=(n_samples, labels[-1] + 1))[:, labels] + rng.normal(size=(n_samples, len(labels)))


def test_ld_blocks_end_at_a_long_gap_or_a_weak_correlation():
    a, b = np.random.default_rng(0).normal(size=(2, 200))
    X = np.column_stack([a, -a, a, b, b])
    assert ld_blocks(X, [1, 501, 1002, 1003, 1004]).tolist() == [0, 0, 1, 2, 2]


def test_ruptures_finds_the_cheapest_of_all_segmentations():
    X = np.random.default_rng(0).normal(size=(3, 9))

    def cost(cuts):
        return sum(part.var(axis=1).sum() * part.shape[1] for part in np.split(X, cuts, axis=1)) + 3 * len(
            cuts
        )

    best = min((list(cuts) for k in range(9) for cuts in combinations(range(1, 9), k)), key=cost)
    assert (np.flatnonzero(np.diff(kernel_cpd(X, 3))) + 1).tolist() == best


def test_the_bic_penalty_suits_samples_of_any_noise():
    truth = np.repeat([0, 1, 2], 50)
    X = np.random.default_rng(0).normal(4 * (truth == 1), 1, (4, 150)) * [[1e-3], [1], [1], [100]]
    np.testing.assert_array_equal(ruptures_bic(X), truth)


@pytest.mark.skipif(which("Rscript") is None, reason="needs R with DNAcopy")
def test_dnacopy_keeps_samples_and_chromosomes_apart():
    probe = np.arange(120)
    steps = np.array([probe >= 10 + 5 * sample for sample in range(12)])
    X = steps + np.tile([0.01, -0.01], 60)
    X[0, [0, 90]] = np.nan
    labels = dnacopy(X, probe // 90)
    np.testing.assert_array_equal(labels, steps + probe // 90)
    assert consensus(labels)[-1] == 13
    np.testing.assert_array_equal(consensus(labels, votes=2), probe // 90)


def test_the_fisher_product_is_calibrated_on_correlated_probes_and_finds_an_effect():
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(1000), np.tile([1, 8], 500))
    X, outcome = correlated_runs(rng, 60, labels), rng.normal(size=60)
    X[:, labels == 1] += outcome[:, None]
    p_values = fisher_product(X, outcome, labels, rng, 40)
    assert p_values[1] < 1e-4
    assert stats.kstest(p_values[3::2], "uniform").pvalue > 0.01
    alone = stats.linregress(X[:, 0], outcome).pvalue
    assert p_values[0] == pytest.approx(alone, abs=0.03)


def test_bumps_end_at_a_change_of_sign_or_a_gap_and_outrank_noise():
    rng = np.random.default_rng(0)
    X, cases = correlated_runs(rng, 80, np.arange(2000) // 4), np.arange(80) < 40
    X[cases, 100:112] += np.repeat([2, -2, -2], 4)
    position = 100 * np.arange(2000) + 500 * (np.arange(2000) >= 108)
    labels, q_values = bump_hunting(X, cases, position, rng)
    called = np.flatnonzero(q_values <= 0.01)
    found = [np.flatnonzero(labels == bump).tolist() for bump in called]
    assert found == np.arange(100, 112).reshape(3, 4).tolist()
