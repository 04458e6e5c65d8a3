import re
import shlex
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from skregion import AClust, SpaCC
from skregion.association import cox_scan, gee_scan, linear_scan
from skregion.cli import main
from skregion.io import read_bed
from skregion.network import RegionNetwork


@pytest.mark.parametrize(("method", "finder"), [("spacc", SpaCC), ("aclust", AClust)])
def test_find_writes_what_the_library_gives(run, study, method, finder):
    result = run("find", *study.files, "--method", method)
    fitted = finder(study.probes).fit(study.X)
    features = result.table("features.tsv")
    assert read_bed(result.out / "regions.bed") == fitted.regions_
    assert features.columns.tolist() == study.X.index.tolist()
    np.testing.assert_allclose(features.T, fitted.transform(study.X), rtol=1e-6)
    regions = result.table("probe_regions.tsv")["region"]
    assert regions[study.X.columns].tolist() == fitted.regions_.names[fitted.labels_].tolist()
    genes = study.probes["gene"].groupby(regions).agg(lambda names: ";".join(names.unique()))
    assert result.table("regions.tsv")["genes"].to_dict() == genes.to_dict()
    result.assert_declared("find")


@pytest.mark.parametrize(
    ("scan", "columns"),
    [
        (gee_scan, {"exposure": "group"}),
        (linear_scan, {"outcome": "outcome"}),
        (cox_scan, {"time": "days", "event": "died"}),
    ],
)
def test_scan_writes_what_the_library_gives(run, study, scan, columns):
    words = [word for name, column in columns.items() for word in (f"--{name}", column)]
    result = run(*study.scan, *words, "--covariates", "age", "--method", "aclust")
    finder = AClust(study.probes, min_probes=2).fit(study.X, covariates=study.samples[["age"]])
    expected = scan(finder, study.X, study.samples, covariates=["age"], **columns)
    results = result.table("results.tsv")
    assert results.index.name == "region"
    numbers = ["effect", "se", "p_value", "q_value"]
    pd.testing.assert_frame_equal(results[numbers], expected[numbers], check_index_type=False)
    significant = read_bed(result.out / "significant.bed").names.tolist()
    assert significant == expected.index[expected["q_value"] <= 0.05].tolist()

    report, best = result.report(), expected["p_value"].idxmin()
    assert f"1. {best} {results.at[best, 'genes'].split(';')[0]}" in report.text
    assert all(
        probe in report.text for probe in study.X.columns[finder.labels_ == expected.index.get_loc(best)]
    )
    assert "Position" in report.figures[-1] or "chr1" in report.figures[-1]
    assert all(link.startswith(("data:", "#")) for link in report.links)
    result.assert_declared("scan")


@pytest.mark.parametrize("method", ["dmr", "aclust"])
def test_every_probe_and_sample_is_accounted_for(run, study, tmp_path, method):
    X, probes, samples = (
        study.X.copy(),
        study.probes.astype({"chrom": str}),
        study.samples.astype({"age": float}),
    )
    X.iloc[:, 0], X.iloc[0], X["rs123"] = np.nan, np.nan, np.append(np.nan, np.ones(len(X) - 1))
    probes.loc[X.columns[1], "chrom"] = "*"
    samples.loc[X.index[1], "age"] = np.nan
    samples.loc["extra"] = samples.iloc[2]
    X.iloc[5, 10:] = np.nan
    X.T.to_csv(matrix := tmp_path / "betas.csv")
    probes.to_csv(manifest := tmp_path / "manifest.csv")
    samples.to_csv(sheet := tmp_path / "samples.csv")
    result = run(
        "scan",
        matrix,
        "--manifest",
        manifest,
        "--samples",
        sheet,
        "--exposure",
        "group",
        "--covariates",
        "age",
        *("--top", 0, "--method", method),
    )

    left_out = result.table("left_out.tsv")
    placed = result.table("probe_results.tsv").index
    assert sorted([*placed, *left_out.index[left_out["kind"] == "probe"]]) == sorted(X.columns)
    reasons = {
        X.columns[0]: "no value in any sample",
        X.columns[1]: "no position",
        "rs123": "not in the manifest",
        X.index[0]: "no value at any probe",
        X.index[1]: "missing age, so not in the tests",
        "extra": "in the sample sheet but not in the data",
    }
    assert left_out["reason"][list(reasons)].to_dict() == reasons
    text = result.report().text
    assert all(reason in result.stdout and reason in text for reason in reasons.values())
    assert np.isnan(result.table("features.tsv")[X.index[5]].iloc[-1])


