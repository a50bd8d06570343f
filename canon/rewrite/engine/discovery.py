"""Finds rules: the installed ones through entry points, and a user's by file or module name."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import os
import sys
import traceback
import warnings
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType

from ...errors import CanonError, require, unknown_name
from ...ir import OPS
from ..pattern.passes import GraphPass, Pass, RuleSet, members
from ..pattern.rule import Rule
from .pipeline import Pipeline
from .targets import STANDARD, Target

GROUP = "canon.passes"
_PACKAGE_FILE = "__init__.py"


@cache
def _entries() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=GROUP)}


def _plugins() -> dict[str, EntryPoint]:
    return {name: entry for name, entry in sorted(_entries().items()) if name != STANDARD}


def installed() -> dict[str, object]:
    """What the entry points of other packages name. Importing them defines their ops.

    There is nothing while one of them is being imported, whoever began that: it has yet to define
    its rules, and if it asks for the standard pipeline it means to build on the built-in one.
    """
    running = _running_modules() if _plugins() else []
    for entry in _plugins().values():
        if any(f"{entry.module}.".startswith(f"{module}.") for module in running):
            return {}
    found = {}
    for name, entry in _plugins().items():
        try:
            found[name] = entry.load()
        except Exception as error:
            package = entry.module.partition(".")[0]
            if any(module.startswith(f"{package}.") for module in running):
                return {}  # It may need the unfinished module from which this very call comes.
            fault = _located(error, package)
            raise CanonError(f"the {GROUP} entry point {name!r} failed: {fault}") from error
    return found


def _located(error: BaseException, package: str) -> str:
    """`error`, after the innermost file and line of `package` that it passed through."""
    cause = str(error) if isinstance(error, CanonError) else f"{type(error).__name__}: {error}"
    places = [
        (frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0] == package
    ]
    if not places or cause.startswith(places[-1][0]):
        return cause
    return f"{places[-1][0]}:{places[-1][1]}: {cause}"


def _running_modules() -> list[str]:
    """The modules whose top-level code has led to this call."""
    frames = [frame for frame, _ in traceback.walk_stack(inspect.currentframe())]
    return [f.f_globals.get("__name__", "") for f in frames if f.f_code.co_name == "<module>"]


def _built_in() -> Pipeline:
    if STANDARD not in _entries():
        raise CanonError("the standard rules are not installed; install canon with pip")
    pipeline: Pipeline = _entries()[STANDARD].load()
    return pipeline


def standard_pipeline() -> Pipeline:
    """The built-in pipeline, with the rules of every package that has a `canon.passes` entry."""
    packages = installed()
    return _with(*packages.values()) if packages else _built_in()


@cache
def _with(*packages: object) -> Pipeline:
    return extend(_built_in(), *packages)


def targets_in(*sources: object) -> dict[str, Target]:
    """The targets that `sources` offer, by name."""
    targets: dict[str, Target] = {}
    for value in [value for source in sources for value in _offered(source)]:
        if isinstance(value, Target) and targets.setdefault(value.name, value) is not value:
            raise CanonError(f"two targets are called {value.name!r}")
    return targets


def pipeline_for(name: str | None, options: Mapping[str, str], *loaded: object) -> Pipeline:
    """The pipeline of the target `name`, with `options` as typed, and with what is `loaded`.

    Once a target is named, a source that defines a bare Pipeline no longer takes charge.
    """
    if name in (None, STANDARD):
        require(not options, "the standard target has no options; choose another with --target")
    if name is None:
        return extend(standard_pipeline(), *loaded)
    packages = list(installed().values())
    if name == STANDARD:
        pipeline, sources = _built_in(), [*packages, *loaded]
    else:
        targets = targets_in(*packages, *loaded)
        if name not in targets:
            raise unknown_name("target", name, [STANDARD, *targets])
        pipeline, sources = targets[name]._parsed(options), list(loaded)
    return extend(pipeline, *[source for source in sources if not _pipelines(source, pipeline)])


def _offered(source: object) -> Sequence[object]:
    return _public(source) if isinstance(source, ModuleType) else [source]


def _pipelines(source: object, given: Pipeline) -> list[Pipeline]:
    """Those that `source` defines. One that it has merely imported does not count."""
    found = [value for value in _offered(source) if isinstance(value, Pipeline)]
    return [value for value in found if value not in (given, _built_in())]


def extend(pipeline: Pipeline, *sources: object) -> Pipeline:
    """`pipeline` with the rules and passes of `sources`: modules, rules, passes or pipelines.

    A module that defines a Pipeline has taken charge: its last one takes the place of `pipeline`,
    and the other sources are added to that. One that offers a target adds nothing.
    """
    leaders: list[Pipeline] = []
    items: list[Rule | Pass] = []
    for source in dict.fromkeys(sources):
        if targets_in(source):
            continue
        if own := _pipelines(source, pipeline):
            leaders.append(own[-1])
            _warn_of_strays(source, own[-1])
        elif isinstance(source, ModuleType):
            items += members(source)
        elif isinstance(source, Rule | RuleSet | GraphPass):
            items.append(source)
        elif not isinstance(source, Pipeline):
            raise CanonError(f"{source!r} is not a module, a rule, a pass or a pipeline")
    if len(leaders) > 1:
        raise CanonError("only one of the loaded files and packages may define a Pipeline")
    pipeline = leaders[0] if leaders else pipeline
    placed = {rule for item in items if isinstance(item, RuleSet) for rule in item.rules}
    known = {*placed, *pipeline._awake().rules, *pipeline.passes}
    return pipeline.add(*(item for item in dict.fromkeys(items) if item not in known))


def _warn_of_strays(source: object, pipeline: Pipeline) -> None:
    for item in members(source) if isinstance(source, ModuleType) else ():
        if item.name not in pipeline._awake()._names:
            message = f"{item.name} does not run: its module defines a Pipeline that lacks it"
            warnings.warn(message, stacklevel=1)


def contributes(module: ModuleType) -> bool:
    """Whether loading `module` can make any difference."""
    pipelines = [value for value in _public(module) if isinstance(value, Pipeline | Target)]
    ops = [kind for kind in OPS.values() if kind.__module__.startswith(module.__name__)]
    return bool(members(module) or pipelines or ops)


def _public(module: ModuleType) -> Sequence[object]:
    return [value for name, value in vars(module).items() if not name.startswith("_")]


def load_module(source: str | os.PathLike[str]) -> ModuleType:
    """Import a Python file, the folder of a package, or a module by its name."""
    path = Path(source)
    is_file = path.suffix.lower() == ".py" or os.sep in str(source)
    if is_file and path.is_dir():
        path /= _PACKAGE_FILE
    if is_file and not path.is_file():
        raise CanonError(f"{path}: no such file")
    if not is_file and os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())  # As `python -m` would find it, but behind what is installed.
    try:
        return _import_file(path.resolve()) if is_file else importlib.import_module(str(source))
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if Path(frame.filename) == path.resolve()]
        cause = str(error) if isinstance(error, CanonError) else f"{type(error).__name__}: {error}"
        place = f"{source}:{lines[-1]}: " if lines else f"{source}: "
        raise CanonError(
            cause if cause.startswith(str(path.resolve())) else place + cause
        ) from error


@cache
def _import_file(path: Path) -> ModuleType:
    place = path.parent if path.name == _PACKAGE_FILE else path
    known = sys.modules.get(place.stem)
    if known is not None and getattr(known, "__file__", None) == str(path):
        return known
    # A file called math.py must not take the place of the real one.
    name = place.stem if known is None else f"{place.stem}_{len(sys.modules)}"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise CanonError("not a Python file")
    if str(place.parent) not in sys.path:
        sys.path.append(str(place.parent))  # So that it can import the files beside it.
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module
