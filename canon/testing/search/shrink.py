"""Shrinks a failing case, by lowering its choices.

Hypothesis's shrinker can only start from an example that Hypothesis drew, and a change to one of
its draws shifts the meaning of all later ones. Here each choice has a name, and 0 is the simplest.
"""

from __future__ import annotations

import time
from collections.abc import Iterator

from ...ir import Const
from .._subject import Subject
from ..generate import labels
from ..generate.choices import Choices, Key, Tape
from ..generate.plans import Plan
from ..judge.trial import Fault, FaultKind, trial

_MAX_TRIALS = 600


def shrunk(subject: Subject, plan: Plan, fault: Fault, tape: Tape, deadline: float) -> Fault:
    """The same kind of fault as the one that `tape` gives, on the simplest case to be found."""
    # It takes thousands of rewrites to tell that they will not end.
    trials = _MAX_TRIALS // 25 if fault.kind is FaultKind.ENDLESS else _MAX_TRIALS
    lowered = True
    while lowered:
        lowered = False
        for change in _reductions(tape):
            if all(tape.get(key, 0) <= value for key, value in change.items()):
                continue
            for candidate in _nearby({**tape, **change}, change):
                if (trials := trials - 1) < 0 or time.monotonic() > deadline:
                    return fault
                found = _failure(subject, plan, candidate)
                if found and found[0].kind is fault.kind and _size(found[0]) <= _size(fault):
                    (fault, tape), lowered = found, True
                    break
    return fault


def _failure(subject: Subject, plan: Plan, tape: Tape) -> tuple[Fault, Tape] | None:
    choices = Choices(None, tape)
    try:
        outcome = trial(subject, plan(choices))
    except Exception:  # Whatever goes wrong with a smaller case, the one in hand is kept.
        return None
    return (outcome, choices.made) if isinstance(outcome, Fault) else None


def _reductions(tape: Tape) -> Iterator[Tape]:
    """Changes that lower choices: a whole scope at a time, and then one by one."""
    keys = [key for key, value in tape.items() if value]
    for scope in dict.fromkeys(scope for scope, _ in keys):
        yield {key: 0 for key in keys if key[0] == scope}
    for key in keys:
        steps = [0] if _is_start(key) else dict.fromkeys([0, tape[key] // 2, tape[key] - 1])
        yield from ({key: value} for value in steps)


def _nearby(tape: Tape, change: Tape) -> Iterator[Tape]:
    """`tape`. A smaller tensor may have lost the element at fault, so then a little further on."""
    yield tape
    starts = [key for key in tape if _is_start(key)]
    if starts and all(type(label) is int or label == labels.RANK for _, label in change):
        for step in range(1, 6):
            yield {**tape, **{key: tape[key] + step for key in starts}}


def _is_start(key: Key) -> bool:
    return str(key[1]).startswith(labels.START)


def _size(fault: Fault) -> tuple[int, int]:
    constants = [node.op.value.array for node in fault.before if isinstance(node.op, Const)]
    arrays = [*fault.feeds.values(), *constants]
    return len(fault.before), sum(array.size + array.ndim for array in arrays)
