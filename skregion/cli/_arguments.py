"""The command line's grammar."""

import math
import shlex
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from skregion import __version__
from skregion.exceptions import InputError

# The options that only one way of finding regions takes, by the estimator's parameter name.
METHOD_OPTIONS = {
    "spacc": ("gamma", "boundaries"),
    "aclust": ("metric", "linkage", "max_gap", "merge_distance", "max_chance", "min_depth"),
}
# The options of `read_counts`.
COUNT_OPTIONS = "layout", "context", "modification"
# The options of the readers of positions.
POSITION_OPTIONS = "zero_based", "position_unit"
# The options that ask for other regions or pooling than the default.
REGION_OPTIONS = "regions", "method", "min_probes", "pooling", "threshold", *METHOD_OPTIONS["spacc"]
# With --regions, these options choose between the two tests of an exposure.
_MODERATED, _GEE = ("factors", "contrast"), ("inference", "min_depth", "pooling")
_FINDERS = "aclust", "spacc"
# The methods that take each option; "saved" stands for --regions.
_TAKEN_BY = {
    **{name: (method,) for method, names in METHOD_OPTIONS.items() for name in names},
    **dict.fromkeys(["min_probes", "pooling"], (*_FINDERS, "saved")),
    **dict.fromkeys(_MODERATED, ("dmr", "probes", "saved")),
    "threshold": _FINDERS,
    "max_gap": ("aclust", "dmr"),
    **dict.fromkeys(["inference", "min_depth"], (*_FINDERS, "saved")),
}
_OPTION_NAMES = {"n_jobs": "jobs", "n_subsamples": "subsamples", "max_q": "fdr"}


class _Parser(ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"skregion: error: {message}\nSee '{self.prog} --help'.\n")


def parse_arguments(argv: Sequence[str]) -> Namespace:
    """Read and check the arguments, or exit with help or with a short message."""
    parser = _Parser(prog="skregion", description="Genomic regions from methylation and copy-number probes.")
    parser.add_argument("--version", action="version", version=f"skregion {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND", title="commands")

    def command(name: str, purpose: str) -> ArgumentParser:
        return commands.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.")

    demo = command("demo", "simulate a study, analyse it, and write its input files and report")
    _add_output(demo, default=Path("skregion-demo"))
    find = command("find", "find regions, and pool each into one value a sample")
    scan = command("scan", "find the regions that are associated with an exposure, outcome or survival")
    network = command("network", "infer which regions depend on each other, given all the rest")
    for analysis in find, scan, network:
        _add_input(analysis, needs_sheet=analysis is scan)
        _add_output(analysis)
        if analysis is scan:
            _add_model(scan)
        if analysis is find:
            _add_copy_number(find)
        if analysis is network:
            _add_network(network)
        _add_regions(analysis, for_scan=analysis is scan)

    if not argv:
        parser.exit(2, parser.format_help())
    options = parser.parse_args(argv)
    # argparse would report this first, and so hide the typo that usually causes it.
    if options.command == "scan" and not (options.exposure or options.outcome or options.time):
        scan.error("one of the arguments --exposure --outcome --time is required")
    options.replicates = False  # Until the file of --regions turns out to have directions.
    options.command_line = shlex.join(["skregion", *argv])
    if options.command != "demo" and (conflict := _conflict(options)):
        commands.choices[options.command].error(conflict)
    return options


