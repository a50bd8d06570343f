"""Verifies a run that has lossy rewrites in it.

Their errors cannot be followed to a model's outputs. So each is held to its rule's bound where it
happens, on the arrays that get there, and each stretch of other rewrites between two of them must
keep the outputs up to rounding, as a whole run otherwise must.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from ..evaluate import run_on
from ..ir import Array, Graph, Input, Node, Value
from ..ir.interpret import run_op, seeded, stepping
from ..numerics.loss import overstep
from ..rewrite import Observer, Pipeline, Rewrite
from ..rewrite.engine.pipeline import FOLD, REBUILD
from ..rewrite.pattern.loss import Loss
from .blame import Culprit, blame, rewritten
from .trial import Comparison, Trial, compare


@attrs.define
class Fault(Exception):
    comparison: Comparison
    trial: Trial
    culprit: Culprit


class Audit(Observer):
    """Watches a second run of `pipeline` on the graph of `trials`."""

    def __init__(self, trials: Sequence[Trial], pipeline: Pipeline) -> None:
        self.held: Counter[str] = Counter()
        """How often each lossy rule was seen to keep to its error."""
        self._source, self._pipeline = trials[0].graph, pipeline
        self._originals = self._trials = list(trials)
        self._top = self._source
        self._known: list[dict[Value, Array]] = []
        self._done = 0
        self._start: Graph | None = self._source
        """The graph where the present stretch began. None after a lossy rewrite, until one does."""
        self._first = 0
        """How many rewrites came before that stretch."""
        self._last_lossy = 0

    def run(self, rewrites: int) -> list[Trial]:
        """Raises a Fault. The trials that it gives are those to hold the final graph to."""
        rewritten(self._source, self._pipeline, rewrites, self)
        self._begin_stretch()
        self._end_stretch()
        return self._trials

    def before_phase(self, name: str, graph: Graph) -> None:
        self._top = graph

    def before_pass(self, name: str, graph: Graph) -> None:
        self._begin_stretch()

    def before_rewrite(self, rewrite: Rewrite) -> None:
        # Folding is evaluation itself. To let it pass spares two runs for each lossy rewrite.
        if rewrite.number != self._last_lossy and rewrite.rule not in (FOLD, REBUILD):
            self._begin_stretch()

    def after_rewrite(self, rewrite: Rewrite) -> None:
        self._done = rewrite.number

    def _lossy(self, rewrite: Rewrite, loss: Loss) -> None:
        if self._start is not None:
            self._end_stretch()
        self._last_lossy, reached = rewrite.number, False
        for trial, known in zip(self._originals, self._arrays(rewrite.graph), strict=True):
            if known is not None:
                if message := overstep(loss, known):
                    culprit = Culprit(rewrite.number, rewrite.rule, rewrite.root)
                    raise Fault(Comparison(float("inf"), message=message), trial, culprit)
                _forget_downstream(list(loss.changes), known)
                reached = True
        self.held[rewrite.rule] += reached

    def _arrays(self, graph: Graph) -> Sequence[dict[Value, Array] | None]:
        """What each trial knows of the values of `graph`. None if it never gets to that region."""
        if graph is not self._top:
            self._known = []
            return [_inputs(self._top, trial.feeds, graph) for trial in self._originals]
        self._known = self._known or [_inputs(graph, t.feeds, graph) or {} for t in self._originals]
        return self._known

    def _begin_stretch(self) -> None:
        if self._start is None:
            self._start, self._first = self._top.copy(), self._done

    def _end_stretch(self) -> None:
        start, self._start, self._known = self._start, None, []
        if start is not self._source:
            assert start is not None
            self._trials = [Trial(start, trial.feeds) for trial in self._originals]
        if self._done > self._first:
            comparison, failed = compare(self._trials, self._top)
            if failed is not None:
                culprit = blame(
                    failed, self._pipeline, self._done, since=(self._source, self._first)
                )
                raise Fault(comparison, failed, culprit)


def _inputs(top: Graph, feeds: Mapping[str, Any], graph: Graph) -> dict[Value, Array] | None:
    """The arrays that `graph` first gets in a run of `top`, of which it may be a region."""
    known: dict[Value, Array] = {}
    entered = False

    def step(node: Node, operands: list[Array]) -> Sequence[Array]:
        nonlocal entered
        if node.graph is graph:
            entered = True
            for value, array in zip(node.operands, operands, strict=True):
                if isinstance(value.op, Input):
                    known.setdefault(value, array)
        return run_op(node.op, operands)

    with seeded(0), stepping(step):
        run_on(top, feeds)
    return known if entered else None


def _forget_downstream(values: list[Value], known: dict[Value, Array]) -> None:
    for value in values:  # It grows meanwhile.
        if known.pop(value, None) is not None:
            values += [result for user, _ in value._uses for result in user.results]
