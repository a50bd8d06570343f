"""What the cases for a subject look like: a pattern in a context, or a random graph."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from ... import ops
from ...ir import CanonicalOp, Const, Graph, Input, Node, Op, Value
from ...ir.draw import Need
from ...ir.dtype import DTYPES
from ...ir.editor import upstream
from ...ir.facts import ABSENT
from ...rewrite import Rule
from ...rewrite.pattern.terms import Pattern
from .._subject import Subject, parts_of
from . import labels
from .arms import MATCH
from .builder import Builder, Context, any_use
from .case import Case
from .choices import Choices, Rejected
from .examples import variation
from .labels import CASE
from .near_misses import Edits
from .vocabulary import Vocabulary, canonical_kinds

Plan: TypeAlias = Callable[[Choices], Case]
_TRUE = np.array(True)


def plan_for(subject: Subject, vocabulary: Vocabulary) -> Plan:
    parts = parts_of(subject)
    if isinstance(subject, Rule):
        return _rule_plan(subject, vocabulary)
    patterns = [pattern for part in parts for pattern in getattr(part, "patterns", ())]
    examples = [graph for part in parts for graph in getattr(part, "examples", ())]
    return graph_plan(canonical_kinds(), patterns, vocabulary, examples, further=True)


def _rule_plan(rule: Rule, vocabulary: Vocabulary) -> Plan:
    nearby = _uses(vocabulary.kinds)
    context = Context(parts=nearby, pending=True)

    def build(choices: Choices) -> Case:
        builder = Builder(choices, vocabulary, context)
        shown = bool(rule.examples) and choices.chance(CASE, labels.EXAMPLE, 50)
        root, outputs = _from_example(rule, builder) if shown else _from_pattern(rule, builder)
        matched = list(builder.matched)
        other_outputs = _other_outputs(builder, root)
        if nearby and not shown and choices.chance(CASE, "user", 8):
            builder.context = Context(shared=90, nested=0)
            with contextlib.suppress(Rejected):
                user = builder.place(choices.pick(CASE, "user op", nearby), "user")
                if any(operand.node is root for operand in user.value.operands):
                    outputs = [*outputs[1:], user.value] if root.results[1:] else [user.value]
        outputs += other_outputs
        # Only the meaning of a canonical op is sure to refuse every use that is invalid.
        nodes = upstream([value.node for value in outputs])
        sure = all(isinstance(node.op, CanonicalOp) and not node.op.regions for node in nodes)
        edits = Edits(builder, root.results if shown or sure else ())
        now = edits.applied([*outputs, *root.results], 50 * shown)
        matched = [now[node.results[0]].node for node in matched if node.results[0] in now]
        root = now[root.results[0]].node
        case = builder.finish([now[v] for v in outputs], root, matched, further=True)
        case.near_misses = edits.near
        return _refilled(case, choices)

    return build


def _refilled(case: Case, choices: Choices) -> Case:
    """`case`, or the refill of it that a tape asks for. Chance never does."""
    number = choices.given.get((CASE, labels.REFILL))
    if not number or case.refilled is None:
        return case
    choices.made[CASE, labels.REFILL] = number
    return case.refilled(number)


def _from_pattern(rule: Rule, builder: Builder) -> tuple[Node, list[Value]]:
    """The root of a match, and the outputs of the graph that it is in."""
    choices = builder.choices
    root = builder.place(choices.pick(CASE, labels.PATTERN, rule.patterns), MATCH).value.node
    outputs = list(root.results)
    if len(outputs) > 1 and choices.chance(CASE, "unused", 25):
        del outputs[choices.below(CASE, "unused result", len(outputs))]
    return root, outputs + [y for term in builder.other_roots for y in term.value.node.results]


def _from_example(rule: Rule, builder: Builder) -> tuple[Node, list[Value]]:
    choices = builder.choices
    outputs = variation(choices.pick(CASE, labels.WHICH_EXAMPLE, rule.examples), builder, "example")
    nodes = upstream([value.node for value in outputs])[::-1]
    roots = [node for node in nodes if isinstance(node.op, rule._roots)]
    if not roots:
        raise Rejected("an example has no node that the pattern could match")
    return roots[choices.weighted(CASE, "root", [4] + [1] * len(roots[1:]))], outputs


def _uses(kinds: Sequence[Any]) -> tuple[Pattern, ...]:
    return tuple(map(any_use, kinds))


def _other_outputs(builder: Builder, root: Node) -> list[Value]:
    """Perhaps some outputs that need the values below `root`: those values, or users of them."""
    outputs = []
    for k, term in enumerate(
        builder.terms[:] if builder.choices.chance(CASE, "context", 25) else []
    ):
        inner = term.value.node is not root and not isinstance(term.value.op, Input)
        use = (None, "output", "operand")[builder.choices.weighted(f"use{k}", "use", (4, 1, 1))]
        if use and inner and term.array.dtype in DTYPES:
            if use == "operand":
                term = builder.node(ops.Select(), [builder.leaves.literal(_TRUE), term, term])[0]
            outputs.append(term.value)
    return outputs


def graph_plan(
    kinds: Sequence[type[Op]],
    patterns: Sequence[Pattern] = (),
    vocabulary: Vocabulary | None = None,
    examples: Sequence[Graph] = (),
    *,
    lengths: Sequence[int] = (8, 6, 3, 2, 1, 1),
    further: bool = False,
    special: bool = True,
) -> Plan:
    """Random graphs of `kinds`. They lean toward `patterns`, and to the ops of `vocabulary`.

    `lengths` are the odds of one step, two steps and so on. With `further`, a case has further
    feeds and refills.
    """
    words = vocabulary or Vocabulary()
    pools = [tuple(patterns), _uses(words.kinds), _uses(kinds)]
    weights = [weight * bool(pool) for weight, pool in zip((6, 2, 2), pools, strict=True)]
    if not patterns:
        weights[1] *= 3
    context = Context(shared=45, nested=30, parts=pools[0] or pools[1], merged=False)

    def build(choices: Choices) -> Case:
        builder = Builder(choices, words, context, special)
        roots: list[Value] = []
        if examples and choices.chance(CASE, labels.EXAMPLE, 15):
            shown = variation(
                choices.pick(CASE, labels.WHICH_EXAMPLE, examples), builder, "example"
            )
            roots += map(Edits(builder, shown).applied(shown, 50).__getitem__, shown)
        for step in range(1 + choices.weighted(CASE, "steps", lengths)):
            scope = f"step{step}"
            if step and choices.weighted(scope, "kept", (0, 1)) == 0:
                continue  # Only shrinking comes here, to drop a step and keep the later ones.
            pool = pools[choices.weighted(scope, "pool", weights)] or pools[2]
            builder.allow_retries()
            # Nodes that are nearly or wholly alike tempt a pass to merge them.
            again = bool(roots) and choices.chance(scope, "again", 15)
            kind = type(roots[-1].op) if again else None
            pattern = _uses([kind])[0] if kind else choices.pick(scope, "pattern", pool)
            with contextlib.suppress(Rejected):
                builder.echo = roots[-1].operands if again else ()
                roots.append(builder.place(pattern, scope).value)
        if not roots:
            raise Rejected("no op could be generated")
        used = {value for term in builder.terms for value in term.value.node.operands}
        odds = 60 if further and choices.chance(CASE, "exposed", 20) else 8  # Of being an output.
        ends = {value.node for value in roots}
        outputs = [
            term.value
            for k, term in enumerate(builder.terms)
            if term.array.dtype != object
            and term.value.facts is not ABSENT
            and not isinstance(term.value.op, Const | Input)
            and (
                (term.value.node in ends and term.value not in used)
                or choices.chance(CASE, f"output{k}", odds)
            )
        ]
        if further and choices.chance(CASE, "alike", 25):
            # Constants that look alike, in plain view, for whatever merges or caches constants.
            zeros = choices.chance("alike", "zeros", 30)  # The constant that models repeat most.
            need = Need(max_rank=2, within=(0, 0) if zeros else None)
            outputs.append(builder.leaves.make(need, "alike", "c", True).value)
            if (twin := builder.leaves.twin(Need(), "alike twin")) is not None:
                outputs.append(builder.leaves.literal(twin).value)
        if not outputs:
            raise Rejected("there is no output")
        return _refilled(builder.finish(outputs, further=further), choices)

    return build
