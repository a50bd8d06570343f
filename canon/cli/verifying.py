"""`canon opt --verify`: runs the comparison, and tells its outcome."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping
from contextlib import closing
from typing import Any

from ..differential import Culprit, Trial, blame, compare, generate
from ..errors import CanonError
from ..ir import Array, Graph
from ..rewrite import Pipeline
from ..text import dumps
from . import terminal
from .watching import Bar, abridged


def verify(
    source: Graph,
    result: Graph,
    pipeline: Pipeline,
    rewrites: int,
    feeds: Mapping[str, Mapping[str, Array]],
) -> dict[str, Any]:
    """Compare `result` with `source` on the `feeds` of each file, or else on generated ones."""
    trials = []
    for path, arrays in feeds.items():
        try:
            trials.append(Trial(source, arrays))
        except CanonError as error:
            raise CanonError(f"cannot verify with {path}: {error}") from None
    try:
        trials = trials or generate(source, result)
    except CanonError as error:
        raise CanonError(f"cannot verify: {error}; give inputs with --feed IN.npz") from None
    comparison, failed = compare(trials, result)
    if failed is None:
        inputs = [trial.describe() for trial in trials]
        return {"same": True, "inputs": inputs, "largest_difference": comparison.largest}
    with closing(Bar("bisecting", rewrites.bit_length() + 2, " runs")) as bar:
        culprit = blame(failed, pipeline, rewrites, bar.advance)
    difference = {"same": False, "inputs": [failed.describe()], "difference": comparison.message}
    return difference | _accusation(culprit)


def _accusation(culprit: Culprit) -> dict[str, Any]:
    node, found = culprit.node, culprit.reproducer
    return {
        "rewrite": culprit.number,
        "rule": culprit.rule,
        "node": node and node.name,
        "op": node and node.kind,
        "within": culprit.within or None,
        "reproducer": found and _text(found.before),
        "rewritten": found and _text(found.after),
        "reproduces": bool(found and found.differs),
    }


def _text(graph: Graph) -> str:
    weights = sum(v.array.size for node in graph for v in node.results if v.constant)
    return dumps(graph).rstrip() if weights < 2_000 else abridged(graph)


def tell(outcome: dict[str, Any], load_flags: str) -> None:
    """Print what `verify` returned."""
    if outcome["same"]:
        count, largest = len(outcome["inputs"]), outcome["largest_difference"]
        how = f"agree up to rounding (by {largest:.1e} at most)" if largest else "are identical"
        sets = f"{count} set{'s' * (count != 1)} of inputs"
        terminal.labelled("verified:", "green", f"the results {how} on {sets}")
        return
    number, rule = outcome["rewrite"], outcome["rule"]
    place = f" at {outcome['node']!r} ({outcome['op']})" if outcome["op"] else ""
    place += f", within {outcome['within']}" if outcome["within"] else ""
    terminal.labelled("different:", "red", f"{rule} changed the results{place}")
    terminal.say(f"  {outcome['difference']}\n  with {outcome['inputs'][0]}")
    if number:
        terminal.say(f"  it is rewrite {number}; --limit {number - 1} stops just before it")
    if outcome["reproducer"]:
        command = f"canon opt FILE.canon --verify{load_flags} --only {rule}"
        title = f"a reproducer, for `{command}`:" if outcome["reproduces"] else "the place:"
        after = outcome["rewritten"].split("\n\n", 1)[-1]
        for heading, text in ((title, outcome["reproducer"]), ("the rule makes of it:", after)):
            terminal.say(f"\n{heading}", "bold")
            terminal.say(textwrap.indent(text, "  "))
