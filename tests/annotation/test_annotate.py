import gzip

import numpy as np
import pandas as pd
import pytest

from skregion import Regions
from skregion.annotation import annotate
from skregion.exceptions import BuildMismatchError, FileFormatError, IdMismatchError
from skregion.io import read_bed, read_genes, read_track, write_track

GENES = [["chr1", 5000, 9000, "+", "A"], ["chr2", 100, 900, "-", "B"]]
FILES = {
    "gencode.gtf": "##description: the human genome (GRCh38), mapped to GRCh37\n"
    'chr1\tx\tgene\t5000\t9000\t.\t+\t.\tgene_id "E1"; gene_name "A";\n'
    'chr1\tx\texon\t5000\t5100\t.\t+\t.\tgene_id "E1"; gene_name "A";\n'
    'chr2\tx\tgene\t100\t900\t.\t-\t.\tgene_id "B";\n',
    "exons.gtf": '1\tx\texon\t5000\t5100\t.\t+\t.\tgene_id "A";\r\n'
    '1\tx\texon\t8000\t9000\t.\t+\t.\tgene_id "A";\r\n'
    '\r\n2\tx\texon\t100\t900\t.\t-\t.\tgene_id "B";\r\n',
    "ensembl.gff3": "##gff-version 3\n1\tx\tgene\t5000\t9000\t.\t+\t.\tID=gene:E1;Name=A\n"
    "2\tx\tncRNA_gene\t100\t900\t.\t-\t.\tID=B\n##FASTA\n>1\nACGT\n",
    "genes.bed": "track name=genes\nchr1\t4999\t9000\tA\t0\t+\nchr2\t99\t900\tB\t0\t-\n",
}


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_same_genes(tmp_path, name):
    path = tmp_path / f"{name}.gz"
    path.write_bytes(gzip.compress(FILES[name].encode()))
    assert read_genes(path).to_numpy().tolist() == GENES
    assert annotate(Regions("2", [1000], [1100]), path)["tss_distance"].tolist() == [-100]


def test_mistakes(tmp_path):
    path = tmp_path / "genes.gtf"
    path.write_text(FILES["gencode.gtf"])
    with pytest.raises(BuildMismatchError, match="hg19 for the genes"):
        annotate(Regions("chr1", [1], [2], build="hg38"), path)
    with pytest.raises(IdMismatchError, match="NC_000001"):
        annotate(Regions("NC_000001.11", [1], [2]), path)
    path.write_text(FILES["gencode.gtf"] + "chr3\tx\tgene\t10")
    with pytest.raises(FileFormatError, match="cut short"):
        read_genes(path)


def random_spans(rng, count, longest, chromosomes):
    start = rng.integers(1, 200_000, count)
    end = start + rng.integers(0, longest, count)
    return pd.DataFrame({"chrom": rng.choice(chromosomes, count), "start": start, "end": end})


@pytest.mark.parametrize("seed", range(3))
def test_genes_agree_with_a_naive_search(seed):
    rng = np.random.default_rng(seed)
    regions = random_spans(rng, 80, 2000, ["chr1", "chr2", "chr9"])
    genes = random_spans(rng, 40, 9000, ["chr1", "chr2", "chr3"])
    genes = genes.assign(strand=rng.choice(["+", "-"], 40), gene=[f"g{number}" for number in range(40)])
    for row in annotate(regions, genes).itertuples():
        bases, away, touched, promoters = np.arange(row.start, row.end + 1), {}, set(), set()
        for gene in genes[genes["chrom"] == row.chrom].itertuples():
            downstream = bases - gene.start if gene.strand == "+" else gene.end - bases
            away[gene.gene] = downstream[np.abs(downstream).argmin()]
            promoters |= {gene.gene} if ((downstream >= -1500) & (downstream <= 500)).any() else set()
            touched |= {gene.gene} if row.start <= gene.end and gene.start <= row.end else set()
        assert set(row.genes.split(";")) - {""} == touched | promoters
        assert row.gene_context == ("promoter" if promoters else "body" if touched else "intergenic")
        if away:
            assert row.tss_distance == away[row.nearest_gene]
            assert abs(row.tss_distance) == min(map(abs, away.values()))
        else:
            assert pd.isna(row.nearest_gene)


