"""Writes a file whole or not at all, together with the file of weights beside it."""

from __future__ import annotations

import os
import secrets
import shutil
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import attrs

from ..errors import CanonError

# By default these end the process at once, and no `finally` runs.
_TERMINATIONS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


@attrs.frozen
class Draft:
    """A file that is being written, in a hidden folder beside the place where it will go."""

    path: Path
    """The name that the user gave, for messages."""
    target: Path
    """Where it will go: `path`, with its symbolic links followed."""
    file: Path
    """Where to write it. It has the name of `target`."""

    def companion(self, suffix: str) -> Path:
        """Where to write a file that goes with this one, under its name and `suffix`."""
        return self.file.with_name(self.file.name + suffix)

    def discard(self) -> None:
        """Leave the old files as they are."""
        self.file.unlink()


@contextmanager
def drafting(path: Path) -> Iterator[Draft]:
    """A draft that takes the place of `path` only if the block ends without an error."""
    target = Path(os.path.realpath(path))
    folder = target.parent / f".canon-{secrets.token_hex(6)}.tmp"
    try:
        _require_replaceable(target, path)
        with _unwinding_on_termination():
            try:
                folder.mkdir(mode=0o700)
                draft = Draft(path, target, folder / target.name)
                yield draft
                if draft.file.exists():
                    _publish(draft)
            finally:
                shutil.rmtree(folder, ignore_errors=True)
    except OSError as error:
        raise CanonError(f"cannot write {path}: {error.strerror}") from None


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """The open draft of a file that has no companion."""
    with drafting(path) as draft, draft.file.open("wb") as file:
        yield file


@contextmanager
def undisturbed(folder: Path, *, writing: bool = False) -> Iterator[None]:
    """Keep other users of canon from swapping the files of `folder` meanwhile.

    The lock is on the folder, since the files come and go. Windows and some network file systems
    have no such lock.
    """
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):
                descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX if writing else fcntl.LOCK_SH)
        yield


def _require_replaceable(target: Path, called: Path) -> None:
    if os.path.lexists(target) and not target.is_file():
        raise CanonError(f"cannot write {called}: it is not a regular file")


def _publish(draft: Draft) -> None:
    """Put the files of `draft` in place. No moment pairs an old file with a new one."""
    target, folder = draft.target, draft.file.parent
    companions = [file for file in folder.iterdir() if file != draft.file]
    arrivals = [(new, target.with_name(new.name)) for new in [*companions, draft.file]]
    for new, place in arrivals:
        if not place.is_symlink():  # A companion that is a link is replaced, not followed.
            _require_replaceable(place, place)
        # Weights that are new are as private as the model that they belong to.
        if older := next((file for file in (place, target) if file.exists()), None):
            shutil.copymode(older, new)
    if not companions:
        os.replace(draft.file, target)
        return
    # Two renames cannot be one step. So the old model leaves first and the new one arrives last:
    # a process that is killed in between leaves no model, and not one that runs on other weights.
    with undisturbed(target.parent, writing=True):
        departures = [
            (place, folder.with_suffix(f".old{k}"))
            for k, (_, place) in enumerate(reversed(arrivals))
            if os.path.lexists(place)
        ]
        _move_all(departures + arrivals)
    for _, old in departures:
        old.unlink()


def _move_all(moves: Sequence[tuple[Path, Path]]) -> None:
    """Make every move, or after an error or an interrupt undo those that were made."""
    try:
        for source, destination in moves:
            os.replace(source, destination)
    except BaseException:
        # The files tell which were made. An interrupt could come between a move and a note of it.
        for source, destination in reversed(moves):
            if os.path.lexists(destination) and not os.path.lexists(source):
                destination.rename(source)
        raise


@contextmanager
def _unwinding_on_termination() -> Iterator[None]:
    """Let the block clean up before a signal that nobody handles ends the process."""
    received: list[int] = []

    def unwind(number: int, frame: object) -> None:
        received.append(number)
        if len(received) == 1:  # A second one must not cut the cleaning short.
            raise SystemExit(128 + number)

    may_handle = threading.current_thread() is threading.main_thread()
    fatal = [n for n in _TERMINATIONS if may_handle and signal.getsignal(n) is signal.SIG_DFL]
    try:
        for number in fatal:
            signal.signal(number, unwind)
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
