"""Watches one rule through a run, to say why it fired or did not."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Iterator, Sequence

import attrs

from ...errors import CanonError, unknown_name
from ...ir import Graph, Node, all_nodes
from ..engine.discovery import extend, standard_pipeline
from ..engine.driver import as_pipeline, canonicalize
from ..engine.lacking import awaited
from ..engine.observer import Observer, Rewrite
from ..engine.pipeline import FOLD, REBUILD, Pipeline
from ..engine.report import Report
from ..pattern.passes import GraphPass, Pass
from ..pattern.rule import Rule
from .attempt import Attempt, attempt, respelt, spellings
from .story import Finding, Story

_TRACED = 200  # Tracing a wait to its cause can cost a walk of the graph.


def why(
    graph: Graph,
    rule: Rule | GraphPass | str,
    node: str | None = None,
    *,
    pipeline: Pipeline | Iterable[Rule | Pass] | None = None,
) -> Story:
    """Canonicalize a copy of `graph`, and tell where `rule` fired, waited and missed.

    `node` keeps the story to what came of the source node of that name. `pipeline` defaults to the
    standard one, with `rule` added if it is not there.
    """
    if pipeline is None:
        standard = standard_pipeline()
        pipeline = standard if isinstance(rule, str) else extend(standard, rule)
    pipeline = as_pipeline(pipeline)
    if isinstance(rule, str):
        return story_of(rule, find_rules(pipeline, rule), graph, node, pipeline)
    return story_of(rule.name, [rule], graph, node, pipeline)


def story_of(
    title: str,
    rules: Sequence[Rule | GraphPass],
    graph: Graph,
    node: str | None,
    pipeline: Pipeline,
) -> Story:
    """As `why`, for `rules` together."""
    focus = None if node is None else _source_name(graph, node)
    watchers = [_Watcher(member, pipeline, focus) for member in rules]
    graph = graph.copy()
    report = canonicalize(graph, pipeline, observers=watchers)
    return Story._joined(title, [watcher.story(graph, report) for watcher in watchers])


def _source_name(graph: Graph, given: str) -> str:
    names = {name: None for node in all_nodes(graph) for name in node.origins}
    name = given if given in names else given.removesuffix(":0")
    if name not in names:
        raise unknown_name("node", given, names)
    return name


def find_rules(pipeline: Pipeline, name: str) -> Sequence[Rule | GraphPass]:
    """The rule or the whole-graph pass that is called `name`, or else the rules of that group."""
    for item in pipeline._awake()._members:
        if item.name == name:
            return [item]
    known = pipeline._members
    if found := [item for item in known if item.name == name]:
        return found[:1]
    if group := [rule for rule in pipeline.rules if rule.group == name]:
        return group
    if name in (FOLD, REBUILD):
        raise pipeline._unknown(name)
    if name in pipeline._names:
        inside = ", ".join(rule.name for rule in pipeline.only(name).rules[:8])
        raise CanonError(f"{name!r} holds several rules; name one of them, such as {inside}")
    raise unknown_name("rule", name, [item.name for item in known])


@attrs.define
class _Record:
    """The life of one node at which the pattern could start."""

    best: Attempt
    """The attempt that came nearest to firing."""
    phase: str
    """The phase of the best attempt."""
    last: Attempt
    waited: Attempt | None = None
    """The first attempt that waited."""
    yielded: str = ""
    """To which rule it last yielded here, and where."""
    spoiler: str = ""
    """The rewrite that replaced an inner node of the best attempt's match."""
    fate: str = ""
    """The rewrite that removed the node itself."""
    in_phase: bool = False
    """Whether an attempt as near as the best was in a phase that has the rule."""
    forestalled: str = ""
    """The inner node of the best attempt's match at which the rule itself fired."""


