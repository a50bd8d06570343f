"""Finds rules: the installed ones through entry points, and a user's by file or module name."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
import traceback
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType

from ..errors import CanonError
from .pipeline import Pipeline
from .rule import Rule, RuleSet, members

GROUP = "canon.passes"


@cache
def standard_pipeline() -> Pipeline:
    """The built-in pipeline, with the rules of every package that has a `canon.passes` entry."""
    entries = {entry.name: entry for entry in entry_points(group=GROUP)}
    if "standard" not in entries:
        raise CanonError("the standard rules are not installed; install canon with pip")
    pipeline: Pipeline = entries.pop("standard").load()
    for name in sorted(entries):
        try:
            loaded = entries[name].load()
        except Exception as error:
            raise CanonError(f"the {GROUP} entry point {name!r} failed: {error}") from error
        pipeline = (
            extend(pipeline, loaded) if isinstance(loaded, ModuleType) else pipeline.add(loaded)
        )
    return pipeline


def extend(pipeline: Pipeline, module: ModuleType) -> Pipeline:
    """`pipeline` with the public rules and passes of `module`.

    A module that defines a Pipeline of its own has taken charge: its last one is the result.
    """
    own = [v for k, v in vars(module).items() if isinstance(v, Pipeline) and not k.startswith("_")]
    if own:
        return own[-1]
    found = members(module)
    placed = {rule for item in found if isinstance(item, RuleSet) for rule in item.rules}
    return pipeline.add(
        *(item for item in found if not (isinstance(item, Rule) and item in placed))
    )


def load_module(source: str | os.PathLike[str]) -> ModuleType:
    """Import a Python file, or a module by its name."""
    path = Path(source)
    is_file = path.suffix.lower() == ".py" or os.sep in str(source)
    if is_file and not path.is_file():
        raise CanonError(f"{path}: no such file")
    try:
        return _import_file(path.resolve()) if is_file else importlib.import_module(str(source))
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if Path(frame.filename) == path.resolve()]
        cause = str(error) if isinstance(error, CanonError) else f"{type(error).__name__}: {error}"
        place = f"{source}:{lines[-1]}: " if lines else f"{source}: "
        raise CanonError(
            cause if cause.startswith(str(path.resolve())) else place + cause
        ) from error


def _import_file(path: Path) -> ModuleType:
    known = sys.modules.get(path.stem)
    if known is not None and getattr(known, "__file__", None) == str(path):
        return known
    # A file called math.py must not take the place of the real one.
    name = path.stem if known is None else f"{path.stem}_{len(sys.modules)}"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise CanonError("not a Python file")
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # So that it can import the files beside it.
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module
