from itertools import pairwise, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.real_data import glioma
from skregion import Cohort, SpaCC
from skregion.cohort import SampleRuns
from skregion.exceptions import DataWarning, InputError, LimitError
from skregion.genome import ProbeTable
from skregion.io import call_segments, copy_number_layout, read_copy_number, read_segments, write_seg
from skregion.io._copy_number import reader

ROWS = [
    ("A", 1, 1, 500, 5, 0.0),
    ("A", 1, 501, 900, 4, 1.5),
    ("B", 1, 1, 900, 9, -0.5),
    ("B", 23, 7, 80, 3, 0.3),
]
BINS = "chromosome\tstart\tend\tgene\tlog2\tdepth\tweight\n"


@pytest.fixture
def save(tmp_path):
    def write(name, *rows):
        lines = [row if isinstance(row, str) else "\t".join(map(str, row)) + "\n" for row in rows]
        (tmp_path / name).write_text("".join(lines))
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("", range(6)),
        ("", [0, 1, 2, 3, 5]),
        ("ID chrom loc.start loc.end num.mark seg.mean", range(6)),
        ("GDC_Aliquot Chromosome Start End Num_Probes Segment_Mean", range(6)),
        ("Tumour Chr From To SNPs Level", range(6)),
        ("Sample Chromosome Start End log2", [0, 1, 2, 3, 5]),
        ("seg.mean chrom start end ID", [5, 1, 2, 3, 0]),
        ("ID chrom loc.start loc.end num.mark seg.mean pval", [*range(6), 4]),
    ],
)
def test_spellings_of_a_seg_file(save, header, columns):
    above = ["#type=COPY_NUMBER\n", header.split()] if header else []
    path = save("cohort.seg", *above, *([row[at] for at in columns] for row in ROWS))
    cohort = read_copy_number(path, build="GRCh37")
    assert (cohort.segmented, cohort.probes.build, list(cohort.sample_ids)) == (True, "hg19", ["A", "B"])
    np.testing.assert_array_equal(cohort.values, [[0, 1.5, np.nan], [-0.5, -0.5, 0.3]])
    assert cohort.probes.to_frame().to_numpy().tolist() == [
        ["chr1", 1, 500],
        ["chr1", 501, 900],
        ["chrX", 7, 80],
    ]


def test_segments_and_bins_are_told_from_matrices(save):
    assert copy_number_layout(save("a.txt", *ROWS)) == "segments"
    assert copy_number_layout(save("b.txt", BINS, ("chr1", 0, 9, "-", 0.1, 5, 1))) == "bins"
    bins = [(f"bin{at}", 1, 10 * at + 1, 10 * at + 10, 0.5) for at in range(20)]
    matrix = save("c.txt", ["id", "chrom", "start", "end", "S1"], *bins)
    assert copy_number_layout(matrix) is None
    assert (
        copy_number_layout(save("d.cov", ("chr1", 10, 10, 50.0, 2, 2), ("chr1", 900, 900, 0, 0, 7))) is None
    )
    with pytest.raises(InputError, match="which of the columns"):
        read_copy_number(matrix)


def test_markers_get_their_segments_values_in_their_own_order(save):
    markers = save("markers.txt", ("m3", "X", 50), ("m1", 1, 500), ("m2", 1, 501), ("m4", 1, 950))
    cohort = read_copy_number(save("a.seg", *ROWS), markers=markers, build="hg19")
    assert (list(cohort.probe_ids), cohort.probes.build) == (["m3", "m1", "m2", "m4"], "hg19")
    np.testing.assert_array_equal(cohort.values, [[np.nan, 0, 1.5, np.nan], [0.3, -0.5, -0.5, np.nan]])
    with pytest.warns(DataWarning, match="2 segments between the markers"):
        read_copy_number(save("a.seg", *ROWS), markers=ProbeTable("1", [3]))


