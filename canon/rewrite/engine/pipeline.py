"""Pipelines: phases of passes, and the ops that may be left at the end."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import attrs

from ...errors import CanonError, unknown_name
from ...ir import CanonicalOp, Node, Op
from ..pattern.index import RuleIndex
from ..pattern.passes import DormantRules, GraphPass, Pass, RuleSet
from ..pattern.rule import Rule

FOLD, REBUILD = "fold_constants", "rebuild_sizes"
"""The names of the rewrites that the manager makes by itself."""


def _as_passes(items: Iterable[Rule | Pass]) -> tuple[Pass, ...]:
    passes = tuple(RuleSet(item.name, [item]) if isinstance(item, Rule) else item for item in items)
    for item in passes:
        if not isinstance(item, RuleSet | GraphPass):
            raise CanonError(f"{item!r} is not a rule, a rule set or a pass")
    return passes


@attrs.frozen(eq=False, slots=False)
class Phase:
    """Passes that run together to a fixed point. Rules that undo each other cannot share one."""

    name: str
    passes: tuple[Pass, ...] = attrs.field(converter=_as_passes)

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        sets = [item for item in self.passes if isinstance(item, RuleSet)]
        return tuple({rule: None for rule_set in sets for rule in rule_set.rules})

    @cached_property
    def _index(self) -> RuleIndex:
        return RuleIndex(self.rules)

    @cached_property
    def _preferred(self) -> dict[Rule, frozenset[Rule]]:
        """For each rule that yields to others, those of them that are in this phase."""
        named: defaultdict[str, list[Rule]] = defaultdict(list)
        for rule in self.rules:
            for name in names_of(rule):
                named[name].append(rule)
        return {
            rule: frozenset(other for name in rule.yields_to for other in named[name])
            for rule in self.rules
            if rule.yields_to
        }

    def _awake(self) -> Phase:
        """This phase without the rule sets whose dialect is not in use."""
        passes = tuple(item for item in self.passes if not _is_asleep(item))
        if passes == self.passes:
            return self
        return self._lighter.setdefault(passes, Phase(self.name, passes))

    @cached_property
    def _lighter(self) -> dict[tuple[Pass, ...], Phase]:
        return {}  # Each is kept, since it holds the index of its rules.

    def _index_beyond(self, earlier: Phase) -> RuleIndex:
        """An index of the rules that `earlier` does not have."""
        known = set(earlier.rules)
        fresh = [rule for rule in self.rules if rule not in known]
        return self._index if len(fresh) == len(self.rules) else RuleIndex(fresh)


class Condition(NamedTuple):
    """What a target asks of each node of a `kind`."""

    kind: type[Op]
    wording: str
    test: Callable[[Node], object]


@attrs.frozen(eq=False)
class Pipeline:
    """Phases that run in order. A run is complete if only ops of the `target` classes are left.

    A pipeline is immutable; each method returns a new one.
    """

    phases: tuple[Phase, ...] = attrs.field(converter=tuple[Phase, ...])
    target: tuple[type[Op], ...] = attrs.field(
        default=(CanonicalOp,), converter=tuple[type[Op], ...], kw_only=True
    )
    optional: tuple[Phase, ...] = attrs.field(default=(), converter=tuple[Phase, ...], kw_only=True)
    """Phases that run only after `enable`."""
    _conditions: tuple[Condition, ...] = attrs.field(
        default=(), converter=tuple[Condition, ...], kw_only=True
    )
    """Those that `require` has set."""

    @property
    def passes(self) -> list[Pass]:
        return list({item: None for phase in self.phases for item in phase.passes})

    @property
    def rules(self) -> list[Rule]:
        return list({rule: None for phase in self.phases for rule in phase.rules})

    def allow(self, *kinds: type[Op]) -> Pipeline:
        """With the ops of these classes in its target too."""
        return attrs.evolve(self, target=(*self.target, *map(_op_class, kinds)))

    def require(self, kind: type[Op], wording: str, test: Callable[[Node], object]) -> Pipeline:
        """With a condition on its target: a run is complete only if each node of `kind` passes.

        `wording` says what passes, for the report: "a window of at most 7 by 7".
        """
        condition = Condition(_op_class(kind), wording, test)
        return attrs.evolve(self, conditions=(*self._conditions, condition))

    def add(
        self,
        *items: Rule | Pass,
        before: str | None = None,
        after: str | None = None,
        into: str | None = None,
    ) -> Pipeline:
        """With `items` too. They join every phase, ahead of its passes, unless they are placed.

        A pass that is placed `before` or `after` a phase or a pass, here or in its own
        definition, gets a phase of its own there. One that is placed `into` a phase joins just it.
        """
        phases, joining = list(self.phases), []
        entering: dict[str, list[Pass]] = {}
        # Several items after one anchor keep their order: each goes after the one before it.
        last_after: dict[str, str] = {}
        for item in _as_passes(items):
            places = before, after, into
            ahead, behind, host = places if any(places) else (item.before, item.after, item.into)
            if host and (ahead or behind):
                raise CanonError(f"{item.name} cannot be both in a phase and next to one")
            if host:
                entering.setdefault(host, []).append(item)
            elif anchor := ahead or last_after.get(behind or "", behind):
                found = [k for k, phase in enumerate(phases) if anchor in _names(phase._awake())]
                found = found or [k for k, phase in enumerate(phases) if anchor in _names(phase)]
                if not found:
                    raise self._unknown(anchor)
                phases.insert(found[0] if ahead else found[-1] + 1, Phase(item.name, [item]))
                last_after[behind or ""] = item.name
            else:
                joining.append(item)
        if joining:
            phases = [
                Phase(phase.name, (*joining, *phase.passes)) if phase in self.phases else phase
                for phase in phases
            ]
        return attrs.evolve(self, phases=phases)._entered(entering)

    def _entered(self, entering: Mapping[str, Sequence[Pass]]) -> Pipeline:
        """With more passes at the head of the phases that have those names, optional ones too."""
        known = [phase.name for phase in (*self.phases, *self.optional)]
        for name in entering:
            if name not in known:
                raise unknown_name("phase", name, known)

        def entered(phase: Phase) -> Phase:
            more = entering.get(phase.name)
            return Phase(phase.name, (*more, *phase.passes)) if more else phase

        phases, optional = map(entered, self.phases), map(entered, self.optional)
        return attrs.evolve(self, phases=phases, optional=optional)

    def enable(self, *names: str) -> Pipeline:
        """With the optional phases of these names too: in the order of `optional`, and else last.

        One that runs already stays where it is, since later phases may build on it.
        """
        known = [phase.name for phase in self.optional]
        for name in names:
            if name not in known:
                raise unknown_name("optional phase", name, known)
        phases = list(self.phases)
        for rank, phase in enumerate(self.optional):
            running = [each.name for each in phases]
            if phase.name in names and phase.name not in running:
                later = [k for k, name in enumerate(running) if name in known[rank:]]
                phases.insert(later[0] if later else len(phases), phase)
        return attrs.evolve(self, phases=phases)

    def without(self, *names: str) -> Pipeline:
        """Without the phases, passes and rules of these names."""
        self._check(names)
        return self._without(names)

    def _without(self, names: Collection[str]) -> Pipeline:
        return self._keep(lambda *path: not any(_is_named(item, names) for item in path))

    def only(self, *names: str) -> Pipeline:
        """With just the phases, passes and rules of these names."""
        self._check(names)
        return self._keep(lambda *path: any(_is_named(item, names) for item in path))

    def exact(self) -> Pipeline:
        """Without the approximate rules and passes, except those that lower towards the target."""

        def needed(item: Rule | GraphPass) -> bool:
            lowers = isinstance(item, Rule) and not all(
                issubclass(kind, self.target) for kind in item._roots
            )
            return lowers or not item.approximate

        return self._keep(lambda *path: needed(path[-1]))

    def _keep(self, wanted: Callable[..., bool]) -> Pipeline:
        phases = []
        for phase in self.phases:
            passes: list[Pass] = []
            for item in phase.passes:
                if isinstance(item, DormantRules):
                    passes.append(item.filtered(partial(wanted, phase, item)))
                elif isinstance(item, RuleSet):
                    rules = [rule for rule in item.rules if wanted(phase, item, rule)]
                    passes += [attrs.evolve(item, rules=rules)] if rules else []
                elif wanted(phase, item):
                    passes.append(item)
            phases.append(Phase(phase.name, passes))
        return attrs.evolve(self, phases=phases)

    def _awake(self) -> Pipeline:
        """All of it that can fire as things stand. To look at that imports nothing."""
        return attrs.evolve(self, phases=[phase._awake() for phase in self.phases])

    @property
    def _members(self) -> list[Rule | GraphPass]:
        """All that can fire."""
        return [*self.rules, *[item for item in self.passes if isinstance(item, GraphPass)]]

    @property
    def _names(self) -> list[str]:
        return list({name: None for phase in self.phases for name in _names(phase)})

    def _check(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self._awake()._names and name not in self._names:
                raise self._unknown(name)

    def _unknown(self, name: str) -> CanonError:
        if name in (FOLD, REBUILD):
            return CanonError(f"{name} is no rule but a part of every run; `canon view` shows it")
        return unknown_name("phase, pass or rule", name, self._names)


def _op_class(kind: type[Op]) -> type[Op]:
    if not (isinstance(kind, type) and issubclass(kind, Op)):
        raise CanonError(f"{kind!r} is not a class of ops")
    return kind


def _is_asleep(item: Pass) -> bool:
    return isinstance(item, DormantRules) and item.asleep


def _names(phase: Phase) -> list[str]:
    items: list[Phase | Pass | Rule] = [phase, *phase.passes, *phase.rules]
    return [name for item in items for name in names_of(item)]


def names_of(item: Phase | Pass | Rule) -> list[str]:
    """The names that choose `item`: its own, and a rule's group."""
    return [item.name, item.group] if isinstance(item, Rule) and item.group else [item.name]


def _is_named(item: Phase | Pass | Rule, names: Collection[str]) -> bool:
    return any(name in names for name in names_of(item))
