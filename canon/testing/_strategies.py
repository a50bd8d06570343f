"""Random graphs, as a Hypothesis strategy."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

from ..errors import require
from ..ir import Array, Const, Graph, Op
from ..rewrite import Rule
from ._subject import Subject, parts_of
from .generate.choices import Choices, Rejected
from .generate.plans import graph_plan
from .generate.vocabulary import Vocabulary, canonical_kinds, concrete, vocabulary_of

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy


def graphs(
    ops: Iterable[type[Op]] | None = None,
    *,
    toward: Subject | None = None,
    steps: int = 6,
    special: bool = True,
) -> SearchStrategy[tuple[Graph, dict[str, Array]]]:
    """A strategy for a valid graph, and arrays on which it can be evaluated.

    A graph has up to `steps` of `ops` (classes or families; by default the canonical ones), and
    the few canonical ops that compute their sizes. With `toward`, most steps are patterns of that
    rule, set or pipeline instead. Without `special`, inputs and constants are finite and modest.
    """
    from hypothesis import reject
    from hypothesis import strategies as st

    kinds = canonical_kinds() if ops is None else [k for k in concrete(ops) if k is not Const]
    require(kinds and steps >= 1, "a graph needs at least one op to be made of, and one step")
    parts = [] if toward is None else parts_of(toward)
    patterns = [pattern for part in parts if isinstance(part, Rule) for pattern in part.patterns]
    vocabulary = Vocabulary(vocabulary_of(parts).numbers)
    plan = graph_plan(kinds, patterns, vocabulary, lengths=[1] * steps, special=special)

    def below(draw: st.DrawFn, count: int) -> int:
        # Digit by digit: from 100 up, Hypothesis mixes in the literals of the modules loaded.
        if count <= 100:
            return draw(st.integers(0, count - 1))
        return (100 * below(draw, 100) + below(draw, 100)) * count // 10_000

    @st.composite
    def graphs(draw: st.DrawFn) -> tuple[Graph, dict[str, Array]]:
        try:
            case = plan(Choices(partial(below, draw), {}))
        except Rejected:
            reject()
        return case.graph, {name: array.copy() for name, array in case.feeds[0].items()}

    return graphs()
