"""Traces each node that a run left over to its root cause."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Literal
from weakref import WeakKeyDictionary

import attrs

from ...ir import Absent, Const, Graph, Input, Node, Opaque, Output, Value, all_nodes
from ...ir.dtype import FLOATS
from ...ir.facts import LIST
from ...ops import Dim, Shape
from ...symbolic import symbols
from ..pattern.outcome import Never, Wait
from ..pattern.rule import Replacement, Rule
from .pipeline import Pipeline

Kind = Literal["unsupported", "waiting", "declined", "carried"]
_NAMED = 3
_EXAMPLE_SIZE = 12
OUTSIDE: WeakKeyDictionary[Graph, Mapping[str, Value]] = WeakKeyDictionary()
"""For a region that is being lowered, the values outside that its inputs stand for."""


@attrs.frozen
class Cause:
    """Why `nodes` are left. The first of them is where the cause bites; the rest are behind it."""

    kind: Kind
    message: str
    nodes: tuple[Node, ...]


def find_causes(graph: Graph, pipeline: Pipeline) -> list[Cause]:
    allowed = (*pipeline.target, Input, Output, Const, Absent)
    for node in graph:
        if not isinstance(node.op, allowed) or node.op.regions or _pending(node):
            break
    else:
        return []
    rules = pipeline.rules
    roots = tuple({kind for rule in rules for kind in rule._roots})
    # For each leftover, the key of its cause; and for each key, the text and the nodes.
    blame: dict[Node, tuple[Kind, str]] = {}
    groups: dict[tuple[Kind, str], list[Node]] = {}
    direct: Counter[tuple[Kind, str]] = Counter()
    unlowered = [node for node in all_nodes(graph) if not isinstance(node.op, allowed)]
    within_unlowered = {n for node in unlowered for r in node.op.regions for n in all_nodes(r)}
    for node in all_nodes(graph):
        supported = isinstance(node.op, allowed)
        if supported and not _pending(node):
            continue
        inside = next((n for region in node.op.regions for n in region if n in blame), None)
        behind = next((v.node for v in node._operands if v.pending and v.node in blame), None)
        if node.results and node.results[0].facts is LIST:
            if not (misuse := _misuse(node.results[0], allowed)):
                continue  # It goes when its readers do, and they give their own reasons.
            key: tuple[Kind, str] = ("declined", misuse)
        elif node.op._portable and not supported:
            if node in within_unlowered:
                continue
            if behind is None:
                key = ("carried", f"{node.kind} (\0): {_why_carried(node, rules)}")
                direct[key] += 1
            else:
                key = blame[behind]
        elif not supported and (isinstance(node.op, Opaque) or not isinstance(node.op, roots)):
            key = ("unsupported", _unsupported(node))
            direct[key] += 1
        elif inside is not None:
            key = blame[inside]
        elif node in within_unlowered:
            continue  # Its facts come with its owner's lowering, which gives its own reason.
        elif behind is not None:
            key = blame[behind]
        elif supported:
            key = ("waiting", _lack(node, Wait()))
        else:
            outcomes = [(rule.name, rule._explain(node)) for rule in rules]
            waits = [outcome for _, outcome in outcomes if isinstance(outcome, Wait)]
            refusals = [
                f"{name}: {'not run' if isinstance(outcome, Replacement) else outcome}"
                for name, outcome in outcomes
                if outcome is not None
            ]
            key = (
                ("waiting", _lack(node, waits[-1])) if waits else ("declined", "; ".join(refusals))
            )
        blame[node] = key
        groups.setdefault(key, []).append(node)
    return [
        Cause(key[0], _message(*key, nodes[0], direct[key]), tuple(nodes))
        for key, nodes in groups.items()
    ]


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
        advice = "--load a rule that lowers it, or a Pipeline that has it in its target"
    return f"{node.kind} is not supported (\0); {advice}"


def _why_carried(node: Node, rules: Sequence[Rule]) -> str:
    """What the rule that came nearest says. One for a whole dialect is no lowering of this op."""
    own = [rule for rule in rules if any(kind is type(node.op) for kind in rule._roots)]
    outcomes = [rule._explain(node) for rule in own]
    waits = [outcome for outcome in outcomes if isinstance(outcome, Wait)]
    refusals = [outcome for outcome in outcomes if isinstance(outcome, Never)]
    if waits:
        reason = f"its lowering needs {_lack(node, waits[-1])}"
    elif refusals:
        reason = str(max(refusals, key=lambda refusal: refusal._progress))
    else:
        reason = "it is not lowered yet" if own else "it has no lowering"
    if node.operands and any(result.pending and result._uses for result in node.results):
        reason += "; nothing tells the type of its result, so what follows it is carried too"
    return reason


def _message(kind: Kind, text: str, first: Node, count: int) -> str:
    if kind in ("unsupported", "carried"):
        where = f"{count} nodes, first {first.name!r}" if count > 1 else f"1 node, {first.name!r}"
        return text.replace("\0", where)
    return f"{first} waits for {text}" if kind == "waiting" else f"{first} is not lowered: {text}"


def _lack(node: Node, wait: Wait) -> str:
    """The fact that `node` waits for, traced to the inputs that could supply it."""
    value, fact = wait._value, wait._fact
    if value is None and not wait.reason:  # A bare False: the likeliest cause is the vaguest fact.
        vague = [v for v in node._operands if not v.ranked]
        dynamic = [v for v in node._operands if not v.facts.static]
        value, fact = (
            (vague[0], "rank") if vague else (dynamic[0], "size") if dynamic else (None, None)
        )
    if value is None:
        return str(wait)
    return _lacking(value, fact)


def _lacking(value: Value, fact: str | None) -> str:
    if fact == "rank":
        ends = _trace([value], lambda v: [w for w in v.node._operands if not w.ranked])
        if inputs := [v for v in ends if isinstance(v.op, Input)]:
            return _advice("rank", inputs)
        deciding = [w for v in ends for w in v.node._operands if w.dtype not in FLOATS]
        return _lacking_values(deciding) or f"the rank of {ends[0].node}, which depends on data"
    if fact == "size":
        return _lacking_sizes([value]) or f"a size of {value.node}, which depends on data"
    return _lacking_values([value]) or f"the {fact} of {value.node}, which only a run can tell"


def _lacking_values(values: list[Value]) -> str:
    def behind(value: Value) -> list[Value]:
        measured = isinstance(value.op, Shape | Dim)
        return [] if measured else [w for w in value.node._operands if not w.constant]

    ends = _trace([value for value in values if not value.constant], behind)
    if inputs := [v for v in ends if isinstance(v.op, Input)]:
        return _advice("value", inputs)
    return _lacking_sizes([v.node._operands[0] for v in ends if isinstance(v.op, Shape | Dim)])


def _lacking_sizes(values: list[Value]) -> str:
    graph = values[0].node.graph if values else None
    if graph is None:
        return ""
    wanted = {s for value in values for size in value.facts.shape or () for s in symbols(size)}
    unranked = not all(value.ranked for value in values)
    inputs = [
        value
        for value in graph.inputs.values()
        if (any(wanted.intersection(symbols(n)) for n in value.shape) if value.ranked else unranked)
    ]
    return _advice("shape", inputs) if inputs else ""


def _trace(values: list[Value], behind: Callable[[Value], list[Value]]) -> list[Value]:
    """The values with nothing `behind` them, among `values` and all that is behind those."""
    seen, ends = dict.fromkeys(values), []
    stack = list(seen)
    while stack:
        value = stack.pop()
        earlier = behind(value)
        ends += [] if earlier else [value]
        stack += [v for v in earlier if v not in seen]
        seen.update(dict.fromkeys(earlier))
    return list(dict.fromkeys(ends))


def _advice(fact: str, inputs: list[Value]) -> str:
    if (graph := inputs[0].node.graph) is not None and graph in OUTSIDE:
        for value in inputs:
            if (outer := OUTSIDE[graph].get(value.node.name or "")) is not None:
                return _lacking(outer, "size" if fact == "shape" else fact)
        return f"the {fact} of a variable that changes from step to step of the loop"
    named = dict(sorted({value.node.name or "": value for value in inputs}.items())[:_NAMED])
    flags = " ".join(_flag(fact, name, value.facts.shape) for name, value in named.items())
    if fact == "shape" and any(value.ranked for value in named.values()):
        flags += f" (with the real number for each {_EXAMPLE_SIZE}; a name will not do)"
    return f"the {fact} of input {' and '.join(map(repr, named))}; give it with {flags}"


def _flag(fact: str, name: str, shape: tuple[object, ...] | None) -> str:
    if fact == "value":
        return f"--const {name}=VALUE"
    if shape is None:
        return f"--input {name}=batch,128"
    example = [size if type(size) is int else _EXAMPLE_SIZE for size in shape]
    return f"--input {name}={','.join(map(str, example))}"