def _add_input(parser: ArgumentParser, needs_sheet: bool) -> None:
    group = parser.add_argument_group("input")
    group.add_argument(
        "files",
        type=Path,
        nargs="+",
        metavar="FILE",
        help="a matrix with probes in rows (CSV, TSV, gzip or Parquet); read counts, a file a sample; "
        "a .seg table; or CNVkit's files",
    )
    group.add_argument("--samples", type=Path, required=needs_sheet, metavar="FILE", help="the sample sheet")
    group.add_argument(
        "--manifest",
        "--markers",
        metavar="FILE",
        help="the positions of a matrix's probes, or a name such as 450k, epic or epicv2 to download "
        "them (not needed if it has position columns or chr:pos ids); or the markers of a .seg table",
    )
    group.add_argument("--genes", metavar="FILE", help="a GTF or BED file of genes (default: the manifest's)")
    group.add_argument("--build", metavar="NAME", help="the genome build, such as hg38, if no file states it")
    group.add_argument(
        "--data",
        choices=["methylation", "copy-number"],
        help="what the values measure (default: judged from the values and the probes' spacing)",
    )
    origin = group.add_mutually_exclusive_group()
    for name, is_zero, base in ("--zero-based", True, 0), ("--one-based", False, 1):
        origin.add_argument(
            name,
            dest="zero_based",
            action="store_const",
            const=is_zero,
            help=f"positions count from {base}, if an error asks",
        )
    group.add_argument(
        "--position-unit", choices=["bp", "kb", "Mb"], help="of the positions, if an error asks"
    )
    counts = parser.add_argument_group("read counts")
    counts.add_argument(
        "--min-depth",
        type=_number(int, 1),
        metavar="N",
        help="for aclust and the GEE, which cannot weigh by depth: fewer reads count as missing (default: 5)",
    )
    counts.add_argument("--layout", metavar="NAME", help="needed only when an error asks for it")
    counts.add_argument(
        "--context", choices=["CG", "CHG", "CHH", "all"], help="the cytosines to keep (default: CG)"
    )
    counts.add_argument(
        "--modification",
        choices=["5mC", "5hmC", "5mC+5hmC"],
        help="what counts in modkit's files (default: 5mC)",
    )


def _add_output(parser: ArgumentParser, default: Path | None = None) -> None:
    group = parser.add_argument_group("output")
    group.add_argument(
        "--out",
        type=Path,
        default=default,
        required=default is None,
        metavar="DIR",
        help="the folder for the results" + (" (default: %(default)s)" if default else ""),
    )
    group.add_argument("--jobs", type=_number(int, 1), metavar="N", help="cores to use (default: all)")
    group.add_argument("-q", "--quiet", action="store_true", help="print only warnings and errors")


def _add_regions(parser: ArgumentParser, for_scan: bool) -> None:
    group = parser.add_argument_group("regions")
    source = group.add_mutually_exclusive_group()
    source.add_argument(
        "--method",
        choices=["dmr", "probes", *_FINDERS] if for_scan else _FINDERS,
        help="dmr tests every probe, alone and in windows; probes, each alone; aclust and spacc test the "
        "regions that they find (default: dmr; for --outcome and --time, aclust with lone probes kept, "
        "or spacc for read counts and copy number)"
        if for_scan
        else "how to find them (default: spacc)",
    )
    source.add_argument(
        "--regions",
        type=Path,
        metavar="BED",
        help="reuse saved regions instead"
        + for_scan * "; a scan's significant.bed is tested for replication",
    )
    group.add_argument(
        "--min-probes",
        type=_number(int, 1),
        metavar="N",
        help=f"drop smaller regions (default: {'2 with --method aclust, else 1' if for_scan else 1})",
    )
    group.add_argument(
        "--pooling",
        choices=["mean", "median", "pca"],
        help="of a region's probes (default: mean)",
    )
    group.add_argument(
        "--threshold",
        type=_number(float),
        metavar="X",
        help="larger gives longer regions; spacc: the least jump that is a boundary (default: "
        "cross-validated); aclust: join when 1 - r is below X (default: 0.2)",
    )
    group.add_argument(
        "--gamma",
        type=_number(float),
        metavar="X",
        help="spacc: the strength of fusion (default: cross-validated)",
    )
    group.add_argument(
        "--boundaries",
        choices=["any", "shared"],
        help="spacc, for copy number: keep those of any sample, or those that most share (default: any)",
    )
    group.add_argument(
        "--max-chance",
        type=_number(float, 0, 1, words=("none",)),
        metavar="P",
        help="aclust: how often unrelated probes may join; none is the paper's rule (default: 0.03)",
    )
    group.add_argument("--metric", choices=["spearman", "pearson"], help="aclust (default: spearman)")
    group.add_argument(
        "--linkage", choices=["single", "average", "complete"], help="aclust (default: average)"
    )
    group.add_argument(
        "--max-gap",
        type=_number(int),
        metavar="BP",
        help="the widest gap to join across (default for arrays: 1000; no limit for copy number)",
    )
    group.add_argument(
        "--merge-distance",
        type=_number(int),
        metavar="BP",
        help="aclust: the reach of the d-bp merge (default: 999; 0 for copy number)",
    )


