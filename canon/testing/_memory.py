"""What one check keeps for the next, in the database of Hypothesis's current settings."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator
from enum import IntEnum
from typing import Any

import attrs

from ._digest import Undigestible, digests
from ._subject import Subject, name_of, parts_of
from ._verdict import Verdict
from .generate.choices import Tape


class Keep(IntEnum):
    NOTHING = 0
    COUNTEREXAMPLES = 1
    VERDICTS = 2  # And counterexamples.


class Memory:
    """The last counterexample of `subject`, and its last pass with these firings and this seed."""

    def __init__(self, subject: Subject, firings: int, seed: int, keep: Keep) -> None:
        import hypothesis

        settings = hypothesis.settings()
        self._database = settings.database if keep else None
        self._reuses = hypothesis.Phase.reuse in settings.phases
        codes = [getattr(part.function, "__code__", None) for part in parts_of(subject)[:1]]
        name = f"{name_of(subject)} {[code.co_filename for code in codes if code]}"
        self._tape_key = f"canon counterexample {name}".encode()
        self._verdict_key = f"canon verdict {name} {firings} {seed}".encode()
        self._digests: tuple[str, ...] = ()
        if keep is Keep.VERDICTS and self._database is not None:
            with contextlib.suppress(Undigestible):
                self._digests = digests(subject, settings.max_examples, repr(settings.phases))

    def counterexamples(self) -> Iterator[Tape]:
        for items in self._fetch(self._tape_key):
            yield {(scope, label): value for scope, label, value in items}

    def keep_counterexample(self, tape: Tape) -> None:
        self._replace(self._tape_key, [[*key, int(value)] for key, value in tape.items()])
        self._replace(self._verdict_key, None)

    def verdict(self) -> Verdict | None:
        """The pass, unless anything that it rested on has changed, or a refutation is known."""
        if self._digests and not self._fetch(self._tape_key):
            for digest, fields in self._fetch(self._verdict_key):
                if digest in self._digests:
                    return Verdict(**{**fields, "cached": True})
        return None

    def keep_verdict(self, verdict: Verdict) -> None:
        self._replace(self._tape_key, None)
        if self._digests:
            # A verdict that names lines is stale once the code has moved in its file.
            code, code_and_lines = self._digests
            digest = code_and_lines if verdict.unreached else code
            self._replace(self._verdict_key, [digest, attrs.asdict(verdict)])

    def _fetch(self, key: bytes) -> list[Any]:
        found = []
        for value in self._database.fetch(key) if self._database and self._reuses else ():
            with contextlib.suppress(ValueError):  # A write that was cut short.
                found.append(json.loads(value))
        return found

    def _replace(self, key: bytes, value: Any) -> None:
        if self._database is not None:
            for old in list(self._database.fetch(key)):
                self._database.delete(key, old)
            if value is not None:
                self._database.save(key, json.dumps(value).encode())
