"""``skregion find``."""

from argparse import Namespace
from pathlib import Path

from skregion.cli.console import Console
from skregion.cli.inputs import Inputs
from skregion.cli.stages import find_regions, pool_features, region_table, summarise, writing_tables
from skregion.report import write_find_report


def analyse(options: Namespace, inputs: Inputs, folder: Path, console: Console) -> list[str]:
    """Write the outputs into `folder`, and return the lines of a summary."""
    study = find_regions(options, inputs, console)
    console.step("Writing the tables and the report")
    regions = region_table(study)
    with writing_tables(folder, study, {"regions.tsv": regions, "features.tsv": pool_features(study).T}):
        write_find_report(folder, study, regions)
    return summarise(study)
