"""What every lowering of an ONNX op does before its own work."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from canon import CanonError, Rule, Value, never, rule


def lowers(*patterns: Any, **options: Any) -> Callable[[Callable[..., Any]], Rule]:
    """As `rule`, for an op that can be carried instead, so that no valid model is ever refused.

    The rule waits until each of its operands has a type, and declines unless canon computes with
    all those types. It also declines where it, or a canonical op, raises a CanonError.
    """

    def define(function: Callable[..., Any]) -> Rule:
        names = list(inspect.signature(function).parameters)
        root = names.index("root") if "root" in names else None

        @functools.wraps(function)
        def guarded(*arguments: Any) -> Any:
            for position, argument in enumerate(arguments):
                for x in argument if type(argument) is tuple else (argument,):
                    # To read the dtype is to wait for it.
                    if type(x) is Value and position != root and not isinstance(x.dtype, np.dtype):
                        return never(f"canon does not compute with {x.dtype}")
            return function(*arguments)

        return rule(*patterns, **options)(declining(guarded))

    return define


def declining(function: Callable[..., Any]) -> Callable[..., Any]:
    """A rule's function that declines where `function` raises a CanonError."""

    @functools.wraps(function)
    def guarded(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except CanonError as refusal:
            if type(refusal) is not CanonError:  # A missing fact, or a faulty rule.
                raise
            return never(str(refusal))

    return guarded
