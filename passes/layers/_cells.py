"""Reads the weights of an LSTM's or a GRU's cell off the body of a loop, by its algebra.

A state's update is expanded to a polynomial in its gates, and each gate to an affine function. So
neither the order of the gates matters, nor how their weights are split or joined.
"""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from canon import Value, made_by, ops

from ..support.queries import HORIZON, Array, scalar
from ._indices import Lost

_NO_CELL = "its body is not the cell of an LSTM or a GRU"


def bare(x: Value) -> Value:
    """`x` without the reshapes that only add or drop unit axes before its features."""
    while made_by(x, ops.Reshape) and _rows(x.operands[0]) == _rows(x):
        x = x.operands[0]
    return x


def _rows(x: Value) -> tuple[Any, ...]:
    return *(size for size in x.shape[:-1] if size != 1), *x.shape[-1:]


class Affine(NamedTuple):
    """The sum of source @ matrix over `terms`, plus `bias`."""

    terms: dict[Value, Array]
    bias: Array

    def mapped(self, function: Any) -> Affine:
        return Affine({x: function(w) for x, w in self.terms.items()}, function(self.bias))


def _affine(x: Value, steps: int = HORIZON) -> Affine:
    """`x` as an affine function, along its last axis, of values that are not one."""
    x = bare(x)
    op: Any = x.op
    if x.constant and x.array.size == (x.array.shape[-1:] or [1])[0]:
        return Affine({}, x.array.reshape(-1))
    if not x.rank or not steps or len(_rows(x)) > 2:
        raise Lost(_NO_CELL)
    width, operands = x.static_size(-1), x.operands
    if made_by(x, ops.MatMul) and operands[1].constant and operands[1].rank == 2:
        source, weights = bare(operands[0]), operands[1].array
        if made_by(source, ops.Concat):
            return _affine(source, steps - 1).mapped(lambda part: part @ weights)
        return Affine({source: weights}, np.zeros(width, x.dtype))
    if made_by(x, ops.Slice) and op.axis == x.rank - 1:
        columns = slice(operands[1].ints[0], operands[2].ints[0], op.step)
        return _affine(operands[0], steps - 1).mapped(lambda part: part[..., columns])
    if made_by(x, ops.Mul) and (factor := scalar(operands[1])) is not None:
        return _affine(operands[0], steps - 1).mapped(lambda part: part * factor)
    if made_by(x, ops.Add) and all(
        each.constant or _rows(each)[-1:] == (width,) for each in operands
    ):
        return _sum([_affine(each, steps - 1) for each in operands], np.zeros(width, x.dtype))
    if made_by(x, ops.Concat) and op.axis == x.rank - 1:
        parts, start = [], 0
        for each in operands:
            place = np.eye(each.static_size(-1), width, start, x.dtype)
            parts.append(_affine(each, steps - 1).mapped(lambda part, place=place: part @ place))
            start += len(place)
        return _sum(parts, np.zeros(width, x.dtype))
    return Affine({x: np.eye(width, dtype=x.dtype)}, np.zeros(width, x.dtype))


def _sum(parts: list[Affine], bias: Array) -> Affine:
    terms: dict[Value, Array] = {}
    for part in parts:
        bias = bias + part.bias
        for source, weights in part.terms.items():
            terms[source] = terms[source] + weights if source in terms else weights
    return Affine(terms, bias)


def _gate(x: Value, activation: type[Any]) -> Affine | None:
    """What `activation` is applied to, if that makes `x`, or a wider tensor that it is cut from."""
    x = bare(x)
    if isinstance(x.op, ops.Slice) and x.op.axis == x.rank - 1:
        source, start, stop = x.operands
        columns = slice(start.ints[0], stop.ints[0], x.op.step)
        whole = _gate(source, activation)
        return whole and whole.mapped(lambda part: part[..., columns])
    return _affine(x.operands[0]) if made_by(x, activation) else None


