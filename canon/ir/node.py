"""Nodes and their results.

A node belongs to no graph until it is attached to one, so building costs nothing to undo.
"""

from __future__ import annotations

import contextlib
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from contextvars import ContextVar
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import CanonError
from ..symbolic import Dim, Expr, symbol
from .arithmetic import Arithmetic
from .attributes import is_int_tuple
from .dtype import FLOATS, Array, Carried, DType, as_dtype
from .facts import ABSENT, PENDING, Facts, Unknown
from .op import Absent, Const, Input, Op
from .tensor import Tensor

if TYPE_CHECKING:
    from .graph import Graph

READS: ContextVar[list[Node] | None] = ContextVar("reads", default=None)
"""The nodes whose neighbours the running rule has looked at, so that it can sleep on them."""


class Node:
    """One application of an op. Nodes are hashed by identity."""

    __slots__ = (
        "_data",
        "_key",
        "_label",
        "_labels",
        "_merged",
        "_operands",
        "_queued",
        "_watchers",
        "graph",
        "name",
        "op",
        "results",
    )

    def __init__(
        self, op: Op, operands: Iterable[Value | None] = (), name: str | None = None
    ) -> None:
        self.op = op
        self.name = name
        """The source node that this one came from; for an Input or Output, its name."""
        self.graph: Graph | None = None
        given: list[Any] = list(operands)
        self._operands: list[Value] = _with_absent(op, given) if op._optional else given
        self._key: object = None
        """Its key in the editor's table of equal nodes or, while it is queued, what changed."""
        self._label: str | None = None
        self._labels: Counter[str] | None = None
        """How often its graph gave out each label. A removed node keeps this, to stay unique."""
        self._queued = False
        self._data: Any = None
        """Its attributes in networkx, once they have been asked for."""
        self._merged: Any = None
        """The names of the other source nodes that it came from, in nested tuples."""
        self._watchers: dict[Node, None] | None = None
        """The sleeping nodes whose rules looked at this one, and are woken when it changes."""
        facts, fresh = self._infer()
        if len(facts) == 1:
            self.results: tuple[Value, ...] = (Value(self, 0, facts[0]),)
        else:
            self.results = tuple([Value(self, index, f) for index, f in enumerate(facts)])
        if fresh:
            for result in self.results:
                result.facts = result._own(result.facts)

    def _infer(self) -> tuple[tuple[Facts, ...], bool]:
        op = self.op
        facts = []
        for operand in self._operands:  # Not a comprehension, which costs a call before 3.12.
            facts.append(operand.facts)
        if not facts and type(op) is Const:
            return (op.facts,), False
        try:
            # A nested graph can be rewritten in place, which refines what its owner infers.
            return (_infer.__wrapped__ if op.regions else _infer)(op, *facts)
        except CanonError as error:
            place = f"{self} " if self.name else f"{op.name} "
            raise CanonError(f"{place}on {', '.join(map(str, facts[:8]))}: {error}") from None

    @property
    def operands(self) -> tuple[Value, ...]:
        return tuple(self._operands)

    @property
    def origins(self) -> tuple[str, ...]:
        """The names of all the source nodes that this one came from."""
        names: dict[str, None] = {}
        seen: set[int] = set()
        # A tree of tuples, so that merging two histories takes constant time.
        stack = [self._merged, self.name]
        while stack:
            item = stack.pop()
            if isinstance(item, str):
                names[item] = None
            elif item is not None and id(item) not in seen:
                seen.add(id(item))
                stack += item[::-1]
        return tuple(names)

    @property
    def kind(self) -> str:
        """The op's name, also where the op is opaque."""
        return self.op._title

    def __repr__(self) -> str:
        """Unique within a graph, since networkx's writers know a node by its text alone.

        A rewrite gives several nodes one name. Those after the first to be printed get a number.
        """
        if self._label is not None:
            return self._label
        label = f"{self.name!r} ({self.kind})" if self.name else self.kind
        if self._labels is None:
            return label
        self._labels[label] += 1
        number = self._labels[label]
        self._label = label if number == 1 else f"{label} #{number}"
        return self._label

    def __reduce__(self) -> tuple[Any, ...]:
        """A node of a graph travels with that graph, which is pickled once for all its nodes."""
        if self.graph is None:
            return Node, (self.op, self._operands, self.name), (None, {"_merged": self.origins})
        return type(self.graph)._node_at, (self.graph, self.graph._positions()[self])

    def _result(self, index: int) -> Value:
        return self.results[index]


