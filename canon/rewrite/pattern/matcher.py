"""Matching. A pattern is compiled once, to a generator of its matches.

`Exp(x) * y`, for a function of (x, y), becomes in essence

    def matches(v0, read, misses):
        for v1, v2 in orders(v0.node):
            if not isinstance(v1.node.op, Exp): continue
            read.append(v1.node)
            (v3,) = v1.node._operands
            yield (v3, v2), (v1.node,)

That is several times faster than walking the pattern at each node. No text of the user's goes
into the source: names, attributes and literals are all passed as objects.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from operator import attrgetter
from types import CodeType
from typing import Any

from ...errors import RuleError
from ...ir import Absent, Const, Node, Op, Value
from ...ir.attributes import identity
from ...ir.brief import describe
from ...ir.facts import ABSENT
from ...ir.op import NonScalar
from .outcome import Never, Wait
from .terms import Apply, Constrained, Exactly, Named, Pattern, Rest, Result, Variable, unwrap

Outline = Op | type[Op]
Matches = Callable[[Value, list[Node], list[Any] | None], Iterator[tuple[Any, Sequence[Node]]]]


class Matcher:
    """A pattern with no `either` in it, and the parameters of the function that it serves."""

    def __init__(self, pattern: Pattern, names: Sequence[str], defaults: Mapping[str, Any]) -> None:
        root = unwrap(pattern)
        assert isinstance(root, Apply)
        self.pattern, self.root, self.kinds = pattern, root, root.kinds
        self._names, self._defaults = names, defaults
        self._operands = [unwrap(operand) for operand in root.operands]
        self._starred = any(isinstance(operand, Rest) for operand in self._operands)

    @cached_property
    def matches(self) -> Matches:
        """From the root's first result, the function's arguments and the inner nodes of each match.

        The nodes whose operands or users it reads go into its second argument, and the reason for
        each failure into its third, unless that is None.
        """
        return Compiler().compile(self.pattern, self._names, self._defaults)

    def admits(self, root: Outline, operands: Sequence[Outline] | None) -> bool:
        """Whether a match is possible, given only the ops of the root and of its operands."""
        if not _fits(self.root, root):
            return False
        if operands is None:
            return True
        wanted = self._operands
        if self._starred:
            return all(
                any(_fits(w, k) for k in operands) for w in wanted if not isinstance(w, Rest)
            )
        orders = [operands, operands[::-1]] if root.commutative else [operands]
        return len(wanted) == len(operands) and any(all(map(_fits, wanted, o)) for o in orders)


class Compiler:
    """Writes the source of a `matches` function, a check or a loop at a time.

    In the source, v0 is the root's value, and v1, v2, ... are the values and attributes met on the
    way. c0, c1, ... are objects from outside. Each choice, such as the order of two commutative
    operands, opens a `for` loop, so a failed check goes on to the next choice with `continue`.
    """

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._depth = self._count = 0
        self._objects: dict[str, Any] = {"identity": identity, "orders": _orders, "ABSENT": ABSENT}
        self._variables: dict[str, str] = {"root": "v0", "op": "v0.node.op"}
        self._nodes: dict[Apply, str] = {}
        self._constraints: list[tuple[Constrained, str]] = []

    def compile(
        self, pattern: Pattern, names: Sequence[str], defaults: Mapping[str, Any]
    ) -> Matches:
        self._visit(pattern, "v0")
        # Constraints come last, so that a rule waits only on a match that is otherwise whole.
        # `exclusive` declines where the others wait, so it is the first of them.
        for constrained, v in sorted(
            self._constraints, key=lambda c: c[0].constraint != "exclusive"
        ):
            self._constrain(constrained, v)
        arguments = [
            f"*{self._variables[name[1:]]}"
            if name.startswith("*")
            else self._variables.get(name) or self._object(defaults[name])
            for name in names
        ]
        if any(kind._optional or kind is Absent for node in self._nodes for kind in node.kinds):
            # The root stands for its node, even if that leaves out its first result.
            each = self._object(_or_none)
            arguments = [
                argument if name == "root" else f"*map({each}, {as_tuple([argument])})"
                for name, argument in zip(names, arguments, strict=True)
            ]
        inner = [f"{v}.node" for v in self._nodes.values() if v != "v0"]
        self._emit(f"yield {as_tuple(arguments)}, {self._matched(inner)}")
        try:
            exec(_compiled("def matches(v0, read, misses):", *self._lines), self._objects)
        except SyntaxError:  # Python's limit on nested loops.
            raise RuleError("a pattern can have at most 20 commutative or variadic ops") from None
        matches: Matches = self._objects["matches"]
        return matches

    def _matched(self, inner: Sequence[str]) -> str:
        """The expression for the nodes of a match."""
        return as_tuple(inner)

    def _emit(self, line: str) -> None:
        self._lines.append(" " * (self._depth + 1) + line)

    def _object(self, value: Any) -> str:
        """The name by which the source refers to `value`."""
        self._objects[name := f"c{len(self._objects)}"] = value
        return name

    def _fresh(self) -> str:
        self._count += 1
        return f"v{self._count}"

    def _check(self, test: str, why: Callable[..., str | Wait], *about: str) -> None:
        """Go on only if `test` holds; if not, `why` is asked with the expressions `about`."""
        progress = len(self._lines)

        def miss(*values: Any) -> Never | Wait:
            reason = why(*values)
            return Never(reason, progress) if isinstance(reason, str) else reason

        note = f"misses is None or misses.append({self._object(miss)}{as_tuple(about)})"
        self._emit(f"if not ({test}): {note}; {'continue' if self._depth else 'return'}")

    def _bind(self, variable: Variable, v: str) -> None:
        """Let `variable` stand for the local `v`; if it stands for another, they must be equal."""
        first = self._variables.setdefault(variable.name, v)
        if first != v:
            test = f"{first} is {v} or identity({first}) == identity({v})"
            self._check(test, partial(_both, variable), first, v)

    def _visit(self, pattern: Pattern, v: str, index: int = 0) -> None:
        """Emit the checks that the local `v` matches `pattern`, as result `index` of its node."""
        if isinstance(pattern, Variable | Rest):
            self._bind(pattern.variable if isinstance(pattern, Rest) else pattern, v)
        elif isinstance(pattern, Exactly):
            self._check(f"{self._object(pattern.matches)}({v})", lambda a: _not(pattern, a), v)
        elif isinstance(pattern, Apply):
            self._visit_node(pattern, v, int(index))
        else:
            assert isinstance(pattern, Named | Constrained | Result)
            self._visit(pattern.inner, v, pattern.index if isinstance(pattern, Result) else index)
            if isinstance(pattern, Named):
                self._bind(pattern.variable, v)
            elif isinstance(pattern, Constrained):
                self._constraints.append((pattern, v))

    def _visit_node(self, pattern: Apply, v: str, index: int) -> None:
        first = self._nodes.setdefault(pattern, v)
        if first != v:
            test = f"{v}.node is {first}.node and {v}.index == {index}"
            self._check(test, partial(_both, pattern), first, v)
            return
        if v != "v0":
            test = (
                f"isinstance({v}.node.op, {self._object(pattern.kinds)}) and {v}.index == {index}"
            )
            self._check(test, lambda a: _not(pattern, a), v)
        for name, wanted in pattern.attributes.items():
            self._visit_attribute(name, wanted, v)
        if v != "v0":
            self._emit(f"read.append({v}.node)")
        operands = [self._fresh() for _ in pattern.operands]
        self._spread(pattern, v, as_tuple(operands))
        for operand, name in zip(pattern.operands, operands, strict=True):
            self._visit(operand, name)

    def _visit_attribute(self, name: str, wanted: Any, v: str) -> None:
        self._emit(f"{(found := self._fresh())} = {self._object(attrgetter(name))}({v}.node.op)")
        if isinstance(wanted, Variable):
            self._bind(wanted, found)
        else:
            test = f"identity({found}) == {self._object(identity(wanted))}"
            self._check(test, lambda a, b: f"{name} of {a.node} is {b}, not {wanted}", v, found)

    def _spread(self, pattern: Apply, v: str, targets: str) -> None:
        """Put a node's operands into `targets`, in each way that fits."""
        stars = [k for k, operand in enumerate(pattern.operands) if isinstance(operand, Rest)]
        fixed = len(pattern.operands) - len(stars)
        test = f"len({v}.node._operands) {'>=' if stars else '=='} {fixed}"
        self._check(test, lambda a: f"the operands of {a.node} do not fit {pattern}", v)
        if stars:
            given = f"{self._object(pattern)}, {stars}, {v}.node, misses"
            self._emit(f"for {targets} in {self._object(_splits)}({given}):")
        elif len(pattern.operands) == 2 and any(k.commutative or k.abstract for k in pattern.kinds):
            self._emit(f"for {targets} in orders({v}.node):")
        else:
            self._emit(f"{targets} = {v}.node._operands")
            return
        self._depth += 1

    def _constrain(self, pattern: Constrained, v: str) -> None:
        if pattern.constraint == "exclusive":
            self._emit(f"read.append({v}.node)")
            inside = as_tuple([f"{value}.node" for value in self._nodes.values()])
            self._emit(f"{(user := self._fresh())} = {self._object(_outsider)}({v}, {inside})")
            self._check(f"{user} is None", lambda a: f"{pattern.inner} is also used by {a}", user)
            return
        self._check(f"{v}.facts is not ABSENT", lambda: f"{pattern.inner} is absent")
        if pattern.constraint == "constant":
            self._check(f"{v}.constant", lambda a: Wait("", a, "value"), v)
        else:
            self._check(f"{v}.ranked", lambda a: Wait("", a, "rank"), v)