class _Watcher(Observer):
    """Tries the rule wherever it could start: at each phase's ends, and round each rewrite.

    So a node that other rules remove is seen as it was, also in phases that lack the rule.
    """

    def __init__(self, rule: Rule | GraphPass, pipeline: Pipeline, focus: str | None) -> None:
        self.rule, self.focus = rule, focus
        self.trial_phases: dict[Graph | None, str] = {}
        self._phases = [p.name for p in pipeline.phases if rule in (*p.rules, *p.passes)]
        self._known_names = pipeline._names
        self._phase, self._done, self._trying = "", 0, False
        self._records: dict[Node, _Record] = {}
        self._roots_of: dict[Node, list[Node]] = {}
        self._fired: dict[object, Finding] = {}
        self._kinds: dict[str, None] = {}
        self._names = spellings(rule) if isinstance(rule, Rule) else {}
        self._inner = _Inner(self)

    def before_phase(self, name: str, graph: Graph) -> None:
        self._phase = name
        self.sweep(graph)

    def after_phase(self, name: str, graph: Graph) -> None:
        self.sweep(graph)

    def before_rewrite(self, rewrite: Rewrite) -> None:
        self.note(rewrite, f"rewrite {rewrite.number}", rewrite.number)

    def after_rewrite(self, rewrite: Rewrite) -> None:
        self._done = rewrite.number
        if rewrite.root is None:
            if rewrite.rule == self.rule.name:
                self._fired[rewrite.number] = Finding(None, "the graph", f"rewrite {self._done}")
            self.sweep(rewrite.graph)

    def _yielded(self, rule: str, root: Node, other: str, place: Node) -> None:
        if rule == self.rule.name:
            self._look(root)
            if record := self._records.get(root):
                record.yielded = f"it yielded to {other} at {place}"

    def _nested(self) -> Observer | None:
        return None if self._trying else self._inner

    def sweep(self, graph: Graph) -> None:
        for node in all_nodes(graph):
            self._look(node)

    def note(self, rewrite: Rewrite, when: str, key: object) -> None:
        """Take a last look at what `rewrite` is about to change."""
        root = rewrite.root
        assert root is not None
        users = [user for result in root.results for user, _ in result._uses]
        for node in (root, *rewrite.matched, *users):
            self._look(node)
        record = self._records.get(root)
        if rewrite.rule == self.rule.name:
            if any(map(self._in_focus, (root, *rewrite.matched))):
                self._fired[key] = self._firing(root, when)
            for node in (root, *rewrite.others):
                self._records.pop(node, None)
        elif record:
            record.fate = f"{rewrite.rule} replaced the node ({when})"
        for node in rewrite.matched:
            if node in self._records:
                self._records[node].fate = f"{rewrite.rule} took the node into {root} ({when})"
        for outer in self._roots_of.pop(root, ()):
            if outer in self._records and not self._records[outer].spoiler:
                self._records[outer].spoiler = f"{rewrite.rule} replaced {root} ({when})"
                if rewrite.rule == self.rule.name:
                    self._records[outer].forestalled = str(root)

    def _in_focus(self, node: Node) -> bool:
        return self.focus is None or node.name == self.focus or self.focus in node.origins

    def _try(self, node: Node) -> Attempt | None:
        self._trying = True
        try:
            return attempt(self.rule, node) if isinstance(self.rule, Rule) else None
        finally:
            self._trying = False

    def _look(self, node: Node) -> None:
        """Try the rule at `node`, and bring the node's record up to date."""
        if not node.results or not self._in_focus(node):
            return
        self._kinds[node.kind] = None
        if (found := self._try(node)) is None:
            return
        phase = self.trial_phases.get(node.graph, self._phase)
        record = self._records.setdefault(node, _Record(found, phase, found))
        record.last = found
        if found.verdict == "waits":
            record.waited = record.waited or found
        # Of equally near attempts the last is kept. The exception is a source op whose pattern does
        # not match: its first attempt shows the operands as the model has them, not half lowered.
        early = found.nearness < 1 and node.results[0].pending
        gain = found.nearness - record.best.nearness
        if gain >= 0:
            record.in_phase = phase in self._phases or (gain == 0 and record.in_phase)
        if gain > 0 or (gain == 0 and not early):
            record.best, record.phase, record.spoiler, record.forestalled = found, phase, "", ""
            for inner in found.inner:
                self._roots_of.setdefault(inner, []).append(node)

    def _firing(self, root: Node, when: str) -> Finding:
        record = self._records.get(root)
        found = record.last if record else self._try(root)
        notes = []
        if record and record.waited:
            notes.append(f"at first it had to wait for {record.waited.reason}")
        if record and record.yielded:
            notes.append(f"at first {record.yielded}")
        return Finding(root.name, root.kind, when, found.bindings if found else {}, tuple(notes))

    def story(self, graph: Graph, report: Report) -> Story:
        alive = dict.fromkeys(all_nodes(graph))
        causes = {node: cause.message for cause in report.causes for node in cause.nodes}
        waiting: list[Finding] = []
        misses: dict[object, Node] = {}
        fired = {(finding.node, finding.op) for finding in self._fired.values()}
        for node, record in sorted(self._records.items(), key=lambda item: -item[1].best.nearness):
            last, place = record.last, (node.name, node.kind)
            if node in alive and last.wait is not None:
                traced = len(waiting) < _TRACED and last.wait._value is not None
                cause = causes.get(node) or (
                    f"it needs {awaited(node, last.wait)}" if traced else ""
                )
                notes = (f"root cause: {cause}",) if cause else ()
                waiting.append(Finding(*place, f"waits for {last.reason}", last.bindings, notes))
            elif place in fired and (node not in alive or record.best.nearness < 1):
                continue  # It is what the rule was given, or what it made.
            elif node in alive:
                misses[node if place in misses else place] = node
            else:  # An earlier form of a node is told of only if it came nearer.
                misses.setdefault(place, node)
        missed = sorted(misses.values(), key=lambda node: self._is_aside(self._records[node]))
        patterns = self.rule.patterns if isinstance(self.rule, Rule) else ()
        return Story(
            self.rule.name,
            tuple(respelt(str(pattern), self._names) for pattern in patterns),
            tuple(self._fired.values()),
            tuple(waiting),
            tuple(self._miss(node, self._records[node], node in alive) for node in missed),
            tuple(self._remarks()),
        )

    def _is_aside(self, record: _Record) -> bool:
        """Whether a miss is told last, since the rule does not run in its phase.

        If it would have fired there and fired nowhere, its place in the pipeline is the news.
        """
        return not record.in_phase and (bool(self._fired) or record.best.verdict != "fires")

    def _miss(self, node: Node, record: _Record, alive: bool) -> Finding:
        best, notes = record.best, []
        reason = f"it waited for {best.reason}" if best.verdict == "waits" else best.reason
        if best.verdict == "fires" and record.yielded:
            reason += f", but {record.yielded}"
        elif best.verdict == "fires" and record.forestalled:
            reason += f", but it fired within the match first, at {record.forestalled}"
        elif best.verdict == "fires":
            absent = f"in phase {record.phase!r}, but it does not run there"
            reason += ", but another came first" if record.phase in self._phases else f" {absent}"
        elif self._phases and not record.in_phase:
            reason += f" (in phase {record.phase!r}, where the rule does not run)"
        if record.spoiler:
            notes.append(f"then {record.spoiler}")
        if not alive:
            notes.append(f"then {record.fate or 'the node lost its users, or was merged'}")
        return Finding(
            node.name, node.kind, respelt(reason, self._names), best.bindings, tuple(notes)
        )

    def _remarks(self) -> Iterator[str]:
        for spelling, name in self._names.items():
            parts = {k: v for k, v in self._names.items() if k != spelling}
            yield f"where {name} = {respelt(spelling, parts)}"
        if not self._phases:
            yield "it is not in the pipeline"
        for name in self.rule.yields_to if isinstance(self.rule, Rule) else ():
            if name not in self._known_names:
                yield f"it would yield to {name}, which is not in the pipeline"
        if self._records or self._fired or not isinstance(self.rule, Rule):
            return
        roots = [kind.name for kind in self.rule._roots]
        starts = f"the pattern starts at {' or '.join(roots)}"
        if self.focus is not None:
            yield f"{starts}, but {self.focus!r} was only ever {', '.join(self._kinds)}"
        else:
            seen = list(self._kinds)
            near = [k for root in roots for k in difflib.get_close_matches(root, seen, 2, 0.75)]
            hint = f"; it had {' and '.join(dict.fromkeys(near))}" if near else ""
            yield f"{starts}, which the graph never had{hint}"


class _Inner(Observer):
    """Passes on what happens in a loop body's trial runs. Repeated trials count once."""

    def __init__(self, watcher: _Watcher) -> None:
        self._watcher = watcher

    def before_phase(self, name: str, graph: Graph) -> None:
        self._watcher.trial_phases[graph] = name
        self._watcher.sweep(graph)

    def after_phase(self, name: str, graph: Graph) -> None:
        self._watcher.sweep(graph)

    def before_rewrite(self, rewrite: Rewrite) -> None:
        when = f"part of rewrite {self._watcher._done + 1}"
        self._watcher.note(rewrite, when, (when, str(rewrite.root)))

    def _yielded(self, rule: str, root: Node, other: str, place: Node) -> None:
        self._watcher._yielded(rule, root, other, place)

    def _nested(self) -> Observer:
        return self
