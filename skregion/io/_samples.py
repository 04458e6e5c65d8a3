"""Sample sheets: plain tables, Illumina's kind, and the samples of a GEO series matrix."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import pandas as pd
import polars as pl

from skregion.cohort._cells import ROUNDED_BARCODE, cleaned
from skregion.cohort._placeholders import NO_NUMBER, is_placeholder
from skregion.cohort._sample_ids import CHIP_HEADINGS, IdSource, best_source, headed, id_sources
from skregion.exceptions import AmbiguousInputError, FileFormatError, IdMismatchError
from skregion.io._cells import is_number, refuse_summary_row, to_numbers, uses_decimal_comma
from skregion.io._files import PathLike, reading
from skregion.io._geo import read_characteristics
from skregion.io._parquet_table import ParquetTable, is_parquet
from skregion.io._text_table import TextTable

_CODE = re.compile(rf"0\d+|\d{{16,}}|{ROUNDED_BARCODE.pattern}")
_WHOLE_NUMBER = re.compile(r"[-+]?\d{1,15}")


def read_samples(path: PathLike, *, match: Iterable[str] | None = None) -> pd.DataFrame:
    """Read a table with a row for each sample.

    Parameters
    ----------
    path : str or path
        A plain table, an Illumina sheet with a ``[Data]`` section, or a GEO series matrix.
    match : iterable of str, optional
        The matrix's sample ids, such as ``X.index``. The index is then the column that holds most of them,
        or chip and position joined as in ``200144450018_R04C01``. No row is reordered.

    Returns
    -------
    samples : DataFrame of shape (n_samples, n_columns)
        Indexed by text id. Placeholders are missing. Columns of numbers are numeric, with or without a unit,
        but codes such as ``007`` stay text, and chip barcodes are categorical.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "samples.csv"
    >>> _ = path.write_text("Sample_Name,Sentrix_ID,Sentrix_Position,age\\nA,2001,R01C01,61\\n")
    >>> read_samples(path, match=["2001_R01C01"])["age"].to_dict()
    {'2001_R01C01': 61}
    """
    with reading(path) as file:
        columns, separator = _read_columns(file)
        text = pd.DataFrame(
            {name: [cell or None for cell in cells] for name, cells in columns.items()}, dtype=object
        )
        source = _id_source(text, None if match is None else pd.Index(list(map(str, match))))
        ids = [cell if isinstance(cell, str) else "" for cell in source.ids.tolist()]
        _check_ids(source.name, ids, allow_blank=match is not None)
    chips = [column.name for column in headed(text, CHIP_HEADINGS)]
    typed = {
        name: _as_chips(cells) if name in chips else _typed(cells, separator).array
        for name, cells in columns.items()
        if name and name != source.name
    }
    samples = pd.DataFrame(typed, pd.Index(ids, name=source.name or "sample"))
    return samples[samples.index != ""] if "" in ids else samples


def _read_columns(file: Path) -> tuple[dict[str, list[str]], str]:
    """Return the cells of each column by its name, and the separator. Row names have the name ""."""
    if is_parquet(file):
        parquet = ParquetTable(file)
        names, separator = parquet.names, ""
        text = pl.concat(rows.text for rows in parquet.read(range(len(names)), []))
        cells = [column.fill_null("").to_list() for column in text]
    elif characteristics := read_characteristics(file):
        return characteristics, "\t"
    else:
        table = TextTable(file)
        names, separator = table.names, table.layout.separator
        cells = [list(column) for column in zip(*table.cells(), strict=True)]
    kept = [(name, column) for name, column in zip(names, cells, strict=True) if name or any(column)]
    # Only the first column can hold row names, unless pandas wrote Parquet; the others hold remarks.
    kept = [(name, column) for at, (name, column) in enumerate(kept) if name or at == 0 or not separator]
    if repeated := [name for name, count in Counter(name for name, _ in kept).items() if count > 1]:
        raise FileFormatError(
            f"more than one column is named {repeated[0]!r}.", "Give each a name of its own."
        )
    return dict(kept), separator


def _id_source(sheet: pd.DataFrame, sample_ids: pd.Index | None) -> IdSource:
    sources = id_sources(sheet, sample_ids)
    if sample_ids is not None and sources:
        source, found = best_source(sources, sample_ids)
        if found.any() or source.declared:
            return source
    if sources and sources[0].declared:
        return sources[0]
    # With no heading to go by, ids come first, or after row numbers that have no heading.
    name = sheet.columns[int(sheet.columns[0] == "" and sheet.shape[1] > 1 and sheet.iloc[:, 1].is_unique)]
    if sample_ids is not None and not sheet[name].is_unique:
        raise IdMismatchError(
            f"no column holds sample ids such as {sample_ids[:3].tolist()}.",
            "Put them in a column named sample_id.",
        )
    return IdSource(name, pd.Index(sheet[name]), False)


def _check_ids(name: object, ids: list[str], allow_blank: bool) -> None:
    refuse_summary_row(ids[-1])
    column = f"column {name!r}" if name else "the unnamed column"
    if "" in ids and not (allow_blank and any(ids)):
        raise FileFormatError(
            f"row {ids.index('') + 1:,} below the header has no sample id in {column}.",
            "Give it one, or remove the row.",
        )
    if repeated := [sample for sample, count in Counter(ids).items() if sample and count > 1]:
        raise FileFormatError(
            f"sample ids are repeated in {column}: {repeated[:5]}.",
            "Keep one row of each, or put unique ids in a column named sample_id.",
        )


def _typed(cells: list[str], separator: str) -> pd.Series:
    """Return a column as numbers if it holds numbers. A doubtful one stays text, and is refused if used."""
    distinct = set(cells)
    given = distinct - NO_NUMBER
    with suppress(AmbiguousInputError):
        if given and all(map(is_number, given)) and not any(map(_CODE.fullmatch, given)):
            numbers = to_numbers(pl.Series(cells), uses_decimal_comma(given, separator)).to_numpy()
            is_whole = all(map(_WHOLE_NUMBER.fullmatch, distinct))
            return cleaned(pd.Series(numbers.astype("int64" if is_whole else "float64")))
        if (column := cleaned(pd.Series(cells, dtype=object))).dtype != object:
            return column
        cells = column.tolist()
    return pd.Series([cell if isinstance(cell, str) and cell else None for cell in cells])


def _as_chips(cells: list[str]) -> pd.Categorical:
    # pandas writes a barcode as a float if another one is missing.
    barcodes = {cell: cell.removesuffix(".0") for cell in set(cells) if not is_placeholder(cell)}
    return pd.Categorical(list(map(barcodes.get, cells)))
