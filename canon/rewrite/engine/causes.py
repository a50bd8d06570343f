"""Traces each node that a run left over to its root cause."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Literal, TypeAlias

import attrs

from ...errors import RuleError
from ...ir import Absent, Const, Graph, Input, Node, Opaque, Output, Unknown, Value, all_nodes
from ...ir.facts import LIST
from ...ops._call import Call
from ..pattern.outcome import Never, Wait
from ..pattern.rule import Replacement, Rule
from .lacking import OUTSIDE, awaited, tracing_through
from .pipeline import Condition, Pipeline

Kind = Literal["unsupported", "waiting", "declined", "carried", "condition"]
_Key: TypeAlias = tuple[Kind, str]


@attrs.frozen
class Cause:
    """Why `nodes` are left. The first of them is where the cause bites; the rest are behind it."""

    kind: Kind
    message: str
    nodes: tuple[Node, ...]


def find_causes(graph: Graph, pipeline: Pipeline) -> list[Cause]:
    """All that keeps a run from being complete."""
    causes = _left_over(graph, pipeline)
    for condition in pipeline._conditions:
        causes += _failing(graph, pipeline, condition)
    return causes


def _failing(graph: Graph, pipeline: Pipeline, condition: Condition) -> list[Cause]:
    """The nodes of the target that do not meet `condition`, or cannot be shown to."""
    groups: dict[str, list[Node]] = {}
    for node in all_nodes(graph):
        legal = isinstance(node.op, pipeline.target) and not _pending(node)
        if legal and isinstance(node.op, condition.kind):
            try:
                if not condition.test(node):
                    groups.setdefault("", []).append(node)
            except Unknown as unknown:
                lacking = awaited(node, Wait("", unknown.value, unknown.fact))
                groups.setdefault(f"; to tell needs {lacking}", []).append(node)
            except Exception as error:
                fault = f"at {node} raised {type(error).__name__}: {error}"
                raise RuleError(f"the condition {condition.wording!r} {fault}") from error
    causes = []
    for remark, nodes in groups.items():
        text = f"{nodes[0].kind} (\0) fails the target's condition: {condition.wording}{remark}"
        causes.append(
            Cause("condition", _message("condition", text, nodes[0], len(nodes)), (*nodes,))
        )
    return causes


def _left_over(graph: Graph, pipeline: Pipeline) -> list[Cause]:
    """The nodes that are not of the pipeline's target or are still pending, grouped by cause.

    Nodes are met operands first. So one that is left only because of another, upstream or in one
    of its regions, finds that node blamed already, and shares its cause.
    """
    allowed = (*pipeline.target, Input, Output, Const, Absent, Call)
    if all(isinstance(n.op, allowed) and not n.op.regions and not _pending(n) for n in graph):
        return []
    with tracing_through(all_nodes(graph)):
        return _grouped(graph, allowed, pipeline.rules)


def _grouped(graph: Graph, allowed: tuple[type, ...], rules: list[Rule]) -> list[Cause]:
    has_rules = tuple({kind for rule in rules for kind in rule._roots})
    blame: dict[Node, _Key] = {}
    groups: dict[_Key, list[Node]] = {}
    direct: Counter[_Key] = Counter()  # The nodes that are a cause, and not just behind it.
    unlowered = [node for node in all_nodes(graph) if not isinstance(node.op, allowed)]
    within_unlowered = {n for node in unlowered for r in node.op.regions for n in all_nodes(r)}
    for node in all_nodes(graph):
        in_target = isinstance(node.op, allowed)
        if in_target and not _pending(node):
            continue
        inside = next((n for region in node.op.regions for n in region if n in blame), None)
        upstream = next((v.node for v in node._operands if v.pending and v.node in blame), None)
        if node.results and node.results[0].facts is LIST:
            if not (misuse := _misuse(node.results[0], allowed)):
                continue  # A list goes when its readers do, and they give their own reasons.
            key: _Key = ("declined", misuse)
        elif node.op._portable and not in_target:  # A file can carry it as it is.
            if node in within_unlowered:
                continue
            if upstream is None:
                key = ("carried", f"{node.kind} (\0): {_why_carried(node, rules)}")
                direct[key] += 1
            else:
                key = blame[upstream]
        elif not in_target and (isinstance(node.op, Opaque) or not isinstance(node.op, has_rules)):
            key = ("unsupported", _unsupported(node))
            direct[key] += 1
        elif inside is not None:
            key = blame[inside]
        elif node in within_unlowered:
            continue  # Its facts come with its owner's lowering, which gives its own reason.
        elif upstream is not None:
            key = blame[upstream]
        elif in_target:
            key = ("waiting", awaited(node, Wait()))
        else:
            key = _ask_rules(node, rules)
        blame[node] = key
        groups.setdefault(key, []).append(node)
    return [
        Cause(key[0], _message(*key, nodes[0], direct[key]), tuple(nodes))
        for key, nodes in groups.items()
    ]


def _ask_rules(node: Node, rules: list[Rule]) -> _Key:
    """Why none of `rules` lowers `node`: what one of them waits for, or else each one's reason."""
    outcomes = [(rule.name, rule._explain(node)) for rule in rules]
    if waits := [outcome for _, outcome in outcomes if isinstance(outcome, Wait)]:
        return "waiting", awaited(node, waits[-1])
    refusals = [
        f"{name}: {'not run' if isinstance(outcome, Replacement) else outcome}"
        for name, outcome in outcomes
        if outcome is not None
    ]
    return "declined", "; ".join(refusals)


