"""Running a peer that is written in R on numpy arrays."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import ArrayLike

SCRIPTS = Path(__file__).parent / "r"


def run_r(script: str, timeout: float | None = None, **arrays: ArrayLike) -> dict[str, np.ndarray]:
    """Run `benchmarks/r/<script>.R` with each of `arrays` as a numeric variable of the same name and shape.

    The script ends in a named list of numeric values, which comes back as a dict of arrays. It times its work
    with `best_seconds(function() ..., repeats)`, so R's start and the exchange of data are not counted.
    Raises `subprocess.TimeoutExpired` after `timeout` seconds.
    """
    with TemporaryDirectory() as name:
        folder = Path(name)
        for variable, value in arrays.items():
            array = np.asarray(value, np.float64)
            np.concatenate([[array.ndim], array.shape, array.ravel("F")]).tofile(folder / f"{variable}.in")
        command = ["Rscript", "--vanilla", SCRIPTS / "exchange.R", SCRIPTS / f"{script}.R", folder]
        subprocess.run(command, check=True, timeout=timeout)
        return {path.stem: _read_array(path) for path in folder.glob("*.out")}


def _read_array(path: Path) -> np.ndarray:
    numbers = np.fromfile(path)
    shape, values = np.split(numbers[1:], [int(numbers[0])])
    return values.reshape(shape.astype(int), order="F")
