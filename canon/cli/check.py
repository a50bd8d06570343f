"""Property-test rules on graphs that are generated from their patterns.

  canon check                           the built-in rules
  canon check rules.py                  each public rule, rule set and pass of a file or module
  canon check rules.py --only merge --firings 5000 --seed 7

A rule is refuted if it changes a result, and vacuous if it fires too rarely to be tested. Either
gives exit status 1. A counterexample is printed as a test that can be pasted."""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import redirect_stdout
from functools import cache, partial

import attrs
from tqdm import tqdm

from ..errors import CanonError, require
from ..rewrite import Rule
from ..testing import Verdict
from ..testing._check import BUILT_IN_FIRINGS, FIRINGS, examine
from ..testing._modules import subjects_in
from . import terminal

_subjects = cache(subjects_in)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    counts = f"{FIRINGS}; for the built-in ones {BUILT_IN_FIRINGS}"
    add("rules", nargs="?", metavar="RULES.py|MODULE", help="default: the built-in rules")
    add("--only", metavar="REGEX", default="", help="check just the rules whose names match")
    add("--firings", type=int, metavar="N", help=f"for each rule ({counts})")
    add("--seed", type=int, default=0, metavar="N", help="another seed gives other graphs (0)")
    add("--jobs", type=int, metavar="N", help="processes to use (one for each core)")
    add("--json", action="store_true", help="print the verdicts as JSON")


def run(arguments: argparse.Namespace) -> int:
    if arguments.firings is None:
        arguments.firings = FIRINGS if arguments.rules else BUILT_IN_FIRINGS
    require(arguments.firings >= 1, "--firings must be at least 1")
    require(arguments.jobs is None or arguments.jobs >= 1, "--jobs must be at least 1")
    try:
        only = re.compile(arguments.only)
    except re.error as error:
        raise CanonError(f"--only {arguments.only!r} is no regular expression: {error}") from None
    _subjects.cache_clear()
    with redirect_stdout(sys.stderr):
        subjects = _subjects(arguments.rules)
    chosen = [k for k, subject in enumerate(subjects) if only.search(subject.name)]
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
        kinds = [verdict.verdict for verdict in verdicts]
        terminal.say(
            ", ".join(f"{kinds.count(kind)} {kind}" for kind in sorted(set(kinds))), "bold"
        )
    return 0 if all(verdicts) else 1


def _verdicts(arguments: argparse.Namespace, chosen: Sequence[int]) -> Iterator[Verdict]:
    # A rule cannot be pickled, so a worker gets its position and loads the module itself.
    job = partial(_check, arguments.rules, arguments.firings, arguments.seed)
    jobs = min(arguments.jobs or os.cpu_count() or 1, len(chosen))
    if jobs == 1:
        yield from map(job, chosen)
        return
    pool = ProcessPoolExecutor(jobs)
    try:
        yield from pool.map(job, chosen)
    except BrokenProcessPool:
        raise CanonError("a worker died; find the rule at fault with --jobs 1") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _check(source: str | None, firings: int, seed: int, position: int) -> Verdict:
    with redirect_stdout(sys.stderr):  # What a rule prints must not spoil the JSON.
        subjects = _subjects(source)
        apart = {subject for subject in subjects if isinstance(subject, Rule)}
        return examine(subjects[position], firings, seed, apart=apart)


def _show(verdict: Verdict) -> None:
    counts = f"{verdict.rule}: {verdict.firings} firings in {verdict.attempts} cases"
    terminal.labelled(f"{verdict.verdict:7}", "green" if verdict else "red", counts)
    if verdict.details:
        terminal.say(f"\n{verdict.details}\n")