def _pending(node: Node) -> bool:
    return bool(node.results) and node.results[0].pending


def _misuse(items: Value, allowed: tuple[type, ...]) -> str:
    """What keeps a list in the graph, other than a reader that is left over."""
    for user, _ in items._uses:
        if isinstance(user.op, allowed) and not (user.graph in OUTSIDE and type(user.op) is Output):
            return f"it is a list, and {user} takes only tensors; stack it first"
    return ""


def _unsupported(node: Node) -> str:
    """The message for `node` and its like, with a NUL where their count and a name will go."""
    if isinstance(node.op, Opaque) and node.op.reason:  # The op may be fine; this use is not.
        return f"{node.kind} (\0) is left: {node.op.reason}"
    if isinstance(node.op, Opaque):
        advice = "define its class and a rule that lowers it, and --load the file"
    else:
        advice = "--load a rule that lowers it, or choose a --target or a Pipeline that allows it"
    return f"{node.kind} is not supported (\0); {advice}"


def _why_carried(node: Node, rules: Sequence[Rule]) -> str:
    """What the rule that came nearest says. One for a whole dialect is no lowering of this op."""
    own = [rule for rule in rules if any(kind is type(node.op) for kind in rule._roots)]
    outcomes = [rule._explain(node) for rule in own]
    waits = [outcome for outcome in outcomes if isinstance(outcome, Wait)]
    refusals = [outcome for outcome in outcomes if isinstance(outcome, Never)]
    if waits:
        reason = f"its lowering needs {awaited(node, waits[-1])}"
    elif refusals:
        reason = str(max(refusals, key=lambda refusal: refusal._progress))
    else:
        reason = "it is not lowered yet" if own else "it has no lowering"
    if node.operands and any(result.pending and result._uses for result in node.results):
        reason += "; nothing tells the type of its result, so what follows it is carried too"
    return reason


def _message(kind: Kind, text: str, first: Node, count: int) -> str:
    if kind in ("unsupported", "carried", "condition"):
        where = f"{count} nodes, first {first.name!r}" if count > 1 else f"1 node, {first.name!r}"
        return text.replace("\0", where)
    return f"{first} waits for {text}" if kind == "waiting" else f"{first} is not lowered: {text}"
