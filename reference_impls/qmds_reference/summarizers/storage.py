"""Stores what a summarizer has learned as named NumPy arrays, which are plain data."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeGuard
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from qmds_metrics.errors import ResourceError
from qmds_metrics.files import atomic_write

FORMAT = 1

Arrays = Mapping[str, NDArray[Any]]

_PREFIX = "arrays/"


def is_storable(learned: Any) -> TypeGuard[Arrays]:
    """Say whether something maps names to arrays that can be stored without a pickle."""
    return isinstance(learned, Mapping) and all(
        isinstance(name, str) and isinstance(array, np.ndarray) and not array.dtype.hasobject
        for name, array in learned.items()
    )


def save_arrays(path: Path, arrays: Arrays) -> None:
    """Write arrays as an `.npz` file."""
    named: dict[str, Any] = {_PREFIX + name: array for name, array in arrays.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path, binary=True) as file:
        np.savez(file, format=FORMAT, **named)


def load_arrays(path: Path) -> Arrays | None:
    """Read what `save_arrays` wrote. Return `None` if the file is missing or damaged."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            if (version := int(stored["format"])) > FORMAT:
                raise ResourceError(f"{path} has format {version}; upgrade qmds-eval to read it.")
            names = [name for name in stored.files if name.startswith(_PREFIX)]
            return {name.removeprefix(_PREFIX): stored[name] for name in names}
    except FileNotFoundError:
        return None
    except (BadZipFile, EOFError, KeyError, ValueError):
        logging.getLogger("qmds_eval").warning("%s is damaged, so it is made again.", path)
        return None
