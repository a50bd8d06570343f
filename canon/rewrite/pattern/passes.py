"""Passes: sets of rules, and functions over a whole graph."""

from __future__ import annotations

import importlib
import pkgutil
import sys
from collections.abc import Callable, Iterable
from functools import cached_property
from types import ModuleType
from typing import TypeAlias, overload

import attrs

from ...errors import require
from ...ir import Graph
from .rule import Rule


@attrs.frozen(eq=False)
class RuleSet:
    """A pass made of rules. At each node the first that applies wins."""

    name: str
    rules: tuple[Rule, ...] = attrs.field(converter=tuple[Rule, ...])
    before: str | None = attrs.field(default=None, kw_only=True)
    after: str | None = attrs.field(default=None, kw_only=True)
    into: str | None = attrs.field(default=None, kw_only=True)

    @property
    def approximate(self) -> bool:
        return any(member.approximate for member in self.rules)


class DormantRules(RuleSet):
    """Rules on a dialect that is slow to import. They are loaded when they are first looked at.

    No op of the dialect can exist before its module is imported, so until then a run skips them.
    """

    dialect: str
    _load: Callable[[], Iterable[Rule]]

    def __init__(self, name: str, load: Callable[[], Iterable[Rule]], dialect: str) -> None:
        fields: dict[str, object] = {"name": name, "before": None, "after": None, "into": None}
        fields |= {"_load": load, "dialect": dialect}
        for field, value in fields.items():
            object.__setattr__(self, field, value)

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        return tuple(self._load())

    @property
    def asleep(self) -> bool:
        return self.dialect not in sys.modules

    def filtered(self, wanted: Callable[[Rule], bool]) -> DormantRules:
        return DormantRules(self.name, lambda: filter(wanted, self.rules), self.dialect)

    def __repr__(self) -> str:
        return f"<RuleSet {self.name}>"


@attrs.frozen(eq=False)
class GraphPass:
    """A pass that is a function over the whole graph. `graph_pass` makes one."""

    name: str
    function: Callable[[Graph], object]
    approximate: bool = False
    before: str | None = None
    after: str | None = None
    into: str | None = None


@overload
def graph_pass(function: Callable[[Graph], object], /) -> GraphPass: ...
@overload
def graph_pass(
    *,
    approximate: bool = False,
    before: str | None = None,
    after: str | None = None,
    into: str | None = None,
) -> Callable[[Callable[[Graph], object]], GraphPass]: ...
def graph_pass(
    function: Callable[[Graph], object] | None = None,
    /,
    *,
    approximate: bool = False,
    before: str | None = None,
    after: str | None = None,
    into: str | None = None,
) -> GraphPass | Callable[[Callable[[Graph], object]], GraphPass]:
    """Make a pass of a function that edits a graph with `graph.replace`.

    It runs until it changes nothing. `before` or `after` names a phase or pass to stand next to,
    and `into` a phase to join. With no arguments, `@graph_pass` needs no parentheses.
    """

    def define(function: Callable[[Graph], object]) -> GraphPass:
        require(callable(function), f"graph_pass takes its settings by keyword, not {function!r}")
        return GraphPass(function.__name__, function, approximate, before, after, into)

    return define if function is None else define(function)


Pass: TypeAlias = RuleSet | GraphPass


def members(module: ModuleType) -> list[Rule | Pass]:
    """The public rules, rule sets and passes of `module`, in the order of their definition."""
    public = [value for name, value in vars(module).items() if not name.startswith("_")]
    return list({v: None for v in public if isinstance(v, Rule | RuleSet | GraphPass)})


def rules_of(name: str, *modules: ModuleType | str, when_imported: str | None = None) -> RuleSet:
    """A rule set of every public rule in `modules`, so that there is no list to keep.

    A package stands for all the modules in it, in the order of their names. `when_imported` names
    the module of the dialect that the rules are for. Until something imports it, a run skips them
    and does not import `modules`.
    """
    if when_imported is not None:
        return DormantRules(name, lambda: rules_of(name, *modules).rules, when_imported)
    rules: list[Rule] = []
    for given in modules:
        module = importlib.import_module(given) if isinstance(given, str) else given
        rules += [member for member in members(module) if isinstance(member, Rule)]
        inside = pkgutil.iter_modules(getattr(module, "__path__", []), f"{module.__name__}.")
        for found in inside:
            rules += rules_of(name, found.name).rules
    return RuleSet(name, dict.fromkeys(rules))
