"""What a run achieved, and what is left."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import attrs

from ...ir import Graph
from .causes import Cause, find_causes
from .pipeline import Pipeline
from .wording import counted


@attrs.define
class Statistics:
    """What one rule or pass did. `seconds` covers matching and building."""

    tries: int = 0
    firings: int = 0
    deferrals: int = 0
    seconds: float = 0.0


@attrs.frozen(repr=False)
class Report:
    """The outcome of `canonicalize`. `str(report)` says what waits, and why."""

    causes: tuple[Cause, ...]
    """The root causes of all that is left over."""
    statistics: Mapping[str, Statistics]
    inferences: int
    """How often a node already in the graph was inferred again."""
    stopped: bool
    """Whether the limit on rewrites ended the run."""

    @classmethod
    def _of(
        cls,
        graph: Graph,
        pipeline: Pipeline,
        statistics: Mapping[str, Statistics],
        inferences: int,
        stopped: bool,
    ) -> Report:
        return cls(tuple(find_causes(graph, pipeline)), dict(statistics), inferences, stopped)

    @property
    def complete(self) -> bool:
        """Whether only canonical ops are left."""
        return not self.causes

    @property
    def _portable(self) -> bool:
        """Whether all that is left over is carried, and so can be written back."""
        return all(cause.kind == "carried" for cause in self.causes)

    @property
    def rewrites(self) -> int:
        return sum(statistics.firings for statistics in self.statistics.values())

    def __str__(self) -> str:
        done = counted(self.rewrites, "rewrite") + (" (the limit)" if self.stopped else "")
        if self.complete:
            return f"canonical after {done}"
        conditions = [cause for cause in self.causes if cause.kind == "condition"]
        others = [cause for cause in self.causes if cause.kind != "condition"]
        failing, waiting = _node_count(conditions), _node_count(others)
        state = f"not canonical after {done}" if self.stopped else "not canonical"
        parts = []
        if others:
            verb = "waits" if waiting == 1 else "wait"
            parts.append(f"{counted(waiting, 'node')} {verb} on {counted(len(others), 'cause')}")
        if conditions:
            verb = "fails" if failing == 1 else "fail"
            parts.append(f"{counted(failing, 'node')} {verb} a condition of the target")
        head = f"{state}: {', and '.join(parts)}" if others or self.stopped else parts[0]
        if self._portable:
            carried = counted(waiting, "node")
            head = f"{carried} carried unchanged, and the rest canonical after {done}"
        return "\n  ".join([head, *(cause.message.replace("\n", "\n  ") for cause in self.causes)])

    __repr__ = __str__


def _node_count(causes: Sequence[Cause]) -> int:
    return len({node for cause in causes for node in cause.nodes})
