"""One spelling and one order for chromosome names."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

UNPLACED = -1
# Without positions, column j stands at position j + 1 of this one chromosome.
COLUMN_AXIS = "columns"

_LETTER_OF = {"chr23": "chrX", "chr24": "chrY"}
_NUMBER_OF = {letter: number for number, letter in _LETTER_OF.items()}
_NO_CHROMOSOME = {"", "*", ".", "-", "0", "NA", "N/A", "NAN", "NONE", "NULL"}
_LETTERED = {"X": "chrX", "Y": "chrY", "M": "chrM", "MT": "chrM"}
# Names that Ensembl writes bare and UCSC with "chr": numbers, arms such as 2L, Roman numerals, Z and W.
_TAKES_PREFIX = r"\d+[A-Za-z]?|[IVX]+|[ZW]"
_ROMAN = {
    f"chr{'X' * tens}{ones}": 10 * tens + place
    for tens in range(4)
    for place, ones in enumerate(["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"])
}


@dataclass(frozen=True)
class Karyotype:
    """The chromosomes of a table, in genome order. A chromosome's code is its place in `names`.

    `presumed` holds chrX or chrY if it was read from the number 23 or 24: another table may yet show that it
    is an autosome.
    """

    names: tuple[str, ...]
    presumed: tuple[str, ...] = ()

    @classmethod
    def encode(cls, chrom: ArrayLike, build: str | None = None) -> tuple[np.ndarray, Self]:
        """Return a code for each entry, -1 for none, and what the codes stand for.

        23 and 24 mean X and Y, unless the other names or the build show another species.
        """
        entries, spellings = pd.factorize(pd.Series(chrom, copy=False).values)
        standard = [_standard_name(spelling) for spelling in spellings]
        presumed: tuple[str, ...] = ()
        # In a table put together from sources that spell chromosomes differently, 23 beside X shows nothing.
        named = (
            str(given) for given, name in zip(spellings, standard, strict=True) if name.startswith("chr")
        )
        styles = {spelling.lower().startswith("chr") for spelling in named}
        evidence = standard if len(styles) == 1 else set(standard) - _NUMBER_OF.keys()
        if (build is None or build.startswith(("hg", "hs"))) and not _shows_autosomes(evidence):
            presumed = tuple(letter for number, letter in _LETTER_OF.items() if number in standard)
            standard = [_LETTER_OF.get(name, name) for name in standard]
        distinct = set(standard) - {""}
        is_roman = bool(distinct & _ROMAN.keys() - {"chrX"})
        names = tuple(sorted(distinct, key=partial(_genome_order, is_roman)))
        code_of = {name: code for code, name in enumerate(names)}
        # factorize marks a missing entry -1, which picks the last item here.
        codes = np.array([*(code_of.get(name, UNPLACED) for name in standard), UNPLACED], dtype=np.int32)
        return codes[entries], cls(names, presumed)

    def beside(self, other: "Karyotype") -> Self:
        """Give 23 and 24 their numbers back if `other`, of the same species, has them as numbers."""
        if not (self.presumed and (_shows_autosomes(other.names) or _LETTER_OF.keys() & other.names)):
            return self
        return type(self)(tuple(_NUMBER_OF[name] if name in self.presumed else name for name in self.names))

    def codes_in(self, other: "Karyotype") -> np.ndarray:
        """Return the code in `other` of each chromosome, or -1. A last -1 keeps the unplaced so."""
        own, others = self.beside(other).names, other.beside(self).names
        code_of = {name: code for code, name in enumerate(others)}
        # PLINK numbers human X, Y, XY and M from 23 to 26, so there 23 is X in spite of the higher numbers.
        for name, alias in (_LETTER_OF | _NUMBER_OF).items():
            numbering = own if name in _LETTER_OF else others
            if alias in others and alias not in own and _highest_number(numbering) <= 26:
                code_of.setdefault(name, code_of[alias])
        return np.array([*(code_of.get(name, UNPLACED) for name in own), UNPLACED])


def linear_coordinate(codes: np.ndarray, position: np.ndarray) -> np.ndarray:
    """Fold chromosome code and position into one integer that sorts in genome order."""
    return (codes.astype(np.int64) << 40) + position


def _highest_number(names: Collection[str]) -> int:
    return max((int(name[3:]) for name in names if re.fullmatch(r"chr\d+", name)), default=0)


def _shows_autosomes(names: Collection[str]) -> bool:
    """Tell whether these names show that 23 and 24 do not stand for X and Y."""
    both = any(number in names and letter in names for number, letter in _LETTER_OF.items())
    return both or "chrZ" in names or "chrW" in names or _highest_number(names) > 24


def _standard_name(spelling: object) -> str:
    text = (spelling.decode() if isinstance(spelling, bytes) else str(spelling)).strip()
    bare = re.sub(r"^chr(om(osome)?)?[ _]?", "", text, flags=re.IGNORECASE)
    bare = re.sub(r"^0*(\d+)(\.0)?$", r"\1", bare)
    if bare.upper() in _NO_CHROMOSOME:
        return ""
    if bare.upper() in _LETTERED:
        return _LETTERED[bare.upper()]
    return f"chr{bare}" if bare != text or re.fullmatch(_TAKES_PREFIX, bare) else text


def _genome_order(is_roman: bool, name: str) -> tuple[int, list[str | int], str]:
    if is_roman and name in _ROMAN:
        return 0, ["chr", _ROMAN[name]], name
    if name in _LETTERED.values():
        return 1, [list(_LETTERED.values()).index(name)], name
    parts = [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]
    return (0 if re.fullmatch(r"chr\d+[A-Za-z]?", name) else 2), parts, name