def _add_model(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("model", "COL is a column of the sample sheet.")
    model = group.add_mutually_exclusive_group()
    model.add_argument(
        "--exposure",
        metavar="COL",
        help="what the values are compared by: groups, a number, or an interaction such as group:sex",
    )
    model.add_argument("--outcome", metavar="COL", help="linear regression of COL on each region")
    model.add_argument(
        "--time", metavar="COL", help="Cox regression of survival on each region; needs --event"
    )
    group.add_argument("--event", metavar="COL", help="1 if the event happened, 0 if censored")
    group.add_argument(
        "--covariates",
        nargs="+",
        action="extend",
        default=[],
        metavar="COL",
        help="columns to adjust for, or one formula such as 'age + bs(bmi, df=3)'",
    )
    group.add_argument(
        "--categorical",
        nargs="+",
        action="extend",
        default=[],
        metavar="COL",
        help="columns of the model whose numbers are labels, such as batch 1, 2, 3",
    )
    group.add_argument("--reference", metavar="LEVEL", help="the level that the others are compared with")
    group.add_argument(
        "--level", metavar="LEVEL", help="the one level of --exposure to compare (default: all)"
    )
    group.add_argument("--contrast", metavar="EXPR", help="a comparison of levels, such as 'A - (B + C)/2'")
    group.add_argument(
        "--factors",
        type=_number(int, words=("auto", "all")),
        metavar="N",
        help="hidden factors to adjust for: auto (all, unless that hides a wide effect), all, or a number; "
        "0 for none (default: auto)",
    )
    group.add_argument("--subject", metavar="COL", help="marks paired or repeated samples of one subject")
    group.add_argument(
        "--inference",
        choices=["calibrated", "paper"],
        help="the papers' tests reject too often in small studies (default: calibrated)",
    )
    group.add_argument(
        "--fdr",
        type=_number(float, 0, 1),
        default=0.05,
        metavar="RATE",
        help="false discovery rate (default: 0.05)",
    )
    group.add_argument(
        "--min-effect",
        type=_number(float),
        default=0,
        metavar="X",
        help="the least effect that counts (default: 0)",
    )
    group.add_argument(
        "--top",
        type=_number(int, 0, 500),
        default=10,
        metavar="N",
        help="regions shown in detail (default: 10)",
    )
    group.add_argument(
        "--gene-sets", type=Path, metavar="GMT", help="test which of these sets the hits favour"
    )


def _add_copy_number(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("copy number")
    group.add_argument(
        "--call-threshold",
        type=_number(float),
        metavar="X",
        help="the log2 ratio beyond which a segment is a gain or loss (default: 0.2)",
    )
    group.add_argument(
        "--fdr",
        type=_number(float, 0, 1),
        metavar="RATE",
        help="false discovery rate of recurrent events (default: 0.05)",
    )


def _add_network(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("network")
    group.add_argument(
        "--alpha",
        type=_number(float, 0, 1, words=("auto", "paper")),
        default="auto",
        metavar="X",
        help="the penalty, larger for fewer edges: a number from 0 to 1, auto or paper (default: auto)",
    )
    group.add_argument(
        "--subsamples",
        type=_number(int),
        default=100,
        metavar="N",
        help="for stability selection (default: 100)",
    )
    group.add_argument(
        "--stability",
        type=_number(float, 0, 1),
        default=0.95,
        metavar="SHARE",
        help="the share of subsamples that must select an edge (default: 0.95)",
    )
    group.add_argument(
        "--max-regions", type=_number(int, 2), metavar="N", help="use only the N most variable regions"
    )


def _number(
    kind: Callable[[str], float], low: float = 0, high: float = math.inf, words: Sequence[str] = ()
) -> Callable[[str], float | str]:
    def convert(text: str) -> float | str:
        if text in words:
            return text
        try:
            value = kind(text)
        except ValueError:
            value = math.nan
        if not (low <= value <= high and math.isfinite(value)):
            noun = "".join(f"{word} or " for word in words) + (
                "a whole number" if kind is int else "a number"
            )
            span = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
            raise ArgumentTypeError(f"must be {noun} {span}, not {text!r}")
        return value

    return convert


def given(options: Namespace, *names: str) -> dict[str, Any]:
    """Return those of the options that the user set, so that the library's defaults hold for the others."""
    return {name: getattr(options, name) for name in names if getattr(options, name) is not None}


def option_for(parameter: str) -> str:
    """Return the option that sets a parameter of the library."""
    return "--" + _OPTION_NAMES.get(parameter, parameter).replace("_", "-")


def chosen_method(options: Namespace) -> str:
    """Return how regions come about: a value of --method, or "saved"."""
    if options.regions or options.method:
        return options.method or "saved"
    return "spacc" if options.command != "scan" else "dmr" if options.exposure else "aclust"


def uses_dmr_model(options: Namespace) -> bool:
    """Tell whether a scan has the model of `dmr_scan`, rather than that of a scan over a finder's regions."""
    if options.exposure is not None and options.regions:
        return bool(options.replicates or given(options, *_MODERATED)) and not given(options, *_GEE)
    return options.exposure is not None and chosen_method(options) in ("dmr", "probes")


def settle_by_data(options: Namespace, is_copy_number: bool, has_reads: bool) -> None:
    """Refuse options for another kind of data, and choose the finder that depends on the kind."""
    unused = (
        [] if is_copy_number else ["boundaries", *["call_threshold", "fdr"] * (options.command == "find")]
    )
    for name in given(options, *unused, *["min_depth"] * (not has_reads)):
        kind = "read counts" if name == "min_depth" else "copy number"
        raise InputError(f"{option_for(name)} applies only to {kind}.", "Leave it out.")
    # AClust cannot weigh by depth, and would drown one sample's focal event in a long region.
    is_open = options.method is None and not given(options, "threshold", *METHOD_OPTIONS["aclust"])
    if is_open and chosen_method(options) == "aclust" and (is_copy_number or has_reads):
        options.method = "spacc"


def _conflict(options: Namespace) -> str | None:
    """Name an option that would otherwise be ignored."""
    method = chosen_method(options)
    for name, methods in _TAKEN_BY.items():
        if getattr(options, name, None) is not None and method not in methods:
            named = " or ".join(other for other in methods if other != "saved")
            return f"{option_for(name)} applies only to --method {named}"
    if options.command == "scan":
        if (options.time is None) != (options.event is None):
            return "--time and --event go together"
        for name in "level", "contrast", "factors":
            if getattr(options, name) is not None and not options.exposure:
                return f"{option_for(name)} applies only to --exposure"
        if (moderated := given(options, *_MODERATED)) and (gee := given(options, *_GEE)):
            return f"{option_for(min(moderated))} and {option_for(min(gee))} belong to different tests"
        if method == "dmr" and not options.exposure:
            return "--method dmr applies only to --exposure"
    return None
