"""Near misses: a case with one value replaced by something much like it.

A rule that looks beyond its pattern shows its faults on the graphs that it should just decline.
Those are as hard to hit by chance as the ones that it accepts, but they lie next to them.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ... import ops
from ...ir import Array, Const, Input, Node, Op, Value
from ...ir.draw import Need
from ...ir.dtype import FLOATS, INT64
from ...ir.editor import upstream
from ...ir.op import is_built_in
from .builder import Builder, any_use
from .case import GENERATION_FAULTS, Term
from .choices import Rejected, Tape
from .leaves import NUDGES
from .vocabulary import concrete

Make: TypeAlias = Callable[[], Term]
_SCOPE = "edit"
_ON, _WHICH = (_SCOPE, "on"), (_SCOPE, "which")
_FEW = 3
_ENTRIES = 8


class Edit(NamedTuple):
    value: Value
    user: Node | None
    """The one node that gets the replacement. None is for all."""
    make: Make


class Edits:
    """The edits to `ends` and to what they are computed from."""

    def __init__(self, builder: Builder, ends: Sequence[Value]) -> None:
        self._builder, self._choices = builder, builder.choices
        self._terms = {term.value: term for term in builder.terms}
        # Noted now, since a trial rewrites the graph before the search lists its edits.
        self._operands = {node: node.operands for node in upstream([v.node for v in ends])}

    def _all(self) -> Iterator[Edit]:
        nodes = list(self._operands)
        for place, node in enumerate(nodes):
            for value in node.results:
                term = self._terms[value]
                users: list[Any] = [user for user in nodes if value in self._operands[user]]
                makes = [*self._variants(term)]
                if users and node not in self._builder.matched:  # Or the pattern would not match.
                    makes += self._stand_ins(term, nodes[:place])
                for user in [None, *users[:_FEW]] if users[1:] else [None]:
                    yield from (Edit(value, user, make) for make in makes)

    def near(self, nodes: Collection[Node]) -> list[Tape]:
        """The choices for each edit to one of `nodes`, or to an operand of one."""
        close = {*nodes, *(value.node for node in nodes for value in self._operands.get(node, ()))}
        places = [k for k, edit in enumerate(self._all()) if edit.value.node in close]
        return [] if self._choices.made[_ON] else [{_ON: 1, _WHICH: k} for k in places]

    def applied(self, values: Sequence[Value], percent: int) -> dict[Value, Value]:
        """What `values`, and all before them, are after the edit that is made in so many cases."""
        nodes, terms = upstream([value.node for value in values]), dict(self._terms)
        if self._choices.chance(*_ON, percent) and (edits := list(self._all())):
            old, user, make = self._choices.pick(*_WHICH, edits)
            try:
                new = make()
                for node in nodes:
                    swap = {old: new} if user in (None, node) else {}
                    operands = [swap.get(value, terms[value]) for value in node.operands]
                    if tuple(term.value for term in operands) != tuple(node.operands):
                        results = self._builder.node(node.op, operands)
                        terms.update(zip(node.results, results, strict=True))
            except GENERATION_FAULTS as error:
                raise Rejected("a near miss is invalid") from error
            terms |= {old: new} if user is None else {}
        return {value: terms[value].value for node in nodes for value in node.results}

    def _stand_ins(self, term: Term, earlier: Sequence[Node]) -> Iterator[Make]:
        """Other values for the place of `term`: its operands, its likes, and new ones."""
        array = term.array
        others = [self._terms[value] for node in earlier[::-1] for value in node.results]
        others = [other for other in others if other.array.dtype == array.dtype]
        own = [other for other in others if other.value in self._operands[term.value.node]]
        alike = [t for t in others if t.array.shape == array.shape and t not in own]
        for other in own[:_FEW] + alike[:_FEW]:
            yield partial(self._terms.__getitem__, other.value)
        yield partial(self._like, term)
        yield partial(self._further, [term], self._builder.vocabulary.kinds)
        yield partial(self._with, ops.Add(), term, np.ones((), array.dtype))
        yield partial(self._with, ops.Reshape(), term, np.array([1, *array.shape], INT64))

    def _variants(self, term: Term) -> Iterator[Make]:
        """What the node of `term` would give if it were a little different."""
        node, op = term.value.node, term.value.op
        if isinstance(op, Const):
            yield from self._constants(term.array)
        if isinstance(op, Const | Input) and term.array.dtype != INT64:
            yield from (partial(self._resized, term, s) for s in _shapes_near(term.array.shape))
        if isinstance(op, Const | Input) or node.results[1:]:
            return
        operands = [self._terms[value] for value in self._operands[node]]
        if operands[1:] and not op.commutative:
            yield partial(self._apply, op, [operands[1], operands[0], *operands[2:]])
        for k in range(min(len(operands), _FEW)):
            yield partial(self._rewired, op, operands, k)
        # The meaning of a user's op may not refuse the attributes that are invalid.
        if is_built_in(type(op)):
            for name, old in op.attributes.items():
                for new in list(_neighbours(old))[: 2 * _ENTRIES]:
                    yield partial(self._remade, type(op), op, operands, {name: new})
            yield partial(self._sibling, op, operands)
        yield partial(self._further, operands, [type(op)])

    def _constants(self, array: Array) -> Iterator[Make]:
        leaves = self._builder.leaves
        arrays: list[Any] = [np.zeros_like(array), np.ones_like(array)]
        if array.dtype in FLOATS:
            arrays += [-array]
            yield partial(self._nudged, array)
        elif array.dtype.kind == "i":
            cells = np.eye(min(array.size, _ENTRIES), array.size, dtype=array.dtype)
            arrays += [
                np.add(array, n * row.reshape(array.shape)) for row in cells for n in (1, -1)
            ]
        for other in arrays:
            if other.tobytes() != array.tobytes():
                yield partial(leaves.literal, np.asarray(other))
        yield partial(
            leaves.make, Need(dtypes=(array.dtype,), shape=array.shape), _SCOPE, "c", True
        )
        yield partial(leaves.fed, array, Need(values=array), _SCOPE, "c")

    def _resized(self, term: Term, shape: tuple[int, ...]) -> Term:
        leaves, array = self._builder.leaves, np.resize(term.array, shape)
        return (
            leaves.literal(array) if term.value.constant else leaves.fed(array, Need(), _SCOPE, "x")
        )

    def _nudged(self, array: Array) -> Term:
        factor = 1 + self._choices.pick(_SCOPE, "by", NUDGES)
        with np.errstate(all="ignore"):
            return self._builder.leaves.literal(np.asarray(array * factor, array.dtype))

    def _like(self, term: Term) -> Term:
        """A new leaf. Integers are parameters, most likely, so they keep their values."""
        array = term.array
        values = array if array.dtype.kind == "i" else None
        need = Need(dtypes=(array.dtype,), shape=array.shape, values=values)
        return self._builder.leaves.make(need, _SCOPE, "other", False)

    def _rewired(self, op: Op, operands: list[Term], k: int) -> Term:
        return self._apply(op, [*operands[:k], self._like(operands[k]), *operands[k + 1 :]])

    def _sibling(self, op: Op, operands: list[Term]) -> Term:
        family: Any = type(op).__base__
        kinds = [kind for kind in concrete([family]) if kind._fields.keys() == op._fields.keys()]
        return self._remade(self._choices.pick(_SCOPE, "sibling", kinds), op, operands, {})

    def _remade(self, kind: Any, op: Op, operands: list[Term], changes: dict[str, Any]) -> Term:
        return self._apply(kind(**{**op.attributes, **changes}), operands)

    def _further(self, operands: Sequence[Term], kinds: Sequence[Any]) -> Term:
        """A new use of one of `kinds`, on `operands` where they fit."""
        self._builder.echo = [term.value for term in operands]
        return self._builder.place(any_use(self._choices.pick(_SCOPE, "kind", kinds)), _SCOPE)

    def _with(self, op: Op, term: Term, constant: Array) -> Term:
        return self._apply(op, [term, self._builder.leaves.literal(constant)])

    def _apply(self, op: Op, operands: Sequence[Term]) -> Term:
        return self._builder.node(op, operands)[0]


def _shapes_near(shape: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    """`shape` with one axis more or less, or one that broadcasts in another way."""
    for axis, size in enumerate(shape):
        yield (*shape[:axis], 2 if size == 1 else 1, *shape[axis + 1 :])
    yield from ((1, *shape), (2, *shape), (*shape, 1))
    yield from (shape[1:], shape[:-1]) if shape else ()


def _neighbours(attribute: Any) -> Iterator[Any]:
    """`attribute` with one number in it off by one."""
    if type(attribute) is tuple:
        for k, entry in enumerate(attribute):
            yield from ((*attribute[:k], new, *attribute[k + 1 :]) for new in _neighbours(entry))
    elif type(attribute) is bool:
        yield not attribute
    elif type(attribute) is int:
        yield from (attribute + 1, attribute - 1)
