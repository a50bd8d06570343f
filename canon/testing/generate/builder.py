"""Builds valid graphs from patterns, forward from the leaves, with real arrays alongside."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, TypeVar

import attrs
import numpy as np

from ...ir import Array, Const, Graph, Node, Op, Value
from ...ir.draw import Need
from ...ir.editor import upstream
from ...ir.equality import node_key
from ...rewrite.pattern.terms import (
    Apply,
    Constrained,
    Either,
    Exactly,
    Named,
    Pattern,
    Rest,
    Result,
    Together,
    Variable,
    walk,
)
from .._program import foreseen_size, run_node, undefined
from . import labels
from .case import GENERATION_FAULTS, Case, Recipe, Term
from .choices import Choices, Rejected, setting
from .contents import converted, meets
from .draw import Model, OpDraw
from .feeds import Inputs, further_feeds
from .labels import CASE, Leaf
from .leaves import Leaves
from .refill import Refills
from .vocabulary import Vocabulary, concrete

T = TypeVar("T")
ANY = Need()
_MAX_PARAMETER = 64
_TRIES = 4
_MAX_RETRIES = 8
_MAX_LEVEL = 7


@attrs.frozen
class Context:
    """What the leaves of a pattern can be, other than new inputs and constants."""

    shared: int = 7
    """The percentage of leaves that are values made before, where there is one that fits."""
    nested: int = 10
    """The percentage that are results of further ops."""
    parts: tuple[Pattern, ...] = ()
    """The patterns for those."""
    merged: bool = True
    """Whether equal nodes are one, as they are when the manager tries a rule."""
    pending: bool = False
    """Whether a leaf may be a value that inference has not reached."""


class Builder:
    """Makes one case. Its state is in lists and dicts that only grow, so a try can be undone."""

    def __init__(
        self, choices: Choices, vocabulary: Vocabulary, context: Context, special: bool = True
    ) -> None:
        self.choices, self.vocabulary, self.context = choices, vocabulary, context
        self.special = special
        """Whether NaN, infinities and extremes may occur."""
        self.terms: list[Term] = []
        self.axes: list[tuple[int, ...]] = []
        self.permutations: list[tuple[int, ...]] = []
        self.bound: dict[Any, Any] = {}
        """What each variable (by name) and each op of the pattern at hand has become."""
        self.other_roots: Sequence[Term] = ()
        """Those after the first, of the last pattern with several."""
        self.matched: dict[Node, None] = {}
        self.echo: Sequence[Value] = ()
        """Values that leaves should be, in turn, where they fit."""
        self.peer: Term | None = None
        """What the operand at hand may resemble: its neighbour, or its counterpart in a model."""
        self._model: Node | None = None
        self._inputs: dict[str, tuple[Term, Need]] = {}
        self._nodes: dict[object, tuple[Term, ...]] = {}
        self._recipes: dict[Node, Recipe] = {}
        self._placed: list[tuple[Term, str]] = []
        self._places: dict[Pattern, str] = {}
        self._prefix, self._level, self._retries = "", 0, 0
        self.leaves = Leaves(self)
        self.shapes = self.leaves.shapes

    def place(self, pattern: Pattern, prefix: str, need: Need = ANY, wish: Need = ANY) -> Term:
        """An instance of `pattern`, with variables of its own."""
        outer = self.bound, self._places, self._prefix
        self.bound, self._places, self._prefix = {}, _places(pattern), prefix
        self._level += 1
        try:
            return self.expand(pattern, need, wish, prefix)
        finally:
            self.bound, self._places, self._prefix = outer
            self._level -= 1
            self.echo, self._model = (), None

    def allow_retries(self) -> None:
        self._retries = 0

    def attempt(self, build: Callable[[], T], tries: int = _TRIES) -> T:
        """Call `build` until it works, and leave no trace of the failures."""
        choices = self.choices
        lists: list[Any] = [self.terms, self.axes, self.permutations, self._placed]
        dicts: list[dict[Any, Any]] = [
            self.bound, self.matched, self._inputs, self._nodes, self._recipes, choices.made,
        ]  # fmt: skip
        marks, given = [len(state) for state in lists + dicts], choices.given
        try:
            while True:
                try:
                    return build()
                except Rejected:
                    for items, mark in zip(lists, marks, strict=False):
                        del items[mark:]
                    for table, mark in zip(dicts, marks[len(lists) :], strict=True):
                        while len(table) > mark:
                            table.popitem()
                    tries, self._retries = tries - 1, self._retries + 1
                    if not tries or not choices.source or self._retries > _MAX_RETRIES:
                        raise
                    # The arms stay, or the cases would drift to those that are easy to build.
                    choices.given = {
                        key: n for key, n in given.items() if key[0] == CASE or key[1] == labels.ARM
                    }
        finally:
            choices.given = given

    def expand(self, pattern: Pattern | None, need: Need, wish: Need, scope: str) -> Term:
        """A value that matches `pattern`, meets `need`, and is like `wish` if it can be."""
        names, index, constant = [], 0, False
        while isinstance(pattern, Named | Constrained | Result | Either):
            if isinstance(pattern, Either):
                pattern = self.choices.pick(self._scope(pattern), labels.ARM, pattern.options)
                continue
            names += [pattern.variable.name] if isinstance(pattern, Named) else []
            index = pattern.index if isinstance(pattern, Result) else index
            constant |= isinstance(pattern, Constrained) and pattern.constraint == "constant"
            pattern = pattern.inner
        if isinstance(pattern, Together):
            first, *self.other_roots = [self.expand(p, need, wish, scope) for p in pattern.operands]
            return first
        if isinstance(pattern, Variable):
            names.append(pattern.name)
            scope = self._scope(pattern)
        known = [self.bound[name] for name in names if name in self.bound]
        if known:
            term = self.accepted(known[0], need)
        elif isinstance(pattern, Apply):
            term = self._result(pattern, index, need, wish)
        elif isinstance(pattern, Exactly):
            dtype = self.leaves.dtype(self.leaves.narrowed(need, wish, scope).dtypes, scope)
            array = converted(pattern.values.ravel().tolist(), dtype).reshape(pattern.values.shape)
            term = self.accepted(self.leaves.literal(array), need)
        else:
            term = self._leaf(need, wish, scope, names[-1] if names else "x", constant)
        for name in names:
            self.bound.setdefault(name, term)
        return term

    def accepted(self, term: Term, need: Need) -> Term:
        """`term`, if it can be the operand that `need` describes."""
        array = term.array
        if need is ANY:  # A root may be a list, or of any rank.
            return term
        if need.values is None:
            fine = meets(array, need)
        elif array.dtype.kind != need.values.dtype.kind or array.ndim > need.values.ndim + 1:
            fine = False
        else:
            # The pattern has its own idea of this parameter. Evaluation will tell if it is valid.
            fine = np.array_equal(array, need.values) or _is_modest(array)
        if not fine:
            raise Rejected("an operand in the pattern does not suit its op")
        return term

    def depth(self, pattern: Pattern) -> int:
        return _depth(pattern)

    def _scope(self, pattern: Pattern) -> str:
        return f"{self._prefix}:{self._places[pattern]}"

    def _result(self, pattern: Apply, index: int, need: Need, wish: Need) -> Term:
        def pick(results: Sequence[Term]) -> Term:
            if index >= len(results):
                raise Rejected(f"{pattern} has too few results")
            return self.accepted(results[index], need)

        if pattern in self.bound:
            return pick(self.bound[pattern])
        scope = self._scope(pattern)
        return self.attempt(
            lambda: pick(self._apply(pattern, self.leaves.narrowed(need, wish, scope), scope))
        )

    def _apply(self, pattern: Apply, goal: Need, scope: str) -> Sequence[Term]:
        kind = self.choices.pick(scope, labels.KIND, _kinds(pattern))
        if kind is Const:
            results: Sequence[Term] = [self.leaves.make(goal, scope, "", True)]
            self._bind(pattern, results[0].value.op)
            self._placed.append((results[0], scope))
        else:
            draw = OpDraw(self, pattern, scope, goal, self._next_model())
            try:
                drawn = draw.generate(kind)
                pinned = draw.pinned()
                op = drawn._make({**drawn.attributes, **pinned}) if pinned else drawn
                order = list(range(len(draw.operands)))
                if op.commutative and self.choices.chance(scope, "commute", 50):
                    order.reverse()
                operands = [draw.operands[k] for k in order]
                results = self.node(op, operands)
            except Rejected:
                raise
            except GENERATION_FAULTS as error:
                raise Rejected(f"{kind.name} was generated invalid: {error}") from error
            requests = [(order[k], need, array) for k, need, array in draw.requests]
            self._recipes.setdefault(results[0].value.node, Recipe(drawn, draw.numbers, requests))
            self._bind(pattern, op)
            for part, length in zip(pattern.operands, draw.lengths(len(operands)), strict=True):
                if isinstance(part, Rest):
                    self.bound.setdefault(part.variable.name, operands[:length])
                operands = operands[length:]
        if self._level == 1:
            self.matched[results[0].value.node] = None
        self.bound[pattern] = results
        return results

    def _next_model(self) -> Model | None:
        """The node that the next one should resemble. It serves once."""
        node, self._model = self._model, None
        if node is None:
            return None
        recipe, terms = self._recipes[node], {term.value: term for term in self.terms}
        return Model(recipe.numbers, [terms[node.operands[k]] for k, _, _ in recipe.requests])

    def _bind(self, pattern: Apply, op: Op) -> None:
        for name, wanted in pattern.attributes.items():
            if isinstance(wanted, Variable):
                self.bound.setdefault(wanted.name, getattr(op, name))

    def constant(self, op: Const) -> Term:
        key = node_key(op, [])
        if key in self._nodes and self.context.merged:
            return self._nodes[key][0]
        if op.value.array.size > self.shapes.limit:
            raise Rejected("a tensor is too large")
        term = Term(Node(op).results[0], op.value.array)
        self._nodes.setdefault(key, (term,))
        self.terms.append(term)
        return term

    def node(self, op: Op, operands: Sequence[Term]) -> tuple[Term, ...]:
        values = [term.value for term in operands]
        key = node_key(op, values)
        if key in self._nodes and op.pure and self.context.merged:
            return self._nodes[key]
        node = Node(op, values, None if op.pure else f"random{len(self.terms)}")
        arrays = [term.array for term in operands]
        if foreseen_size(node, arrays) > self.shapes.limit:
            raise Rejected("a tensor is too large")
        if undefined(op, arrays) is not None:
            raise Rejected(f"the result of {op.name} is undefined")
        results = run_node(node, arrays)
        if not results or any(array.size > self.shapes.limit for array in results):
            raise Rejected("a tensor is too large")
        terms = tuple(map(Term, node.results, results))
        self._nodes.setdefault(key, terms)
        self.terms += terms
        return terms

    def _leaf(self, need: Need, wish: Need, scope: str, name: str, constant: bool) -> Term:
        term, peer = self._echoed(need, scope) if self.echo else None, self.peer
        if term is None:
            context, free = self.context, need.values is None and not constant
            # The results of one node tend to be used together.
            siblings = bool(self.terms) and len(self.terms[-1].value.node.results) > 1
            shared = max(context.shared, 80 * siblings, 20 * (need.values is not None))
            nested = context.nested // self._level**2 if context.parts else 0
            alike = free and peer is not None and peer.value.node in self._recipes
            weights = (max(100 - shared - nested, 5), shared, nested, 3, 25 * alike)
            leaf = self.choices.among(scope, Leaf, weights)
            if leaf is Leaf.SHARED:
                term = self._shared(self.terms[::-1], need, scope, constant)
            elif leaf is Leaf.PREVIOUS:
                term = self._shared([t for t, _ in self._placed[-1:]], need, scope, constant)
            elif leaf is not Leaf.NEW and self._level < _MAX_LEVEL and free:
                model = peer if leaf is Leaf.ALIKE and alike else None
                try:
                    term = self.attempt(lambda: self._nested(need, wish, scope, model), 1)
                except Rejected:
                    self.choices.made.update(setting(scope, Leaf.NEW))
        if term is None:
            goal = self.leaves.narrowed(need, wish, scope)
            term = self.accepted(self.leaves.make(goal, scope, name, constant), need)
        self._placed.append((term, scope))
        return term

    def offer_pieces(self, scope: str) -> int:
        """At times, make all the results of one node the next leaves, and say how many they are."""
        parts = [part for part in self.context.parts if _has_several_results(part)]
        if not parts or self._level > 2 or not self.choices.chance(scope, "pieces", 30):
            return 0
        node = self.place(self.choices.pick(scope, "cut", parts), f"{scope}/cut").value.node
        pieces = list(node.results)
        picks = [self.choices.below(scope, f"piece{n}", n) for n in range(len(pieces), 0, -1)]
        self.echo = [pieces.pop(pick) for pick in picks]
        return len(picks)

    def _echoed(self, need: Need, scope: str) -> Term | None:
        value, *self.echo = self.echo
        if self.choices.chance(scope, "differ", 15):
            return None
        return self._shared([t for t in self.terms if t.value is value], need, scope, False)

    def _shared(self, terms: Sequence[Term], need: Need, scope: str, constant: bool) -> Term | None:
        fitting = [
            term
            for term in terms
            if meets(term.array, need)
            and not (term.value.pending and self.context.merged)  # A rule would only wait.
            and (term.value.constant or not constant)
            and (need.values is None or np.array_equal(term.array, need.values))
        ]
        # The latest are the likeliest, so that graphs grow deep.
        weights = [4, 2, *[1] * len(fitting)][: len(fitting)]
        placed = {term.value for term, _ in self._placed}
        for k, term in enumerate(fitting):
            if term.value.node.results[1:] and term.value not in placed:
                weights[k] = 20
        return fitting[self.choices.weighted(scope, "shared", weights)] if fitting else None

    def _nested(self, need: Need, wish: Need, scope: str, like: Term | None) -> Term:
        """The result of a further op: one of the context's, or one much `like` another."""
        if like is not None:
            kind: Any = type(like.value.op)
            pattern: Pattern = any_use(kind)
        elif self.context.parts:
            pattern = self.choices.pick(scope, labels.PART, self.context.parts)
        else:
            raise Rejected
        self._model = like.value.node if like else None
        term = self.place(pattern, scope, need, wish)
        count = len(term.value.node.results)
        if count > 1:
            siblings = [t for t in self.terms if t.value.node is term.value.node]
            term = self.accepted(self.choices.pick(scope, "result", siblings), need)
        return term

    def unused(self, name: str) -> str:
        """A name like `name` that no input has."""
        numbered = (f"{name}{k or ''}" for k in range(len(self._inputs) + 1))
        return next(candidate for candidate in numbered if candidate not in self._inputs)

    def add_input(self, term: Term, need: Need) -> Term:
        self._inputs[term.value.node.name or ""] = term, need
        self.terms.append(term)
        return term

    def finish(
        self,
        outputs: Sequence[Value],
        root: Node | None = None,
        matched: Sequence[Node] = (),
        *,
        further: bool = False,
    ) -> Case:
        """The case whose graph has `outputs`. With `further`, it is run on other feeds too."""
        used = set(upstream([value.node for value in outputs]))
        inputs = {k: pair for k, pair in self._inputs.items() if pair[0].value.node in used}
        named = {f"out{k or ''}": value for k, value in enumerate(outputs)}
        ends = [term for term, _ in self._placed[:1]]
        ends += [term for term in self.terms if term.value.node is root][:1]
        case = Case(
            Graph([term.value for term, _ in inputs.values()], named),
            [{name: term.array for name, (term, _) in inputs.items()}],
            self._recipes,
            root,
            matched,
            leaves=[(term.value, scope) for term, scope in self._placed],
            arrays={term.value: term.array for term in self.terms},
            dtypes=tuple([term.array.dtype for term in ends]) if root else (),
        )
        if further:
            case.further_feeds = partial(self._further_feeds, inputs)
            case.refilled = Refills(self, inputs, case)
        return case

    def _further_feeds(self, inputs: Inputs) -> Iterator[Mapping[str, Array]]:
        few = self.choices.chance(CASE, labels.FEW_FEEDS, 0) or self.shapes.unit
        return further_feeds(
            self, inputs, "set", alike=1 if few else 3, resized=1 if self.shapes.unit else 2
        )


