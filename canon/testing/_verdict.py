"""The result of a check, and how a counterexample is written."""

from __future__ import annotations

import re
import textwrap
from collections import Counter
from typing import Literal

import attrs
import numpy as np

from ..ir import Array
from ..text import dumps
from .judge.trial import Fault


@attrs.frozen(repr=False)
class Verdict:
    """What `check` found. It is true if the rule passed, and `str` gives the whole story."""

    rule: str
    verdict: Literal["passed", "refuted", "vacuous"]
    firings: int
    attempts: int
    seed: int
    details: str = ""
    """The counterexample as a regression test, or the commonest reasons for declining."""

    def __bool__(self) -> bool:
        return self.verdict == "passed"

    def __str__(self) -> str:
        counts = f"{self.firings} firings in {self.attempts} cases, seed {self.seed}"
        return f"{self.rule} {self.verdict} ({counts})\n{self.details}".rstrip()

    __repr__ = __str__


def counterexample(name: str, fault: Fault) -> str:
    """A test that fails as `fault` did. All but the test is in comments, so it can be pasted."""
    name = re.sub(r"\W", "_", name)
    text = dumps(fault.before).replace("\\", "\\\\").replace("'''", "\\'\\'\\'")
    feeds = [f"{key!r}: {_literal(array)}," for key, array in fault.feeds.items()]
    after = [] if fault.after is None else ["It becomes:", *dumps(fault.after).splitlines()]
    body = [
        *(f"# {line}" for line in fault.message.splitlines()),
        "before = '''",
        *text.splitlines(),
        "'''",
        *(f"# {'    ' * bool(k)}{line}".rstrip() for k, line in enumerate(after)),
        *(["feeds = {", *(f"    {feed}" for feed in feeds), "}"] if feeds else ["feeds = {}"]),
        f"canon.testing.check_on({name}, before, feeds)",
    ]
    return f"def test_{name}():\n" + textwrap.indent("\n".join(body), "    ")


def _literal(array: Array) -> str:
    if not array.size:
        return f"np.zeros({array.shape}, np.{array.dtype.name})"
    # Each number with the fewest digits that its dtype needs.
    text = np.array2string(
        array, max_line_width=2**30, threshold=2**30, separator=", ", formatter={"all": str}
    )
    text = re.sub(r"\b(nan|inf)\b", r"np.\1", re.sub(r"\s+", " ", text))
    return f"np.array({text}, np.{array.dtype.name})"


def declines(reasons: Counter[str]) -> str:
    """The commonest of `reasons`. Those that differ only in their numbers count as one."""
    groups: Counter[str] = Counter()
    samples: dict[str, str] = {}
    for reason, count in reasons.most_common():
        group = re.sub(r"\[[^\]]*\]|\d+", "", reason)
        groups[group] += count
        samples.setdefault(group, reason)
    lines = [f"{count:7}  {samples[group]}" for group, count in groups.most_common(5)]
    advice = "If the rule is right, give it graphs on which it fires: @rule(..., examples=[graph])."
    return "\n".join(["It fires too rarely to be tested. The commonest reasons:", *lines, advice])
