"""One set of inputs, a reference graph's results on it, and how other graphs compare."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from ..errors import CanonError
from ..evaluate import run_on
from ..ir import Array, Facts, Graph, Node
from ..ir.dtype import DTYPES
from ..ir.interpret import run_op, seeded, stepping
from ..numerics.disturbance import disturbed
from ..numerics.floats import distance
from ..numerics.policy import VERIFY

_LARGEST_DISTURBED_WEIGHT = 1 << 16


@attrs.define
class Execution:
    """Evaluates a graph, and keeps count. Random ops give the same samples each time."""

    budget: float = np.inf
    """The most nodes to evaluate, since a loop may never end."""
    disturbance: int | None = None
    steps: int = 0
    failed: Node | None = None
    operands: Sequence[Any] = ()
    """Those of the `failed` node."""
    starved: bool = False
    """Whether an image was smaller than a convolution's window, so that nothing came of it."""

    def run(self, graph: Graph, feeds: Mapping[str, Any]) -> list[Array]:
        with seeded(0), stepping(self._step):
            return run_on(graph, feeds)

    def _step(self, node: Node, operands: list[Any]) -> Sequence[Any]:
        self.steps += 1
        try:
            if self.steps > self.budget:
                raise CanonError(f"a loop has not ended after {self.steps - 1:,} nodes")
            results = run_op(node.op, operands)
        except CanonError:
            self.failed, self.operands = node, operands
            raise
        if "Conv" in node.kind and results and not results[0].size:
            self.starved = True
        if self.disturbance is None:
            return results
        return [self._disturbed(result) for result in results]

    def _disturbed(self, result: Any) -> Any:
        weight = not result.flags.writeable and result.size > _LARGEST_DISTURBED_WEIGHT
        if weight:
            return result
        # Another order in memory is another order of summation, which is rounding too.
        seed = self.disturbance or 0
        return np.asarray(disturbed(result, seed), order="F" if seed % 4 in (0, 3) else "C")


@attrs.frozen
class Comparison:
    """`excess` is the worst difference in multiples of what rounding explains."""

    excess: float = 0.0
    largest: float = 0.0
    message: str = ""

    @property
    def differs(self) -> bool:
        return self.excess > 1


class Trial:
    """The results of `graph` on `feeds`. It raises CanonError if the graph rejects them."""

    def __init__(
        self, graph: Graph, feeds: Mapping[str, Any], execution: Execution | None = None
    ) -> None:
        execution = execution or Execution()
        self.graph, self.feeds = graph, feeds
        self.expected = execution.run(graph, feeds)
        self.starved = execution.starved
        self._budget = 100 * execution.steps + 10_000
        self._moves: list[list[Array]] = [[] for _ in self.expected]
        self._disturbed_runs = 0

    def results(self, graph: Graph, disturbance: int | None = None) -> list[Array] | CanonError:
        """What another graph gives, or the error that it ends in."""
        feeds = self.feeds
        if disturbance is not None:
            feeds = {name: disturbed(feed, disturbance) for name, feed in feeds.items()}
        try:
            return Execution(self._budget, disturbance).run(graph, feeds)
        except CanonError as error:
            return error

    def judge(self, graph: Graph, results: list[Array] | None = None) -> Comparison:
        """Compare `graph` with the reference, measuring rounding only as far as is needed.

        `results` are what some other runtime made of `graph`, to be judged in the place of numpy's.
        """
        own = self.results(graph)
        judged = own if results is None else results
        comparison = self.between(self.expected, judged)
        while comparison.differs and self._disturbed_runs < VERIFY.runs:
            reference = self._disturbed_runs % 2 == 0 or isinstance(own, CanonError)
            self._measure(*((self.graph, self.expected) if reference else (graph, own)))
            comparison = self.between(self.expected, judged)
        return comparison

    def between(
        self, first: list[Array] | CanonError, second: list[Array] | CanonError
    ) -> Comparison:
        """Compare two sets of results, by the rounding that has been measured."""
        if isinstance(first, CanonError) or isinstance(second, CanonError):
            both = isinstance(first, CanonError) and isinstance(second, CanonError)
            return Comparison() if both else Comparison(np.inf, np.inf, f"{second}")
        each = zip(self.graph.outputs, first, second, self.expected, self._moves, strict=True)
        return worst([_compare_output(*output) for output in each])

    def describe(self) -> str:
        """The inputs' types, and the values of the small ones."""
        arrays = {name: np.asarray(feed) for name, feed in self.feeds.items()}
        texts = [
            f"{name} {Facts(x.dtype, x.shape)}" + f" = {x.tolist()}" * (0 < x.size <= 4)
            for name, x in arrays.items()
            if x.dtype in DTYPES
        ]
        return ", ".join(texts) or "no inputs"

    def _measure(self, graph: Graph, undisturbed: Any) -> None:
        self._disturbed_runs += 1
        results = self.results(graph, self._disturbed_runs)
        if not isinstance(results, CanonError):
            each = zip(self._moves, self.expected, undisturbed, results, strict=True)
            for moves, expected, before, after in each:
                if expected.shape == before.shape == after.shape:
                    moves.append(distance(before, after))


def compare(trials: Sequence[Trial], graph: Graph) -> tuple[Comparison, Trial | None]:
    """The worst comparison and, if `graph` differs, the first trial that shows it."""
    comparisons = []
    for trial in trials:
        comparisons.append(trial.judge(graph))
        if comparisons[-1].differs:
            return comparisons[-1], trial
    return worst(comparisons), None


def worst(comparisons: list[Comparison]) -> Comparison:
    """The one that rounding explains least, with the largest difference of them all."""
    found = max(comparisons, key=lambda comparison: comparison.excess, default=Comparison())
    return attrs.evolve(found, largest=max((c.largest for c in comparisons), default=0.0))


def _compare_output(
    name: str, a: Array, b: Array, expected: Array, moves: list[Array]
) -> Comparison:
    if (a.dtype, a.shape) != (b.dtype, b.shape):
        types = f"{Facts(a.dtype, a.shape)} and is now {Facts(b.dtype, b.shape)}"
        return Comparison(np.inf, np.inf, f"output {name!r} was {types}")
    gaps = distance(a, b)
    if not gaps.any():
        return Comparison()
    measured = moves and a.shape == expected.shape
    allowed = VERIFY.allowance(a, np.max(moves, axis=0) if measured else np.zeros(a.shape))
    with np.errstate(all="ignore"):
        excess = np.where(
            gaps <= allowed, np.nan_to_num(gaps / allowed), np.maximum(gaps / allowed, 1.01)
        )
    at = np.unravel_index(np.argmax(excess), a.shape)
    place = f"output {name!r}{f' at {list(map(int, at))}' * bool(at)}"
    limit = f"; rounding explains {allowed[at]:.1e}" * bool(np.isfinite(gaps[at]))
    message = f"{place} was {a[at]!s} and is now {b[at]!s}{limit}"
    return Comparison(float(excess[at]), float(gaps[np.isfinite(gaps)].max(initial=0)), message)
