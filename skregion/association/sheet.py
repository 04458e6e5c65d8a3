"""Matching a sample sheet to the rows of a matrix."""

import re
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_integer_dtype, is_numeric_dtype

_ID_HEADING = re.compile(r"(?i)(sample|array)?[ _.]?(id|name)s?|samples?|basename|barcode|index|unnamed: 0")


def join_sheet(samples: Any, sample_ids: pd.Index | None, n_samples: int) -> pd.DataFrame:
    """Return the sheet's row for each row of X, indexed by X's sample ids, or by row number without any."""
    sheet = _as_frame(samples)
    if sample_ids is None or (_is_row_numbers(sample_ids) and not _is_unnamed_integers(sheet.index)):
        if len(sheet) != n_samples:
            raise ValueError(
                f"X has {n_samples:,} samples and no sample ids, but the sample sheet has {len(sheet):,} rows. "
                "Pass X as a pandas DataFrame indexed by sample id, or give one row a sample, in X's order."
            )
        return sheet.reset_index(drop=True)

    _refuse_repeats(sample_ids, "X")
    candidates = [_comparable(sample_ids, listed) for listed in _id_candidates(sheet, sample_ids)]
    wanted, listed = max(candidates, key=lambda pair: pair[0].isin(pair[1].dropna()).sum())
    if not (matched := wanted.isin(listed.dropna())).all():
        raise ValueError(
            f"{(~matched).sum():,} of X's {n_samples:,} samples are not in the sample sheet, such as "
            f"{sample_ids[~matched][:3].tolist()}; the sheet has ids such as {listed[:3].tolist()}. "
            f"{_likely_cause(sample_ids[~matched], sheet)}"
        )
    rows = np.flatnonzero(listed.isin(wanted))
    _refuse_repeats(listed[rows], "The sample sheet")
    return sheet.iloc[rows[listed[rows].get_indexer(wanted)]].set_axis(sample_ids)


def _as_frame(samples: Any) -> pd.DataFrame:
    if isinstance(samples, pd.DataFrame):
        return samples
    if hasattr(samples, "to_pandas"):
        return samples.to_pandas()
    if isinstance(samples, pd.Series | dict):
        return pd.DataFrame(samples)
    raise TypeError(
        f"samples must be a DataFrame with one row a sample; got {type(samples).__name__}. Load a file with "
        "skregion.io.read_samples."
    )


def _is_unnamed_integers(index: pd.Index) -> bool:
    return index.name is None and is_integer_dtype(index)


def _is_row_numbers(index: pd.Index) -> bool:
    return index.name is None and index.equals(pd.RangeIndex(len(index)))


def _id_candidates(sheet: pd.DataFrame, sample_ids: pd.Index) -> list[pd.Index]:
    """Return the places that may hold the ids, the likeliest first."""
    if _is_row_numbers(sample_ids) or sheet.index.equals(sample_ids):
        return [sheet.index]
    headed, text = [], []
    for name, column in sheet.items():
        if name == sample_ids.name or _ID_HEADING.fullmatch(str(name)):
            headed.append(pd.Index(column))
        elif not is_numeric_dtype(column) and not is_numeric_dtype(sample_ids):
            text.append(pd.Index(column))
    if not _is_unnamed_integers(sheet.index):
        return [sheet.index, *headed, *text]
    # Row numbers may cover numeric ids by accident, so they count only when no column is headed as ids.
    numbers = [column for column in headed if is_numeric_dtype(column) or not is_numeric_dtype(sample_ids)]
    return [*headed, *text] if numbers else [*headed, *text, sheet.index]


def _comparable(first: pd.Index, second: pd.Index) -> tuple[pd.Index, pd.Index]:
    # A CSV reader leaves "007" as text in a header, but makes it 7 in a column.
    if is_numeric_dtype(first) or is_numeric_dtype(second):
        numbers = [pd.to_numeric(ids.astype(object), errors="coerce") for ids in (first, second)]
        if numbers[0].is_unique and numbers[1].notna().any():
            return numbers[0], numbers[1]
    return first.astype(str).str.strip(), second.astype(str).str.strip()


def _refuse_repeats(ids: pd.Index, owner: str) -> None:
    if not ids.is_unique:
        repeated = ids[ids.duplicated()].unique()
        raise ValueError(
            f"{owner} has repeated sample ids, such as {repeated[:3].tolist()} ({len(repeated):,} in all). Give "
            "each sample its own id and one row; declare samples of one person with subject=."
        )


def _likely_cause(unmatched: pd.Index, sheet: pd.DataFrame) -> str:
    def as_r_writes(ids: pd.Index) -> pd.Index:
        return ids.astype(str).str.replace(r"\W", ".", regex=True).str.replace(r"^X(\d)", r"\1", regex=True)

    places = [sheet.index, *(pd.Index(column) for _, column in sheet.items())]
    if not is_numeric_dtype(unmatched) and any(
        as_r_writes(unmatched).isin(as_r_writes(place)).mean() > 0.5 for place in places
    ):
        return "R has probably rewritten the ids (make.names). Read the file there with check.names=FALSE."
    return (
        "Put the ids in the sheet's index or a sample_id column, and drop from X the samples that it lacks."
    )
