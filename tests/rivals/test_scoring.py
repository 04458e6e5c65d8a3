import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import fdrcorrection

from benchmarks.studies.combining import cauchy_combination, coherence, q_values
from benchmarks.studies.discoveries import block_view, calls_of, paper_views
from benchmarks.studies.repeats import summarise


def test_views_of_a_worked_example():
    truth = np.array([0, 0, 0, 0, 1, 1, 2, 3])
    calls = calls_of(np.array([-1, 0, 0, 1, 1, 1, 2, 3]), [0.5, 0.05, 0.01, np.nan])
    assert calls.tolist() == [-1, -1, -1, 1, 1, 1, 2, -1]
    assert paper_views(calls, truth, [0, 1]) == pytest.approx(
        {"probe TPR": 1 / 2, "probe FDP": 1 / 4, "region TPR": 5 / 8, "region FDP": 1 / 2}
    )
    assert block_view(calls, truth, [0, 3]) == {"found": 1, "false calls": 1, "FDP": 1 / 2}


def test_weights_are_shares_of_the_error_rate():
    p_values = np.array([0.01, 0.2, 0.03, 0.001])
    expected = [*fdrcorrection(p_values[:3])[1], 1]
    np.testing.assert_allclose(q_values(p_values, np.array([7, 7, 7, 0])), expected)


def test_coherence_counts_the_probes_that_move_together():
    a, b = np.array([[1, 1, -1, -1], [1, -1, 1, -1]])
    X = pd.DataFrame(np.column_stack([a, 3 * a, a + 1, a, b]))
    np.testing.assert_allclose(coherence(X, np.array([0, 0, 0, 1, 1])), [3, 1])


@pytest.mark.parametrize("shared", [0, 0.7, 1])
def test_the_cauchy_combination_holds_its_level(shared):
    rng, labels = np.random.default_rng(0), np.arange(500_000) // 5
    z = np.sqrt(shared) * rng.normal(size=100_000)[labels] + np.sqrt(1 - shared) * rng.normal(
        size=len(labels)
    )
    assert 0.0007 < np.mean(cauchy_combination(2 * stats.norm.sf(abs(z)), labels) < 0.001) < 0.0015


def test_differences_are_paired_by_repeat():
    records = [{"method": name, "x": x + shift} for x in (0, 2, 4) for name, shift in [("a", 0), ("b", 1)]]
    _, second = summarise(records, 1, gain=("x", "a"))
    assert second == {"method": "b", "x": "3.0 ± 2.0", "difference (SE)": "+1.0 (0.0)"}
