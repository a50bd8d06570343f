"""Writing to a terminal or a pipe: colour, warnings, errors and tables."""

from __future__ import annotations

import io
import json
import os
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from typing import Any, Literal, TextIO

from ..errors import CanonError

Style = Literal["bold", "dim", "red", "green", "yellow"]
_CODES: dict[Style, int] = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33}
_RESERVED: ContextVar[TextIO | None] = ContextVar("reserved", default=None)
# Names come from files, and a terminal would obey the control characters in them.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str = "", style: Style | None = None, *, aside: bool = False) -> None:
    """Print a line: to standard error if it is an `aside`."""
    stream = sys.stderr if aside else sys.stdout
    _write(stream, f"{_paint(text, style, stream)}\n")


def labelled(label: str, style: Style, text: str, *, aside: bool = False) -> None:
    """Print `label` in colour, and then `text`."""
    stream = sys.stderr if aside else sys.stdout
    _write(stream, f"{_paint(label, style, stream)} {_paint(text, None, stream)}\n")


def error(message: str) -> None:
    labelled("error:", "red", message, aside=True)


def warn(message: str) -> None:
    labelled("warning:", "yellow", message, aside=True)


def say_json(data: Any) -> None:
    _write(_RESERVED.get() or sys.stdout, f"{json.dumps(data, indent=2)}\n")


@contextmanager
def json_alone() -> Iterator[None]:
    """Keep standard output for `say_json`. All else, such as what a rule prints, goes aside."""
    token = _RESERVED.set(sys.stdout)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _RESERVED.reset(token)


def table(rows: Iterable[Sequence[object]], indent: str = "  ") -> str:
    """Rows in aligned columns. A column that holds numbers is set to the right."""
    columns = []
    for column in zip(*rows, strict=True):
        cells = [f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in column]
        align = str.rjust if any(isinstance(cell, int | float) for cell in column) else str.ljust
        width = max(map(len, cells))
        columns.append([align(cell, width) for cell in cells])
    return "\n".join((indent + "  ".join(row)).rstrip() for row in zip(*columns, strict=True))


def interactive(stream: TextIO | None) -> bool:
    """Whether a person watches `stream`."""
    return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"


@contextmanager
def session() -> Iterator[None]:
    """Show warnings as plain lines, and survive a narrow encoding or a closed pipe."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: warn(str(message))
        yield
    _write(sys.stdout, "")


def _paint(text: str, style: Style | None, stream: TextIO | None) -> str:
    text = _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)
    coloured = interactive(stream) and not os.environ.get("NO_COLOR")
    return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if style and coloured else text


def _write(stream: TextIO | None, text: str) -> None:
    try:
        if stream is not None:
            stream.write(text)
            stream.flush()
    except OSError as fault:
        # The rest goes nowhere, so that the command still ends with its true status.
        assert stream is not None
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if (
            text
            and stream in (sys.stdout, _RESERVED.get())
            and not isinstance(fault, BrokenPipeError)
        ):
            raise CanonError(f"cannot write to standard output: {fault.strerror}") from None
