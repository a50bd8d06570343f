"""Unique names."""

from __future__ import annotations


class Names:
    """Hands out each name once."""

    def __init__(self) -> None:
        self._counts: dict[str, int] = {"": 0}

    def reserve(self, name: str) -> bool:
        """Take just `name`, and say whether it was free."""
        return name not in self._counts and self.fresh(name) == name

    def fresh(self, hint: str) -> str:
        name = hint
        while name in self._counts:
            self._counts[hint] += 1
            name = f"{hint}_{self._counts[hint]}"
        self._counts[name] = 0
        return name