def test_cnvkit_bins_keep_their_ends_and_weights(save):
    first = save("T1.cnr", BINS, ("chr1", 0, 100, "A", 0.5, 9, 0.8), ("chr1", 100, 900, "-", -24, 0, 0.3))
    second = save("T2.cnr", BINS, ("2", 5, 50, "B", 1, 9, 1), ("1", 100, 900, "-", -0.25, 9, 0.5))
    cohort = read_copy_number([first, second], samples=pd.DataFrame({"age": [7, 5]}, index=["T2", "T1"]))
    assert (list(cohort.sample_ids), list(cohort.samples["age"]), cohort.segmented) == (
        ["T1", "T2"],
        [5, 7],
        False,
    )
    assert (list(cohort.probes.position), list(cohort.probes.end)) == ([1, 101, 6], [100, 900, 50])
    np.testing.assert_array_equal(cohort.values, [[0.5, np.nan, np.nan], [np.nan, -0.25, 1]])
    np.testing.assert_allclose(cohort.coverage, [[0.8, 0, 0], [0, 0.5, 1]])


def test_a_single_cns_file_needs_no_noise_model(save):
    header = ["chromosome", "start", "end", "gene", "log2", "probes"]
    path = save(
        "T1.call.cns", header, *(("chr1", 100 * at, 100 * at + 100, "-", at / 100, 7) for at in range(3))
    )
    assert list(read_copy_number(path).sample_ids) == ["T1"]
    cohort = read_copy_number({"tumour": path})
    assert list(SpaCC(decay="cnv").fit(cohort).regions_.names) == [
        "chr1:1-100",
        "chr1:101-200",
        "chr1:201-300",
    ]
    assert call_segments(cohort)[["sample", "n_markers"]].to_numpy().tolist() == [["tumour", 7]] * 3


def test_a_gap_between_equal_segments_is_written_as_a_gap(save):
    cohort = read_copy_number(save("a.seg", ("A", 1, 1, 500, 5, 0.1), ("A", 1, 701, 900, 4, 0.1)))
    assert call_segments(cohort)[["start", "end", "n_markers"]].to_numpy().tolist() == [
        [1, 500, 5],
        [701, 900, 4],
    ]


def test_allele_counts_are_not_taken_for_ratios(save):
    header = ["sample", "chr", "startpos", "endpos", "nMajor", "nMinor"]
    with pytest.raises(InputError, match="which of the columns"):
        read_copy_number(save("a.seg", header, ("A", 1, 1, 500, 1, 1), ("A", 1, 501, 900, 2, 0)))


def test_segments_may_touch(save):
    cohort = read_copy_number(save("a.seg", ("A", 1, 0, 500, 5, 0.1), ("A", 1, 500, 900, 4, -1.5)))
    assert (list(cohort.probes.position), list(cohort.probes.end)) == ([1, 501], [500, 900])


@pytest.mark.parametrize(
    ("row", "words"),
    [
        (("A", 1, 400, 600, 5, 0.2), "'A'.*overlaps"),
        (("C", 1, 600, 400, 5, 0.2), "row 5.*ends before it starts"),
        (("C", 1, "NA", 400, 5, 0.2), "whole base pairs"),
        (("C", 1, 1, 400, 0.4, 2), "whole number of markers"),
        (("C", 1, 1, 400, 5, "-Inf"), "infinite"),
        (("C", 1, 1, 400, 5, "gain"), "not a number"),
    ],
)
def test_mistakes_are_named(save, row, words):
    with pytest.raises(InputError, match=f"a.seg.*{words}"):
        read_copy_number(save("a.seg", *ROWS, row))


def test_other_refusals(save, monkeypatch):
    bins = save("T1.cnr", BINS, ("chr1", 0, 100, "A", 0.5, 9, 0.8))
    with pytest.raises(InputError, match="bins, and the other segments"):
        read_copy_number([bins, save("a.seg", *ROWS)])
    with pytest.raises(InputError, match="not yet normalised"):
        read_copy_number(save("T1.cnn", bins.read_text()))
    with pytest.raises(InputError, match="'about 1' is not a number"):
        read_copy_number(save("a.seg", (*ROWS[0][:5], "about 1"), *ROWS[1:]))
    monkeypatch.setattr(reader, "MOST_CELLS", 5)
    with pytest.raises(LimitError, match="markers="):
        read_copy_number(save("a.seg", *ROWS))


