"""`canon opt --verify`: runs the comparisons, and tells their outcome."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from ..differential import (
    Comparison,
    Culprit,
    NotRun,
    Trial,
    blame,
    compare,
    generate,
    random_outputs,
    run_exported,
)
from ..differential.lossy import Audit, Fault
from ..errors import CanonError
from ..evaluate import feeds_for
from ..ir import Array, Graph
from ..rewrite import Pipeline, Report
from ..rewrite.engine.wording import counted
from ..text import dumps
from . import terminal
from .miswritten import first_miswritten, own_ops
from .watching import Bar, abridged, busy


class Verification:
    """Compares `result` with `source` on the `feeds` of each file, or else on generated ones.

    `outcome` is what --json prints.
    """

    def __init__(
        self, source: Graph, result: Graph, feeds: Mapping[str, Mapping[str, Array]]
    ) -> None:
        self._result = result
        self._trials = []
        for path, arrays in feeds.items():
            try:
                self._trials.append(Trial(source, feeds_for(source, arrays)))
            except CanonError as error:
                raise CanonError(f"cannot verify with {path}: {error}") from None
        try:
            self._trials = self._trials or generate(source, result)
        except CanonError as error:
            raise CanonError(f"cannot verify: {error}; give inputs with --feed IN.npz") from None
        self.outcome: dict[str, Any] = {}

    @property
    def same(self) -> bool:
        return bool(self.outcome["same"])

    def check_rewrites(self, pipeline: Pipeline, report: Report) -> None:
        """Compare the two graphs in numpy, and if they differ find the rewrite that did it."""
        rewrites = report.rewrites
        fired = [name for name, counts in report.statistics.items() if counts.firings]
        if any(r.error is not None and r.name in fired for r in pipeline._awake().rules):
            return self._check_lossy(pipeline, rewrites)
        with busy("verifying"):
            comparison, failed = compare(self._trials, self._result)
        self.outcome = self._described(comparison, failed)
        if failed is not None:
            with closing(Bar("bisecting", rewrites.bit_length() + 2, " runs")) as bar:
                self.outcome |= _accusation(blame(failed, pipeline, rewrites, bar.advance))

    def _check_lossy(self, pipeline: Pipeline, rewrites: int) -> None:
        originals, audit = self._trials, Audit(self._trials, pipeline)
        try:
            self._trials = audit.run(rewrites)
        except Fault as fault:
            self.outcome = self._described(fault.comparison, fault.trial)
            self.outcome |= _accusation(fault.culprit)
            return
        drift = max(t.between(t.expected, t.results(self._result)).largest for t in originals)
        self.outcome = self._described(Comparison(largest=drift), None)
        self.outcome["lossy"] = dict(audit.held)

    def check_export(self, file: Path) -> None:
        """Compare the source graph with the ONNX `file`, if there is a runtime for it."""
        try:
            comparison, failed = run_exported(file, self._result, self._trials)
        except NotRun as reason:
            self.outcome["export"] = {"ran": False, "reason": str(reason)}
            return
        export = self._described(comparison, failed)
        self.outcome["export"] = {"ran": True, **export, "random": random_outputs(self._result)}
        if failed is not None:
            self.outcome |= export
            self.outcome["export"] |= self._export_fault(file, failed)

    def _export_fault(self, file: Path, failed: Trial) -> dict[str, Any]:
        """Whether the runtime's optimizer is to blame, and if not which op of a user's."""
        optimizer = False
        with suppress(NotRun):
            optimizer = run_exported(file, self._result, [failed], optimized=False)[1] is None
        own = own_ops(self._result)
        culprit = first_miswritten(file, self._result, failed) if own and not optimizer else None
        return {"optimizer": optimizer, "own_ops": own, "miswritten": culprit}

    def tell(self, load_flags: str) -> None:
        """Print the outcome. `load_flags` are for the command that runs a reproducer."""
        outcome, export = self.outcome, self.outcome.get("export")
        if self.same:
            count = len(outcome["inputs"])
            sets = f"{count} set{'s' * (count != 1)} of inputs"
            text = f"the results {_how_near(outcome)} on {sets}"
            if "lossy" in outcome:
                held = ", ".join(f"{k} ({counted(n, 'time')})" for k, n in outcome["lossy"].items())
                text = (
                    f"on {sets}, {held} kept to the stated error, and the other rewrites to "
                    f"rounding; the results moved by {outcome['largest_difference']:.1e} at most"
                )
            terminal.labelled("verified:", "green", text)
            if export is not None:
                _tell_export(export)
        elif export is not None:
            fault = "the rewrites are right, but not the file in a default session of ONNX Runtime"
            terminal.labelled("different:", "red", fault)
            terminal.say(f"  {export['difference']}\n  with {export['inputs'][0]}")
            _tell_export_fault(export)
        else:
            _tell_culprit(outcome, load_flags)

    def _described(self, comparison: Comparison, failed: Trial | None) -> dict[str, Any]:
        if failed is not None:
            return {"same": False, "inputs": [failed.describe()], "difference": comparison.message}
        inputs = [trial.describe() for trial in self._trials]
        return {"same": True, "inputs": inputs, "largest_difference": comparison.largest}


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


def _how_near(outcome: dict[str, Any]) -> str:
    largest = outcome["largest_difference"]
    return f"agree up to rounding (by {largest:.1e} at most)" if largest else "are identical"


def _tell_export(export: dict[str, Any]) -> None:
    if not export["ran"]:
        terminal.labelled("the file was not run:", "yellow", export["reason"])
        return
    text = f"the file was run in ONNX Runtime, and its results {_how_near(export)}"
    if export["random"]:
        text += f", but for {', '.join(map(repr, export['random']))}: random, and not compared"
    terminal.labelled("verified:", "green", text)


def _tell_export_fault(export: dict[str, Any]) -> None:
    if export["optimizer"]:
        terminal.say("  the runtime's optimizer is at fault: with it off, the file is right")
    else:
        terminal.say("  it fails with the runtime's optimizer off too")
    if export["own_ops"]:
        terminal.say(f"  it holds these ops of yours: {', '.join(export['own_ops'])}")
    if export["own_ops"] and export["optimizer"]:
        terminal.say(
            "  what onnx.node writes is not guarded against it: DequantizeLinear and MatMul, for "
            "one, become MatMulNBits; ops.Dequantize and the other canonical ops are guarded"
        )
    if export["miswritten"]:
        terminal.say(f"  {export['miswritten']}\n  look at its to_onnx or its decompose")


def _tell_culprit(outcome: dict[str, Any], load_flags: str) -> None:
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
