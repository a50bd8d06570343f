"""What the checker can test: a rule, a rule set, a whole-graph pass or a pipeline."""

from __future__ import annotations

from typing import TypeAlias

from ..errors import CanonError
from ..rewrite import GraphPass, Pipeline, Rule, RuleSet

Subject: TypeAlias = Rule | RuleSet | GraphPass | Pipeline


def name_of(subject: Subject) -> str:
    if not isinstance(subject, Subject):
        raise CanonError(f"{subject!r} is not a rule, a rule set, a pass or a pipeline")
    return getattr(subject, "name", "pipeline")


def parts_of(subject: Subject) -> list[Rule | GraphPass]:
    """The rules and whole-graph passes that `subject` is made of."""
    if isinstance(subject, Pipeline):
        return [*subject.rules, *(p for p in subject.passes if isinstance(p, GraphPass))]
    return list(subject.rules) if isinstance(subject, RuleSet) else [subject]
