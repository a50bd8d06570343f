"""Finds what there is to check in a module, and makes pytest cases of it."""

from __future__ import annotations

import importlib
import os
import pkgutil
from collections.abc import Callable
from importlib.metadata import entry_points
from types import ModuleType

from ..errors import CanonError
from ..ir import Op
from ..rewrite import GraphPass, Rule, RuleSet, members
from ..rewrite.engine.discovery import GROUP, load_module
from ..rewrite.pattern.decomposition import decomposes, decomposition_rule
from ._check import FIRINGS, examine
from ._memory import Keep

Source = ModuleType | str | os.PathLike[str] | None


def subjects_in(source: Source) -> list[Rule | RuleSet | GraphPass]:
    """The public rules, sets and passes of a module, a file or a whole package.

    After them comes a rule for the decomposition of each op. None stands for the package that
    provides the standard pipeline.
    """
    if source is None:
        entry = next(iter(entry_points(group=GROUP, name="standard")), None)
        if entry is None:
            raise CanonError("the standard rules are not installed; install canon with pip")
        source = entry.module.partition(".")[0]
    modules = _modules(source if isinstance(source, ModuleType) else load_module(source))
    found = {member: None for module in modules for member in members(module)}
    classes = [v for module in modules for v in vars(module).values() if isinstance(v, type)]
    kinds = [kind for kind in dict.fromkeys(classes) if issubclass(kind, Op) and decomposes(kind)]
    return [*found, *(decomposition_rule(k) for k in kinds if k.evaluate is not Op.evaluate)]


def _modules(module: ModuleType) -> list[ModuleType]:
    """`module` and, if it is a package, all that are in it."""
    found = [module]
    for inner in pkgutil.iter_modules(getattr(module, "__path__", []), f"{module.__name__}."):
        if not inner.name.endswith(".__main__"):
            found += _modules(load_module(inner.name))
    return found


def cases(source: Source, *, firings: int = FIRINGS, seed: int = 0) -> Callable[..., None]:
    """A pytest test with a case for each public rule, set and pass of a module, file or package.

        test_rules = canon.testing.cases(my_rules)

    The `decompose` of each op there is a case too.
    The variables CANON_FIRINGS and CANON_SEED override the arguments, for a longer campaign.
    """
    pytest = importlib.import_module("pytest")
    subjects = subjects_in(source)
    if not subjects:
        raise CanonError(f"{source} has no public rule, rule set or pass")
    apart = {subject for subject in subjects if isinstance(subject, Rule)}
    firings = int(os.environ.get("CANON_FIRINGS", firings))
    seed = int(os.environ.get("CANON_SEED", seed))

    def test(subject: Rule | RuleSet | GraphPass) -> None:
        if not (verdict := examine(subject, firings, seed, apart=apart, keep=Keep.VERDICTS)):
            pytest.fail(str(verdict), pytrace=False)
        print(verdict)  # With what it never reached, for `pytest -rP`.

    names = [subject.name for subject in subjects]
    marked: Callable[..., None] = pytest.mark.parametrize("subject", subjects, ids=names)(test)
    return marked
