"""What a rule did in a run, and how that reads."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

import attrs

from ..engine.wording import counted

_SHOWN = 5


@attrs.frozen
class Finding:
    """What a rule did at one node."""

    node: str | None
    """The name of the source node."""
    op: str
    reason: str
    """What the rule waits for, or why it missed. For a firing, which rewrite it was."""
    bindings: Mapping[str, str] = attrs.field(factory=dict)
    """What each variable of the pattern stood for, if all of the pattern matched."""
    notes: tuple[str, ...] = ()
    """What happened to the node before and after."""


@attrs.frozen(repr=False)
class Story:
    """The answer of `why`. `str(story)` tells it."""

    rule: str
    patterns: tuple[str, ...]
    fired: tuple[Finding, ...]
    waiting: tuple[Finding, ...]
    misses: tuple[Finding, ...]
    """The nearest first, but those in phases that lack the rule after the others."""
    notes: tuple[str, ...]

    @classmethod
    def _joined(cls, name: str, stories: Sequence[Story]) -> Story:
        """The story of a group of rules, from those of its members."""
        return cls(
            name,
            tuple(pattern for story in stories for pattern in story.patterns),
            tuple(finding for story in stories for finding in story.fired),
            tuple(finding for story in stories for finding in story.waiting),
            tuple(finding for story in stories for finding in story.misses),
            tuple(dict.fromkeys(note for story in stories for note in story.notes)),
        )

    def _lines(self, shown: int | None = _SHOWN) -> Iterator[str]:
        """The story, with at most `shown` kinds of finding under each heading."""
        yield f"{self.rule}: {' or '.join(self.patterns) or 'a pass over the whole graph'}"
        yield from (f"  {note}" for note in self.notes)
        yield f"fired {counted(len(self.fired), 'time')}" if self.fired else "never fired"
        plain = [attrs.evolve(finding, bindings={}, notes=()) for finding in self.fired[1:]]
        firings = [*self.fired[:1], *plain] if shown else self.fired
        yield from _listed([[finding] for finding in firings], shown)
        for title, findings in (("waiting at", self.waiting), ("nearest misses, of", self.misses)):
            if findings:
                yield f"{title} {counted(len(findings), 'node')}"
                yield from _listed(_alike(findings) if shown else [[f] for f in findings], shown)

    def __str__(self) -> str:
        return "\n".join(self._lines())

    __repr__ = __str__


def _alike(findings: Sequence[Finding]) -> list[list[Finding]]:
    """`findings` in groups that differ only in names and shapes, as a model's layers do."""
    groups: dict[str, list[Finding]] = {}
    for finding in findings:
        key = re.sub(r"'[^']*'|(?<=\w)\[[^]]*\]", "", f"{finding.op} {finding.reason}")
        groups.setdefault(key, []).append(finding)
    return list(groups.values())


def _listed(groups: list[list[Finding]], shown: int | None) -> Iterator[str]:
    for first, *others in groups[:shown]:
        place = f"{first.node!r} ({first.op})" if first.node else first.op
        alike = f" and {len(others):,} alike" if others else ""
        yield f"  {place}{alike}: {first.reason}"
        yield from (f"      {name} = {value}" for name, value in first.bindings.items())
        yield from (f"      {note}" for note in first.notes)
    if shown and groups[shown:]:
        yield f"  and {sum(map(len, groups[shown:])):,} more; name a node to see its story"