@lru_cache(1024)
def _compiled(*lines: str) -> CodeType:
    """Patterns of one shape differ only in their objects, and so share their code."""
    return compile("\n".join(lines), "<string>", "exec")


def as_tuple(expressions: Sequence[str]) -> str:
    return f"({''.join(f'{expression}, ' for expression in expressions)})"


def _or_none(bound: Any) -> Any:
    """What a rule's function gets for a variable: None for an absent operand."""
    if type(bound) is tuple:
        return tuple(map(_or_none, bound))
    return None if type(bound) is Value and bound.facts is ABSENT else bound


def _fits(pattern: Pattern, op: Outline) -> bool:
    """Whether a node could match `pattern`, going by its op or its class alone."""
    if type(pattern) is Exactly:
        if isinstance(op, Const):
            return pattern.holds(op.value.array)
        return op is Const or (op is NonScalar and pattern.values.ndim > 0)
    if type(pattern) is not Apply:
        return True
    if isinstance(op, type):
        return issubclass(op, pattern.kinds)
    return isinstance(op, pattern.kinds) and all(
        type(wanted) is Variable or identity(getattr(op, name)) == identity(wanted)
        for name, wanted in pattern.attributes.items()
    )


def _not(pattern: Pattern, value: Value) -> str:
    return f"expected {pattern}, found {describe(value)}"


