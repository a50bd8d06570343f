"""What a lossy rule says of its error, and the bounds that follow at one match."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeAlias

import attrs
import numpy as np

from ...errors import RuleError
from ...ir import Array, Node, Value
from ...ir.dtype import FLOATS

Error: TypeAlias = float | Callable[..., Any]


@attrs.frozen
class Loss:
    """One firing of a lossy rule. `changes` has the new value for each old one."""

    rule: str
    error: Error
    arguments: Mapping[str, Any]
    """Those of the rule's function, with `root` and `op`."""
    changes: Mapping[Value, Value]
    matched: Sequence[Node]
    """All the nodes of the match."""

    def bounds(self, array_of: Callable[[Value], Array]) -> list[Array]:
        """How far each element of each old value may move."""

        def seen(argument: Any) -> Any:
            if type(argument) is tuple:
                return tuple(map(seen, argument))
            if type(argument) is not Value:
                return argument
            array = array_of(argument)  # A bound must not overflow or be rounded itself.
            return array.astype(np.float64) if array.dtype in FLOATS else array

        olds = [seen(old) for old in self.changes]
        try:
            if callable(self.error):
                names = inspect.signature(self.error).parameters
                stated = self.error(*[seen(self.arguments[name]) for name in names])
                each = stated if len(olds) > 1 else [stated]
            else:
                each = [self.error * abs(x[np.isfinite(x)] * 1.0).max(initial=0) for x in olds]
            pairs = zip(each, olds, strict=True)
            return [np.broadcast_to(np.asarray(bound, np.float64), x.shape) for bound, x in pairs]
        except Exception as error:
            fault = f"{type(error).__name__}: {error}"
            raise RuleError(f"the error of rule {self.rule} cannot be computed: {fault}") from error


def check_error(error: Any, parameters: Collection[str]) -> None:
    """Raise a RuleError unless `error` suits a rule whose function has `parameters`."""
    if callable(error):
        for name in inspect.signature(error).parameters:
            if name not in (*parameters, "root", "op"):
                raise RuleError(f"its error takes {name!r}, which its function does not")
    elif type(error) is bool or not isinstance(error, int | float) or not 0 < error < np.inf:
        raise RuleError(f"its error must be a positive number or a function, not {error!r}")
