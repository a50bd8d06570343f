"""What the cases for a subject look like: a pattern in a context, or a random graph."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from .. import ops
from ..ir import Const, Input, Op, Value
from ..ir.draw import Need
from ..rewrite import GraphPass, Pipeline, Rule, RuleSet
from ..rewrite.pattern import Pattern
from ._builder import Builder, Scenery, any_use
from ._case import Case, Term
from ._choices import Choices, Rejected
from ._trial import Subject, cases_in
from ._vocabulary import Vocabulary, canonical_kinds, vocabulary_of

Plan: TypeAlias = Callable[[Choices], Case]
_FEEDS = 4
_TRUE = np.array(True)


def parts_of(subject: Subject) -> list[Rule | GraphPass]:
    """The rules and whole-graph passes that `subject` is made of."""
    if isinstance(subject, Pipeline):
        return [*subject.rules, *(p for p in subject.passes if isinstance(p, GraphPass))]
    return list(subject.rules) if isinstance(subject, RuleSet) else [subject]


def plan_for(subject: Subject) -> Plan:
    parts = parts_of(subject)
    vocabulary = vocabulary_of(parts)
    if isinstance(subject, Rule):
        return _rule_plan(subject, vocabulary)
    patterns = [pattern for part in parts for pattern in getattr(part, "patterns", ())]
    return graph_plan(canonical_kinds(), patterns, vocabulary, feeds=_FEEDS)


def _rule_plan(rule: Rule, vocabulary: Vocabulary) -> Plan:
    nearby = tuple(map(any_use, vocabulary.kinds))
    scenery = Scenery(parts=nearby)

    def build(choices: Choices) -> Case:
        builder = Builder(choices, vocabulary, scenery)
        if rule.examples and choices.chance("", "example", 50):
            return _example(rule, builder)
        root = builder.place(choices.pick("", "pattern", rule.patterns), "p").value.node
        matched = dict(builder.matched)
        outputs = list(root.results)
        if len(outputs) > 1 and choices.chance("", "unused", 25):
            del outputs[choices.below("", "unused result", len(outputs))]
        inner = [term for term in builder.terms if term.value.node is not root]
        if choices.chance("", "context", 25):
            for k, term in enumerate(inner):
                if not isinstance(term.value.op, Input):
                    outputs += _outside_use(builder, term, f"use{k}")
        if nearby and choices.chance("", "user", 8):
            builder.scenery = Scenery(shared=90, nested=0)
            with contextlib.suppress(Rejected):
                user = builder.place(choices.pick("", "user op", nearby), "user")
                if any(operand.node is root for operand in user.value.operands):
                    outputs = [*outputs[1:], user.value] if root.results[1:] else [user.value]
        builder.matched = matched
        return builder.finish(outputs, root, _FEEDS)

    return build


def _outside_use(builder: Builder, term: Term, scope: str) -> list[Value]:
    """Perhaps an output that needs `term`: the value itself, or a user of it."""
    way = builder.choices.weighted(scope, "use", (4, 1, 1))
    if way == 2 and term.array.dtype != object:
        return [builder.node(ops.Select(), [builder.leaves.literal(_TRUE), term, term])[0].value]
    return [term.value] * bool(way and term.array.dtype != object)


def _example(rule: Rule, builder: Builder) -> Case:
    graph = builder.choices.pick("", "which", rule.examples)
    leaves, feeds = builder.leaves, {}
    for name, value in graph.inputs.items():
        shape = leaves.shape(Need(), name) if value.facts.shape is None else value.facts.shape
        sizes = [n if isinstance(n, int) else leaves.size("", f"size {n}") for n in shape]
        feeds[name] = leaves.data(Need(), value.dtype, sizes, name)
    cases = cases_in(rule, graph, feeds)
    if not cases:
        raise Rejected("an example has no node that the pattern could match")
    return builder.choices.pick("", "root", cases)


def graph_plan(
    kinds: Sequence[type[Op]],
    patterns: Sequence[Pattern] = (),
    vocabulary: Vocabulary | None = None,
    *,
    steps: int = 6,
    feeds: int = 1,
    special: bool = True,
) -> Plan:
    """Random graphs of `kinds`. They lean toward `patterns`, and to the ops of `vocabulary`."""
    words = vocabulary or Vocabulary()
    pools = [tuple(patterns), tuple(map(any_use, words.kinds)), tuple(map(any_use, kinds))]
    weights = [weight * bool(pool) for weight, pool in zip((6, 2, 2), pools, strict=True)]
    if not patterns:
        weights[1] *= 3
    scenery = Scenery(shared=45, nested=25, parts=pools[0] or pools[1], merged=False)

    def build(choices: Choices) -> Case:
        builder = Builder(choices, words, scenery, special)
        roots: list[Term] = []
        for step in range(1 + choices.below("", "steps", steps)):
            scope = f"step{step}"
            if step and choices.weighted(scope, "kept", (0, 1)) == 0:
                continue  # Only shrinking comes here, to drop a step and keep the later ones.
            pool = pools[choices.weighted(scope, "pool", weights)] or pools[2]
            builder.allow_retries()
            # Nodes that are nearly or wholly alike tempt a pass to merge them.
            again = bool(roots) and choices.chance(scope, "again", 15)
            kind = type(roots[-1].value.op) if again else None
            pattern = any_use(kind) if kind else choices.pick(scope, "pattern", pool)
            with contextlib.suppress(Rejected):
                builder.echo = roots[-1].value.operands if again else ()
                roots.append(builder.place(pattern, scope))
        if not roots:
            raise Rejected("no op could be generated")
        used = {value for term in builder.terms for value in term.value.node.operands}
        ends = {term.value.node for term in roots}
        outputs = [
            term.value
            for k, term in enumerate(builder.terms)
            if term.array.dtype != object
            and not isinstance(term.value.op, Const | Input)
            and (
                (term.value.node in ends and term.value not in used)
                or choices.chance("", f"output{k}", 8)
            )
        ]
        if not outputs:
            raise Rejected("there is no output")
        return builder.finish(outputs, None, feeds)

    return build
