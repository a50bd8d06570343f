"""What the emitter of a user's op builds with."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

from ...ir import Facts


class OnnxBuilder(Protocol):
    """The first argument of `Op.to_onnx`."""

    @property
    def opset(self) -> int:
        """That of the standard domain, in the file that is being written."""

    def node(
        self,
        kind: str,
        /,
        *operands: Any,
        domain: str = "",
        version: int = 1,
        results: int | Facts | Sequence[Facts] = 1,
        **attributes: Any,
    ) -> Any:
        """The result of an ONNX node that is written as it is given; a tuple, if it has several.

        An operand is a value, an array or None. `version` is the opset of a `domain` other than the
        standard one. `results` is their number or, if canonical ops are to use them, their facts.
        A node of the standard domain that its schema rejects is an error.
        """