def test_a_manifest_annotates_rows_in_any_order():
    manifest = pd.DataFrame(
        {
            "chrom": "chr1",
            "position": [10, 20, 500, 900],
            "gene": ["A;A", "B;A", "C", None],
            "gene_group": ["Body;TSS200", "Body;Body", "3'UTR", None],
        }
    )
    table = pd.DataFrame({"chrom": "1", "start": [900, 5, 400, 5], "end": [900, 20, 600, 20]})
    found = annotate(table, manifest)
    assert found["genes"].tolist() == ["", "A;B", "C", "A;B"]
    assert found["gene_context"].tolist() == ["intergenic", "promoter", "body", "promoter"]
    manifest = manifest.assign(
        transcript_genes=manifest["gene"], tss_distances=["900;-70", "30;800", "5000", None]
    )
    found = annotate(table, manifest)
    assert found["nearest_gene"].fillna("").tolist() == ["", "B", "C", "B"]
    assert found["tss_distance"].dropna().tolist() == [30, 5000, 30]
    assert annotate(table[:0], manifest).columns.equals(found.columns)


def test_tracks_have_score_and_direction(tmp_path):
    result = pd.DataFrame(
        {"chrom": ["chr10", "chr2", "chr3"], "start": 11, "end": 20, "effect": [0.25, -0.5, np.nan]}
    ).assign(q_value=[0.01, 0, np.nan])
    result.attrs["build"] = "hg38"
    write_track(result, tmp_path / "hits.bed")
    write_track(result, tmp_path / "hits.bedGraph")
    assert (tmp_path / "hits.bed").read_text().splitlines()[2:] == [
        "chr2\t10\t20\tchr2:11-20\t1000\t.\t10\t20\t33,102,172",
        "chr10\t10\t20\tchr10:11-20\t200\t.\t10\t20\t178,24,43",
    ]
    assert (tmp_path / "hits.bedGraph").read_text().splitlines()[2:] == [
        "chr2\t10\t20\t-0.5",
        "chr10\t10\t20\t0.25",
    ]
    assert read_bed(tmp_path / "hits.bed") == Regions.from_frame(result[:2])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("chr1\tabout 5\t90\tA\nchr1\t100\t190\tB\nchr1\t200\t290\tC\n", "first row"),
        ("chr1\t5\t90\tA\nchr1\tNA\t190\tB\n", "number 2 has no start"),
        ("chrom,start,end,strand,gene\nchr1,5,90,+,A\n", "no BED line"),
        ("chr1\tx\tgene\t5\t90\t.\t+\t.\tnote 1\n", "number 1 has no name"),
        ("chr1,x,gene,5,90,.,+,.,ID=A\nchr1,x,gene,105,190,.,+,.,ID=B\n", "lost its tabs"),
    ],
)
def test_no_gene_is_lost_in_silence(tmp_path, text, cause):
    (path := tmp_path / "genes.txt").write_text(text)
    with pytest.raises(ValueError, match=cause):
        read_genes(path)


def test_a_manifest_that_misses_most_regions_suggests_another_build():
    manifest = pd.DataFrame({"chrom": "chr1", "position": range(1000, 31_000, 1000), "gene": "A"})
    with pytest.warns(UserWarning, match="Only 0 of 30 regions.*genome build"):
        annotate(Regions("chr1", manifest["position"] + 300, manifest["position"] + 400), manifest)


def test_a_track_keeps_what_its_directions_compare(tmp_path):
    hit = {"chrom": ["chr1"], "start": 5, "end": 9, "effect": 0.2, "q_value": 0.01}
    write_track(pd.DataFrame(hit).assign(contrast='type: "case"\nvs control'), tmp_path / "hits.bed")
    saved = read_track(tmp_path / "hits.bed")
    assert saved[["direction", "contrast"]].to_numpy().tolist() == [["up", "type: case vs control"]]


def test_the_nearest_gene_is_never_on_another_chromosome():
    genes = pd.DataFrame(
        {"chrom": ["chr1", "chr2"], "start": 100, "end": 200, "strand": ["+", "."], "gene": ["A", "B"]}
    )
    regions = pd.DataFrame({"chrom": ["chr2", "chr3", "chr1"], "start": 150, "end": 160})
    found = annotate(regions, genes)
    assert found["genes"].tolist() == ["B", "", "A"]
    assert found["nearest_gene"].fillna("").tolist() == ["", "", "A"]
