"""What the checker can test: a rule, a rule set, a whole-graph pass or a pipeline."""

from __future__ import annotations

from typing import TypeAlias

from ..errors import CanonError
from ..ir import Op
from ..rewrite import GraphPass, Pipeline, Rule, RuleSet
from ..rewrite.pattern.decomposition import decomposes, decomposition_rule

Subject: TypeAlias = Rule | RuleSet | GraphPass | Pipeline


def as_subject(given: Subject | type[Op]) -> Subject:
    """The class of an op stands for its decomposition."""
    if not isinstance(given, type):
        return given
    if not (issubclass(given, Op) and decomposes(given)):
        raise CanonError(f"{given.__name__} is not an op of your own with a decompose")
    return decomposition_rule(given)


def name_of(subject: Subject) -> str:
    if not isinstance(subject, Subject):
        raise CanonError(f"{subject!r} is not a rule, a rule set, a pass or a pipeline")
    return getattr(subject, "name", "pipeline")


def parts_of(subject: Subject) -> list[Rule | GraphPass]:
    """The rules and whole-graph passes that `subject` is made of."""
    if isinstance(subject, Pipeline):
        return [*subject.rules, *(p for p in subject.passes if isinstance(p, GraphPass))]
    return list(subject.rules) if isinstance(subject, RuleSet) else [subject]
