"""Read counts and copy number, from the files that pipelines write."""

import numpy as np
import pandas as pd
import pytest

from skregion import SpaCC
from skregion.association import dmr_scan
from skregion.datasets import make_counts
from skregion.io import read_bed, read_copy_number


@pytest.fixture(scope="module")
def reads(tmp_path_factory):
    """Two samples against two, as Bismark's coverage files."""
    folder, data = (
        tmp_path_factory.mktemp("reads"),
        make_counts((2, 2), 3000, n_targets=12, depth=30, random_state=0),
    )
    cohort, data.files = data.cohort, [folder / f"S{number}.bismark.cov.gz" for number in range(4)]
    for file, values, depth in zip(data.files, cohort.values, cohort.coverage, strict=True):
        methylated, at = np.rint(np.nan_to_num(values) * depth).astype(int), cohort.probes.position
        table = pd.DataFrame(
            dict(enumerate([cohort.probes.chrom, at, at, 100 * values, methylated, depth - methylated]))
        )
        table[depth > 0].to_csv(file, sep="\t", header=False, index=False)
    data.sheet = folder / "sheet.csv"
    cohort.samples.set_axis([f"S{number}" for number in range(4)]).iloc[::-1].to_csv(
        data.sheet, index_label="sample_id"
    )
    return data


def test_two_against_two_from_count_files(run, reads):
    result = run(
        "scan", *reads.files, "--samples", reads.sheet, "--exposure", "group", "--top", 1, "--build", "GRCh38"
    )
    results, expected = result.table("results.tsv"), dmr_scan(reads.cohort, exposure="group")
    assert results.index.tolist() == expected.index.tolist()
    np.testing.assert_allclose(results[["effect", "q_value"]], expected[["effect", "q_value"]], rtol=1e-4)
    assert read_bed(result.out / "significant.bed").build == "hg38"
    report, depth = result.report(), reads.cohort.coverage[0]
    assert f"S0 {np.count_nonzero(depth):,} {depth[depth > 0].mean():.1f}" in report.text
    assert any("5+ reads" in figure for figure in report.figures)
    result.assert_declared("scan")


def test_a_genome_of_sites_gets_no_table_of_every_site(run, reads, monkeypatch):
    monkeypatch.setattr("skregion.report._study._MOST_SITES_LISTED", 100)
    result = run(
        "scan", *reads.files, "--samples", reads.sheet, "--exposure", "group", "--top", 1, "--fdr", 0
    )
    best = result.table("results.tsv").sort_values(["q_value", "p_value"]).iloc[0]
    sites = result.table("probe_results.tsv")
    assert len(sites) == best["n_probes"] and sites.index[0] == f"{best['chrom']}:{best['start']}"
    assert not (result.out / "probe_regions.tsv").exists()


def test_find_weighs_count_files_by_their_depth(run, reads):
    result = run("find", *reads.files)
    assert result.table("regions.tsv").index.tolist() == SpaCC().fit(reads.cohort).regions_.names.tolist()
    assert "Mean depth" in result.report().text
    result.assert_declared("find")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--manifest", "epic"], "--manifest does not apply"),
        (["--data", "copy-number"], "--data does not apply"),
    ],
)
def test_an_option_for_other_data_is_refused(run, reads, words, message):
    result = run("find", *reads.files, *words)
    assert result.status == 1 and message in result.stderr


def test_two_matrices_are_refused(run, study):
    result = run("find", study.files[0], study.files[2])
    assert result.status == 1 and "goes after --manifest" in result.stderr


def test_segments_give_the_known_glioma_events(run, shared, tmp_path):
    segments = shared / "data/seg_glioma/segmentationfile.txt.gz"
    (genes := tmp_path / "genes.bed").write_text(
        "chr7\t54800000\t55000000\tEGFR\nchr9\t21957000\t21984000\tCDKN2A\n"
    )
    result = run("find", segments, "--genes", genes)
    peaks = result.table("peaks.tsv").query("q_value < 1e-10").dropna(subset="genes")
    assert dict(zip(peaks["genes"], peaks["kind"], strict=True)) == {"EGFR": "gain", "CDKN2A": "loss"}
    np.testing.assert_array_equal(read_copy_number(result.out / "segments.seg"), read_copy_number(segments))
    frequency, heat_map = result.report().figures
    assert "EGFR" in frequency and "227 samples" in heat_map
    result.assert_declared("find")


def test_many_segments_give_the_same_events_without_their_matrix(run, tmp_path, monkeypatch):
    rows = ["empty\t1\t1\t9000\tNA"]
    for n in range(12):
        rows += [f"T{n}\t1\t1\t{400 + n}\t0", f"T{n}\t1\t{401 + n}\t450\t1.5", f"T{n}\t1\t451\t9000\t0"]
    (path := tmp_path / "cohort.seg").write_text("\n".join(["ID\tchrom\tstart\tend\tseg.mean", *rows]))
    whole = run("find", path, out=tmp_path / "whole")
    monkeypatch.setattr("skregion.cli._inputs._MOST_VALUES", 100)
    monkeypatch.setattr("skregion.cli._inputs._WINDOWS", 4)
    lean = run("find", path)
    assert "windows" in lean.stderr and "windows" not in whole.stderr
    assert lean.table("features.tsv").shape == (3, 12) and len(lean.table("peaks.tsv")) == 1
    for name in "segments.seg", "calls.tsv", "peaks.tsv", "left_out.tsv":
        pd.testing.assert_frame_equal(lean.table(name), whole.table(name), rtol=1e-4)
    assert len(run("find", path, "--pooling", "median").table("features.tsv")) == 14


@pytest.mark.parametrize("n_samples", [1, 3])
def test_bins_are_segmented_and_called(run, tmp_path, n_samples):
    rng, start = np.random.default_rng(0), 100_000 * np.arange(300)
    bins = pd.DataFrame({"chromosome": "chr1", "start": start, "end": start + 100_000, "gene": "-"})
    for number in range(n_samples):
        ratios = rng.normal(0, 0.1, 300) + 2 * ((number == 0) & (start // 2_000_000 == 5))
        bins.assign(log2=ratios, depth=50.0, weight=0.9).to_csv(
            tmp_path / f"T{number}.cnr", sep="\t", index=False
        )
    gains = run("find", *tmp_path.glob("*.cnr")).table("calls.tsv").query("call != 'neutral'")
    assert gains[["start", "end", "call"]].to_dict("index") == {
        "T0": {"start": 10_000_001, "end": 12_000_000, "call": "gain"}
    }


def test_linear_ratios_are_called_as_their_logarithms(run, tmp_path):
    ratios = np.random.default_rng(0).normal(0, 0.1, (300, 3))
    ratios[100:130, 0] -= 1
    ids = [f"chr1:{100_000 * (1 + at)}" for at in range(300)]
    pd.DataFrame(2**ratios, ids, [*"abc"]).to_csv(matrix := tmp_path / "ratios.csv")
    calls = run("find", matrix).table("calls.tsv").query("call != 'neutral'")
    assert calls["log2_ratio"].to_dict() == {"a": pytest.approx(-1, abs=0.1)}
