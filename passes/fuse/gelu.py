"""Recognises Gelu, however its products are grouped, by reading its parts as polynomials."""

from __future__ import annotations

import math
from typing import TypeAlias

import numpy as np

from canon import Never, Value, made_by, named, never, one_of, rule, variables
from canon.ops import Add, Div, Erf, Erfc, Gelu, Mul, Neg, Sub, Tanh

from ..support.examples import example
from ..support.queries import scalar

Polynomial: TypeAlias = dict[int, float]

x, gate, xs = variables("x gate xs")
_DEPTH = 6
_SLOPE = math.sqrt(2 / math.pi)
# For each function f: the form, and with gelu(x) = x * p(f(q(x))), the polynomials p and q.
_FORMS: dict[type, tuple[str, Polynomial, Polynomial]] = {
    Erf: ("erf", {0: 0.5, 1: 0.5}, {1: math.sqrt(0.5)}),
    Erfc: ("erf", {1: 0.5}, {1: -math.sqrt(0.5)}),
    Tanh: ("tanh", {0: 0.5, 1: 0.5}, {1: _SLOPE, 3: _SLOPE * 0.044715}),
}


def _chain(value: Value) -> list[Value]:
    """`value` and those that it is made from by arithmetic with scalar constants."""
    chain = [value]
    while made_by(value, Add, Sub, Mul, Div, Neg) and len(chain) < _DEPTH:
        varying = [operand for operand in value.operands if scalar(operand) is None]
        if len(varying) != 1:
            break
        chain.append(value := varying[0])
    return chain


def _polynomial(value: Value, x: Value, depth: int = _DEPTH) -> Polynomial | None:
    """The coefficient of each power of `x` in `value`. Terms that cancel stay, as zeros."""
    if value is x:
        return {1: 1.0}
    if (number := scalar(value)) is not None:
        return {0: float(number)}
    if not depth or not made_by(value, Add, Sub, Mul, Div, Neg):
        return None
    parts = [_polynomial(operand, x, depth - 1) for operand in value.operands]
    left, right = parts[0], parts[-1]
    if left is None or right is None:
        return None
    if made_by(value, Neg):
        terms = [(power, -factor) for power, factor in left.items()]
    elif made_by(value, Mul):
        terms = [(m + n, a * b) for m, a in left.items() for n, b in right.items()]
    elif made_by(value, Div):
        if list(right) != [0] or not right[0]:
            return None
        terms = [(power, factor / right[0]) for power, factor in left.items()]
    else:
        sign = 1 if made_by(value, Add) else -1
        terms = [*left.items(), *[(power, sign * factor) for power, factor in right.items()]]
    total: Polynomial = {}
    for power, factor in terms:
        total[power] = total.get(power, 0) + factor
    return total


def _is_multiple(found: Polynomial | None, wanted: Polynomial, by: float, x: Value) -> bool:
    """Whether `found` is `wanted * by`, to within what rounding a few constants accounts for."""
    if found is None or found.keys() != wanted.keys():
        return False
    tolerance = 1.5 * float(np.finfo(x.dtype).eps)
    return all(math.isclose(found[k], wanted[k] * by, rel_tol=tolerance) for k in wanted)


_EXAMPLES = [
    example(lambda x: x * 0.5 * (Erf(x / math.sqrt(2)) + 1), ["n", 3]),
    example(lambda x: x * (0.5 - Erf(x * math.sqrt(0.5)) * 0.5), ["n"], dtype="float64"),
    example(lambda x: x * (1 - Erfc(x * math.sqrt(0.5)) * 0.5), ["n"]),
    example(lambda x: x * ((Erf(x * math.sqrt(0.5)) + 1) / 2), ["n"]),
    example(lambda x: x * Erfc(-x * math.sqrt(0.5)), [5]),
    example(lambda x: x * (Tanh(x * _SLOPE * (x * x * 0.044715 + 1)) + 1), [2, "n"]),
]


@rule(x * named(gate, one_of(Add, Sub, Mul, Div, Erfc)(*xs)), approximate=True, examples=_EXAMPLES)
def fuse_gelu(x: Value, gate: Value) -> Value | Never:
    """x * (1 + erf(x / sqrt(2))) / 2 = gelu(x), and so with erfc or tanh, up to a factor."""
    curve = _chain(gate)[-1]
    return (
        _gelu(x, curve, _polynomial(gate, curve))
        if type(curve.op) in _FORMS
        else never("the gate is not scalar arithmetic on an Erf, Erfc or Tanh")
    )


@rule(
    x + x * named(gate, one_of(Erf, Tanh)(*xs)),
    approximate=True,
    examples=[example(lambda x: x + x * Erf(x * math.sqrt(0.5)), ["n", 3])],
)
def fuse_expanded_gelu(x: Value, gate: Value) -> Value | Never:
    """x + x * erf(x / sqrt(2)) = 2 * gelu(x), and so with tanh."""
    return _gelu(x, gate, {0: 1, 1: 1})


def _gelu(x: Value, curve: Value, gate: Polynomial | None) -> Value | Never:
    """x * gate(curve) as factor * gelu(z) or factor * gelu(-z), where x is a multiple of z.

    `curve` is an Erf, Erfc or Tanh. A polynomial maps each power to its coefficient, and `_FORMS`
    has the two of a true Gelu: the gate round the curve, and the argument within it.
    """
    kind = type(curve.op)
    if kind is Erfc and gate and sorted(gate) == [0, 1]:  # a + b * erfc = (a + b) - b * erf
        kind, gate = Erf, {0: gate[0] + gate[1], 1: -gate[1]}
    form, true_gate, true_argument = _FORMS[kind]
    gain = 2 * gate.get(1, 0) if gate else 0  # In each true gate, the curve has the factor 1/2.
    if not _is_multiple(gate, true_gate, gain, curve):
        return never("the gate is no multiple of (1 + erf) / 2, erfc / 2 or (1 + tanh) / 2")
    for z in _chain(x):  # x itself, and each value that scalar arithmetic makes x from.
        x_of_z, argument = _polynomial(x, z), _polynomial(curve.operands[0], z)
        if not x_of_z or list(x_of_z) != [1]:
            continue  # x is not a plain multiple of z.
        for sign in (1, -1):  # A true argument is odd, so its negation is the argument for -z.
            if _is_multiple(argument, true_argument, sign, z):
                factor = gain * x_of_z[1] * sign
                if not 2**-8 <= abs(factor) <= 2**8:
                    return never("the factor is so far from 1 that it might overflow or underflow")
                result = Gelu(z if sign > 0 else -z, form=form)
                return result if factor == 1 else result * factor
    return never("the curve's argument is not that of a Gelu, to the precision of the dtype")
