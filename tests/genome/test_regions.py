import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skregion import ProbeTable, Regions
from skregion.genome import Track

REGIONS = Regions(["X", "10", "2", "2"], [1, 5, 300, 100], [1, 9, 400, 299])


def test_regions_are_held_in_genome_order():
    assert REGIONS.names.tolist() == ["chr2:100-299", "chr2:300-400", "chr10:5-9", "chrX:1-1"]
    assert list(REGIONS[[2, 0]]) == [("chr2", 100, 299), ("chr10", 5, 9)]
    assert Regions.from_frame(REGIONS.to_frame()) == REGIONS != REGIONS[1:]


def test_bed_is_zero_based_and_half_open(tmp_path):
    assert REGIONS[2:].to_bed() == "chr10\t4\t9\tchr10:5-9\nchrX\t0\t1\tchrX:1-1\n"
    assert Regions.from_bed_coordinates(["10", "X"], [4, 0], [9, 1]) == REGIONS[2:]
    REGIONS.to_bed(tmp_path / "regions.bed")
    assert [path.read_text() for path in tmp_path.iterdir()] == [REGIONS.to_bed()]


@pytest.mark.parametrize("empty", [Regions([], [], []), REGIONS[:0]])
def test_no_regions(empty):
    assert empty.to_bed() == ""
    assert empty.to_frame().shape == (0, 3)
    assert empty.assign(ProbeTable("2", [100])).tolist() == [-1]


def test_overlapping_and_backward_regions_are_refused():
    with pytest.raises(ValueError, match="chr1:1-10 overlaps chr1:10-20"):
        Regions("1", [10, 1], [20, 10])
    with pytest.raises(ValueError, match="region number 2"):
        Regions("1", [1, 30], [10, 20])


def test_pickled_regions_keep_their_means_and_stay_read_only():
    regions = pickle.loads(pickle.dumps(REGIONS.with_means(np.arange(4.0)), protocol=4))
    assert regions == REGIONS
    assert regions[1:3].means.tolist() == [1, 2]
    assert not (regions.start.flags.writeable or regions.means.flags.writeable)


places = st.tuples(
    st.sampled_from(["1", "2", "10", "X", "Y", "*"]), st.sampled_from([1, 5, 9, 99, 299, 300, 401])
)


@given(st.lists(places, min_size=1))
def test_assign_equals_a_search_of_every_region(places):
    probes = ProbeTable(*zip(*places, strict=True))
    expected = [
        next((r for r, (on, start, end) in enumerate(REGIONS) if on == chrom and start <= at <= end), -1)
        for chrom, at in zip(probes.chrom, probes.position, strict=True)
    ]
    assert REGIONS.assign(probes).tolist() == expected


def test_23_matches_when_only_one_side_shows_that_it_is_an_autosome():
    assert Regions("23", [1], [9]).assign(ProbeTable([23, 29], [5, 5])).tolist() == [0, -1]


def test_a_track_sorts_probes_and_never_splits_a_position():
    probes = ProbeTable(["2", "1", "1", "*", "1", "1"], [5, 30, 30, 1, 10, 20], ids=list("azbcde"))
    track = Track.along(probes, np.array([0, 0, 0, 0, 0, np.nan]))
    assert track.columns.tolist() == [4, 2, 1, 0]
    assert track.gaps.tolist() == [20, 0, np.inf]
    assert track.split(np.ones(3, bool))[0].tolist() == [0, 1, 1, 2]
    assert track.split(np.zeros(3, bool))[1].names.tolist() == ["chr1:10-30", "chr2:5-5"]
