"""Conversions between floats and the integers that stand for them.

They are never folded, and no rule moves them: a runtime makes one integer kernel of an op whose
operands come from Dequantize and whose result goes to Quantize.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..errors import require
from ..ir import Array, CanonicalOp, Draw, DType, Facts, Op, Value
from ..ir.dtype import FLOAT16, FLOAT32, INT32, Family, limits
from ._build import cast, expand_dims
from ._checks import check_axes, one_dtype, one_size
from ._elementwise import Max, Min, Round

_REALS = Family((FLOAT32, FLOAT16))
_CODES = tuple(map(np.dtype, ("uint8", "int8", "uint16", "int16")))


class _Conversion(CanonicalOp):
    axis: int | None = None
    foldable = False

    def _check(self, x: Facts, *parameters: Facts) -> None:
        if self.axis is None:
            require(all(p.rank == 0 for p in parameters), "scale and zero point must be scalars")
            return
        check_axes(x.rank, self.axis)
        require(all(p.rank == 1 for p in parameters), "scale and zero point must be vectors")
        one_size(x.dims[self.axis], *(p.dims[0] for p in parameters))

    def _along(self, x: Any, parameter: Any) -> Any:
        """The array or value `parameter` in float32, with the axes that broadcast it over `x`."""
        if isinstance(x, Value):
            others = [] if self.axis is None else [k for k in range(x.rank) if k != self.axis]
            return expand_dims(cast(parameter, FLOAT32), others)
        shape = [-1 if k == self.axis else 1 for k in range(x.ndim)]
        return parameter.astype(FLOAT32).reshape(shape)

    @classmethod
    def _generate(cls, draw: Draw, x: Array, real: DType, code: DType) -> Op:
        axis = draw.axis(x.ndim) if x.ndim and draw.boolean() else None
        shape = () if axis is None else (x.shape[axis],)
        draw.operand(real, shape, within=(2**-6, 4))
        if code == INT32:
            draw.parameter(np.zeros(shape), code)
        else:
            draw.operand(code, shape)
        return cls(axis=axis)


class Quantize(_Conversion):
    """round(x / scale) + zero_point, held within the dtype of zero_point. Ties go to even.

    Scale and zero point are scalars, or vectors along `axis`. The quotient is taken in float32.
    NaN gives any value.
    """

    def infer(self, x: Facts, scale: Facts, zero_point: Facts) -> Facts:
        self._check(x, scale, zero_point)
        one_dtype([x, scale], _REALS)
        return Facts(one_dtype([zero_point], _CODES), x.shape)

    def evaluate(self, x: Array, scale: Array, zero_point: Array) -> Array:
        steps = np.rint(x.astype(FLOAT32) / self._along(x, scale)) + self._along(x, zero_point)
        return np.asarray(np.clip(steps, *limits(zero_point.dtype))).astype(zero_point.dtype)

    def undefined(self, x: Array, scale: Array, zero_point: Array) -> Array:
        return np.asarray(np.isnan(x.astype(FLOAT32) / self._along(x, scale)))

    def decompose(self, x: Value, scale: Value, zero_point: Value) -> Value:
        steps = Round(cast(x, FLOAT32) / self._along(x, scale)) + self._along(x, zero_point)
        low, high = limits(zero_point.dtype)
        return cast(Min(Max(steps, low), high), zero_point.dtype)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand(_REALS)
        return cls._generate(draw, x, x.dtype, draw.choice(_CODES))


class Dequantize(_Conversion):
    """(x - zero_point) * scale, taken in float32 and given in the dtype of scale.

    Scale and zero point are scalars, or vectors along `axis`. For int32 the zero point must be 0.
    """

    def infer(self, x: Facts, scale: Facts, zero_point: Facts) -> Facts:
        self._check(x, scale, zero_point)
        one_dtype([x, zero_point], (*_CODES, INT32))
        return Facts(one_dtype([scale], _REALS), x.shape)

    def evaluate(self, x: Array, scale: Array, zero_point: Array) -> Array:
        require(x.dtype != INT32 or not zero_point.any(), "the zero point of int32 must be 0")
        steps = x.astype(FLOAT32) - self._along(x, zero_point)
        return np.asarray(steps * self._along(x, scale), scale.dtype)

    def decompose(self, x: Value, scale: Value, zero_point: Value) -> Value:
        steps = cast(x, FLOAT32) - self._along(x, zero_point)
        return cast(steps * self._along(x, scale), scale.dtype)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand((*_CODES, INT32))
        return cls._generate(draw, x, draw.choice(_REALS), x.dtype)
