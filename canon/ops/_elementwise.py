"""Elementwise ops. Operands have one dtype, broadcast as in numpy, and may be unranked."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from .. import symbolic
from ..errors import require
from ..ir import Array, CanonicalOp, Draw, DType, Facts, Op
from ..ir.dtype import BOOL, BOOLS, DTYPES, FLOATS, INDICES, INT64, INTEGERS, NUMBERS, SIGNED
from ..ir.facts import tracks_elements
from ..symbolic import Dim, nonnegative
from ._checks import broadcast_shapes, one_dtype


class Elementwise(CanonicalOp, abstract=True):
    """The family of ops that compute each element from the operands' elements at its index."""

    dtypes: ClassVar[tuple[DType, ...]] = NUMBERS
    """The dtypes that the operands may have."""
    _numpy: ClassVar[Callable[..., Any]]
    _symbolic: ClassVar[Callable[..., Dim | None] | None] = None

    def _dtype(self, *operands: Facts) -> DType:
        return one_dtype(operands, self.dtypes)

    def _element(self, *elements: Dim | None) -> Dim | None:
        function = type(self)._symbolic
        return None if function is None or None in elements else function(*elements)

    def infer(self, *operands: Facts) -> Facts:
        dtype = self._dtype(*operands)
        shape = broadcast_shapes(*(x.shape for x in operands))
        if shape is None or not tracks_elements(dtype, tuple(shape)):
            return Facts(dtype, shape)
        if not all(x.static for x in operands):
            return Facts(dtype, shape)
        columns = (np.broadcast_to(x.items, Facts(dtype, shape).dims).flat for x in operands)
        return Facts(dtype, shape, list(map(self._element, *columns)))


class Unary(Elementwise, abstract=True):
    """The family of elementwise ops with one operand and no attributes."""

    dtypes = FLOATS

    def evaluate(self, x: Array) -> Array:
        return np.asarray(type(self)._numpy(x), x.dtype)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.operand(cls.dtypes)
        return cls()


class Binary(Elementwise, abstract=True):
    """The family of elementwise ops with two operands."""

    def evaluate(self, x: Array, y: Array) -> Array:
        return np.asarray(type(self)._numpy(x, y))

    @classmethod
    def _second(cls, dtype: DType) -> dict[str, Any]:
        """Limits on the values of a generated second operand."""
        return {}

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand(cls.dtypes)
        draw.operand(x.dtype, broadcasts=x.shape, **cls._second(x.dtype))
        return cls()


class Comparison(Binary, abstract=True):
    """The family of comparisons. Each is false on NaN."""

    _rounds = "never"

    def _dtype(self, *operands: Facts) -> DType:
        super()._dtype(*operands)
        return BOOL


class _Division(Binary):
    def evaluate(self, x: Array, y: Array) -> Array:
        by_zero = y.dtype not in FLOATS and not y.all() and np.broadcast(x, y).size
        require(not by_zero, "integer division by zero")
        return super().evaluate(x, y)

    def _element(self, *elements: Dim | None) -> Dim | None:
        return None if elements[1] == 0 else super()._element(*elements)

    @classmethod
    def _second(cls, dtype: DType) -> dict[str, Any]:
        return {"nonzero": dtype not in FLOATS}


class _Shift(Binary):
    dtypes = INTEGERS

    def undefined(self, x: Array, y: Array) -> Array:
        return (y < 0) | (y >= 8 * y.itemsize)

    @classmethod
    def _second(cls, dtype: DType) -> dict[str, Any]:
        return {"within": (0, 8 * dtype.itemsize - 1)}


def _row(base: Any, name: str, doc: str, numpy: Any, exact: Any = None, **more: Any) -> type[Op]:
    body = {"__doc__": doc, "__module__": __name__, "_numpy": numpy, "_symbolic": exact, **more}
    return type(name, (base,), body)


def _in_float64(function: Callable[[float], float]) -> Callable[[Array], Array]:
    return np.vectorize(function, otypes=[np.float64])


def _sigmoid(x: Array) -> Any:
    return np.exp(-np.logaddexp(0, -x.astype(np.float64)))


def _quotient(x: Array, y: Array) -> Any:
    return x / y if x.dtype in FLOATS else (x - np.fmod(x, y)) // y


def _truncated(a: Dim, b: Dim) -> Dim | None:
    signs = [1 if nonnegative(d) else -1 if nonnegative(-d) else 0 for d in (a, b)]
    return (a * signs[0]) // (b * signs[1]) * math.prod(signs) if all(signs) else None


def _remainder(a: Dim, b: Dim) -> Dim | None:
    quotient = _truncated(a, b)
    return None if quotient is None else a - quotient * b


def _absolute(a: Dim) -> Dim:
    return symbolic.maximum(a, -a)


def _less(a: Dim, b: Dim) -> bool | None:
    return True if nonnegative(b - a - 1) else False if nonnegative(a - b) else None


