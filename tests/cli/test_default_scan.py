import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from skregion.association import dmr_analysis, probe_scan
from skregion.io import read_bed

NUMBERS = ["effect", "p_value", "q_value"]


@pytest.fixture
def scan(run, study, tmp_path):
    """Scan the study with columns added to its sheet, and with `shift` added to its values."""

    def scan(*words, shift=0, out=tmp_path / "out", **columns):
        study.samples.assign(**columns).to_csv(sheet := tmp_path / "sheet.csv")
        (study.X + shift).clip(0, 1).T.to_csv(matrix := tmp_path / "betas.csv")
        return run("scan", matrix, *study.files[1:], "--samples", sheet, "--top", 0, *words, out=out)

    return scan


@pytest.fixture
def planted(study):
    """A rise in the cases at probes 20 to 25."""
    return 0.3 * np.outer(study.samples["group"] == "case", np.isin(np.arange(150), range(20, 26)))


def test_the_default_writes_what_the_library_gives(scan, study, planted):
    result = scan("--exposure", "group", "--covariates", "age", "--top", 1, shift=planted)
    X = (study.X + planted).clip(0, 1)
    expected = dmr_analysis(X, study.probes, study.samples, exposure="group", covariates="age")
    results, probes = result.table("results.tsv"), result.table("probe_results.tsv")
    assert results.index.tolist() == expected.regions.index.tolist()
    np.testing.assert_allclose(results[NUMBERS], expected.regions[NUMBERS], rtol=1e-4)
    np.testing.assert_allclose(probes[NUMBERS], expected.probe_results()[NUMBERS], rtol=1e-4)
    hits = results.index[results["q_value"] <= 0.05]
    assert len(hits) and read_bed(result.out / "significant.bed").names.tolist() == hits.tolist()
    means = X.T.groupby(result.table("probe_regions.tsv")["region"]).mean()
    np.testing.assert_allclose(result.table("features.tsv").loc[means.index], means, rtol=1e-5)
    assert f"1. {results.sort_values(['q_value', 'p_value']).index[0]} G" in result.report().text
    result.assert_declared("scan")


def test_probes_can_be_tested_alone(scan, study):
    result = scan("--exposure", "group", "--method", "probes", "--top", 1)
    expected = probe_scan(study.X, study.probes, study.samples, exposure="group")
    np.testing.assert_allclose(result.table("results.tsv")[NUMBERS], expected[NUMBERS], rtol=1e-4)
    assert f"1. {expected['p_value'].idxmin()}" in result.report().text


@pytest.mark.parametrize("words", [["--outcome", "outcome"], ["--time", "days", "--event", "died"]])
def test_outcomes_and_survival_leave_no_probe_untested(scan, study, words):
    result = scan(*words)
    regions = result.table("probe_regions.tsv")["region"]
    assert sorted(regions.index) == sorted(study.X.columns)
    assert result.table("results.tsv")["p_value"][regions].notna().all()


@pytest.mark.parametrize(
    "model",
    [
        {"exposure": "group:sex"},
        {"exposure": "site", "contrast": "a - (b + c)/2"},
        {"exposure": "group", "covariates": "sex + bs(age, df=3)", "factors": 1},
    ],
)
def test_formulas_and_contrasts_reach_the_scan(scan, study, model):
    columns = {"sex": ["f", "m"] * 20, "site": np.resize([*"abc"], 40)}
    result = scan(*(f"--{name}={value}" for name, value in model.items()), "--top", 1, **columns)
    expected = dmr_analysis(study.X, study.probes, study.samples.assign(**columns), **model).regions
    np.testing.assert_allclose(result.table("results.tsv")[NUMBERS], expected[NUMBERS], rtol=1e-4)


def test_a_batch_that_follows_the_exposure_is_named(scan, study):
    plate = (study.samples["group"] == "case").to_numpy() ^ (np.arange(40) % 5 == 0)
    shift = np.outer(plate, np.random.default_rng(0).normal(0, 0.15, 150))
    result = scan("--exposure", "group", shift=shift, plate=np.where(plate, "P1", "P2"))
    text = result.report().text
    assert "--factors all" in result.stderr and "follow group or lean its way were left in" in text
    assert re.search(r"factor_1 \S+ \S+ no plate \(0\.[789]", text)
    assert abs(np.corrcoef(result.table("factors.tsv")["factor_1"], plate)[0, 1]) > 0.85


def test_genes_come_from_a_file_and_their_sets_are_tested(scan, study, planted, tmp_path):
    position = study.probes["position"].to_numpy()
    genes = pd.DataFrame({"chrom": "chr1", "start": position[::5], "end": position[4::5] + 1})
    genes.assign(name=[f"N{at}" for at in genes.index]).to_csv(
        bed := tmp_path / "genes.bed", sep="\t", header=False, index=False
    )
    (gmt := tmp_path / "sets.gmt").write_text("<b>hit\t\tN4\tN5\nmissed\t\tN20\n")
    result = scan("--exposure", "group", "--genes", bed, "--gene-sets", gmt, shift=planted)
    assert "N4" in result.table("results.tsv").nsmallest(1, "p_value")["genes"].item()
    sets = result.table("gene_sets.tsv")
    assert sets.index[0] == "<b>hit" and "N4" in sets["genes"].iloc[0]
    assert "<b>hit" in result.report().text


def test_the_default_scan_loads_no_slow_library(study, tmp_path):
    words = [*study.scan, "--exposure", "group", "--out", tmp_path]
    command = [sys.executable, "-X", "importtime", "-m", "skregion", *map(str, words)]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "matplotlib" in imports
    assert not re.search(r"\| +(sklearn|statsmodels|scipy\.stats|formulaic|networkx)$", imports, re.MULTILINE)


@pytest.mark.parametrize(
    "model",
    [["--exposure", "group"], ["--exposure", "group", "--inference", "calibrated"], ["--outcome", "group"]],
)
def test_only_an_effect_in_the_same_direction_replicates(scan, study, planted, tmp_path, model):
    saved = scan("--exposure", "group", shift=planted, out=tmp_path / "first").out / "significant.bed"
    same = scan(*model, "--regions", saved, "--top", 1, shift=planted)
    assert same.table("results.tsv")["replicated"].any() and "replicated at FDR 5%" in same.report().text
    swapped = study.samples["group"].astype(str).map({"case": "control", "control": "case"})
    opposite = scan(*model, "--regions", saved, shift=planted, group=swapped)
    assert not opposite.table("results.tsv")["replicated"].any() and "0 regions replicated" in opposite.stdout
