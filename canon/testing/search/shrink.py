"""Shrinks a failing case with Hypothesis."""

from __future__ import annotations

import contextlib
from typing import Any

import hypothesis
from hypothesis import strategies as st
from hypothesis.errors import HypothesisException
from hypothesis.internal.conjecture.providers import AVAILABLE_PROVIDERS, PrimitiveProvider

from .._subject import Subject
from ..generate.choices import Choices, Rejected, Tape
from ..generate.plans import Plan
from ..judge.trial import Fault, trial

_MAX_TRIALS = 300


class _Highest(PrimitiveProvider):
    """A backend that draws every integer at its upper bound, which is where shrinking starts."""

    def draw_integer(self, min_value: Any = None, max_value: Any = None, **_: Any) -> int:
        return int(max_value)

    def _unused(self, *arguments: Any, **keywords: Any) -> Any:
        raise NotImplementedError

    draw_boolean = draw_float = draw_string = draw_bytes = _unused


AVAILABLE_PROVIDERS["canon-shrink"] = f"{__name__}._Highest"


def shrunk(subject: Subject, plan: Plan, fault: Fault, tape: Tape) -> Fault:
    """The same kind of fault as the one that `tape` gives, on the simplest case to be found."""
    keys = [key for key, value in tape.items() if value]
    starts = [key for key in tape if str(key[1]).startswith("at")]
    known: dict[tuple[int, ...], bool] = {}
    best = fault
    # It takes thousands of rewrites to tell that they will not end.
    budget = _MAX_TRIALS // 25 if fault.kind == "endless" else _MAX_TRIALS

    def refuted(candidate: Tape) -> bool:
        nonlocal best
        try:
            outcome = trial(subject, plan(Choices(None, candidate)))
        except Rejected:
            return False
        if not isinstance(outcome, Fault) or outcome.kind != fault.kind:
            return False
        best = min(outcome, best, key=_size)
        return True

    def fails(values: tuple[int, ...]) -> bool:
        if values not in known and len(known) < budget:
            candidate = dict(zip(keys, values, strict=True))
            # A smaller tensor may have lost the element at fault, so look a little further on.
            known[values] = any(
                refuted(candidate | {key: candidate.get(key, 0) + step for key in starts})
                for step in range(4)
            )
        return known.get(values, False)

    settings = hypothesis.settings(
        backend="canon-shrink", database=None, deadline=None, max_examples=3,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        suppress_health_check=list(hypothesis.HealthCheck), verbosity=hypothesis.Verbosity.quiet,
        derandomize=True,
    )  # fmt: skip
    tapes = st.tuples(*(st.integers(0, tape[key]) for key in keys))
    with contextlib.suppress(HypothesisException):  # A rule with state may not fail twice alike.
        hypothesis.find(tapes, fails, settings=settings)
    return best


def _size(fault: Fault) -> tuple[int, int]:
    constants = [node.op.value.array for node in fault.before if hasattr(node.op, "value")]
    arrays = [*fault.feeds.values(), *constants]
    return len(fault.before), sum(array.size + array.ndim for array in arrays)