def _at_most(a: Dim, b: Dim) -> bool | None:
    return _less(a, b + 1)


def _equal(a: Dim, b: Dim) -> bool | None:
    return True if a == b else False if _less(a, b) or _less(b, a) else None


def _larger(x: Array, y: Array) -> Array:
    """Of 0 and -0 numpy goes by their order, which must not show in a folded constant."""
    result = np.maximum(x, y)
    return np.where(x == y, np.where(np.signbit(x), y, x), result) if x.dtype in FLOATS else result


def _smaller(x: Array, y: Array) -> Array:
    result = np.minimum(x, y)
    return np.where(x == y, np.where(np.signbit(x), x, y), result) if x.dtype in FLOATS else result


def _common_size(x: Array, y: Array) -> Array:
    require(((x == y) | (x == 1) | (y == 1)).all(), "the sizes do not broadcast")
    return np.where(x == 1, y, x)


_BITS = BOOLS + INTEGERS
_UNROUNDED: dict[str, Any] = {"_rounds": "never"}
_ARITHMETIC: dict[str, Any] = {"_rounds": "long values"}
_CHOICE: dict[str, Any] = {"_rounds": "never", "_either_zero": True}

# fmt: off
Neg = _row(Unary, "Neg", "-x.", np.negative, operator.neg, dtypes=SIGNED, **_UNROUNDED)
Abs = _row(Unary, "Abs", "|x|.", np.abs, _absolute, dtypes=SIGNED, **_UNROUNDED)
Sign = _row(Unary, "Sign", "-1, 0 or 1; NaN stays NaN.", np.sign, dtypes=SIGNED, **_UNROUNDED)
Not = _row(Unary, "Not", "Logical or bitwise negation.", np.invert, dtypes=_BITS)
Floor = _row(Unary, "Floor", "Rounds down.", np.floor, **_UNROUNDED)
Ceil = _row(Unary, "Ceil", "Rounds up.", np.ceil, **_UNROUNDED)
Round = _row(Unary, "Round", "Rounds to the nearest integer, and ties to even.", np.rint,
             **_UNROUNDED)
Sqrt = _row(Unary, "Sqrt", "The square root.", np.sqrt, **_ARITHMETIC)
Exp = _row(Unary, "Exp", "The exponential.", np.exp)
Expm1 = _row(Unary, "Expm1", "exp(x) - 1, accurate near 0.", np.expm1)
Log = _row(Unary, "Log", "The natural logarithm.", np.log)
Log1p = _row(Unary, "Log1p", "log(1 + x), accurate near 0.", np.log1p)
Sigmoid = _row(Unary, "Sigmoid", "1 / (1 + exp(-x)).", _sigmoid)
Softplus = _row(Unary, "Softplus", "log(1 + exp(x)), with no overflow.",
                lambda x: np.logaddexp(x, 0))
Erf = _row(Unary, "Erf", "The error function.", _in_float64(math.erf))
Erfc = _row(Unary, "Erfc", "1 - erf(x), accurate for large x.", _in_float64(math.erfc))
Sin = _row(Unary, "Sin", "The sine.", np.sin)
Cos = _row(Unary, "Cos", "The cosine.", np.cos)
Tan = _row(Unary, "Tan", "The tangent.", np.tan)
Asin = _row(Unary, "Asin", "The inverse sine.", np.arcsin)
Acos = _row(Unary, "Acos", "The inverse cosine.", np.arccos)
Atan = _row(Unary, "Atan", "The inverse tangent.", np.arctan)
Sinh = _row(Unary, "Sinh", "The hyperbolic sine.", np.sinh)
Cosh = _row(Unary, "Cosh", "The hyperbolic cosine.", np.cosh)
Tanh = _row(Unary, "Tanh", "The hyperbolic tangent.", np.tanh)
Asinh = _row(Unary, "Asinh", "The inverse hyperbolic sine.", np.arcsinh)
Acosh = _row(Unary, "Acosh", "The inverse hyperbolic cosine.", np.arccosh)
Atanh = _row(Unary, "Atanh", "The inverse hyperbolic tangent.", np.arctanh)

Add = _row(Binary, "Add", "x + y. Integers wrap round.", np.add, operator.add, commutative=True,
           **_ARITHMETIC)
Sub = _row(Binary, "Sub", "x - y.", np.subtract, operator.sub, **_ARITHMETIC)
Mul = _row(Binary, "Mul", "x * y.", np.multiply, operator.mul, commutative=True, **_ARITHMETIC)
Div = _row(_Division, "Div", "x / y. An integer quotient is truncated.", _quotient, _truncated,
           **_ARITHMETIC)
Rem = _row(_Division, "Rem", "The remainder of Div: it has the sign of x.", np.fmod, _remainder,
           **_UNROUNDED)