def _both(pattern: Pattern, first: object, second: object) -> str:
    return f"{pattern} would be both {describe(first)} and {describe(second)}"


def _outsider(value: Value, inside: tuple[Node, ...]) -> Node | None:
    """A user of `value` that is not among the nodes `inside` the match, if there is one."""
    for user, _ in value._uses:
        if user not in inside:
            return user
    return None


def _orders(node: Node) -> Sequence[tuple[Value, Value]]:
    a, b = node._operands
    return ((a, b), (b, a)) if node.op.commutative and a is not b else ((a, b),)


def _splits(
    pattern: Apply, stars: list[int], node: Node, misses: list[Any] | None
) -> Iterator[list[Any]]:
    """Each way to share the operands of `node` among those of `pattern`, as a list of shares.

    `stars` has the positions of the pattern's one or two starred variables. The share of a star is
    a tuple of any length, and that of any other operand is one value. For `Concat(*xs, y, *zs)` on
    (a, b), the ways are [(), a, (b,)] and [(a,), b, ()].
    """
    given = node.operands
    fixed = len(pattern.operands) - len(stars)
    spare = len(given) - fixed  # How many operands the stars take together.
    first, last = stars[0], stars[-1]
    if len(stars) == 1:
        for operands in _orders(node) if node.op.commutative and fixed else (given,):
            yield [*operands[:first], operands[first : first + spare], *operands[first + spare :]]
        return
    # The fixed operands between the stars slide along: they take given[start:stop].
    between, anchor = last - first - 1, unwrap(pattern.operands[first + 1])
    tail = len(given) - (len(pattern.operands) - last - 1)  # The fixed ones after the last star.
    for start in range(first, first + spare + 1):
        stop = start + between
        # Checked before slicing, or an op with thousands of operands would cost their square.
        if not between or not isinstance(anchor, Apply) or _fits(anchor, given[start].node.op):
            before, after = given[first:start], given[stop:tail]
            yield [*given[:first], before, *given[start:stop], after, *given[tail:]]
        elif misses is not None:
            misses.append(Never(_not(anchor, given[start])))
