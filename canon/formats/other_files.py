"""Files that users take for a model that canon reads, and the way on from each."""

from __future__ import annotations

import re
from pathlib import Path

from ..errors import CanonError

_EXPORT = "load it in Keras and write a SavedModel with model.export(FOLDER)"
KERAS_FILE = f"a Keras file; {_EXPORT}"
_LITE = "a TensorFlow Lite file; give the model that it was converted from"
_TO_ONNX = 'export it with torch.onnx.export(model, example_inputs, "model.onnx")'
_TORCH = f"a PyTorch file; load the model, and {_TO_ONNX}"
_TENSORFLOW_SUFFIXES = {".tflite": _LITE, ".keras": KERAS_FILE, ".h5": KERAS_FILE}
_TORCH_SUFFIXES = {
    ".pt": _TORCH,
    ".pth": _TORCH,
    ".pt2": f"a PyTorch program; load it with model = torch.export.load(FILE), and {_TO_ONNX}",
    ".safetensors": f"weights with no graph; load them into their model, and {_TO_ONNX}",
}
# These stand in for a file of any kind, whatever its name says.
_POINTERS = {
    rb"version https://git-lfs": "a Git LFS pointer, not the model; run `git lfs pull`",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|head|\?xml)": "a web page; download the raw file",
}
_CONTENTS = {
    rb"(?s)PK\x03\x04.*/data\.pkl": _TORCH,
    rb"PK\x03\x04": f"a zip archive; unpack it, or if it is a .keras file, {_EXPORT}",
    rb"\x89HDF": f"an HDF5 (.h5) file; {_EXPORT}",
    rb"(?s)....TFL3": _LITE,
    rb"\x1f\x8b|\xfd7zXZ|BZh\d": "compressed; unpack it first",
    rb"\xff\xfe|\xfe\xff": "UTF-16 text; save it as UTF-8",
}


def refuse_other_files(path: Path, data: memoryview) -> None:
    """Raise if the file's name or first bytes show it to be something else."""

    def by_contents(table: dict[bytes, str]) -> str | None:
        return next((what for magic, what in table.items() if re.match(magic, data[:256])), None)

    suffix = path.suffix.lower()
    # PyTorch's files are zip archives or have no mark at all, so their names say more.
    what = by_contents(_POINTERS) or _TORCH_SUFFIXES.get(suffix) or by_contents(_CONTENTS)
    if what := what or _TENSORFLOW_SUFFIXES.get(suffix):
        raise CanonError(f"{path} is {what}")
