"""Einstein sums as one MatMul, with as few transposes and reshapes as can be."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np

from canon import (
    INTEGERS,
    CanonError,
    Value,
    ops,
)

from .sizes import check_shapes, iota, product

_TERM = r"[a-zA-Z]*(?:\.\.\.)?[a-zA-Z]*"


class _Term(NamedTuple):
    """A value with a label for each axis. Those under an ellipsis are no letters."""

    value: Value
    labels: str

    def sizes(self, labels: str) -> list[ops.Size]:
        return [ops.size(self.value, self.labels.index(label)) for label in labels]

    def ordered(self, labels: str) -> Value:
        return ops.transpose(self.value, [self.labels.index(label) for label in labels])

    def grouped(self, groups: Sequence[str]) -> Value:
        """The value with one axis for each group of labels."""
        value = self.ordered("".join(groups))
        if all(len(group) == 1 for group in groups):
            return value
        return ops.reshape(value, [product(self.sizes(group)) for group in groups])


class _Plan(NamedTuple):
    """A product [batch, rows, inner] @ [batch, inner, columns], of the swapped operands or not."""

    swap: bool
    batch: str
    rows: str
    inner: str
    columns: str


def einsum(equation: str, operands: Sequence[Value]) -> Value:
    """The sum that `equation` describes, for one operand or two. It must name its output."""
    terms, output = _parse(equation, operands)
    once = "".join(dict.fromkeys(output))
    if len(terms) == 2:
        a, b = terms
        result = _contract(_reduced(a, once + b.labels), _reduced(b, once + a.labels), once)
    else:
        result = _reduced(terms[0], once).ordered(once)
    return _spread(result, output)


def explicit(equation: str) -> str:
    """`equation` with its output: by default the ellipsis, then the labels that occur once."""
    equation = equation.replace(" ", "")
    if "->" in equation:
        return equation
    once = sorted(label for label in equation if label.isalpha() and equation.count(label) == 1)
    return f"{equation}->{'...' * ('...' in equation)}{''.join(once)}"


def _parse(equation: str, operands: Sequence[Value]) -> tuple[list[_Term], str]:
    match = re.fullmatch(f"({_TERM})(?:,({_TERM}))?->({_TERM})", equation)
    *inputs, output = [t for t in match.groups() if t is not None] if match else [""]
    if len(inputs) != len(operands):
        raise CanonError(f"{equation!r} is no equation for {len(operands)} operands")
    terms, widest = [], 0
    for term, x in zip(inputs, operands, strict=True):
        count = max(x.rank - len(term) + 3, 0) if "..." in term else 0
        labels, widest = term.replace("...", _ellipsis(count)), max(widest, count)
        terms.append(_Term(ops.with_rank(x, len(labels)), labels))
    for label in dict.fromkeys("".join(inputs).replace(".", "")):
        axes = (pair for x, labels in terms for pair in zip(labels, x.shape, strict=True))
        check_shapes(*([size] for name, size in axes if name == label))
    if (widest and "..." not in output) or not set(output) <= set("".join(inputs) + "."):
        raise CanonError(f"the output of {equation!r} does not fit its operands")
    return terms, output.replace("...", _ellipsis(widest))


def _ellipsis(count: int) -> str:
    """Labels for the axes under an ellipsis. They line up from the right, as in broadcasting."""
    return "".join(map(chr, range(count, 0, -1)))


def _only(labels: str, among: Container[str]) -> str:
    return "".join(label for label in labels if label in among)


def _reduced(term: _Term, needed: str) -> _Term:
    """`term` with the diagonal of each repeated label, and summed over those not needed."""
    x, labels = term
    while repeated := [k for k, label in enumerate(labels) if labels.index(label) < k]:
        second = repeated[0]
        first = labels.index(labels[second])
        # Flatten the two axes of size n to one. The diagonal is then each (n + 1)th element.
        order = [axis for axis in range(x.rank) if axis != second]
        shape, n = [ops.size(x, axis) for axis in order], ops.size(x, first)
        shape[first] = n * n
        order.insert(first + 1, second)
        x = ops.Gather(ops.reshape(ops.transpose(x, order), shape), iota(n) * (n + 1), axis=first)
        labels = labels[:second] + labels[second + 1 :]
    if summed := [axis for axis, label in enumerate(labels) if label not in needed]:
        x = ops.squeeze(ops.ReduceSum(x, axes=summed), summed)
    return _Term(x, _only(labels, needed))


def _contract(a: _Term, b: _Term, output: str) -> Value:
    """The product of two terms, summed over the labels that both have and `output` lacks."""
    if set(a.labels) <= set(output):  # There is no sum, so it is an elementwise product.
        left, right = (
            ops.expand_dims(
                term.ordered(_only(output, term.labels)),
                [axis for axis, label in enumerate(output) if label not in term.labels],
            )
            for term in (a, b)
        )
        return left * right
    plan = _plan(a.labels, b.labels, output, a.value.constant, b.value.constant)
    a, b = (b, a) if plan.swap else (a, b)
    # With no batch, the left operand's rows can stay apart, and act as one.
    rows = list(plan.rows) if plan.rows and not plan.batch else [plan.rows]
    left = a.grouped([*plan.batch, *rows, plan.inner])
    right = b.grouped([*plan.batch, plan.inner, plan.columns])
    result = matrix_product(left, right)
    if any(len(group) != 1 for group in [*rows, plan.columns]):
        batch = [ops.size(result, axis) for axis in range(len(plan.batch))]
        result = ops.reshape(result, [*batch, *a.sizes(plan.rows), *b.sizes(plan.columns)])
    return _Term(result, plan.batch + plan.rows + plan.columns).ordered(output)


@functools.lru_cache(256)
def _plan(a: str, b: str, output: str, a_constant: bool, b_constant: bool) -> _Plan:
    """The plan with the fewest transposes. Those of a constant fold, so they count for less."""
    costs: dict[_Plan, int] = {}
    sides = [(a, 1 if a_constant else 4), (b, 1 if b_constant else 4)]
    for swap, ((left, left_cost), (right, right_cost)) in enumerate([sides, sides[::-1]]):
        shared, kept = set(left) & set(right), set(output)
        # Each group of labels may keep the order that it has in any term that it is in.
        for batch, rows, inner, columns in itertools.product(
            [_only(order, shared & kept) for order in (output, left, right)],
            [_only(order, set(left) - shared) for order in (output, left)],
            [_only(order, shared - kept) for order in (left, right)],
            [_only(order, set(right) - shared) for order in (output, right)],
        ):
            costs[_Plan(bool(swap), batch, rows, inner, columns)] = (
                (left_cost if batch + rows + inner != left else 0)
                + (right_cost if batch + inner + columns != right else 0)
                + (4 if batch + rows + columns != output else 0)
            )
    return min(costs, key=costs.__getitem__)


def _spread(x: Value, output: str) -> Value:
    """`x`, which has each label of `output` once, on the diagonal of each repeated one."""
    repeats = [(output.index(label), k) for k, label in enumerate(output) if label in output[:k]]
    x = ops.expand_dims(x, [second for _, second in repeats])
    for pair in repeats:
        cells = iota(ops.size(x, pair[0]))
        i, j = (ops.expand_dims(cells, [a for a in range(x.rank) if a != axis]) for axis in pair)
        x = ops.Select(ops.Equal(i, j), x, 0)
    return x


def matrix_product(a: Value, b: Value) -> Value:
    """a @ b, for narrow integers too."""
    if a.dtype == b.dtype and a.dtype in INTEGERS and a.dtype.itemsize < 4:
        # Narrow integers wrap round to the same result by way of int32.
        return ops.cast(ops.cast(a, np.int32) @ ops.cast(b, np.int32), a.dtype)
    return a @ b
