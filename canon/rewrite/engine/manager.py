"""The pass manager: each phase to a fixed point, from a worklist."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from time import perf_counter

from ...errors import CanonError, RuleError
from ...ir import Graph, Node, Value
from ...ir.editor import Editor
from ...ir.node import READS
from ...memory import few_collections
from ..pattern.outcome import Never, Wait
from ..pattern.passes import GraphPass
from .lacking import OUTSIDE
from .observer import Observer, Rewrite, observed
from .pipeline import Phase, Pipeline
from .report import Report, Statistics
from .visitor import LimitReached, Visitor
from .watchdog import Watchdog

_ACTIVE: ContextVar[tuple[Run, Phase] | None] = ContextVar("active", default=None)


class Run:
    """One run of a pipeline, with its counts."""

    def __init__(
        self,
        pipeline: Pipeline,
        observers: Sequence[Observer] = (),
        limit: int | None = None,
        folding: bool = True,
    ) -> None:
        self.pipeline, self.observers = pipeline._awake(), observers
        self.limit, self.folding = limit, folding
        self.statistics: defaultdict[str, Statistics] = defaultdict(Statistics)
        self.rewrites = self.inferences = 0
        self._drained: dict[Graph, tuple[Editor, int, Phase]] = {}
        """How the last phase left each graph: its editor, the graph's version, and that phase."""
        self.regions: dict[object, Graph | CanonError] = {}
        """What `lower_region` made of each region so far, by its structure."""

    @few_collections()
    def run(self, graph: Graph) -> Report:
        try:
            self.run_phases(graph)
        except LimitReached:
            return self.report(graph, stopped=True)
        return self.report(graph, stopped=False)

    def run_phases(self, graph: Graph) -> None:
        for phase in self.pipeline.phases:
            if phase.passes or phase is self.pipeline.phases[-1]:
                with observed(self.observers, phase, graph):
                    self.run_phase(graph, phase)

    def report(self, graph: Graph, stopped: bool) -> Report:
        # Finding the causes tries rules again, and they must see this pipeline.
        phases = self.pipeline.phases
        token = _ACTIVE.set((self, phases[-1]) if phases else None)
        try:
            return Report._of(graph, self.pipeline, self.statistics, self.inferences, stopped)
        finally:
            _ACTIVE.reset(token)

    def run_phase(self, graph: Graph, phase: Phase) -> None:
        watchdog = Watchdog(graph, phase.name)
        passes = [item for item in phase.passes if isinstance(item, GraphPass)]
        token = _ACTIVE.set((self, phase))
        try:
            self._drain(graph, phase, watchdog)
            while any(self._run_pass(graph, item, watchdog) for item in passes):
                self._drain(graph, phase, watchdog)
        finally:
            _ACTIVE.reset(token)

    def _drain(self, graph: Graph, phase: Phase, watchdog: Watchdog) -> None:
        """Visit nodes until the worklist is empty."""
        editor = self._editor(graph, phase)
        visitor = Visitor(self, phase, editor)
        token = READS.set(visitor.read)
        try:
            while (node := editor.pop()) is not None:
                if node.op.regions and self._rewrite_regions(node, phase):
                    editor.mark(node)
                elif node.results and (fired := visitor.visit(node)):
                    watchdog.note(fired, node)
        finally:
            READS.reset(token)
            editor.settle()  # After an error or at the limit, leave the graph valid.
            self.inferences, editor.inferences = self.inferences + editor.inferences, 0
        self._drained[graph] = (editor, graph._version, phase)

    def _editor(self, graph: Graph, phase: Phase) -> Editor:
        """An editor with all that `phase` may change in its queue."""
        editor, version, earlier = self._drained.pop(graph, (None, None, phase))
        if editor is None or version != graph._version:
            editor = Editor(graph, merge=True)
            editor.visit_all()
            return editor
        # The earlier phase's rules are at their fixed point, and their sleepers still sleep.
        fresh = phase._index_beyond(earlier)
        for node in graph.ordered():
            if node.op.regions or fresh.candidates(node):
                editor.wake(node)
        return editor

    def _rewrite_regions(self, node: Node, phase: Phase) -> bool:
        """Rewrite the graphs within a target op. Those of a source op are its lowering's job."""
        if not isinstance(node.op, self.pipeline.target):
            return False
        versions = [region._version for region in node.op.regions]
        for region in node.op.regions:
            if region._settled != (phase, region._version):
                self.run_phase(region, phase)
                region._settled = (phase, region._version)
        return versions != [region._version for region in node.op.regions]

    def _run_pass(self, graph: Graph, item: GraphPass, watchdog: Watchdog) -> bool:
        """Run a whole-graph pass once, and say whether it changed the graph."""
        if self.rewrites == self.limit:
            raise LimitReached
        for observer in self.observers:
            observer.before_pass(item.name, graph)
        statistics, version, start = self.statistics[item.name], graph._version, perf_counter()
        statistics.tries += 1
        try:
            item.function(graph)
        except Exception as error:
            raise RuleError(f"pass {item.name} raised {type(error).__name__}: {error}") from error
        statistics.seconds += perf_counter() - start
        for observer in self.observers:
            observer.after_pass(item.name, graph)
        if graph._version == version:
            return False
        self.rewrites += 1
        statistics.firings += 1
        for observer in self.observers:
            observer.after_rewrite(Rewrite(self.rewrites, item.name, graph))
        watchdog.note(item.name, None)
        return True


def lower_region(
    graph: Graph, operands: Mapping[str, Value], fallback: Pipeline
) -> Graph | Wait | Never:
    """For a rule that lowers an op with regions: `graph` lowered, or else the rule's answer.

    `graph` is a scratch copy of a region, on inputs with the facts to assume. It is rewritten by
    the phases up to the one that the rule runs in, or by `fallback` outside a run. `operands` has
    the values outside that the inputs stand for, so that a report can trace a cause to them. The
    result may hold carried ops. It may be shared with other calls: `inline` it, and do not edit it.
    """
    outer, phase = _ACTIVE.get() or (Run(fallback), fallback.phases[-1])
    phases = outer.pipeline.phases[: outer.pipeline.phases.index(phase) + 1]
    nested = Run(Pipeline(phases, target=outer.pipeline.target), folding=outer.folding)
    nested.observers = [inner for o in outer.observers if (inner := o._nested())]
    # Each attempt at a loop makes attempts at the loops in it: these must not multiply.
    nested.regions, key = outer.regions, (len(phases), _structure(graph))
    lowered = outer.regions.get(key, graph)
    if isinstance(lowered, CanonError):
        raise lowered
    OUTSIDE[lowered] = operands
    if lowered is graph:
        try:
            nested.run_phases(graph)
        except CanonError as error:
            outer.regions[key] = error
            raise
        outer.regions[key] = graph
    causes = nested.report(lowered, stopped=False).causes
    del OUTSIDE[lowered]
    # A carried op may stay in the region, unless it hides the type of an output.
    hiding = {value.node for value in lowered.outputs.values() if value.pending}
    faults = [c for c in causes if c.kind != "carried" or hiding.intersection(c.nodes)]
    if not faults:
        return lowered
    reason = f"its region, where {faults[0].message}"
    # With nothing more to be learnt outside, to wait would be to wait for ever.
    return Wait(reason) if operands else Never(f"it is stuck in {reason}")


def _structure(graph: Graph) -> object:
    """A key that two graphs share if they have the same ops, names and edges."""
    position = {node: k for k, node in enumerate(graph.ordered())}
    return tuple(
        (n.op, n.name, *[(position[v.node], v.index) for v in n._operands]) for n in position
    )
