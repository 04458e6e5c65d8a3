"""Splitting lines into cells. Arrow's CSV reader does it for every text format."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
from pyarrow import csv

from skregion.exceptions import FileFormatError

WHITESPACE = " "  # As a separator, any run of spaces and tabs.

_SEPARATORS = ("\t", ";", ",", "|")  # Of two that fit equally well, the earlier is less likely to be text.
_PIECE_BYTES, _PIECE_BYTES_A_COLUMN = 2**20, 2**12
_QUOTED = re.compile(r'"[^"]*"')
_DECIMAL_COMMA = re.compile(r"(?<=\s)-?\d+,\d+(e[-+]?\d+)?(?=\s|$)", re.IGNORECASE)


class SplitLines(NamedTuple):
    """Rows of any length: their trimmed cells, padded to one width, and where and how long each row is."""

    cells: pl.DataFrame
    first_line: np.ndarray
    n_cells: np.ndarray


def find_separator(lines: Sequence[str]) -> str:
    """Return the separator that cuts these lines, none of them blank, most evenly."""
    bare = [_QUOTED.sub("x", line).rstrip("\r\n") for line in lines]

    def fit(counts: list[int]) -> float:
        usual = Counter(filter(None, counts)).most_common(1)
        return (usual[0][1] + sum(map(bool, counts))) / (2 * len(counts)) if usual else 0

    fits = {mark: fit([line.count(mark) for line in bare]) for mark in _SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    if (spaces_fit := fit([len(line.split()[1:]) for line in bare])) > fits[best]:
        # Values hold spaces far more often than spaces separate them.
        only_marks_decimals = best == "," and not any("," in _DECIMAL_COMMA.sub("", line) for line in bare)
        only_joins_lists = best in ";|" and spaces_fit == 1 and best not in bare[0]
        if fits[best] <= 0.5 or only_marks_decimals or only_joins_lists:
            return WHITESPACE
    if not fits[best]:
        raise FileFormatError(
            "found no columns.", "Separate the cells by commas, tabs, semicolons or spaces."
        )
    return best


def parse_even_rows(
    block: bytes,
    separator: str,
    width: int,
    types: dict[int, pa.DataType],
    *,
    missing: Sequence[str] = (),
    decimal_comma: bool = False,
    on_odd_row: Callable[[csv.InvalidRow], str] | None = None,
) -> pa.Table:
    """Return the columns in `types`, named by their number. A row or cell that does not fit is an error."""
    # Arrow converts column by column, a third faster while the rows stay in the cache. It would cut the
    # pieces inside a quoted line break too, which only rows that are not regular may hold.
    piece = len(block) + 1 if on_odd_row else max(_PIECE_BYTES, _PIECE_BYTES_A_COLUMN * width)
    return csv.read_csv(
        pa.BufferReader(block),
        csv.ReadOptions(column_names=list(map(str, range(width))), use_threads=False, block_size=piece),
        csv.ParseOptions(delimiter=separator, ignore_empty_lines=False, invalid_row_handler=on_odd_row),
        csv.ConvertOptions(
            column_types={str(at): kind for at, kind in types.items()},
            include_columns=list(map(str, types)),
            null_values=list(missing),
            decimal_point="," if decimal_comma else ".",
        ),
    )


def split_lines(block: bytes, separator: str, usual_width: int = 1) -> SplitLines:
    """Split lines that may be blank, padded, too short or too long. Lines are counted from 1."""
    block = _without_padding(block if block.endswith(b"\n") else block + b"\n", separator)
    odd: list[tuple[int, int, str]] = []

    def set_aside(row: csv.InvalidRow) -> str:
        odd.append((row.number - 1, row.actual_columns, row.text))
        return "skip"

    def as_text(lines: bytes, width: int) -> pl.DataFrame:
        types = dict.fromkeys(range(width), pa.string())
        return pl.DataFrame(parse_even_rows(lines, separator, width, types, on_odd_row=set_aside))

    cells = as_text(block, usual_width)
    n_cells = np.full(cells.height + len(odd), usual_width)
    if odd:
        rows, widths, texts = zip(*odd, strict=True)
        n_cells[list(rows)], widest = widths, max(widths)
        odd.clear()
        padded = "".join(f"{text}{separator * (widest - n)}\n" for text, n in zip(texts, widths, strict=True))
        cells = pl.concat([cells, as_text(padded.encode(), widest)], how="diagonal")
        if odd:  # An open quote has swallowed the padding of the last row.
            raise stray_quote(f"the row that starts with {texts[-1][:20]!r}")
        cells = cells[np.argsort(np.argsort(n_cells != usual_width, kind="stable"))].fill_null("")
    n_lines = np.ones(cells.height, np.int64)
    if block.count(b"\n") != cells.height:
        n_lines += cells.select(pl.sum_horizontal(pl.all().str.count_matches("\n"))).to_series().to_numpy()
    return SplitLines(cells.select(pl.all().str.strip_chars()), np.cumsum(n_lines) - n_lines + 1, n_cells)


def split_cells(text: str, separator: str) -> list[tuple[int, list[str]]]:
    """Return the number of each row's first line, and its cells. For small texts."""
    if not text:
        return []
    # Even rows are then parsed only once. Any more than the least, and Arrow would pad blank lines.
    width = min(line.strip(WHITESPACE).count(separator) for line in text.splitlines()) + 1
    cells, first_line, n_cells = split_lines(text.encode(), separator, width)
    rows = cells.to_numpy().tolist()
    return [(line, row[:n]) for line, row, n in zip(first_line.tolist(), rows, n_cells.tolist(), strict=True)]


def stray_quote(row: str) -> FileFormatError:
    return FileFormatError(f'{row} has a quote (") that does not enclose a whole cell.', "Correct it.")


def _without_padding(block: bytes, separator: str) -> bytes:
    block = block.replace(b"\r\r\n", b"\n")
    if separator != WHITESPACE:  # A quote counts only at the very start of a cell.
        mark = separator.encode()
        return re.sub(re.escape(mark) + b' +"', mark + b'"', block) if mark + b" " in block else block
    single = re.sub(rb"  +", b" ", block.replace(b"\t", b" ").replace(b"\r", b""))
    return single.replace(b"\n ", b"\n").replace(b" \n", b"\n").removeprefix(b" ")
