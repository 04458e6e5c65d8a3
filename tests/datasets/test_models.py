import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri

from skregion.datasets import make_association, make_copy_number, make_methylation

MAKERS = [make_methylation, make_copy_number, make_association]


def test_methylation_has_the_stated_correlations():
    probes = pd.DataFrame({"chrom": [1, 1, 1, 2], "position": [1, 20_001, 20_101, 20_102]})
    X = make_methylation(20_000, probes=probes, labels=[0, 0, 1, 2], contrast="medium", random_state=0).X
    np.testing.assert_allclose(np.diag(np.corrcoef(ndtri(X.T)), 1), [np.exp(-0.2), np.exp(-1), 0], atol=0.02)


def test_copy_number_shifts_whole_segments():
    data = make_copy_number(400, 500, noise=0, baseline=np.arange(500.0), random_state=0)
    shifts = (data.X - np.arange(500.0)).T.groupby(data.labels)
    sizes = shifts.mean().abs().to_numpy()
    assert shifts.std().max(axis=None) < 1e-9
    assert (sizes > 1e-9).mean() == pytest.approx(0.7, abs=0.04)
    assert 0.2 <= sizes[sizes > 1e-9].min() < sizes.max() <= 0.4


def test_the_outcome_follows_the_causal_regions():
    data = make_association(3000, 100, noise=0.1, concentration=10_000, random_state=0)
    means = data.X.T.groupby(data.labels).mean().T[data.causal]
    np.testing.assert_allclose(
        np.linalg.lstsq(means, data.samples["outcome"], rcond=None)[0], data.coefficients, atol=0.1
    )
    assert data.samples["days"].corr(data.samples["outcome"]) < -0.3


@pytest.mark.parametrize("make", MAKERS)
def test_values_follow_their_probes_in_any_order(make):
    probes = make(2, 300, random_state=0).probes
    ordered, shuffled = (
        make(5, probes=p, random_state=1) for p in (probes, probes.sample(frac=1, random_state=0))
    )
    pd.testing.assert_frame_equal(shuffled.X[probes.index], ordered.X)
    pd.testing.assert_series_equal(shuffled.labels[probes.index], ordered.labels)


@pytest.mark.parametrize("make", MAKERS)
def test_labels_must_fit_the_probes(make):
    with pytest.raises(ValueError, match="do not fit X's 50"):
        make(5, 50, labels=[0, 1])


def test_given_labels_are_joined_by_id():
    first = make_methylation(5, 50, random_state=0)
    ids = first.probes.reset_index().index + 100
    probes = first.probes.set_axis(ids.rename("id"))
    again = make_methylation(5, probes=probes, labels=first.labels.set_axis(ids)[::-1])
    assert again.labels.tolist() == first.labels.tolist()
    with pytest.raises(ValueError, match="match no probe"):
        make_methylation(5, probes=probes, labels=first.labels)


@pytest.mark.parametrize("name", ["spacing", "noise"])
def test_a_negative_scale_is_refused_by_name(name):
    with pytest.raises(ValueError, match=name):
        make_copy_number(**{name: -1})
