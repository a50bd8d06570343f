"""The dtypes in which ONNX Runtime runs each instruction exactly, and the ways round the others."""

from __future__ import annotations

import attrs
import numpy as np

from ....ir import DType
from ....ir.dtype import FLOAT16, is_bfloat16


@attrs.frozen
class Kernel:
    """`data` are the inputs that have one of `dtypes`; if `ordered`, they are compared."""

    dtypes: frozenset[DType]
    data: slice
    ordered: bool


_ALL, _FIRST = slice(None), slice(1)
_INTEGERS = "i1 i2 i4 i8 u1 u2 u4 u8"
# Dtypes are in numpy's notation: a kind and a number of bytes.
_TABLE = [
    ("Acos Acosh Asin Asinh Atan Atanh Cosh Sinh Tan Erf Softplus Gelu", "f4", _ALL, False),
    (
        "Elu Selu LeakyRelu PRelu HardSigmoid HardSwish Softsign Mish ThresholdedRelu",
        "f4",
        _ALL,
        False,
    ),
    ("Conv ConvTranspose AveragePool GlobalAveragePool BatchNormalization", "f4", _ALL, False),
    ("Ceil Floor Sqrt Exp Log Sin Cos Tanh Sigmoid Reciprocal Relu IsInf", "f4 f8", _ALL, False),
    ("Softmax LogSoftmax Gemm LayerNormalization", "f4 f8", _ALL, False),
    ("Pow", "f4 f8 i4 i8", _ALL, False),
    ("ReduceMean", "f4 f8", _FIRST, False),
    ("ScatterElements", f"f4 f8 {_INTEGERS}", slice(0, None, 2), False),
    ("Add Sub Mul Div Abs Sign Equal Less LessOrEqual", f"f4 f8 b1 {_INTEGERS}", _ALL, False),
    ("Neg", "f4 f8 i1 i2 i4 i8", _ALL, False),
    ("Max Min Clip", "f2 f4 f8 i1 i4 i8 u1 u4 u8", _ALL, True),
    ("Where", "f4 f8 i4 i8 u1", slice(1, None), False),
    ("MatMul", "f4 f8 i4 i8", _ALL, False),
    ("ReduceSum ReduceProd CumSum CumProd", "f4 f8 i4 i8", _FIRST, False),
    ("ReduceMax ReduceMin ArgMax ArgMin TopK", "f4 f8 i1 i4 i8 u1", _FIRST, True),
    ("MaxPool", "f4 f8 i1 u1", _FIRST, True),
    ("BitShift", "u1 u4 u8", _ALL, False),
    ("Pad", "f4 f8 b1 i1 i4 i8 u1 u4 u8", slice(0, None, 2), False),
    ("Tile", f"f4 f8 b1 {_INTEGERS}", _FIRST, False),
    ("Expand", f"f2 f4 f8 b1 {_INTEGERS}", _FIRST, False),
    ("Mod Round IsNaN", f"f2 f4 f8 {_INTEGERS}", _ALL, False),
    ("Resize", "f2 f4", _FIRST, False),
    ("Trilu", "f4 f8 i8 b1", _FIRST, False),
]
KERNELS = {
    kind: Kernel(frozenset(map(np.dtype, dtypes.split())), data, ordered)
    for kinds, dtypes, data, ordered in _TABLE
    for kind in kinds.split()
}

# The dtypes that hold all values of each dtype, or for uint64 all its bits; the cheapest first.
_CARRIERS = {
    np.dtype(dtype): [np.dtype(wide) for wide in carriers.split()]
    for dtype, carriers in {
        "b1": "u1 i4 f4",
        "f2": "f4",
        "i1": "i4 i8 f4",
        "i2": "i4 i8 f4",
        "i4": "i8 f8",
        "u1": "i4 i8 f4",
        "u2": "i4 u4 i8 f4",
        "u4": "i8 f8",
        "u8": "i8",
    }.items()
}


def carrier(dtypes: frozenset[DType], dtype: DType) -> DType | None:
    """One of `dtypes` in which data of `dtype` loses nothing."""
    carriers = _CARRIERS.get(FLOAT16 if is_bfloat16(dtype) else dtype, ())
    return next((wide for wide in carriers if wide in dtypes), None)
