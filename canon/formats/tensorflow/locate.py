"""Finds the file that a path stands for, or says what lies there instead of a model."""

from __future__ import annotations

import os
import re
from pathlib import Path

from ...errors import CanonError
from ..other_files import KERAS_FILE

_FILE_NAMES = ("saved_model.pb", "saved_model.pbtxt")
_CHECKPOINT_FILE = re.compile(r"checkpoint|.+\.(index|meta|data-\d+-of-\d+)", re.IGNORECASE)
_CHECKPOINT = (
    "a training checkpoint, which holds weights but no model to run; restore it in the code that "
    "built the model, then write a SavedModel with tf.saved_model.save or model.export"
)
_WITH_META = (
    "a training checkpoint of TensorFlow 1; restore it with tf.compat.v1.train.import_meta_graph, "
    "then freeze the graph or write a SavedModel"
)
_KERAS_WEIGHTS = (
    "Keras weights with no model; load them in the code that built the model, then write a "
    "SavedModel with model.export(FOLDER)"
)


def locate(path: Path) -> tuple[Path, str]:
    """The file that `path` stands for, and the type of the message in it."""
    if not os.path.isdir(path):
        _refuse_weights(path)
        return path, "SavedModel" if path.name.lower() in _FILE_NAMES else "GraphDef"
    if file := _saved_model_in(path):
        return file, "SavedModel"
    raise CanonError(f"{path} has no saved_model.pb{_instead(path)}")


def _saved_model_in(folder: Path) -> Path | None:
    return next((folder / name for name in _FILE_NAMES if os.path.exists(folder / name)), None)


def _refuse_weights(path: Path) -> None:
    """Refuse a file of weights, and the prefix that TensorFlow knows a checkpoint's files by."""
    if not os.path.exists(path):
        if os.path.exists(f"{path}.index"):
            raise CanonError(f"{path} is the prefix of {_checkpoint(path)}")
    elif _CHECKPOINT_FILE.fullmatch(path.name):
        raise CanonError(f"{path} is part of {_checkpoint(path)}")
    elif path.name.lower().endswith(".weights.h5"):
        raise CanonError(f"{path} is {_KERAS_WEIGHTS}")


def _checkpoint(file: Path) -> str:
    """What the checkpoint that `file` belongs to is, and the way on."""
    folder = file.absolute().parent
    if folder.name == "variables" and _saved_model_in(folder.parent):
        return f"the variables of a SavedModel; give the folder {folder.parent}"
    return _WITH_META if any(folder.glob("*.meta")) else _CHECKPOINT


def _instead(folder: Path) -> str:
    """The end of the message for a folder that is no SavedModel: the best thing that it holds."""
    if below := sorted(folder.glob("*/saved_model.pb*")):
        return f"; did you mean {below[-1].parent}?"
    files = sorted(folder.glob("*"))
    # These two lie beside a saved_model.pb, and are no graphs.
    files = [file for file in files if file.name not in ("fingerprint.pb", "keras_metadata.pb")]
    checkpoint = [file for file in files if _CHECKPOINT_FILE.fullmatch(file.name)]
    # The graph.pbtxt beside a checkpoint is the training graph, which has no values.
    suffixes = (".pb",) if checkpoint else (".pb", ".pbtxt")
    if graphs := [str(file) for file in files if file.suffix.lower() in suffixes]:
        return f"; to read a frozen graph, give the file itself: {' or '.join(graphs[:3])}"
    keras = [file for file in files if file.suffix.lower() in (".keras", ".h5", ".hdf5")]
    if models := [file for file in keras if not file.name.lower().endswith(".weights.h5")]:
        return f"; {models[0].name} in it is {KERAS_FILE}"
    if keras:
        return f"; {keras[0].name} in it is {_KERAS_WEIGHTS}"
    if checkpoint:
        return f"; it holds {_checkpoint(checkpoint[0])}"
    return ", so it is not a SavedModel"
