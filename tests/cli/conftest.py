from types import SimpleNamespace

import pytest

from skregion.cli import main
from skregion.datasets import make_association


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """A small simulated study, with its files and the arguments that name them."""
    folder, data = tmp_path_factory.mktemp("study"), make_association(40, 150, n_causal=1, random_state=1)
    data.probes = data.probes.assign(gene=[f"G{label}" for label in data.labels], island_relation="Island")
    data.X.T.to_csv(folder / "betas.csv")
    data.probes.to_csv(folder / "manifest.csv", index_label="probe_id")
    data.samples.iloc[::-1].to_csv(folder / "samples.csv", index_label="sample_id")
    data.folder, data.files = folder, [folder / "betas.csv", "--manifest", folder / "manifest.csv"]
    data.scan = ["scan", *data.files, "--samples", folder / "samples.csv", "--top", 1]
    return data


@pytest.fixture
def run(capsys, tmp_path):
    """Run the command in this process, with --out tmp_path/out unless `out` is given."""

    def run(*words, out=tmp_path / "out"):
        try:
            status = main([*map(str, words), "--out", str(out)])
        except SystemExit as stop:
            status = stop.code
        stdout, stderr = capsys.readouterr()
        return SimpleNamespace(status=status, stdout=stdout, stderr=stderr, out=out)

    return run


@pytest.fixture
def contents():
    """Return everything under a folder, hidden or not."""
    return lambda folder: {
        path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }
