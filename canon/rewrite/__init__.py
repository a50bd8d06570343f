"""Patterns, rules, passes and their manager. Internal: `canon` exports the public part."""

from .causes import Cause
from .discovery import standard_pipeline
from .driver import canonicalize
from .folding import FOLD_LIMIT
from .manager import Run, lower_region
from .observer import Observer, Rewrite
from .outcome import Never, Wait, never, wait
from .pattern import constant, either, exclusive, named, one_of, ranked, variables
from .pipeline import Phase, Pipeline
from .report import Report
from .rule import GraphPass, Rule, RuleSet, graph_pass, members, rule, rules_of
from .story import Story
from .why import why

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
    "lower_region",
    "members",
    "named",
    "never",
    "one_of",
    "ranked",
    "rule",
    "rules_of",
    "standard_pipeline",
    "variables",
    "wait",
    "why",
]
