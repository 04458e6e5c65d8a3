"""One spelling and one order for chromosome names."""

import re

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

UNPLACED = -1
SEX_CHROMOSOMES = {"chr23": "chrX", "chr24": "chrY"}

_NO_CHROMOSOME = {"", "*", ".", "-", "0", "NA", "N/A", "NAN", "NONE", "NULL"}
_LETTERED = {"X": "chrX", "Y": "chrY", "M": "chrM", "MT": "chrM"}


def encode_chromosomes(chrom: ArrayLike) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return a code for each entry (-1 for none) and the names that the codes stand for, in genome order.

    23 and 24 mean X and Y unless a higher number shows that the species has that many autosomes.
    """
    entries, spellings = pd.factorize(pd.Series(chrom, copy=False))
    standard = [_standard_name(spelling) for spelling in spellings]
    if not any(name and name[3:].isdigit() and int(name[3:]) > 24 for name in standard):
        standard = [SEX_CHROMOSOMES.get(name, name) for name in standard]
    names = tuple(sorted(set(standard) - {""}, key=_genome_order))
    code_of = {name: code for code, name in enumerate(names)}
    # factorize marks a missing entry -1, which picks the last item here.
    codes = np.array([*(code_of.get(name, UNPLACED) for name in standard), UNPLACED], dtype=np.int32)
    return codes[entries], names


def linear_coordinate(codes: np.ndarray, position: np.ndarray) -> np.ndarray:
    """Fold chromosome code and position into one integer that sorts in genome order."""
    return (codes.astype(np.int64) << 40) + position


def _standard_name(spelling: object) -> str:
    text = (spelling.decode() if isinstance(spelling, bytes) else str(spelling)).strip()
    bare = re.sub(r"^chr(om(osome)?)?[ _]?", "", text, flags=re.IGNORECASE)
    bare = re.sub(r"^0*(\d+)(\.0)?$", r"\1", bare)
    if bare.upper() in _NO_CHROMOSOME:
        return ""
    if bare.upper() in _LETTERED:
        return _LETTERED[bare.upper()]
    return f"chr{bare}" if bare != text or bare.isdigit() else text


def _genome_order(name: str) -> tuple[int, list[str | int], str]:
    if name in _LETTERED.values():
        return 1, [list(_LETTERED.values()).index(name)], name
    parts = [int(part) if part.isdigit() else part for part in re.split(r"(\d+)", name)]
    return (0 if re.fullmatch(r"chr\d+", name) else 2), parts, name