def test_saved_regions_carry_over_and_nothing_need_be_significant(run, study, tmp_path):
    regions = AClust(study.probes).fit(study.X).regions_
    (bed := tmp_path / "saved.bed").write_text(regions.to_bed() + "chr2\t0\t10\tchr2:1-10\n")
    result = run(*study.scan, "--exposure", "age", "--regions", bed, "--fdr", 1e-9)
    assert result.table("results.tsv").index.tolist() == regions.names.tolist()
    assert result.table("left_out.tsv")["reason"].to_dict() == {"chr2:1-10": "no probe in this matrix"}
    assert "No region is significant" in result.report().text


def test_ids_stay_text(run, study, tmp_path):
    def marked(ids):
        return [f"=<script>{name}</script>$x^$" for name in ids]

    X = study.X.set_axis(marked(study.X.index)).set_axis(marked(study.X.columns), axis=1)
    X.T.to_csv(matrix := tmp_path / "<i>.csv")
    study.probes.set_axis(X.columns).assign(gene="=<u>1").to_csv(manifest := tmp_path / "manifest.csv")
    levels = study.samples["group"].map({"case": "<s>$a^$", "control": "_日本"}).to_numpy()
    pd.DataFrame({"<em>": levels}, X.index).to_csv(sheet := tmp_path / "samples.csv")
    result = run("scan", matrix, "--manifest", manifest, "--samples", sheet, "--exposure", "<em>", "--top", 1)

    assert result.status == 0 and "warning" not in result.stderr
    report = result.report()
    assert not report.tags & {"script", "i", "u", "s", "em"}
    assert all(text in report.text for text in ("=<script>", "<i>.csv", "=<u>1", "<em>"))
    assert "<s>$a^$" in report.figures[-1] and "_日本" in report.figures[-1]
    for file in result.out.glob("*.tsv"):
        assert not re.search(r'(^|\t)"?=', file.read_text(encoding="utf-8"), re.MULTILINE), file


def test_network_writes_what_the_library_gives(run, study):
    result = run(
        "network", *study.files, "--gamma", 0.01, "--threshold", 0, "--subsamples", 10, "--max-regions", 99
    )
    features = (
        SpaCC(study.probes, gamma=0.01, threshold=0).set_output(transform="pandas").fit_transform(study.X)
    )
    varied = features.loc[:, features.columns.isin(features.var().nlargest(99).index)]
    expected = RegionNetwork(n_subsamples=10).fit(varied).graph_
    edges, graph = result.table("edges.tsv"), nx.read_graphml(result.out / "network.graphml")
    assert len(edges) > 0
    assert list(graph) == list(expected) and nx.utils.edges_equal(graph.edges, expected.edges)
    assert nx.utils.edges_equal(edges["target"].items(), expected.edges)
    assert edges.index[0] in result.report().text
    result.assert_declared("network")


def test_a_network_without_edges_has_a_report(run, study):
    result = run("network", *study.files, "--method", "aclust", "--alpha", "paper")
    assert result.table("edges.tsv").empty
    report = result.report()
    assert "no edges" in report.figures[0]
    assert "No correlation exceeds" in report.text and "warning: No correlation exceeds" in result.stderr


def test_demo_can_be_repeated_from_its_own_files(run):
    result = run("demo")
    assert int(re.search(r"touch (\d+) of the 40 planted", result.stdout)[1]) > 30
    assert int(re.search(r"(\d+)% on \d+ held-out", result.stdout)[1]) > 80
    result.assert_declared("demo")
    before = (result.out / "results.tsv").read_bytes()
    assert main([*shlex.split(re.search(r"skregion (scan .*)", result.stdout)[1]), "--top", "0"]) == 0
    assert (result.out / "results.tsv").read_bytes() == before


def test_scan_of_files_from_r(run, shared):
    beta, position, samples = (
        shared / f"layouts/r_short_header_{name}.csv" for name in ("beta", "position", "samples")
    )
    result = run(
        "scan",
        beta,
        "--manifest",
        position,
        "--samples",
        samples,
        "--exposure",
        "type",
        "--top",
        1,
        "--factors",
        0,
    )
    best = result.table("results.tsv").nsmallest(1, "p_value").iloc[0]
    members = pd.read_csv(position).query("@best.start <= position <= @best.end").index
    means = pd.read_csv(beta).loc[members].mean().groupby(pd.read_csv(samples, index_col=0)["type"]).mean()
    assert best["effect"] == pytest.approx(means["case"] - means["control"])


