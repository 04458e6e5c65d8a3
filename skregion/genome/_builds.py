"""One spelling for each genome build."""

import re
import warnings

from skregion.exceptions import BuildMismatchError, DataWarning

_SYNONYMS = {
    "hg17": r"(ncbi)?35",
    "hg18": r"(ncbi)?36",
    "hg19": r"(grch|b|hs|hg)?37(d5)?",
    "hg38": r"(grch|b|hs)?38",
    "hs1": r"(t2t)?chm13(v2)?",
    "mm9": r"(ncbi|grc)m37",
    "mm10": r"grcm38",
    "mm39": r"grcm39",
}
_FEWEST_REGIONS, _USUAL_SHARE_MET = 20, 0.2


def standard_build(name: object) -> str | None:
    """Return UCSC's name for a build if it has one that is known here, else the name as it was given.

    >>> standard_build("GRCh38.p13"), standard_build(37), standard_build("TAIR10")
    ('hg38', 'hg19', 'TAIR10')
    """
    if name is None:
        return None
    given = "_".join(str(name).split())
    bare = re.sub(r"\.p?\d+$|^build|[-_]", "", given.lower())
    known = (build for build, synonyms in _SYNONYMS.items() if re.fullmatch(f"{build}|{synonyms}", bare))
    return next(known, given or None)


def refuse_mixed_builds(builds: dict[str, str | None]) -> None:
    """Refuse coordinates, each under a description such as "the probes", that state different builds."""
    stated = {owner: build for owner, name in builds.items() if (build := standard_build(name))}
    if len({build.lower() for build in stated.values()}) > 1:
        sides = " and ".join(f"{build} for {owner}" for owner, build in stated.items())
        raise BuildMismatchError(
            f"The genome builds differ: {sides}.", "Use coordinates of one build, or lift one side over."
        )


def warn_if_few_meet(n_met: int, n_regions: int) -> None:
    """Another build that nobody stated looks the same as a much sparser platform, so this cannot refuse."""
    if n_regions >= _FEWEST_REGIONS and n_met < _USUAL_SHARE_MET * n_regions:
        problem = f"Only {n_met:,} of {n_regions:,} regions hold any of the probes."
        warnings.warn(DataWarning(problem, "Check that both are on one genome build."), stacklevel=4)
