"""Records every change that a run makes, as steps for the page.

A step is a rewrite, which has the number that `why` and `--verify` print, or the merge of a node
with its equal. Merges are counted apart. A step's "links" are pairs of [donors, heirs]: the heirs
took on the donors' origins, and the page follows these to trace a node either way.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ..ir import Const, Graph, Input, Node, Output, Value
from ..rewrite import GraphPass, Observer, Pipeline, Rewrite
from . import labels
from .pictures import Change, Pictures, Role, Use

MERGE = "merge_duplicates"
Link = tuple[Sequence[Node], Sequence[Node]]


class Recorder(Observer):
    """Watches one run on `graph`, as an observer and as its editors' witness, until `close`."""

    def __init__(self, graph: Graph, pipeline: Pipeline, pictures: Pictures) -> None:
        self.steps: list[dict[str, Any]] = []
        self._pictures, self._phase = pictures, ""
        self._rewrites = self._merges = 0
        self._passes = {item.name for item in pipeline.passes if isinstance(item, GraphPass)}
        # The graphs as they were after the last step. Nodes may share a nested graph.
        self._alive: set[Node] = set()
        self._owners: Counter[Graph] = Counter()
        self._places: dict[Graph, str] = {graph: ""}
        # The step under way.
        self._links: list[Link] = []
        self._uses: dict[Use, Value] = {}
        self._pass: tuple[str, Graph, int, list[Node]] | None = None
        graph._witness = self
        self._admit(graph.ordered())

    def before_phase(self, name: str, graph: Graph) -> None:
        self._phase = name

    def before_pass(self, name: str, graph: Graph) -> None:
        if name in self._passes:
            nodes = graph.ordered()
            self._pass, self._uses = (name, graph, graph._version, nodes), _uses_of(nodes)

    def after_pass(self, name: str, graph: Graph) -> None:
        self._end_pass()

    def before_rewrite(self, rewrite: Rewrite) -> None:
        assert rewrite.root is not None
        self._uses = _uses_of([rewrite.root, *rewrite.others])

    def after_rewrite(self, rewrite: Rewrite) -> None:
        if (root := rewrite.root) is None:
            return  # A whole-graph pass is recorded when it ends.
        heirs = [node for _, heirs in self._links for node in heirs if node.graph is not None]
        added = [node for node in dict.fromkeys(heirs) if node not in self._alive]
        involved = [root, *rewrite.matched, *(value.node for value in rewrite.values)]
        kept = [
            node
            for node in dict.fromkeys(involved)
            if node.graph is not None and node in self._alive
        ]
        gone = _gone_with([root, *rewrite.others])
        self._rewritten(rewrite.rule, rewrite.graph, root, gone, added, kept)

    def inherited(self, heirs: Sequence[Node], donors: Sequence[Node]) -> None:
        self._links.append((donors, heirs))

    def merging(self, node: Node, twin: Node) -> None:
        if self._pass:
            return self.inherited([twin], [node])  # It is a part of the pass's one step.
        assert node.graph is not None
        moved = {use: (old, twin.results[old.index]) for use, old in _uses_of([node]).items()}
        nested = dict.fromkeys(self._dismiss([node]), Role.REMOVED)
        self._merges += 1
        step = {"merge": self._merges, "rule": MERGE}
        change = Change([node], [], [twin], moved, nested)
        self._record(step, node.graph, node, change, [([node], [twin])])

    def close(self) -> None:
        """Stop watching. A pass that raised may have changed the graph first."""
        self._end_pass()
        for graph in self._places:
            graph._witness = None

    def _end_pass(self) -> None:
        if self._pass:
            (name, graph, version, nodes), self._pass = self._pass, None
            if graph._version != version:
                removed = [node for node in nodes if node.graph is None]
                added = [node for node in graph.ordered() if node not in self._alive]
                self._rewritten(name, graph, None, removed, added, [])
            self._links = []

    def _rewritten(
        self,
        rule: str,
        graph: Graph,
        root: Node | None,
        removed: list[Node],
        added: list[Node],
        kept: list[Node],
    ) -> None:
        # A step may build a node and drop it again. Such a node is in no picture.
        links: list[Link] = [
            (
                [node for node in donors if node in self._alive],
                [n for n in heirs if n.graph is not None],
            )
            for donors, heirs in self._links
        ]
        self._links = []
        moved = {
            (user, position): (old, user._operands[position])
            for (user, position), old in self._uses.items()
            if user._operands[position] is not old
        }
        came = self._admit(added)
        went = self._dismiss(removed)
        if went:
            constants = [v.node for node in removed for v in node._operands if type(v.op) is Const]
            links += _copies([*went, *constants], [*added, *came])
        nested = dict.fromkeys(went, Role.REMOVED) | dict.fromkeys(came, Role.ADDED)
        self._rewrites += 1
        step = {"rewrite": self._rewrites, "rule": rule}
        self._record(step, graph, root, Change(removed, added, kept, moved, nested), links)

    def _record(
        self,
        step: Mapping[str, Any],
        graph: Graph,
        root: Node | None,
        change: Change,
        links: Iterable[Link],
    ) -> None:
        before, after, unseen = self._pictures.around(change)
        number = self._pictures.number
        self.steps.append(
            {
                **step,
                "phase": self._phase,
                "within": self._places[graph],
                "root": None if root is None else number(root),
                "before": before,
                "after": after,
                "unseen": unseen,
                "links": [[list(map(number, dict.fromkeys(n))) for n in link] for link in links],
            }
        )

    def _admit(self, nodes: Sequence[Node]) -> list[Node]:
        """Note that `nodes` have come, and return those that came within them."""
        self._alive.update(nodes)
        within: list[Node] = []
        for node in nodes:
            for title, region in labels.regions(node.op) if node.op.regions else ():
                self._owners[region] += 1
                if self._owners[region] == 1:
                    region._witness = self
                    self._places[region] = f"the {title} of {node.name or node.kind}"
                    within += region.ordered() + self._admit(region.ordered())
        return within

    def _dismiss(self, nodes: Sequence[Node]) -> list[Node]:
        """Note that `nodes` have gone, and return those that went within them."""
        self._alive.difference_update(nodes)
        within: list[Node] = []
        for region in [region for node in nodes for region in node.op.regions]:
            self._owners[region] -= 1
            if not self._owners[region]:
                within += region.ordered() + self._dismiss(region.ordered())
        return within


def _uses_of(nodes: Iterable[Node]) -> dict[Use, Value]:
    return {use: result for node in nodes for result in node.results for use in result._uses}


def _gone_with(roots: Sequence[Node]) -> list[Node]:
    """The nodes that a rewrite at `roots` removed. A removed node keeps its operands."""
    gone: dict[Node, None] = {}
    stack = list(roots)
    while stack:
        node = stack.pop()
        if node.graph is None and node not in gone:
            gone[node] = None
            stack += [operand.node for operand in node._operands]
    return list(gone)


def _copies(originals: Iterable[Node], made: Iterable[Node]) -> Iterator[Link]:
    """Links into the nodes `made` from a nested graph's `originals`.

    A rule copies a nested graph and may rewrite the copy, unwatched. Only names come through that.
    """
    named: dict[str | None, list[Node]] = {}
    for node in dict.fromkeys(originals):
        if not isinstance(node.op, Input | Output):  # Their names are mere positions.
            named.setdefault(node.name, []).append(node)
    for node in made:
        origins = () if isinstance(node.op, Output) else node.origins
        donors = [donor for name in origins for donor in named.get(name, ())]
        alike = [donor for donor in donors if donor.kind == node.kind and donor.origins == origins]
        if donors:
            yield alike or donors, [node]
