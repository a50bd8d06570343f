"""Arrays in numpy's files."""

from __future__ import annotations

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..errors import CanonError
from ..files import replacing
from ..ir import Array


def _read(path: str, how: str) -> Array | dict[str, Array]:
    try:
        with open(path, "rb") as file:
            loaded = np.load(file)
            return loaded if isinstance(loaded, np.ndarray) else dict(loaded)
    except OSError as error:
        raise CanonError(f"cannot read {path}: {error.strerror or error}") from None
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        raise CanonError(f"{path} does not hold arrays of numbers; write it with {how}") from None


def read_array(path: str) -> Array:
    """The array in a .npy file."""
    loaded = _read(path, "numpy.save")
    if isinstance(loaded, dict):
        raise CanonError(f"{path} holds several arrays; write one with numpy.save")
    return loaded


def read_arrays(path: str) -> dict[str, Array]:
    """The named arrays in a .npz file."""
    how = "numpy.savez(path, NAME=array)"
    loaded = _read(path, how)
    if not isinstance(loaded, dict):
        raise CanonError(f"{path} holds one array with no name; write it with {how}")
    return loaded


def holds_arrays(path: Path) -> bool:
    """Whether `path` is a .npz file, under whatever name."""
    try:
        with zipfile.ZipFile(path) as archive:
            return all(name.endswith(".npy") for name in archive.namelist())
    except zipfile.BadZipFile:
        return False


def write_arrays(path: str, arrays: Mapping[str, Array]) -> None:
    """Write a .npz file. Unlike numpy.savez, this takes any name, "file" included."""
    with replacing(Path(path)) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, array)
