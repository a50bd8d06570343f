"""The errors that a user can cause."""

from __future__ import annotations

import difflib
from collections.abc import Iterable


class CanonError(Exception):
    """Bad input, bad usage or a faulty rule. The message names the place and the cause."""


class RuleError(CanonError):
    """A rule or pass is malformed, raised, broke the graph, or reaches no fixed point."""


def require(condition: object, message: str) -> None:
    """Raise a CanonError unless `condition` holds."""
    if not condition:
        raise CanonError(message)


def unknown_name(kind: str, name: str, known: Iterable[str]) -> CanonError:
    """The error for a name that does not exist, with the nearest ones that do."""
    near = difflib.get_close_matches(name, list(known), n=3)
    hint = f"; did you mean {' or '.join(map(repr, near))}?" if near else ""
    return CanonError(f"there is no {kind} {name!r}{hint}")
