"""How many mechanical faults in the built-in rules does `canon check` catch?

    python benchmarks/mutation.py build/mutation --sample 300

docs/soundness.md has the method. The folder keeps the results, so that a run that was stopped goes
on where it was. Delete it when the rules or the checker change.
"""

import argparse
import contextlib
import csv
import itertools
import json
import multiprocessing
import pickle
import random
import re
import resource
import signal
import sys
from collections import Counter
from pathlib import Path

from mutants import mutants, mutate

from canon import RuleSet
from canon.testing._check import BUILT_IN_FIRINGS, examine
from canon.testing._modules import subjects_in
from canon.testing.generate.choices import Choices, Rejected
from canon.testing.judge.trial import Fault, trial
from canon.testing.search.guided import Search

READINGS = Path(__file__).with_name("survivors.tsv")
UNREAD = {"reading": "unread", "rule": ""}
HARMLESS = {
    "same": "does the same",
    "right": "gives another right graph, or declines",
    "rounding": "differs by no more than the numerics policy allows",
    "invalid": "differs on invalid graphs only",
}
REPLAYS = 1200
"""How many of the survey's cases a mutant is tried on, among all the rules that run its line."""
CHECKED = 6
"""How many of those rules a wrong mutant is checked with. The likeliest to fail come first."""
SURVEY_SEED = 1
"""Not the seed of the check, which would then meet the very cases that showed a mutant wrong."""
CPU_SECONDS = 300
MEMORY_BYTES = 4 << 30

RULES = {
    f"{rule.function.__module__}.{rule.name}": rule
    for rule in subjects_in(None)
    if not isinstance(rule, RuleSet)
}
MUTANTS = {mutant.name: mutant for mutant in mutants(RULES.values())}


def survey(name):
    """Check a rule as it is. Return the cases that did something new, with the lines they ran."""
    search = Search(RULES[name], BUILT_IN_FIRINGS, SURVEY_SEED)
    search.run()
    passed = search.failure is None and search.coverage.counted >= search.wanted
    entries = search.corpus.novel + search.corpus.frontier
    cases = [(e.tape, {(step.code.co_filename, step.line) for step in e.steps}) for e in entries]
    return name, cases if passed else None


def replay(name, cases):
    """The first rule that is wrong, once mutated, on its `cases` from the survey."""
    plans = {rule: Search(RULES[rule], 1, 0).plan for rule in cases}
    mutate(MUTANTS[name])
    wrong = (r for r in cases if any(refutes(RULES[r], plans[r], tape) for tape in cases[r]))
    return list(itertools.islice(wrong, 1))


def refutes(rule, plan, tape):
    with contextlib.suppress(Rejected):
        return isinstance(trial(rule, plan(Choices(None, tape))), Fault)


def check(name, rules):
    """The first of `rules` that `canon check` fails, once mutated."""
    mutate(MUTANTS[name])
    failed = (r for r in rules if not examine(RULES[r], BUILT_IN_FIRINGS, 0, shrink=False))
    return list(itertools.islice(failed, 1))


