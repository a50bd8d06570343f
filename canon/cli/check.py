"""Property-test rules on graphs that are generated from their patterns.

  canon check                           the built-in rules
  canon check rules.py                  each public rule, set, pass and decompose of a module
  canon check rules.py --seconds 5      while you edit
  canon check rules.py --only merge --firings 5000 --seed 7

A rule is refuted if it changes a result, and vacuous if it fires too rarely to be tested. Either
gives exit status 1. A counterexample is printed as a test that can be pasted, and a pass comes with
what was never reached. A rule that has passed is not checked again until it changes."""

from __future__ import annotations

import argparse
import os
import re
import signal
import sys
import traceback
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, redirect_stdout, suppress
from functools import cache, partial
from threading import current_thread, main_thread

import attrs
from tqdm import tqdm

from ..errors import CanonError, require
from ..rewrite import GraphPass, Rule, RuleSet
from ..testing import Verdict
from ..testing._check import BUILT_IN_FIRINGS, FIRINGS, examine
from ..testing._memory import Keep
from ..testing._modules import subjects_in
from . import terminal

_subjects = cache(subjects_in)
_GRACE_SECONDS = 3


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    counts = f"{FIRINGS}; for the built-in ones {BUILT_IN_FIRINGS}"
    add("rules", nargs="?", metavar="RULES.py|MODULE", help="default: the built-in rules")
    add("--only", metavar="REGEX", default="", help="check just the rules whose names match")
    add("--firings", type=int, metavar="N", help=f"for each rule ({counts})")
    add("--seed", type=int, default=0, metavar="N", help="another seed gives other graphs (0)")
    add("--seconds", type=float, metavar="S", help="the most time for each rule (no limit)")
    add("--no-cache", action="store_true", help="neither use nor keep earlier results")
    add("--jobs", type=int, metavar="N", help="processes to use (one for each core)")
    add("--json", action="store_true", help="print the verdicts as JSON")


def run(arguments: argparse.Namespace) -> int:
    if arguments.firings is None:
        arguments.firings = FIRINGS if arguments.rules else BUILT_IN_FIRINGS
    require(arguments.firings >= 1, "--firings must be at least 1")
    seconds = arguments.seconds
    require(seconds is None or 0 < seconds <= 10**6, "--seconds must be above 0, up to a million")
    require(arguments.jobs is None or arguments.jobs >= 1, "--jobs must be at least 1")
    try:
        only = re.compile(arguments.only)
    except re.error as error:
        raise CanonError(f"--only {arguments.only!r} is no regular expression: {error}") from None
    _subjects.cache_clear()
    with redirect_stdout(sys.stderr):
        subjects = _subjects(arguments.rules)
    # A rule that is only in a set is checked with that set, unless it alone is asked for.
    choices = _choices(arguments.rules)
    matches = [subject for subject in choices if only.search(subject.name)]
    covered = {rule for each in matches if isinstance(each, RuleSet) for rule in each.rules}
    wanted = set(matches) - covered.difference(subjects)
    chosen = [k for k, subject in enumerate(choices) if subject in wanted]
    matching = f" that matches {arguments.only!r}" * bool(subjects)
    source = arguments.rules or "the standard package"
    require(chosen, f"{source} has no public rule, rule set or pass{matching}")
    hidden = not terminal.interactive(sys.stderr)
    verdicts = []
    with tqdm(total=len(chosen), unit="rule", leave=False, disable=hidden) as bar:
        for verdict in _verdicts(arguments, chosen):
            verdicts.append(verdict)
            if not arguments.json:
                bar.clear()
                _show(verdict)
            bar.update()
    if arguments.json:
        terminal.say_json([attrs.asdict(verdict) for verdict in verdicts])
    else:
        terminal.say(_summary(verdicts), "bold")
    return 0 if all(verdicts) else 1


