"""Taking apart the containers that users hold their values in."""

import sys
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skregion.exceptions import InputError, InputTypeError
from skregion.genome._probes import ProbesLike, as_ids


class Unpacked(NamedTuple):
    """A container's cells, and whatever else it brings."""

    cells: Any
    probe_ids: pd.Index | None = None
    sample_ids: pd.Index | None = None
    probes: ProbesLike | None = None
    samples: pd.DataFrame | None = None
    coverage: Any = None


class CohortFrame(pd.DataFrame):
    """What ``set_output`` makes of a Cohort: a frame that remembers the probes, the sheet and its rows.

    Whatever is derived from it is a plain frame.
    """

    _metadata = ["cohort_parts"]  # noqa: RUF012 - pandas pickles these attributes.
    cohort_parts: tuple[Any, ...] = (None, None, None)


class NamedArray(np.ndarray):
    """An array that remembers its ids, so that the next step of a Pipeline can match them.

    Whatever is derived from it has none.
    """

    probe_ids: pd.Index | None = None
    sample_ids: pd.Index | None = None

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        plain = np.asarray(array)
        return plain[()] if plain.ndim == 0 else plain

    def __getitem__(self, key: Any) -> Any:
        return np.asarray(self)[key]

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return with_ids, (np.asarray(self), self.probe_ids, self.sample_ids)


def with_ids(values: np.ndarray, probe_ids: pd.Index | None, sample_ids: pd.Index | None) -> NamedArray:
    named = values.view(NamedArray)
    named.probe_ids, named.sample_ids = probe_ids, sample_ids
    return named


def is_anndata(X: Any) -> bool:
    return _is_instance(X, "anndata", "AnnData")


def unpack(X: Any) -> Unpacked:
    """Take an array, memmap, pandas or polars frame or AnnData, with no copy if it holds one float array."""
    if is_anndata(X):
        return _unpack_anndata(X)
    if isinstance(X, NamedArray):
        return Unpacked(np.asarray(X), X.probe_ids, X.sample_ids)
    if isinstance(X, CohortFrame):
        probes, samples, rows = X.cohort_parts
        return Unpacked(
            _frame_values(X), as_ids(X.columns), X.index, probes, samples if X.index.equals(rows) else None
        )
    if _is_instance(X, "polars", "LazyFrame") or _is_instance(X, "dask.dataframe", "DataFrame"):
        raise InputTypeError(
            "A Dask or lazy polars frame is not supported.",
            "Call .compute() or .collect() first; for values that do not fit in memory, pass a numpy memmap.",
        )
    if _is_instance(X, "polars", "DataFrame"):  # pandas indexes an array four times as fast as a list.
        return Unpacked(_frame_values(X), as_ids(np.array(X.columns, object)))
    if hasattr(X, "columns"):
        return Unpacked(_frame_values(X), as_ids(X.columns), getattr(X, "index", None))
    if _is_instance(X, "scipy.sparse", "sparray") or _is_instance(X, "scipy.sparse", "spmatrix"):
        raise _sparse_error()
    return Unpacked(np.where(np.ma.getmaskarray(X), np.nan, X.data) if np.ma.isMaskedArray(X) else X)


def as_floats(cells: Any, min_columns: int = 1) -> np.ndarray:
    """Return a two-dimensional float32 or float64 array."""
    is_ready = isinstance(cells, np.ndarray) and not isinstance(cells, np.matrix) and cells.ndim == 2
    if is_ready and cells.dtype in (np.float64, np.float32) and cells.size:
        return np.asarray(cells)
    from sklearn.utils import check_array  # Slow to import, and to call.

    return check_array(
        cells,
        dtype=[np.float64, np.float32],
        ensure_all_finite=False,
        ensure_min_features=min_columns,
        input_name="X",
    )


def as_sheet(samples: Any) -> pd.DataFrame:
    """Return a table with a row for each sample as a pandas frame."""
    if isinstance(samples, pd.DataFrame):
        return samples
    if hasattr(samples, "to_pandas"):
        return pd.DataFrame(samples.to_pandas())
    if isinstance(samples, pd.Series | dict):
        return pd.DataFrame(samples)
    raise InputTypeError(
        f"samples must be a DataFrame with one row a sample; got {type(samples).__name__}.",
        "Load a file with skregion.io.read_samples.",
    )


def _is_instance(X: Any, module: str, name: str) -> bool:
    # Nobody holds an object of a library that has not been imported.
    return isinstance(X, getattr(sys.modules.get(module), name, ()))


def _sparse_error() -> InputTypeError:
    return InputTypeError(
        "Sparse data are not supported: a cell that is left out would count as 0, not as missing.",
        "Pass a dense array or frame, with NaN in the missing cells.",
    )


def _unpack_anndata(data: Any) -> Unpacked:
    if data.X is None:
        raise InputError(
            "The AnnData has no X.", "Put the values there, such as adata.X = adata.layers['beta']."
        )
    cells, coverage = data.X, data.layers.get("coverage")
    if coverage is not None:  # It tells a 0 that was measured from one that was left out.
        cells, coverage = (part.toarray() if hasattr(part, "toarray") else part for part in (cells, coverage))
    numbered = data.var_names[0] == "0" and data.var_names.equals(pd.RangeIndex(data.n_vars).astype(str))
    probes = None
    if "chrom" in data.var:
        probes = data.var.reset_index(drop=True).drop(columns="probe_id", errors="ignore")
        probes.attrs = {"build": data.uns.get("build")}
    return Unpacked(
        unpack(cells).cells, None if numbered else data.var_names, data.obs_names, probes, data.obs, coverage
    )


def _frame_values(frame: Any) -> np.ndarray:
    # Handing the frame itself to check_array would inspect every column, which takes seconds.
    if isinstance(frame, pd.DataFrame) and frame.size and isinstance(frame.dtypes.iat[0], pd.SparseDtype):
        raise _sparse_error()
    try:
        if isinstance(frame, pd.DataFrame) and frame.iloc[:0].to_numpy().dtype == object:  # Nullable or text.
            single = all(
                getattr(dtype, "numpy_dtype", dtype) == np.float32 for dtype in frame.dtypes.unique()
            )
            return frame.to_numpy(np.float32 if single else np.float64, na_value=np.nan)
        values = frame.to_numpy()
        return values.astype(np.float64) if values.dtype == object else values
    except (TypeError, ValueError) as error:
        cells = frame.to_numpy().T
        text = [name for name, column in zip(frame.columns, cells, strict=True) if str in map(type, column)]
        raise InputError(
            f"The matrix must hold numbers alone, but columns such as {text[:3]} do not ({error}).",
            "Move ids to the index, drop annotation columns, and mark missing cells as NaN.",
        ) from error