def _is_modest(parameter: Array) -> bool:
    """Whether it could not ask for a huge tensor, even as a shape."""
    sizes = np.maximum(np.abs(parameter.astype(float)), 1)
    return bool(sizes.max(initial=0) <= _MAX_PARAMETER and np.log2(sizes).sum() <= 20)


def scope_of(part: Pattern, pattern: Pattern, prefix: str) -> str:
    """The scope of the choices for `part`, where `pattern` is placed with `prefix`."""
    return f"{prefix}:{_places(pattern)[part]}"


@lru_cache(4096)
def _depth(pattern: Pattern) -> int:
    return sum(isinstance(part, Apply) for part in _places(pattern))


@lru_cache(4096)
def _places(pattern: Pattern) -> dict[Pattern, str]:
    """A name for each part of `pattern`, to be the scope of its choices."""
    parts = enumerate(walk(pattern))
    return {part: part.name if isinstance(part, Variable) else str(k) for k, part in parts}


@lru_cache(4096)
def _kinds(pattern: Apply) -> tuple[type[Op], ...]:
    """The ops that can stand at `pattern`."""
    fixed = sum(not isinstance(part, Rest) for part in pattern.operands)
    starred = fixed < len(pattern.operands)

    def suits(kind: type[Op]) -> bool:
        count = len(kind.operand_names)
        return (fixed >= count or starred) and (fixed <= count or kind.variadic)

    kinds = tuple(filter(suits, concrete(pattern.kinds)))
    if not kinds:
        raise Rejected(f"no op can be generated for {pattern}")
    return kinds


def _has_several_results(pattern: Pattern) -> bool:
    kinds = pattern.kinds if isinstance(pattern, Apply) else ()
    return any(kind.result_count is not Op.result_count for kind in kinds)


@lru_cache(1024)
def any_use(kind: Any) -> Apply:
    """The pattern that every node of `kind` matches."""
    return Apply((kind,), (Rest(Variable("x")),), {})