def cases_for(mutant, surveys):
    """By rule, cases that run the edited lines. The rules with the most come first."""
    found = {
        rule: [tape for tape, lines in cases if not lines.isdisjoint(mutant.lines)]
        for rule, cases in surveys.items()
    }
    rules = sorted(filter(found.get, found), key=lambda rule: -len(found[rule]))
    return {rule: found[rule][:: 1 + len(found[rule]) * len(rules) // REPLAYS] for rule in rules}


class Hung(BaseException):
    """Not an Exception, which the checker would report as the rule's."""


def hang(*_):
    raise Hung


def confined(job):
    """A stage for one mutant, which may loop for ever or fill the memory."""
    stage, name, argument = job
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    signal.signal(signal.SIGPROF, hang)
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    with contextlib.suppress(Hung):
        return name, stage(name, argument)
    return name, []


def in_parallel(function, jobs):
    with multiprocessing.get_context("fork").Pool(maxtasksperchild=1) as pool:
        yield from pool.imap_unordered(function, jobs)


def surveyed(folder):
    paths = {name: folder / f"{name}.pickle" for name in RULES}
    for name, cases in in_parallel(survey, [n for n, path in paths.items() if not path.exists()]):
        if cases is None:
            print(f"{name} fails the check as it is", file=sys.stderr)
        else:
            paths[name].write_bytes(pickle.dumps(cases))
    if not all(path.exists() for path in paths.values()):
        sys.exit(1)
    return {name: pickle.loads(path.read_bytes()) for name, path in paths.items()}


def staged(stage, names, argument_for, folder):
    """The result of `stage` for each of `names`, from the folder if it is there."""
    path = folder / f"{stage.__name__}.jsonl"
    path.touch()
    done = dict(map(json.loads, path.read_text().splitlines()))
    jobs = [(stage, name, argument_for(name)) for name in names if name not in done]
    for name, result in in_parallel(confined, jobs):
        done[name] = result
        with path.open("a") as file:
            print(json.dumps([name, result]), file=file)
    return {name: done[name] for name in names}


def classified(names, folder, audit):
    """Each mutant as killed, missed, unread or harmless in some way."""
    surveys, read = surveyed(folder), readings()

    def cases(name):
        return cases_for(MUTANTS[name], surveys)

    def rules(name):
        named = [rule for rule in RULES if RULES[rule].name == read.get(name, UNREAD)["rule"]]
        return list(dict.fromkeys([*shown[name], *named, *cases(name)]))[:CHECKED]

    shown = staged(replay, names, cases, folder)
    classes = {n: "wrong" if shown[n] else read.get(n, UNREAD)["reading"] for n in names}
    suspects = [name for name in names if audit or classes[name] == "wrong"]
    failed = staged(check, suspects, rules, folder)
    for name, reading in classes.items():
        if failed.get(name):
            classes[name] = "killed" if reading == "wrong" else "misread"
        elif reading == "wrong":
            classes[name] = "missed"
    return classes


def readings():
    with READINGS.open(newline="", encoding="utf-8") as file:
        return {row["mutant"]: row for row in csv.DictReader(file, delimiter="\t")}


def share(counts):
    """Of the mutants that change a result, or may, the share that the check fails."""
    return counts["killed"] / max(counts["killed"] + counts["missed"] + counts["unread"], 1)


def report(classes):
    for name in sorted(classes, key=lambda name: (classes[name], MUTANTS[name].lines)):
        if classes[name] in ("missed", "unread", "misread"):
            print(f"{classes[name]}, line {MUTANTS[name].lines[0][1]}: {name}")
    columns = ["killed", "missed", "unread", *HARMLESS]
    print(f"{'':18}{''.join(f'{column:>9}' for column in columns)}    share")
    for kind in [*sorted({MUTANTS[name].kind for name in classes}), "all"]:
        counts = Counter(c for name, c in classes.items() if kind in (MUTANTS[name].kind, "all"))
        row = "".join(f"{counts[column]:9}" for column in columns)
        print(f"{kind:18}{row}{share(counts):9.1%}")
    print("\n".join(f"{name}: {meaning}" for name, meaning in HARMLESS.items()))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="for the results")
    parser.add_argument("--sample", type=int, help="how many mutants, in a shuffled order (all)")
    parser.add_argument("--skip", type=int, default=0, help="how many to pass over; -N leaves N")
    parser.add_argument("--only", default="", help="a regular expression for the mutants' names")
    parser.add_argument("--audit", action="store_true", help="check the harmless ones too")
    arguments = parser.parse_args()
    # By name, so that a sample stays much the same when the rules change.
    order = sorted(MUTANTS, key=lambda name: random.Random(name).random())
    sample = order[arguments.skip :][: arguments.sample]
    names = [name for name in sample if re.search(arguments.only, name)]
    print(f"{len(names)} of {len(MUTANTS)} mutants", file=sys.stderr)
    arguments.folder.mkdir(parents=True, exist_ok=True)
    report(classified(names, arguments.folder, arguments.audit))


if __name__ == "__main__":
    main()