def _choices(source: str | None) -> list[Rule | RuleSet | GraphPass]:
    """The subjects of `source`, and then the rules that are only in its sets."""
    subjects = _subjects(source)
    inner = [rule for each in subjects if isinstance(each, RuleSet) for rule in each.rules]
    return list(dict.fromkeys([*subjects, *inner]))


def _verdicts(arguments: argparse.Namespace, chosen: Sequence[int]) -> Iterator[Verdict]:
    # A rule cannot be pickled, so a worker gets its position and loads the module itself.
    keep = Keep.NOTHING if arguments.no_cache else Keep.VERDICTS
    job = _Job(arguments.rules, arguments.firings, arguments.seed, arguments.seconds, keep)
    jobs = min(arguments.jobs or os.cpu_count() or 1, len(chosen))
    if jobs == 1:
        yield from map(job.verdict, chosen)
        return
    left = list(chosen)
    while left:
        with suppress(BrokenProcessPool):
            for verdict in _in_workers(job, left.copy(), jobs):
                del left[0]
                yield verdict
        if left:  # A worker died, and the pool with it. Alone, a rule shows if it was to blame.
            position = left.pop(0)
            try:
                yield from _in_workers(job, [position], 1)
            except BrokenProcessPool:
                yield job.crash(position, "The process that checked it died.")


def _in_workers(job: _Job, positions: Sequence[int], count: int) -> Iterator[Verdict]:
    pool = ProcessPoolExecutor(count)
    try:
        yield from pool.map(job.verdict, positions)
    finally:
        pool.shutdown(cancel_futures=True)


class _Overdue(BaseException):
    """Not an Exception, which the checker would report as the rule's."""


@attrs.frozen
class _Job:
    source: str | None
    firings: int
    seed: int
    seconds: float | None
    keep: Keep

    def verdict(self, position: int) -> Verdict:
        with redirect_stdout(sys.stderr):  # What a rule prints must not spoil the JSON.
            subjects = _subjects(self.source)
            apart = {subject for subject in subjects if isinstance(subject, Rule)}
            check = partial(examine, seconds=self.seconds, apart=apart, keep=self.keep)
            try:
                with _interrupted_after(self.seconds and self.seconds + _GRACE_SECONDS):
                    return check(_choices(self.source)[position], self.firings, self.seed)
            except _Overdue:
                return self.crash(position, f"One case did not end in time:\n{_trace()}")
            except (Exception, SystemExit) as error:
                return self.crash(position, f"{error}" if type(error) is CanonError else _trace())

    def crash(self, position: int, details: str) -> Verdict:
        return Verdict(_choices(self.source)[position].name, "crashed", 0, 0, self.seed, details)


def _trace() -> str:
    return traceback.format_exc(limit=-5).rstrip()


@contextmanager
def _interrupted_after(seconds: float | None) -> Iterator[None]:
    """The search looks at the clock between cases only, and a rule may loop for ever within one."""
    if seconds is None or not hasattr(signal, "setitimer") or current_thread() is not main_thread():
        yield
        return

    def interrupt(*_: object) -> None:
        raise _Overdue

    previous = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def _show(verdict: Verdict) -> None:
    colour: terminal.Style = "red" if not verdict else "yellow" if verdict.unreached else "green"
    terminal.labelled(f"{verdict.verdict:7}", colour, f"{verdict.rule}: {verdict._counts()}")
    for line in verdict._coverage():
        terminal.say(line)
    if verdict.details:
        terminal.say(f"\n{verdict.details}\n")


def _summary(verdicts: Sequence[Verdict]) -> str:
    counts = Counter(verdict.verdict for verdict in verdicts)
    gaps = sum(bool(verdict and verdict.unreached) for verdict in verdicts)
    notes = {"passed": f" ({gaps} with parts that were never reached)"} if gaps else {}
    return ", ".join(f"{n} {kind}{notes.get(kind, '')}" for kind, n in sorted(counts.items()))