def test_the_written_file_suits_igv_and_gistic(save, tmp_path):
    write_seg(read_copy_number(save("a.seg", *ROWS)), tmp_path / "out.seg")
    assert (tmp_path / "out.seg").read_text().replace("\t", " ").splitlines() == [
        "ID chrom loc.start loc.end num.mark seg.mean",
        "A 1 1 500 5 0.0",
        "A 1 501 900 4 1.5",
        "B 1 1 900 9 -0.5",
        "B X 7 80 3 0.3",
    ]


@given(
    cells=st.lists(st.sampled_from([np.nan, 0, 1 / 3, -2e-7]), min_size=16, max_size=16),
    name=st.sampled_from(["=1+1", "-x", "007", 'a "b", c', "é"]),
    width=st.sampled_from([0, 9, 14]),
)
def test_what_is_written_reads_back_the_same(tmp_path_factory, cells, name, width):
    position = np.tile([10, 20, 30, 40], 2)
    probes = ProbeTable(np.repeat(["2", "X"], 4), position, end=position + width)
    values = np.column_stack([[1, -1], np.reshape(cells, (2, 8))[:, 1:]])
    path = tmp_path_factory.mktemp("seg") / "out.seg"
    write_seg(pd.DataFrame(values, index=[name, "B"]), path, probes)
    again = read_copy_number(path, markers=probes)
    assert list(again.sample_ids) == [name, "B"]
    measured = ~np.isnan(values).all(axis=0)
    np.testing.assert_array_equal(again.values[:, measured], values[:, measured])


@pytest.mark.parametrize("seed", range(20))
def test_segments_without_a_matrix_are_those_of_the_matrix(save, seed):
    rng, rows = np.random.default_rng(seed), [("Z", 1, 1, 5, 2, 0.5)]
    for name, chrom in product("ABC", [1, 2, "X"]):
        for start, stop in pairwise(np.unique(rng.integers(1, 30, 5))):
            rows.append((name, chrom, start, stop - 1, rng.integers(1, 9), rng.choice([np.nan, 0, 0, -1])))
    path = save("cohort.seg", *rows)
    segments, cohort = read_segments(path), read_copy_number(path)
    for name in "sample", "first", "stop", "value", "n_markers", "markers":
        np.testing.assert_allclose(getattr(segments, name), getattr(SampleRuns.of(cohort), name), rtol=1e-6)
    windows, lengths = segments.in_windows(4), cohort.probes.end - cohort.probes.position + 1
    for column, window in enumerate(windows.probes.to_frame().itertuples()):
        start = cohort.probes.position
        inside = (cohort.probes.chrom == window.chrom) & (start >= window.position) & (start <= window.end)
        means = np.ma.average(np.ma.masked_invalid(cohort.values[:, inside]), 1, lengths[inside])
        np.testing.assert_allclose(windows.values[:, column], means.filled(np.nan), atol=1e-12)


def test_segments_and_matrices_are_not_mistaken_for_each_other(save):
    with pytest.raises(InputError, match="needs a matrix"):
        SpaCC(decay="cnv").fit(read_segments(save("cohort.seg", *ROWS)))
    with pytest.raises(InputError, match="holds bins"):
        read_segments(save("A.cnr", BINS, ("chr1", 0, 100, "-", 0.5, 30, 1)))


def test_calls_follow_the_threshold_and_need_log_ratios():
    cohort = Cohort([[-0.3, 0.1, 0.25]], ProbeTable("1", [1, 2, 3]))
    assert list(call_segments(cohort)["call"]) == ["loss", "neutral", "gain"]
    assert list(call_segments(cohort, threshold=0.28)["call"]) == ["loss", "neutral", "neutral"]
    with pytest.raises(InputError, match="not log2 ratios"):
        call_segments(2**cohort.values, cohort.probes)


def test_gistics_example_is_written_as_it_was_read(shared, tmp_path):
    write_seg(glioma(), tmp_path / "out.seg")
    written = pd.read_csv(tmp_path / "out.seg", sep="\t", dtype={"chrom": str})
    given = pd.read_csv(shared / "data/seg_glioma/segmentationfile.txt.gz", sep="\t", names=written.columns)
    pd.testing.assert_frame_equal(written, given.assign(chrom=given["chrom"].astype(str).replace("23", "X")))
