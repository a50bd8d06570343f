"""Matching. A pattern is prepared once, as a chain of closures over numbered slots.

Each step checks one thing and calls the next; a step with a choice (commuted operands, a starred
variable) calls it once for each. The last step is the caller's. A true result ends the search.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from ..errors import RuleError
from ..ir import Const, Node, Op, Value
from ..ir.attributes import identity
from .outcome import Never, Wait
from .pattern import Apply, Constrained, Exactly, Named, Pattern, Rest, Result, Variable, unwrap

Slots = list[Any]
Step = Callable[[Slots], Any]
# The first slots: the root's value, the nodes read so far, the caller's last step, and a list
# that collects the reasons for failure, or None.
ROOT, READ, FINISH, MISSES = range(4)


class Matcher:
    """A pattern with no `either` in it, ready to match."""

    def __init__(self, pattern: Pattern) -> None:
        root = unwrap(pattern)
        if not isinstance(root, Apply):
            raise RuleError(f"a pattern must start with an op, and {pattern} does not")
        self.pattern, self.root = pattern, root
        self.variables: dict[str, int] = {}
        self.inner: list[int] = []
        """The slots of the values that ops below the root matched."""
        self._nodes: dict[Apply, int] = {}
        self._width = MISSES + 1
        self._makers: list[Callable[[Step], Step]] = []
        constraints: list[tuple[Constrained, int]] = []
        self._visit(pattern, ROOT, constraints)
        # Constraints come last, so that a rule waits only on a match that is otherwise whole.
        for constrained, slot in sorted(constraints, key=lambda c: c[0].constraint != "exclusive"):
            self._constrain(constrained, slot)
        step: Step = lambda slots: slots[FINISH](slots)  # noqa: E731
        for make in reversed(self._makers):
            step = make(step)
        self._first, self._blank = step, [None] * (self._width - MISSES - 1)
        self.steps = len(self._makers)

    def search(
        self, value: Value, read: list[Node], finish: Step, misses: list[Any] | None = None
    ) -> Any:
        """Call `finish` on each match at `value` until it returns something true."""
        return self._first([value, read, finish, misses, *self._blank])

    def admits(self, kind: type[Op], operands: Sequence[type[Op]] | None) -> bool:
        """Whether a match is possible, given only the kinds of the root and of its operands."""
        if not issubclass(kind, self.root.kinds):
            return False
        if operands is None:
            return True
        wanted = [unwrap(operand) for operand in self.root.operands]
        if any(isinstance(operand, Rest) for operand in wanted):
            return all(any(_fits(w, k) for k in operands) for w in wanted if isinstance(w, Apply))
        orders = [operands, operands[::-1]] if kind.commutative else [operands]
        return len(wanted) == len(operands) and any(all(map(_fits, wanted, o)) for o in orders)

    def _check(self, test: Callable[[Slots], Any], why: Callable[[Slots], str | Wait]) -> None:
        progress = len(self._makers)

        def make(following: Step) -> Step:
            def step(slots: Slots) -> Any:
                if test(slots):
                    return following(slots)
                if slots[MISSES] is not None:
                    miss = why(slots)
                    slots[MISSES].append(Never(miss, progress) if isinstance(miss, str) else miss)
                return None

            return step

        self._makers.append(make)

    def _slot(self) -> int:
        self._width += 1
        return self._width - 1

    def _bind(self, variable: Variable, slot: int) -> None:
        first = self.variables.setdefault(variable.name, slot)
        if first != slot:
            self._check(
                lambda s: s[first] is s[slot] or identity(s[first]) == identity(s[slot]),
                lambda s: f"{variable} would be both {s[first]} and {s[slot]}",
            )

    def _visit(self, pattern: Pattern, slot: int, later: list[Any], index: int = 0) -> None:
        if isinstance(pattern, Variable | Rest):
            self._bind(pattern.variable if isinstance(pattern, Rest) else pattern, slot)
        elif isinstance(pattern, Exactly):
            self._check(lambda s: pattern.matches(s[slot]), lambda s: _not(pattern, s[slot]))
        elif isinstance(pattern, Apply):
            self._visit_node(pattern, slot, later, index)
        else:
            assert isinstance(pattern, Named | Constrained | Result)
            index = pattern.index if isinstance(pattern, Result) else index
            self._visit(pattern.inner, slot, later, index)
            if isinstance(pattern, Named):
                self._bind(pattern.variable, slot)
            elif isinstance(pattern, Constrained):
                later.append((pattern, slot))

    def _visit_node(self, pattern: Apply, slot: int, later: list[Any], index: int) -> None:
        first, kinds = self._nodes.setdefault(pattern, slot), pattern.kinds
        if first != slot:
            self._check(
                lambda s: s[slot].node is s[first].node and s[slot].index == index,
                lambda s: f"{pattern} would be both {s[first]} and {s[slot]}",
            )
            return
        if slot != ROOT:
            self.inner.append(slot)
            self._check(
                lambda s: isinstance(s[slot].node.op, kinds) and s[slot].index == index,
                lambda s: _not(pattern, s[slot]),
            )
        for name, wanted in pattern.attributes.items():
            self._visit_attribute(name, wanted, slot)
        start = self._width
        self._width += len(pattern.operands)
        self._makers.append(partial(_spread, pattern, slot, start))
        for position, operand in enumerate(pattern.operands):
            self._visit(operand, start + position, later)

    def _visit_attribute(self, name: str, wanted: Any, slot: int) -> None:
        if not isinstance(wanted, Variable):
            self._check(
                lambda s: identity(getattr(s[slot].op, name)) == identity(wanted),
                lambda s: f"{name} of {s[slot].node} is {getattr(s[slot].op, name)}, not {wanted}",
            )
            return
        target = self._slot()

        def make(following: Step) -> Step:
            def step(slots: Slots) -> Any:
                slots[target] = getattr(slots[slot].node.op, name)
                return following(slots)

            return step

        self._makers.append(make)
        self._bind(wanted, target)

    def _constrain(self, pattern: Constrained, slot: int) -> None:
        def outsider(slots: Slots) -> Node | None:
            slots[READ].append(slots[slot].node)
            inside = [slots[k].node for k in self._nodes.values()]
            return next((user for user, _ in slots[slot]._uses if user not in inside), None)

        if pattern.constraint == "exclusive":
            self._check(
                lambda s: outsider(s) is None,
                lambda s: f"{pattern.inner} is also used by {outsider(s)}",
            )
        elif pattern.constraint == "constant":
            self._check(lambda s: s[slot].constant, lambda s: Wait("", s[slot], "value"))
        else:
            self._check(lambda s: s[slot].ranked, lambda s: Wait("", s[slot], "rank"))


def _fits(pattern: Pattern, kind: type[Op]) -> bool:
    return not isinstance(pattern, Apply) or issubclass(kind, pattern.kinds)


def _not(pattern: Pattern, value: Value) -> str:
    found = value.op.value if isinstance(value.op, Const) else value
    return f"expected {pattern}, found {found}"


def _spread(pattern: Apply, slot: int, start: int, following: Step) -> Step:
    """The step that puts a node's operands into the slots from `start`, in each way that fits."""
    count = len(pattern.operands)
    stars = [k for k, operand in enumerate(pattern.operands) if isinstance(operand, Rest)]

    def step(slots: Slots) -> Any:
        node = slots[slot].node
        if slot != ROOT:
            slots[READ].append(node)
        operands = node._operands
        if stars:
            ways: Any = _splits(pattern, stars, tuple(operands))
        elif len(operands) != count:
            ways = ()
        elif node.op.commutative and operands[0] is not operands[1]:
            ways = (operands, operands[::-1])
        else:
            ways = (operands,)
        for way in ways:
            slots[start : start + count] = way
            if found := following(slots):
                return found
        if slots[MISSES] == []:
            slots[MISSES].append(Never(f"the operands of {node} do not fit {pattern}"))
        return None

    return step


def _splits(pattern: Apply, stars: list[int], operands: tuple[Value, ...]) -> Iterator[list[Any]]:
    """The ways to share `operands` among a pattern's, of which those at `stars` take any number."""
    spare = len(operands) - len(pattern.operands) + len(stars)
    first, last = stars[0], stars[-1]
    if spare >= 0 and first == last:
        yield [*operands[:first], operands[first : first + spare], *operands[first + spare :]]
        return
    anchor = unwrap(pattern.operands[min(first + 1, last)])
    end = len(operands) - (len(pattern.operands) - last - 1)
    for cut in range(first, first + spare + 1):
        resume = cut + last - first - 1
        # Checked before slicing, or an op with thousands of operands would cost their square.
        if resume == cut or _fits(anchor, type(operands[cut].node.op)):
            before, after = operands[first:cut], operands[resume:end]
            yield [*operands[:first], before, *operands[cut:resume], after, *operands[end:]]
