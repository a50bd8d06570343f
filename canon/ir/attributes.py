"""Validation and normalisation of an op's attributes, derived from their annotations."""

from __future__ import annotations

import operator
import types
from collections.abc import Callable
from typing import Any, Literal, Union, get_args, get_origin

import numpy as np

from .dtype import as_dtype
from .tensor import Tensor

Converter = Callable[[Any], Any]
_INT = frozenset([int])


def _instance(*classes: type, then: Converter = lambda value: value) -> Converter:
    def convert(value: Any) -> Any:
        if not isinstance(value, classes):
            raise TypeError(f"expected {classes[0].__name__}")
        return then(value)

    return convert


_SCALARS: dict[Any, Converter] = {
    int: lambda value: int(operator.index(value)),
    float: _instance(float, int, np.floating, np.integer, then=float),
    bool: _instance(bool, np.bool_, then=bool),
    np.dtype: as_dtype,
    Tensor: lambda value: value if isinstance(value, Tensor) else Tensor(value),
    Any: lambda value: value,
}


def converter(annotation: Any) -> Converter:
    """A function that brings a value to its normal form, or raises TypeError or ValueError."""
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if origin in _SCALARS:
        return _SCALARS[origin]
    if origin is tuple and arguments[1:] == (...,):
        each = converter(arguments[0])
        return lambda values: tuple(map(each, values))
    if origin is tuple and arguments:
        fields = list(map(converter, arguments))
        return lambda values: tuple(f(v) for f, v in zip(fields, values, strict=True))
    if origin is Literal:

        def choose(value: Any) -> Any:
            if value not in arguments:
                raise ValueError(f"expected one of {', '.join(map(repr, arguments))}")
            return arguments[arguments.index(value)]

        return choose
    if origin in (Union, types.UnionType) and arguments[1:] == (type(None),):
        present = converter(arguments[0])
        return lambda value: None if value is None else present(value)
    if isinstance(origin, type) and origin.__hash__ is not None:
        return _instance(origin)
    raise TypeError(f"{annotation} cannot be an attribute; use int, float, bool, str or a tuple")


def identity(value: Any) -> Any:
    """What two attributes must share to be the same: 0.0 is not -0.0, and NaN is NaN."""
    if type(value) is float:
        return value.hex()
    if isinstance(value, np.dtype):
        return value.char  # A dtype compares equal to much else, None included.
    return tuple(map(identity, value)) if type(value) is tuple else value


def is_int_tuple(value: Any) -> bool:
    """Whether `value` is a tuple of plain ints. A cache can go by equality for those."""
    return type(value) is tuple and _INT.issuperset(map(type, value))
