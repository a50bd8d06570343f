"""The `canon` command.

Each command is the module of its name, with `configure(parser)` and `run(arguments) -> int`. Its
docstring is its help. Only the one that is called for is imported.
"""

from __future__ import annotations

import argparse
import gc
import importlib
import sys
import traceback
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import NoReturn

from ..errors import CanonError, unknown_name
from ..memory import few_collections
from . import terminal

COMMANDS = {
    "opt": "canonicalize a model, and write it as ONNX or as text",
    "run": "evaluate a model with numpy",
    "show": "a model's inputs, outputs and ops, and what is unsupported",
    "check": "property-test rules on graphs generated from their patterns",
    "diff": "compare the canonical forms of two models",
    "why": "where a rule fired, what it waits for, and its nearest misses",
    "view": "write a page that shows the rewriting, step by step",
    "list": "the ops or the rules that there are",
}

_GUIDE = """\
to begin:
  canon show model.pb                              what is in it?
  canon opt model.pb -o model.onnx --verify        convert it, and compare the results
  canon opt model.pb --input ids=batch,128         give a shape that the model lacks

with rules of your own:
  canon check rules.py                             are they sound?
  canon opt model.pb --load rules.py               use them
  canon why model.pb my_rule --load rules.py       why did one not fire?

`canon COMMAND --help` has the flags. Exit status: 0 for success, 1 for a negative answer (not
canonical, refuted, different), 2 for bad input or usage."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise CanonError(f"{message}; see `{self.prog} --help`")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit status."""
    with terminal.session():
        try:
            return _run(sys.argv[1:] if argv is None else argv)
        except BrokenPipeError:
            pass
        except KeyboardInterrupt:
            return 130
        except Exception as error:
            if sys.flags.dev_mode:
                raise
            terminal.error(_message(error))
        return 2


def command() -> NoReturn:
    """Run the process's own command line, and exit."""
    with few_collections():
        status = main()
        gc.freeze()  # Or Python would walk the whole graph once more, only to free it.
    sys.exit(status)


def _message(error: Exception) -> str:
    if isinstance(error, CanonError | OSError):
        return str(error)
    # Most often it comes from a method of a user's op, so that is the line to show.
    frames = traceback.extract_tb(error.__traceback__)
    libraries = (sys.prefix, sys.base_prefix, str(Path(__file__).parents[1]), "<")
    last = ([frame for frame in frames if not frame.filename.startswith(libraries)] or frames)[-1]
    return (
        f"{last.filename}:{last.lineno}: {type(error).__name__} in {last.name}: {error}; "
        "PYTHONDEVMODE=1 shows the traceback"
    )


def _run(argv: Sequence[str]) -> int:
    if not argv or argv[0].startswith("-"):
        return _overview(argv)
    name = argv[0]
    if name not in COMMANDS:
        raise CanonError(f"{unknown_name('command', name, COMMANDS)} (`canon --help` lists them)")
    parser = parser_for(name)
    try:
        arguments = parser.parse_intermixed_args(argv[1:])
    except SystemExit:  # The help has been printed.
        return 0
    with terminal.json_alone() if getattr(arguments, "json", False) else nullcontext():
        status: int = importlib.import_module(f"{__name__}.{name}").run(arguments)
    return status


def parser_for(name: str) -> argparse.ArgumentParser:
    """The parser of one command."""
    command = importlib.import_module(f"{__name__}.{name}")
    parser = _parser(f"canon {name}", command.__doc__)
    command.configure(parser)
    return parser


def _parser(program: str, description: str | None) -> argparse.ArgumentParser:
    # No abbreviations: a script that used one would break when a flag is added.
    raw = argparse.RawDescriptionHelpFormatter
    return _Parser(program, description=description, formatter_class=raw, allow_abbrev=False)


def _overview(argv: Sequence[str]) -> int:
    listed = "".join(f"\n  {name:7}{summary}" for name, summary in COMMANDS.items())
    headline = "Graph canonicalization: ONNX or TensorFlow in, a small canonical op set, ONNX out."
    parser = _parser("canon", f"{headline}\n\ncommands:{listed}")
    parser.usage, parser.epilog = "canon COMMAND [arguments]", _GUIDE
    parser.add_argument("--version", action="store_true", help="print the version and exit")
    try:
        wants_version = parser.parse_args(argv).version
    except SystemExit:
        return 0
    if not wants_version:
        parser.print_help(sys.stderr)
        return 2
    from importlib.metadata import version

    terminal.say(f"canon {version('graph-canon')}")
    return 0