def _with_absent(op: Op, operands: list[Value | None]) -> list[Value]:
    """`operands` with an Absent for each None, and for each optional one that is left off."""
    while len(operands) < len(op.operand_names) and len(operands) in op._optional:
        operands.append(None)
    return [Node(Absent()).results[0] if x is None else x for x in operands]


@lru_cache(1 << 14)
def _infer(op: Op, *operands: Facts) -> tuple[tuple[Facts, ...], bool]:
    """The results' facts, and whether any has a size that needs a symbol of its own."""
    wanted = len(op.operand_names)
    if len(operands) < wanted or (len(operands) > wanted and not op.variadic):
        raise CanonError(f"it takes {wanted}{' or more' if op.variadic else ''} operands")
    for position, operand in enumerate(operands):
        if operand is ABSENT and position not in op._optional:
            raise CanonError(f"operand {position} cannot be absent")
    found: Facts | tuple[Facts | None, ...] = (PENDING,) * op.result_count
    if PENDING not in operands:
        with contextlib.suppress(Unknown):
            found = op.infer(*[None if operand is ABSENT else operand for operand in operands])
    facts = (found,) if isinstance(found, Facts) else tuple([f or ABSENT for f in found])
    if op.dialect:  # `return x` in a user's `infer` means the type of x, and not its elements.
        facts = tuple(
            [Facts(f.dtype, f.shape) if f.elements and f in operands else f for f in facts]
        )
    return facts, any(f.shape is not None and None in f.shape for f in facts)


class Value(Arithmetic):
    """A result of a node.

    `facts` holds what is known and never raises. The other properties each demand a fact and
    raise `Unknown` without it, which inside a rule defers the rule until the fact arrives.
    """

    __slots__ = ("_symbols", "_uses", "facts", "index", "node")

    def __init__(self, node: Node, index: int, facts: Facts) -> None:
        self.node, self.index, self.facts = node, index, facts
        self._uses: dict[tuple[Node, int], None] = {}
        self._symbols: dict[int, Expr] | None = None

    def _own(self, facts: Facts) -> Facts:
        """Put this value's own symbols, the same each time, where `facts` has no size."""
        if facts.shape is None or None not in facts.shape:
            return facts
        own = self._symbols = self._symbols or {}
        for axis, size in enumerate(facts.shape):
            if size is None and axis not in own:
                own[axis] = symbol(owner=self, axis=axis)
        return Facts(facts.dtype, [own[i] if n is None else n for i, n in enumerate(facts.shape)])

    def _apply(self, kind: type[Op], operands: tuple[Any, ...], attributes: dict[str, Any]) -> Any:
        for operand in operands:
            if type(operand) is not Value:
                if operand is None and not kind._optional:
                    raise CanonError(f"{kind.name} has no optional operand, so none can be None")
                operands = _with_constants(operands)
                break
        results = Node(kind._make(attributes), operands).results
        return results[0] if len(results) == 1 else results

    def _read(self) -> Node:
        """This value's node, noted as one that the running rule has looked beyond."""
        reads = READS.get()
        if reads is not None:
            reads.append(self.node)
        return self.node

    @property
    def op(self) -> Op:
        """The op that makes this value."""
        return self.node.op

    @property
    def operands(self) -> tuple[Value, ...]:
        """The operands of the op that makes this value."""
        return self._read().operands

    @property
    def users(self) -> tuple[Node, ...]:
        """The nodes that use this value, Outputs included, each once."""
        self._read()
        return tuple({node: None for node, _ in self._uses})

    @property
    def used_once(self) -> bool:
        """Whether this value is one operand of one node, and no more."""
        self._read()
        return len(self._uses) == 1

    @property
    def pending(self) -> bool:
        """Whether inference has not reached this value yet."""
        return self.facts is PENDING

    @property
    def ranked(self) -> bool:
        return self.facts.shape is not None

    @property
    def constant(self) -> bool:
        """Whether `array` is known."""
        return self.facts._known or type(self.node.op) is Const

    @property
    def dtype(self) -> DType:
        if self.facts is PENDING:
            raise Unknown("dtype", self)
        dtype: DType = self.facts.dtype
        return dtype

    @property
    def shape(self) -> tuple[Dim, ...]:
        if self.facts.shape is None:
            raise Unknown("rank", self)
        return self.facts.shape

    @property
    def rank(self) -> int:
        return len(self.shape)

    def static_size(self, axis: int) -> int:
        """The size along `axis`, as a number."""
        if not -self.rank <= axis < self.rank:
            raise CanonError(f"{self.facts} has no axis {axis}")
        size = self.shape[axis]
        if not isinstance(size, int):
            raise Unknown("size", self)
        return size

    @property
    def array(self) -> Array:
        """The contents of a constant."""
        op = self.node.op
        if type(op) is Const:
            return op.value.array
        return np.array(self.ints, self.dtype).reshape(self.facts.dims)

    @property
    def ints(self) -> tuple[int, ...]:
        """The elements of an integer constant, in row-major order."""
        if not self.constant:
            raise Unknown("value", self)
        elements: Any = self.facts.elements
        return elements or tuple(self.array.ravel().tolist() if math.prod(self.facts.dims) else ())

    @property
    def splat(self) -> Any:
        """The value of every element, if this is a constant with just one; else None."""
        op = self.node.op
        if type(op) is Const:
            return op.value.splat
        return Tensor(self.array).splat if self.constant else None

    def __reduce__(self) -> tuple[Any, ...]:
        return Node._result, (self.node, self.index)

    def __bool__(self) -> bool:
        raise TypeError("a value is neither true nor false; compare its .array or .splat")

    def __repr__(self) -> str:
        return f"{self.node}{f':{self.index}' if self.index else ''} {self.facts}"


