"""TensorFlow's elementwise ops. `_dtypes` are those that TensorFlow has CPU kernels for."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, ClassVar, Literal

import numpy as np

from ...errors import require
from ...ir import Array, Draw, DType, Op
from ...ir.dtype import (
    BOOL,
    BOOLS,
    DTYPES,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    FLOATS,
    INDICES,
    INTEGERS,
    NUMBERS,
    SIGNED,
)
from ._base import TensorFlowOp


class _Unary(TensorFlowOp):
    _dtypes: ClassVar[tuple[DType, ...]] = FLOATS
    _numpy: ClassVar[Callable[..., Any]]

    def evaluate(self, x: Array) -> Array:
        result = np.asarray(type(self)._numpy(x))
        return result if result.dtype == BOOL else result.astype(x.dtype, copy=False)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.operand(cls._dtypes)
        return cls()


class _Binary(TensorFlowOp):
    _dtypes: ClassVar[tuple[DType, ...]] = NUMBERS
    _numpy: ClassVar[Callable[..., Any]]
    _integer_y: ClassVar[dict[str, Any]] = {}
    """What a second operand of integers must keep to."""

    def evaluate(self, x: Array, y: Array) -> Array:
        require(x.dtype == y.dtype, f"the dtypes {x.dtype} and {y.dtype} differ")
        return np.asarray(type(self)._numpy(x, y))

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand(cls._dtypes)
        draw.operand(x.dtype, broadcasts=x.shape, **({} if x.dtype in FLOATS else cls._integer_y))
        return cls()


class _Division(_Binary):
    _integer_y: ClassVar[dict[str, Any]] = {"nonzero": True}

    def evaluate(self, x: Array, y: Array) -> Array:
        if y.dtype not in FLOATS and np.broadcast(x, y).size:
            require(y.all(), "integer division by zero")
        return super().evaluate(x, y)


class _Equality(_Binary):
    """Without `incompatible_shape_error`, operands that do not broadcast are unequal as a whole."""

    incompatible_shape_error: bool = True
    _dtypes = DTYPES

    def evaluate(self, x: Array, y: Array) -> Array:
        pairs = zip(x.shape[::-1], y.shape[::-1], strict=False)
        if not self.incompatible_shape_error and any(1 != m != n != 1 for m, n in pairs):
            x, y = np.asarray(0), np.asarray(1)
        return super().evaluate(x, y)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        super().generate(draw)
        return cls(incompatible_shape_error=not draw.boolean())


def _row(base: Any, name: str, doc: str, numpy: Any, dtypes: Any = None, **more: Any) -> type:
    body = {"__doc__": doc, "__module__": __name__, "_numpy": numpy, **more}
    return type(name, (base,), {**body, "_dtypes": dtypes or base._dtypes})


def _wide(function: Callable[[Array], Any]) -> Callable[[Array], Any]:
    return lambda x: function(x.astype(np.float64))


def _each(function: Callable[[float], float]) -> Callable[[Array], Any]:
    return lambda x: np.reshape(list(map(function, x.ravel().tolist())), x.shape)


def _sigmoid(x: Array) -> Any:
    return np.where(x < 0, np.exp(x) / (1 + np.exp(x)), 1 / (1 + np.exp(-x)))


def _selu(x: Array) -> Any:
    return 1.0507009873554805 * np.where(x < 0, 1.6732632423543772 * np.expm1(x), x)


def _divide(x: Array, y: Array) -> Any:
    if x.dtype in FLOATS:
        return x / y
    quotient, remainder = np.divmod(x, y)
    return quotient + ((remainder != 0) & ((x < 0) != (y < 0)))


def _divide_and(rounding: np.ufunc, integers: Callable[..., Any]) -> Callable[..., Any]:
    # Not np.floor_divide on floats: TensorFlow rounds the quotient first, so 1 // 0.1 is 10.
    return lambda x, y: rounding(x / y) if x.dtype in FLOATS else integers(x, y)


def _floor_mod(x: Array, y: Array) -> Any:
    return np.where(np.fmod(x, y) == 0, np.fmod(x, y), np.mod(x, y))  # Zero has the sign of x.


def _power(x: Array, y: Array) -> Any:
    if x.dtype not in FLOATS:
        return np.power(x, y)
    # np.power takes a square root for a lone 0.5, which differs at -0 and -inf.
    return np.float_power(x, y).astype(x.dtype)


def _shift(function: np.ufunc) -> Callable[[Array, Array], Any]:
    return lambda x, y: function(x, np.clip(y, 0, 8 * y.itemsize - 1))


def _zero_if(position: int, function: Callable[[Array, Array], Any]) -> Callable[..., Any]:
    return lambda *operands: np.where(operands[position] == 0, 0, function(*operands))


_PLAIN = FLOATS[:2] + INDICES
_NARROW_UNSIGNED = (np.dtype(np.uint8), np.dtype(np.uint16))

# fmt: off
Neg = _row(_Unary, "Neg", "-x.", np.negative, SIGNED)
Abs = _row(_Unary, "Abs", "|x|.", np.abs, SIGNED)
Sign = _row(_Unary, "Sign", "-1, 0 or 1; NaN stays NaN.", np.sign, SIGNED)
Square = _row(_Unary, "Square", "x².", np.square, NUMBERS)
Sqrt = _row(_Unary, "Sqrt", "The square root.", np.sqrt)
Rsqrt = _row(_Unary, "Rsqrt", "1 / sqrt(x).", lambda x: np.reciprocal(np.sqrt(x)))
Reciprocal = _row(_Unary, "Reciprocal", "1 / x.", np.reciprocal)
Inv = _row(_Unary, "Inv", "The old name of Reciprocal.", np.reciprocal)
Floor = _row(_Unary, "Floor", "Rounds down.", np.floor)
Ceil = _row(_Unary, "Ceil", "Rounds up.", np.ceil)
Round = _row(_Unary, "Round", "Rounds to the nearest integer, ties to even.",
             np.round, FLOATS + INDICES)
Rint = _row(_Unary, "Rint", "Round, for floats.", np.rint)
Exp = _row(_Unary, "Exp", "The exponential.", np.exp)
Expm1 = _row(_Unary, "Expm1", "exp(x) - 1.", np.expm1)
Log = _row(_Unary, "Log", "The natural logarithm.", np.log)
Log1p = _row(_Unary, "Log1p", "log(1 + x).", np.log1p)
Erf = _row(_Unary, "Erf", "The error function.", _each(math.erf))
Erfc = _row(_Unary, "Erfc", "1 - erf(x).", _each(math.erfc))
Sin = _row(_Unary, "Sin", "The sine.", np.sin)
Cos = _row(_Unary, "Cos", "The cosine.", np.cos)
Tan = _row(_Unary, "Tan", "The tangent.", np.tan)
Asin = _row(_Unary, "Asin", "The inverse sine.", np.arcsin)
Acos = _row(_Unary, "Acos", "The inverse cosine.", np.arccos)
Atan = _row(_Unary, "Atan", "The inverse tangent.", np.arctan)
Sinh = _row(_Unary, "Sinh", "The hyperbolic sine.", np.sinh)
Cosh = _row(_Unary, "Cosh", "The hyperbolic cosine.", np.cosh)
Tanh = _row(_Unary, "Tanh", "The hyperbolic tangent.", np.tanh)
Asinh = _row(_Unary, "Asinh", "The inverse hyperbolic sine.", np.arcsinh)
Acosh = _row(_Unary, "Acosh", "The inverse hyperbolic cosine.", np.arccosh)
Atanh = _row(_Unary, "Atanh", "The inverse hyperbolic tangent.", np.arctanh)
IsNan = _row(_Unary, "IsNan", "Whether x is NaN.", np.isnan)
IsInf = _row(_Unary, "IsInf", "Whether x is infinite.", np.isinf)
IsFinite = _row(_Unary, "IsFinite", "Whether x is neither infinite nor NaN.", np.isfinite)
LogicalNot = _row(_Unary, "LogicalNot", "Not x.", np.logical_not, BOOLS)
Invert = _row(_Unary, "Invert", "Flips each bit.", np.invert, INTEGERS)

Relu = _row(_Unary, "Relu", "max(x, 0); NaN stays NaN.", lambda x: np.maximum(x, 0), NUMBERS)
Relu6 = _row(_Unary, "Relu6", "x kept within 0 and 6; NaN stays NaN.",
             lambda x: np.minimum(np.maximum(x, 0), 6), NUMBERS)
Elu = _row(_Unary, "Elu", "exp(x) - 1 below 0, else x.", lambda x: np.where(x >= 0, x, np.expm1(x)))
Selu = _row(_Unary, "Selu", "Elu, scaled to keep a mean of 0 and a variance of 1.", _wide(_selu))
Sigmoid = _row(_Unary, "Sigmoid", "1 / (1 + exp(-x)).", _wide(_sigmoid))
Softplus = _row(_Unary, "Softplus", "log(1 + exp(x)).",
                _wide(lambda x: np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))))
Softsign = _row(_Unary, "Softsign", "x / (1 + |x|).", lambda x: x / (1 + np.abs(x)))

Add = _row(_Binary, "Add", "x + y.", np.add, commutative=True)
AddV2 = _row(_Binary, "AddV2", "x + y.", np.add, commutative=True)
Sub = _row(_Binary, "Sub", "x - y.", np.subtract)
Mul = _row(_Binary, "Mul", "x * y.", np.multiply, commutative=True)
SquaredDifference = _row(_Binary, "SquaredDifference", "(x - y)².",
                         lambda x, y: np.square(x - y), FLOATS + INDICES)
Maximum = _row(_Binary, "Maximum", "The larger; NaN wins.", np.maximum, commutative=True)
Minimum = _row(_Binary, "Minimum", "The smaller; NaN wins.", np.minimum, commutative=True)
Pow = _row(_Binary, "Pow", "x to the power y.", _power, SIGNED, _integer_y={"within": (0, 5)})
Atan2 = _row(_Binary, "Atan2", "The angle of the point (y, x).", np.arctan2, FLOATS)
RealDiv = _row(_Division, "RealDiv", "x / y.", _divide, FLOATS)
Div = _row(_Division, "Div", "x / y. An integer quotient is truncated.", _divide)
TruncateDiv = _row(_Division, "TruncateDiv", "x / y, rounded toward 0.",
                   _divide_and(np.trunc, _divide))
FloorDiv = _row(_Division, "FloorDiv", "x / y, rounded down.",
                _divide_and(np.floor, np.floor_divide))
Mod = _row(_Division, "Mod", "The remainder with the sign of x.", np.fmod, _PLAIN)
TruncateMod = _row(_Division, "TruncateMod", "The remainder with the sign of x.", np.fmod, _PLAIN)
FloorMod = _row(_Division, "FloorMod", "The remainder with the sign of y.", _floor_mod)
DivNoNan = _row(_Binary, "DivNoNan", "x / y, or 0 where y is 0.", _zero_if(1, np.divide), FLOATS)
MulNoNan = _row(_Binary, "MulNoNan", "x * y, or 0 where y is 0.", _zero_if(1, np.multiply), FLOATS)
Xdivy = _row(_Binary, "Xdivy", "x / y, or 0 where x is 0.", _zero_if(0, np.divide), FLOATS)
Xlogy = _row(_Binary, "Xlogy", "x * log(y), or 0 where x is 0.",
             _zero_if(0, lambda x, y: x * np.log(y)), FLOATS)
Xlog1py = _row(_Binary, "Xlog1py", "x * log(1 + y), or 0 where x is 0.",
               _zero_if(0, lambda x, y: x * np.log1p(y)), FLOATS)

Equal = _row(_Equality, "Equal", "x == y.", np.equal, commutative=True)
NotEqual = _row(_Equality, "NotEqual", "x != y.", np.not_equal, commutative=True)
Less = _row(_Binary, "Less", "x < y.", np.less)
LessEqual = _row(_Binary, "LessEqual", "x <= y.", np.less_equal)
Greater = _row(_Binary, "Greater", "x > y.", np.greater)
GreaterEqual = _row(_Binary, "GreaterEqual", "x >= y.", np.greater_equal)
LogicalAnd = _row(_Binary, "LogicalAnd", "x and y.", np.logical_and, BOOLS, commutative=True)
LogicalOr = _row(_Binary, "LogicalOr", "x or y.", np.logical_or, BOOLS, commutative=True)
BitwiseAnd = _row(_Binary, "BitwiseAnd", "x & y.", np.bitwise_and, INTEGERS, commutative=True)
BitwiseOr = _row(_Binary, "BitwiseOr", "x | y.", np.bitwise_or, INTEGERS, commutative=True)
BitwiseXor = _row(_Binary, "BitwiseXor", "x ^ y.", np.bitwise_xor, INTEGERS, commutative=True)
LeftShift = _row(_Binary, "LeftShift", "x << y, with y kept within the width.",
                 _shift(np.left_shift), INTEGERS)
RightShift = _row(_Binary, "RightShift", "x >> y, with y kept within the width.",
                  _shift(np.right_shift), INTEGERS)
# fmt: on


class LeakyRelu(TensorFlowOp):
    """x above 0, else alpha * x."""

    alpha: float = float(np.float32(0.2))

    def evaluate(self, x: Array) -> Array:
        return np.where(x <= 0, self.alpha * x, x)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.operand(FLOATS)
        return cls(alpha=np.float32(draw.choice([0.25, 0.2, 0, 1, 1.5, -0.5, 1e-9, np.inf])))


class ApproximateEqual(TensorFlowOp):
    """|x - y| <= tolerance, for operands of one shape."""

    tolerance: float = float(np.float32(1e-5))

    def evaluate(self, x: Array, y: Array) -> Array:
        return np.asarray(np.abs(x - y) <= self.tolerance)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand(FLOATS[:2])
        draw.operand(x.dtype, x.shape)
        return cls(tolerance=np.float32(draw.choice([1, 0.5, 1e-5, 0])))


class AddN(TensorFlowOp):
    """The sum of operands of one shape."""

    def evaluate(self, first: Array, *others: Array) -> Array:
        require(all(x.shape == first.shape for x in others), "the shapes differ")
        return functools.reduce(np.add, others, first)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        count, first = draw.arity(1, 4), draw.operand(NUMBERS)
        for _ in range(count - 1):
            draw.operand(first.dtype, first.shape)
        return cls()


class _BiasAdd(TensorFlowOp):
    def _add(self, x: Array, bias: Array, axis: int) -> Array:
        require(bias.shape == (x.shape[axis],), f"a bias of {bias.shape} does not fit {x.shape}")
        return np.swapaxes(np.swapaxes(x, axis, -1) + bias, axis, -1)


class BiasAddV1(_BiasAdd):
    """x plus a vector along its last axis."""

    def evaluate(self, x: Array, bias: Array) -> Array:
        return self._add(x, bias, -1)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand(NUMBERS, min_rank=2)
        draw.operand(x.dtype, x.shape[-1:])
        return cls()


class BiasAdd(_BiasAdd):
    """x plus a vector along its channels: the last axis, or for NCHW the second."""

    data_format: Literal["NHWC", "NCHW"] = "NHWC"

    def evaluate(self, x: Array, bias: Array) -> Array:
        return self._add(x, bias, 1 if self.data_format == "NCHW" else -1)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x, data_format = draw.operand(NUMBERS, min_rank=2), draw.choice(["NHWC", "NCHW"])
        draw.operand(x.dtype, [x.shape[1 if data_format == "NCHW" else -1]])
        return cls(data_format=data_format)


class ClipByValue(TensorFlowOp):
    """x kept within two bounds, each a scalar or of its shape. Where they cross, `low` wins.

    NaN in x stays, and as a bound it has no effect.
    """

    def evaluate(self, x: Array, low: Array, high: Array) -> Array:
        above = x > high
        return np.select([np.where(above, high < low, x < low), above], [low, high], x)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand(SIGNED + _NARROW_UNSIGNED)
        for _ in range(2):
            draw.operand(x.dtype, draw.choice([(), x.shape]))
        return cls()


class Select(TensorFlowOp):
    """x where the condition holds, else y. The condition may also pick whole rows, or all."""

    def evaluate(self, condition: Array, x: Array, y: Array) -> Array:
        require(x.shape == y.shape, f"the shapes {x.shape} and {y.shape} differ")
        result = y.copy()
        result[condition] = x[condition]
        return result

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand(at=1)
        draw.operand(x.dtype, x.shape, at=2)
        draw.operand(BOOL, draw.choice([x.shape, x.shape[:1], ()]), at=0)
        return cls()


class SelectV2(TensorFlowOp):
    """x where the condition holds, else y, with broadcasting."""

    def evaluate(self, condition: Array, x: Array, y: Array) -> Array:
        return np.where(condition, x, y)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        condition = draw.operand(BOOL)
        x = draw.operand(broadcasts=condition.shape)
        draw.operand(x.dtype, broadcasts=np.broadcast_shapes(condition.shape, x.shape))
        return cls()


class Cast(TensorFlowOp):
    """x in `DstT`. With `Truncate`, a float loses the digits that a narrower one lacks."""

    DstT: DType
    Truncate: bool = False

    def evaluate(self, x: Array) -> Array:
        if self.Truncate and x.dtype in FLOATS and self.DstT in FLOATS:
            new, old = (float(np.spacing(np.ones((), dtype))) for dtype in (self.DstT, x.dtype))
            lost = max(int(np.log2(new / old)), 0)
            bits = np.asarray(x.view(f"u{x.itemsize}") >> lost << lost)
            x = np.where(np.isnan(x), x, bits.view(x.dtype))
        return x.astype(self.DstT)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        if draw.integer(0, 7) == 7:  # Here rounding overflows, and truncation does not.
            draw.operand((FLOAT32, FLOAT64), within=(65522, 65535))
            return cls(DstT=FLOAT16, Truncate=draw.boolean())
        x, to = draw.operand(), draw.choice(DTYPES)
        if x.dtype in FLOATS and to.kind in "iu":
            # The result is undefined for a float that the integer type cannot hold.
            whole, bounds = np.trunc(x.astype(np.float64)), np.iinfo(to)
            if not ((whole >= bounds.min) & (whole < bounds.max)).all():
                to = draw.choice(FLOATS + BOOLS)
        return cls(DstT=to, Truncate=draw.boolean())
