"""How an attempt at a rule can end, other than with a replacement."""

from __future__ import annotations

import attrs

from ...ir import Value
from ...ir.facts import Fact

WHOLE_MATCH = 10**6
"""The progress of a match that the rule's function declined."""


@attrs.frozen
class Wait:
    """The rule is deferred: for `_fact` of `_value`, where it is known what it lacks."""

    reason: str = ""
    _value: Value | None = None
    _fact: Fact | None = None

    def __str__(self) -> str:
        lacking = f"the {self._fact} of {self._value}" if self._fact else ""
        return self.reason or lacking or "a fact that it does not name"


@attrs.frozen
class Never:
    """The rule does not apply. `_progress` counts the steps of the pattern that did match."""

    reason: str = ""
    _progress: int = 0

    def __str__(self) -> str:
        return self.reason or "the rule returned None"


LEFT_TO_REBUILDING = Never("the root holds only sizes, and rebuild_sizes spells those")


def wait(reason: str) -> Wait:
    """Defer, as `return False` does, and say what for: `wait("the rank of x")`."""
    return Wait(reason)


def never(reason: str) -> Never:
    """Decline, as `return None` does, and say why: `never("the scale is not positive")`."""
    return Never(reason)