def _expanded(x: Value, steps: int = 4) -> dict[frozenset[Value], float]:
    """`x` as a polynomial: the coefficient of each product of values."""
    x = bare(x)
    if (number := scalar(x)) is not None:
        return {frozenset(): float(number)}
    if not steps or not made_by(x, ops.Add, ops.Sub, ops.Mul):
        return {frozenset([x]): 1}
    left, right = (_expanded(each, steps - 1) for each in x.operands)
    total: Any = Counter()
    if made_by(x, ops.Mul):
        for first, a in left.items():
            for second, b in right.items():
                if first & second:
                    raise Lost(_NO_CELL)
                total[first | second] += a * b
    else:
        total.update(left)
        (total.update if made_by(x, ops.Add) else total.subtract)(right)
    return {product: coefficient for product, coefficient in total.items() if coefficient}


def _gated(product: frozenset[Value]) -> tuple[Affine, Value]:
    """The gate and the other factor of sigmoid(gate) * other."""
    gates = {x: _gate(x, ops.Sigmoid) for x in product}
    found = [gate for gate in gates.values() if gate is not None]
    if len(gates) != 2 or len(found) != 1:
        raise Lost(_NO_CELL)
    return found[0], next(x for x, gate in gates.items() if gate is None)


def _products(x: Value, count: int) -> list[tuple[Affine, Value]]:
    """The gate and the other factor of each of the `count` products that `x` is the sum of."""
    terms = _expanded(x)
    if list(terms.values()) != [1] * count:
        raise Lost(_NO_CELL)
    return [_gated(product) for product in terms]


def _candidate(x: Value) -> Affine:
    if (gate := _gate(x, ops.Tanh)) is None:
        raise Lost(_NO_CELL)
    return gate


class Cell(NamedTuple):
    op: Any
    gates: list[Affine]
    """In the op's order, as functions of the input and of h."""
    inner_bias: Array | None
    """The bias that a GRU's reset gate multiplies."""
    states: list[Value]


def lstm_cell(h: Value, updates: dict[Value, Value]) -> Cell:
    """The LSTM of which `h` is the output. `updates` has the next value of each carried one."""
    ((o, squashed),) = _products(updates[h], 1)
    new = bare(squashed.operands[0]) if made_by(squashed, ops.Tanh) else None
    for c, following in updates.items():
        if following is new:
            (f, kept), (i, g) = sorted(_products(following, 2), key=lambda term: term[1] is not c)
            if kept is c:
                return Cell(ops.LSTM(), [i, o, f, _candidate(g)], None, [h, c])
    raise Lost(_NO_CELL)


def gru_cell(h: Value, updates: dict[Value, Value]) -> Cell:
    """The GRU of which `h` is the state."""
    terms = _expanded(updates[h])
    alone = [x for product in terms if len(product) == 1 for x in product]
    mixed = {terms[product]: _gated(product) for product in terms if len(product) > 1}
    # base + z * (other - base), where one of the two is h.
    if len(terms) != 3 or len(alone) != 1 or mixed.keys() != {1, -1}:
        raise Lost(_NO_CELL)
    (z, other), (_, base) = mixed[1], mixed[-1]
    one_gate = len(frozenset().union(*terms)) == 3
    if not one_gate or terms.get(frozenset([base])) != 1 or (base is h) == (other is h):
        raise Lost(_NO_CELL)
    if base is h:  # 1 - sigmoid(z) = sigmoid(-z).
        z = z.mapped(np.negative)
    n = _candidate(other if base is h else base)
    resets = [source for source in n.terms if made_by(source, ops.Mul)]
    if len(resets) != 1 or h in n.terms:
        raise Lost(_NO_CELL)
    weights = n.terms.pop(resets[0])
    factors = [bare(x) for x in resets[0].operands]
    reset, past = _gated(frozenset(factors))
    if past is h:
        n.terms[h] = weights
        return Cell(ops.GRU(), [z, reset, n], None, [h])
    inner = _affine(past)
    if list(inner.terms) != [h] or not np.array_equal(weights, np.eye(len(weights))):
        raise Lost(_NO_CELL)
    n.terms[h] = inner.terms[h]
    return Cell(ops.GRU(reset_after=True), [z, reset, n], inner.bias, [h])
