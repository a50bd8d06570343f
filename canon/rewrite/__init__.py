"""Patterns, rules, passes and their manager. Internal: `canon` exports the public part."""

from .engine.causes import Cause
from .engine.discovery import standard_pipeline
from .engine.driver import canonicalize
from .engine.folding import FOLD_LIMIT
from .engine.manager import Run, lower_region
from .engine.observer import Observer, Rewrite
from .engine.pipeline import Phase, Pipeline
from .engine.report import Report
from .engine.targets import target
from .explain.story import Story
from .explain.why import why
from .pattern.outcome import Never, Wait, never, wait
from .pattern.passes import GraphPass, RuleSet, graph_pass, members, rules_of
from .pattern.rule import Rule, rule
from .pattern.terms import (
    constant,
    either,
    exclusive,
    literal,
    maybe,
    named,
    one_of,
    ranked,
    together,
    variables,
)

__all__ = [
    "FOLD_LIMIT",
    "Cause",
    "GraphPass",
    "Never",
    "Observer",
    "Phase",
    "Pipeline",
    "Report",
    "Rewrite",
    "Rule",
    "RuleSet",
    "Run",
    "Story",
    "Wait",
    "canonicalize",
    "constant",
    "either",
    "exclusive",
    "graph_pass",
    "literal",
    "lower_region",
    "maybe",
    "members",
    "named",
    "never",
    "one_of",
    "ranked",
    "rule",
    "rules_of",
    "standard_pipeline",
    "target",
    "together",
    "variables",
    "wait",
    "why",
]
