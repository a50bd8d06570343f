"""Tries a rule at a node, and says in the author's words how that went."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from types import FrameType
from typing import Any, Literal

import attrs

from ...errors import CanonError
from ...ir import Node, Value
from ...ir.brief import describe
from ...ir.equality import is_copy
from ..engine.folding import Rebuilder
from ..pattern.matcher import Matcher
from ..pattern.outcome import LEFT_TO_REBUILDING, WHOLE_MATCH, Never, Wait
from ..pattern.roots import matcher_for
from ..pattern.rule import Replacement, Rule
from ..pattern.terms import Constrained, Pattern, Variable, _substitute, walk

_WHOLE = 1.0


@attrs.frozen
class Attempt:
    """How a rule fares at one node.

    `nearness` ranks attempts: below 1 if a part of the pattern matched, 1 if all of it did and the
    rule declined, 2 if it waits and 3 if it would fire. `inner` are the other nodes of the match.
    """

    verdict: Literal["fires", "waits", "misses"]
    reason: str
    nearness: float
    bindings: dict[str, str] = attrs.field(factory=dict)
    inner: Sequence[Node] = ()
    wait: Wait | None = None


def attempt(rule: Rule, node: Node) -> Attempt | None:
    """How `rule` fares at `node` as things stand, or None if no pattern starts at its op."""
    if not isinstance(node.op, rule._roots):
        return None
    bound, inner = _bindings(rule, node)
    texts = {name: describe(value) for name, value in bound.items()}
    try:
        outcome, line = _explain(rule, node)
    except CanonError as error:
        return Attempt("misses", str(error), _WHOLE, texts, inner)
    if isinstance(outcome, Replacement):
        if not outcome.others and is_copy(outcome.values, node):
            return Attempt("misses", "the replacement is a mere copy", _WHOLE, texts, inner)
        if not outcome.others and _undone_by_rebuilding(node, outcome.values):
            return Attempt("misses", str(LEFT_TO_REBUILDING), _WHOLE, texts, inner)
        return Attempt("fires", "the rule would have fired", _WHOLE + 2, texts, inner)
    if isinstance(outcome, Wait):
        lacking = _lacking(outcome, bound, line)
        return Attempt("waits", lacking, _WHOLE + 1, texts, inner, outcome)
    if outcome is None:
        return None
    if line:
        said = str(outcome)
        reason = said if said == str(Never()) else f"the rule said never({said!r})"
        return Attempt("misses", f"{reason} at {line}", _WHOLE, texts, inner)
    nearness = _WHOLE if outcome._progress == WHOLE_MATCH else _WHOLE - 1 / (outcome._progress + 1)
    return Attempt("misses", str(outcome), nearness, texts, inner)


def _undone_by_rebuilding(node: Node, values: Sequence[Value]) -> bool:
    """Whether `values` hold sizes, which the manager would spell as `node` again."""
    if node.graph is None or is_copy(values, node, commuted=True):
        return False
    return Rebuilder(node.graph).replacement(node, values) is None


def spellings(rule: Rule) -> dict[str, str]:
    """The parts of the pattern that the author's module has names for, the longest first."""
    parts = {part for pattern in rule.patterns for part in walk(pattern)}.difference(rule.patterns)
    named = {
        str(part): name
        for name, part in rule._body.__globals__.items()
        if isinstance(part, Pattern) and not isinstance(part, Variable) and part in parts
    }
    return dict(sorted(named.items(), key=lambda item: -len(item[0])))


def respelt(text: str, names: Mapping[str, str]) -> str:
    """`text` with each part of a pattern under the name that `spellings` found for it."""
    for spelling, name in names.items():
        text = re.sub(rf"(?<![\w.|]){re.escape(spelling)}", name, text)
    return text


def _bindings(rule: Rule, node: Node) -> tuple[dict[str, Any], Sequence[Node]]:
    """The variables and inner nodes of the best match at `node`, if need be unconstrained."""
    fitting = [matcher for matcher in rule._matchers if matcher.admits(type(node.op), None)]
    found = [match for matcher in fitting for match in _matches(matcher.pattern, node)]
    if len(found) > 1:  # Commuted operands: take the order with which the rule gets furthest.
        calls = [given for m in fitting for given, _ in m.matches(node.results[0], [], None)]
        return max(zip(calls, found, strict=True), key=lambda pair: _success(rule, pair[0]))[1]
    found = found or [match for m in fitting for match in _matches(_unconstrained(m.pattern), node)]
    return found[0] if found else ({}, ())


def _matches(pattern: Pattern, node: Node) -> Iterator[tuple[dict[str, Any], Sequence[Node]]]:
    names, matcher = _binder(pattern)
    for values, inner in matcher.matches(node.results[0], [], None):
        yield dict(zip(names, values, strict=True)), inner


@lru_cache(256)
def _binder(pattern: Pattern) -> tuple[list[str], Matcher]:
    """A matcher for every variable, and not just those that the rule's function takes."""
    names = list({part.name: None for part in walk(pattern) if isinstance(part, Variable)})
    return names, matcher_for(pattern, names, {})


@lru_cache(256)
def _unconstrained(pattern: Pattern) -> Pattern:
    while part := next((p for p in walk(pattern) if isinstance(p, Constrained)), None):
        pattern = _substitute(pattern, {part: part.inner})
    return pattern


def _success(rule: Rule, arguments: Sequence[Any]) -> int:
    """How far the rule's function gets: 0 if it declines, 1 if it waits, 2 if it fires."""
    try:
        result = rule.function(*arguments)
    except Exception:  # Unknown among them.
        return 1
    if result is None or type(result) is Never:
        return 0
    return 1 if result is False or type(result) is Wait else 2


def _explain(rule: Rule, node: Node) -> tuple[Replacement | Wait | Never | None, str]:
    """The outcome and, if the rule's function ran, the line at which it ended."""
    code, lines = rule._body.__code__, []

    def note_return(frame: FrameType, event: str, result: Any) -> None:
        if event == "return" and frame.f_code is code:
            lines.append((result is False or type(result) is Wait, frame.f_lineno))

    profiler = sys.getprofile()
    sys.setprofile(note_return if profiler is None else profiler)
    try:
        outcome = rule._explain(node)
    finally:
        sys.setprofile(profiler)
    fitting = [line for waits, line in lines if waits == isinstance(outcome, Wait)]
    return outcome, f"{Path(code.co_filename).name}:{fitting[0]}" if fitting else ""


def _lacking(wait: Wait, bound: dict[str, Any], line: str) -> str:
    """What the rule waits for, by the name of the pattern's variable where there is one."""
    if wait._value is not None:
        names = [name for name, value in bound.items() if value is wait._value]
        return f"the {wait._fact} of {names[0]}" if names else str(wait)
    values = {name: value for name, value in bound.items() if isinstance(value, Value)}
    pending = " and ".join(name for name, value in values.items() if value.pending)
    said = wait.reason or (f"inference to reach {pending}" if pending else str(wait))
    return f"{said} (deferred at {line})" if line else said