def made_by(value: Value, *kinds: type[Op]) -> bool:
    """Whether the op that makes `value` is of one of `kinds`, which may be families of ops."""
    return isinstance(value.node.op, kinds)


def _with_constants(operands: Sequence[Any]) -> tuple[Value | None, ...]:
    """Make constants of the operands that are not values.

    An array keeps its dtype. A Python number or list takes the dtype of the last value.
    """
    values = [operand for operand in operands if type(operand) is Value]
    like = next((x for x in reversed(values) if x.facts is not ABSENT), values[-1])
    return tuple(
        [
            x
            if x is None or type(x) is Value
            else const(x, x.dtype if hasattr(x, "dtype") else like.dtype)
            for x in operands
        ]
    )


def const(values: Any, dtype: Any = None) -> Value:
    """A constant. Python floats are rounded to `dtype`; any other loss is an error."""
    if type(values) is int or is_int_tuple(values):
        return Node(_integers(values, dtype)).results[0]
    return Node(_constant(values, dtype)).results[0]


def _constant(values: Any, dtype: Any) -> Const:
    given = array = np.asarray(values)
    if dtype is not None:
        with np.errstate(all="ignore"):
            array = given.astype(as_dtype(dtype), copy=False)
        if array is not given and array.dtype not in FLOATS and not np.array_equal(array, given):
            raise CanonError(f"{array.dtype} cannot hold {values}")
    return Const(value=array)


_integers = lru_cache(4096)(_constant)


def placeholder(name: str, dtype: Any, shape: Iterable[int | str | None] | None = None) -> Value:
    """An input for a graph. A size is a number, a name, or None for an unnamed dynamic one.

    Sizes with one name are equal. With no shape the input is unranked.
    """
    dims = [
        symbol(size or f"{name}.{axis}") if size is None or isinstance(size, str) else size
        for axis, size in enumerate(shape or ())
    ]
    facts = Facts(
        dtype if isinstance(dtype, Carried) else as_dtype(dtype), None if shape is None else dims
    )
    return Node(Input(facts=facts), name=name).results[0]
