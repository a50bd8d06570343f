"""The entry to rewriting."""

from __future__ import annotations

from collections.abc import Iterable

from ...ir import Graph
from ...ir.weights import require_intact_weights
from ..pattern.passes import Pass
from ..pattern.rule import Rule
from .discovery import standard_pipeline
from .manager import Run
from .observer import Observer
from .pipeline import Phase, Pipeline
from .report import Report


def canonicalize(
    graph: Graph,
    pipeline: Pipeline | Iterable[Rule | Pass] | None = None,
    *,
    observers: Iterable[Observer] = (),
    limit: int | None = None,
) -> Report:
    """Rewrite `graph` in place, to a fixed point, and report what is left.

    `pipeline` defaults to `standard_pipeline()`; a list of rules and passes is one phase. Every
    run also removes dead code, merges common subexpressions and folds constants. `limit` stops
    the run after that many rewrites.
    """
    require_intact_weights(graph)
    return Run(as_pipeline(pipeline), tuple(observers), limit).run(graph)


def as_pipeline(like: Pipeline | Iterable[Rule | Pass] | None) -> Pipeline:
    if like is None:
        return standard_pipeline()
    return like if isinstance(like, Pipeline) else Pipeline([Phase("rules", like)])
