"""Watches a subject's own code run, from branch to branch."""

from __future__ import annotations

import dis
import sys
from collections import Counter
from collections.abc import Container, Iterator
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import Any, NamedTuple

import attrs

from ...ir import Value
from ...ir.node import made_by

_MAX_STEPS = 10_000
_READERS = {
    id(getattr(Value, name).fget.__code__): name
    for name in ("op", "splat", "array", "ints", "constant", "shape", "rank", "ranked", "pending")
} | {id(made_by.__code__): "op"}


@attrs.frozen(eq=False)
class Step:
    """A run of instructions on one line, which no branch enters or leaves in the middle."""

    code: CodeType
    line: int
    scope: dict[str, Any]
    """The globals of the code."""
    places: set[tuple[int, int]] = attrs.field(factory=set[tuple[int, int]])
    """The line and the column at which the source of each of its instructions begins."""


class Question(NamedTuple):
    """The code read the property `name` of `value`.

    `steps` are the last two that it took: the read may be in a small function, such as `made_by`.
    """

    value: Value
    name: str
    steps: tuple[Step, ...]


class Code:
    """A subject's own code: all that is in `files`."""

    def __init__(self, files: Container[str]) -> None:
        self.files = files
        self._known: dict[int, dict[int, Step]] = {}

    def steps(self, frame: FrameType) -> dict[int, Step]:
        """The steps of the frame's code, by the offsets at which they begin."""
        code = frame.f_code
        if id(code) not in self._known:  # The steps keep the code, and so its id, alive.
            steps = self._known[id(code)] = {}
            step, branched = Step(code, code.co_firstlineno, frame.f_globals), False
            for instruction in dis.get_instructions(code):
                place = instruction.positions or dis.Positions()
                line = place.lineno or step.line
                if instruction.opname == "NOT_TAKEN":  # A marker after a branch, and never traced.
                    continue
                if branched or instruction.is_jump_target or line != step.line:
                    step = steps[instruction.offset] = Step(code, line, frame.f_globals)
                if place.lineno and place.col_offset is not None:
                    step.places.add((place.lineno, place.col_offset))
                branched = instruction.opcode in dis.hasjrel or instruction.opname == "RESUME"
        return self._known[id(code)]


class Trace:
    """The steps that `code` took in one trial, and what it asked of values."""

    def __init__(self, code: Code) -> None:
        self._code = code
        self._steps: list[Step] = []
        self._counts: Counter[Step] | None = None
        self.questions: list[Question] = []

    @contextmanager
    def watch(self) -> Iterator[None]:
        previous = sys.gettrace()
        # Python 3.12 reports instructions only if some frame asked before the tracer was set.
        sys._getframe().f_trace_opcodes = True
        sys.settrace(self._called)
        try:
            yield
        finally:
            sys.settrace(previous)

    def _called(self, frame: FrameType, event: str, argument: Any) -> Any:
        if frame.f_code.co_filename in self._code.files:
            return self._follow(frame)
        name = _READERS.get(id(frame.f_code))
        if name and frame.f_back and frame.f_back.f_trace_opcodes:
            steps = tuple(self._steps[-2:])
            self.questions.append(
                Question(frame.f_locals[frame.f_code.co_varnames[0]], name, steps)
            )
        return None

    def _follow(self, frame: FrameType) -> Any:
        steps, begun = self._steps, self._code.steps(frame)
        if len(steps) > _MAX_STEPS:
            sys.settrace(None)
            return None

        def stepped(frame: FrameType, event: str, argument: Any) -> Any:
            if frame.f_lasti in begun and event == "opcode":
                steps.append(begun[frame.f_lasti])
            return frame.f_trace

        # From 3.13 on, a frame's instructions are instrumented only if it has a tracer by then.
        frame.f_trace = stepped
        frame.f_trace_opcodes, frame.f_trace_lines = True, False
        return stepped

    def counts(self) -> Counter[Step]:
        """How often each step was taken within `watch`, in the order in which they first were."""
        if self._counts is None:
            self._counts = Counter(self._steps)
        return self._counts