FloorDiv = _row(_Division, "FloorDiv", "The integer quotient, rounded down.", np.floor_divide,
                operator.floordiv, dtypes=INTEGERS)
Mod = _row(_Division, "Mod", "The remainder of FloorDiv: it has the sign of y.", np.mod,
           operator.mod, dtypes=INTEGERS)
Max = _row(Binary, "Max", "The larger; NaN wins, and either zero may.", _larger,
           symbolic.maximum, commutative=True, **_CHOICE)
Min = _row(Binary, "Min", "The smaller; NaN wins, and either zero may.", _smaller,
           symbolic.minimum, commutative=True, **_CHOICE)
Atan2 = _row(Binary, "Atan2", "The angle of the point (y, x).", np.arctan2, dtypes=FLOATS)
And = _row(Binary, "And", "Logical or bitwise and.", np.bitwise_and, dtypes=_BITS, commutative=True)
Or = _row(Binary, "Or", "Logical or bitwise or.", np.bitwise_or, dtypes=_BITS, commutative=True)
Xor = _row(Binary, "Xor", "Logical or bitwise xor.", np.bitwise_xor, dtypes=_BITS, commutative=True)
ShiftLeft = _row(_Shift, "ShiftLeft", "x << y, for y below the width.", np.left_shift)
ShiftRight = _row(_Shift, "ShiftRight", "x >> y, for y below the width; it keeps the sign.",
                  np.right_shift)

Equal = _row(Comparison, "Equal", "x == y.", np.equal, _equal, dtypes=DTYPES, commutative=True)
Less = _row(Comparison, "Less", "x < y.", np.less, _less)
LessEqual = _row(Comparison, "LessEqual", "x <= y.", np.less_equal, _at_most)
# fmt: on


class Pow(Binary):
    """x to the power y, as C's pow. An integer exponent must not be negative."""

    dtypes = FLOATS + INDICES
    exact = False
    _rounds = "long values"

    def evaluate(self, x: Array, y: Array) -> Array:
        # numpy takes a shortcut through sqrt for one exponent, which differs at -0 and -inf.
        base, exponent = (np.array(a).reshape(-1) for a in np.broadcast_arrays(x, y))
        power = np.power(np.append(base, base[:1]), np.append(exponent, exponent[:1]))
        return np.reshape(power[: base.size], np.broadcast_shapes(x.shape, y.shape))

    @classmethod
    def _second(cls, dtype: DType) -> dict[str, Any]:
        return {} if dtype in FLOATS else {"within": (0, 4)}


class CommonSize(Binary):
    """The size that sizes x and y broadcast to: the one that is not 1."""

    dtypes = (INT64,)
    commutative = True
    _numpy = _common_size
    _symbolic = symbolic.broadcast

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        sizes = draw.shape(1)
        for _ in range(2):
            draw.parameter([1 if draw.boolean() else size for size in sizes])
        return cls()


class Select(Elementwise):
    """x where the condition holds and y elsewhere. NaN on the side not taken does not leak."""

    _rounds = "never"
    dtypes = DTYPES

    def _dtype(self, *operands: Facts) -> DType:
        require(operands[0].dtype == BOOL, "the condition must be bool")
        return one_dtype(operands[1:])

    def _element(self, *elements: Dim | None) -> Dim | None:
        condition, x, y = elements
        return x if condition or x == y else None if condition is None else y

    def evaluate(self, condition: Array, x: Array, y: Array) -> Array:
        return np.where(condition, x, y)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        condition = draw.operand(BOOL)
        x = draw.operand(broadcasts=condition.shape)
        draw.operand(x.dtype, broadcasts=np.broadcast_shapes(condition.shape, x.shape))
        return cls()


class Cast(Elementwise):
    """Converts as C does. A float that the integer type cannot hold gives any value."""

    to: DType
    _rounds = "long values"
    dtypes = DTYPES

    def _dtype(self, *operands: Facts) -> DType:
        return self.to

    def _element(self, *elements: Dim | None) -> Dim | None:
        (x,) = elements
        return (x != 0 if isinstance(x, int) else None) if self.to == BOOL else x

    def evaluate(self, x: Array) -> Array:
        return x.astype(self.to, copy=False)

    def undefined(self, x: Array) -> Array | None:
        if x.dtype not in FLOATS or self.to not in INTEGERS:
            return None
        whole, bounds = np.trunc(x.astype(np.float64)), np.iinfo(self.to)
        return np.asarray(~((whole >= bounds.min) & (whole < float(bounds.max + 1))))

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        to = draw.choice(DTYPES)
        x = draw.operand()
        if x.dtype in FLOATS and to.kind in "iu":
            whole, bounds = np.trunc(x.astype(np.float64)), np.iinfo(to)
            if not ((whole >= bounds.min) & (whole < bounds.max)).all():
                to = draw.choice(FLOATS + BOOLS)
        return cls(to=to)