def test_sparse_clones_are_fused_unless_called_methylation(run, shared):
    clones = shared / "layouts/acgh_clone_table.txt"
    result = run("find", clones)
    assert 4 < len(result.table("regions.tsv")) < 60
    assert "Taken as copy number" in result.stderr and "Gains and losses" in result.report().text
    assert len(run("find", clones, "--data", "methylation", "--gamma", 0.1).table("regions.tsv")) > 200


@pytest.mark.parametrize(
    ("words", "message", "reads_matrix"),
    [
        (["--exposure", "grop"], "Did you mean 'group'?", False),
        (["--exposure", "group", "--covariates", "age,bmi"], "no column 'bmi'", False),
        (["--exposure", "group", "--manifest", "absent.csv"], "absent.csv", False),
        (["--exposure", "group", "--gamma", "1"], "--gamma applies only to --method spacc", False),
        (["--exposure", "group", "--fdr", "5"], "from 0 to 1", False),
        (["--time", "days"], "--time and --event go together", False),
        ([], "--exposure", False),
        (["--exposure", "group", "--reference", "healthy"], "no level 'healthy'", True),
        (["--exposure", "age", "--covariates", "age"], "collinear", True),
    ],
)
def test_a_mistake_is_named_before_the_long_work(run, study, words, message, reads_matrix):
    result = run(*study.scan, *words)
    assert result.status != 0 and message in result.stderr
    assert ("betas.csv" in result.stderr) == reads_matrix and "Finding" not in result.stderr
    assert not result.out.exists()


def test_a_matrix_without_positions_asks_for_a_manifest(run, study):
    result = run("find", study.files[0])
    assert result.status == 1 and "Add --manifest" in result.stderr


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "skregion", "scan", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--exposure" in done.stdout and "argparse" in done.stderr
    assert not re.search(r"numpy|pandas|sklearn|numba|matplotlib", done.stderr)


@pytest.mark.parametrize(
    ("words", "sentence"),
    [
        (
            ["--exposure", "age", "--factors", 0],
            "the change in beta value for each unit of age, with no covariates.",
        ),
        (["--exposure", "site", "--factors", 0], "for site: b vs a, c vs a, d vs a, with no"),
        (["--exposure", "site", "--subject", "twin"], "Samples with the same twin were averaged."),
        (["--outcome", "age"], "One unit is the whole range of beta values"),
    ],
)
def test_the_report_says_what_the_effect_means(run, study, tmp_path, words, sentence):
    samples = study.samples.assign(site=np.repeat([*"abcd"], 10), twin=np.arange(40) // 2)
    samples.to_csv(sheet := tmp_path / "sheet.csv")
    assert sentence in run(*study.scan, "--samples", sheet, "--top", 0, *words).report().text


def test_numbers_can_be_declared_labels(run, study, tmp_path):
    samples = study.samples.assign(batch=np.arange(40) % 3, Sentrix_ID=200144450018 + np.arange(40) // 5)
    samples.to_csv(sheet := tmp_path / "sheet.csv")
    covariates = ["age", "batch", "Sentrix_ID"]
    model = "--exposure", "group", "--covariates", *covariates, "--categorical", "batch", "--method", "aclust"
    result = run(*study.scan, "--samples", sheet, *model)
    samples = samples.astype({"batch": "category", "Sentrix_ID": "category"})
    finder = AClust(study.probes, min_probes=2).fit(study.X, covariates=samples[covariates])
    expected = gee_scan(finder, study.X, samples, exposure="group", covariates=covariates)
    np.testing.assert_allclose(result.table("results.tsv")["p_value"], expected["p_value"])
    assert "age (a number), batch (3 levels), Sentrix_ID (8 levels)" in result.report().text


def test_control_codes_in_genes_leave_the_graph_readable(run, study, tmp_path):
    study.probes.assign(gene=["A\x1bB"] + [None] * 149).to_csv(manifest := tmp_path / "manifest.csv")
    result = run("network", study.files[0], "--manifest", manifest, "--method", "aclust", "--subsamples", 0)
    assert {genes for _, genes in nx.read_graphml(result.out / "network.graphml").nodes("genes")} >= {"A B"}


def test_the_compared_level_is_plotted_however_many_there_are(run, study, tmp_path):
    study.samples.assign(site=[*"abcdefghij"] * 4).to_csv(sheet := tmp_path / "sheet.csv")
    report = run(*study.scan, "--samples", sheet, "--exposure", "site", "--level", "j").report()
    assert re.findall(r"(\w) \(n = 4\)", report.figures[-1]) == ["a", "j"]
    assert "site is b, so not in the tests" in report.text
    options = "--exposure", "site", "--level", "j", "--method", "aclust"
    assert "Only the groups in the legend" in run(*study.scan, "--samples", sheet, *options).report().text
