"""Python's operators as canonical ops."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .op import OPS, Operand

if TYPE_CHECKING:
    from .node import Value


class Arithmetic(Operand):
    """The base of values and of patterns, so that both are written alike."""

    __slots__ = ()
    __array_ufunc__ = None  # So that `np.float32(2) * x` comes here too.

    def _build(self, name: str, *operands: Any) -> Value:
        result: Value = self._apply(OPS[name], operands, {})
        return result

    def __add__(self, other: Any) -> Value:
        return self._build("Add", self, other)

    def __radd__(self, other: Any) -> Value:
        return self._build("Add", self, other)

    def __sub__(self, other: Any) -> Value:
        return self._build("Sub", self, other)

    def __rsub__(self, other: Any) -> Value:
        return self._build("Sub", other, self)

    def __mul__(self, other: Any) -> Value:
        return self._build("Mul", self, other)

    def __rmul__(self, other: Any) -> Value:
        return self._build("Mul", self, other)

    def __truediv__(self, other: Any) -> Value:
        return self._build("Div", self, other)

    def __rtruediv__(self, other: Any) -> Value:
        return self._build("Div", other, self)

    def __floordiv__(self, other: Any) -> Value:
        return self._build("FloorDiv", self, other)

    def __rfloordiv__(self, other: Any) -> Value:
        return self._build("FloorDiv", other, self)

    def __mod__(self, other: Any) -> Value:
        return self._build("Mod", self, other)

    def __rmod__(self, other: Any) -> Value:
        return self._build("Mod", other, self)

    def __pow__(self, other: Any) -> Value:
        return self._build("Pow", self, other)

    def __matmul__(self, other: Any) -> Value:
        return self._build("MatMul", self, other)

    def __and__(self, other: Any) -> Value:
        return self._build("And", self, other)

    def __or__(self, other: Any) -> Value:
        return self._build("Or", self, other)

    def __lt__(self, other: Any) -> Value:
        return self._build("Less", self, other)

    def __le__(self, other: Any) -> Value:
        return self._build("LessEqual", self, other)

    def __gt__(self, other: Any) -> Value:
        return self._build("Less", other, self)

    def __ge__(self, other: Any) -> Value:
        return self._build("LessEqual", other, self)

    def __neg__(self) -> Value:
        return self._build("Neg", self)

    def __invert__(self) -> Value:
        return self._build("Not", self)
