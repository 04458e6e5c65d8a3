from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy
from sklearn import metrics as sk

from skregion.metrics import (
    adjusted_rand_index,
    boundary_kappa,
    jaccard_index,
    rand_index,
    variation_of_information,
)

ALL = [variation_of_information, rand_index, adjusted_rand_index, jaccard_index, boundary_kappa]
label_pairs = st.lists(st.tuples(st.integers(-1, 4), st.integers(-1, 4)), min_size=2, max_size=30)


def singletons(labels):
    return [100 + probe if label == -1 else label for probe, label in enumerate(labels)]


def joined_pairs(labels):
    return {(i, j) for i, j in combinations(range(len(labels)), 2) if labels[i] == labels[j]}


@given(label_pairs)
def test_measures_equal_their_oracles(pairs):
    first, second = zip(*pairs, strict=True)
    a, b = singletons(first), singletons(second)
    entropies = sum(entropy(np.unique(labels, return_counts=True)[1]) for labels in (a, b))
    expected = entropies - 2 * sk.mutual_info_score(a, b)
    assert variation_of_information(first, second) == pytest.approx(expected, abs=1e-12)
    assert rand_index(first, second) == pytest.approx(sk.rand_score(a, b))
    assert adjusted_rand_index(first, second) == pytest.approx(sk.adjusted_rand_score(a, b))
    either, both = joined_pairs(a) | joined_pairs(b), joined_pairs(a) & joined_pairs(b)
    assert jaccard_index(first, second) == pytest.approx(len(both) / len(either) if either else 1)


@given(label_pairs)
def test_kappa_equals_scikit_learns_on_the_fusable_pairs(pairs):
    first, second = zip(*pairs, strict=True)
    fusable = np.arange(len(pairs) - 1) % 3 != 1
    cuts = [(np.diff(singletons(labels)) != 0)[fusable] for labels in (first, second)]
    expected = sk.cohen_kappa_score(*cuts) if len(np.unique(cuts)) > 1 else 0
    assert boundary_kappa(first, second, fusable) == pytest.approx(expected, abs=1e-12)


def test_the_same_partition_is_exactly_perfect_whatever_its_labels():
    first, second = [5, 5, -1, -1, 2, 2, 2], ["b", "b", None, "c", "a", "a", "a"]
    assert [measure(first, second) for measure in ALL] == [0, 1, 1, 1, 1]


@pytest.mark.parametrize("labels", [[0, 0, 0, 0], [0, 1, 2, 3], [-1] * 4, [7]])
def test_only_kappa_is_not_perfect_at_the_extremes(labels):
    assert [measure(labels, labels) for measure in ALL] == [0, 1, 1, 1, 0]


@pytest.mark.parametrize("measure", ALL)
def test_series_are_joined_by_id(measure):
    first = pd.Series([0, 0, 1, 1, 2, 9], index=[*"abcde", "only first"])
    second = pd.Series([3, 1, 1, 0, 0, 0], index=["only second", *"edcba"], dtype="Int64")
    assert measure(first, second) == measure([0, 0, 1, 1, 2], [0, 0, 0, 1, 1])


def test_pair_counts_of_a_whole_array_do_not_overflow():
    probes = np.arange(900_000)
    first, second = probes // 300_000, probes // 450_000
    assert adjusted_rand_index(first, second) == pytest.approx(4 / 9, abs=1e-5)
    assert variation_of_information(probes, probes * 0) == pytest.approx(np.log(900_000))


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ([0, 1], [0, 1, 2], "one label for each probe"),
        ([], [], "one label for each probe"),
        ([[0, 1]], [[0, 1]], "one label for each probe"),
        (pd.Series([0], ["a"]), pd.Series([0], ["b"]), "match no probe"),
        (pd.Series([0], ["a"]), pd.Series([0, 1], ["a", "a"]), "more than one label"),
    ],
)
def test_mismatched_partitions_are_refused(first, second, message):
    with pytest.raises(ValueError, match=message):
        rand_index(first, second)


def test_fusable_needs_an_entry_for_each_pair():
    with pytest.raises(ValueError, match="2 pairs"):
        boundary_kappa([0, 0, 1], [0, 1, 1], [True] * 3)
