"""The result of a check, and how a counterexample is written."""

from __future__ import annotations

import re
import textwrap
from collections import Counter
from typing import Literal

import attrs
import numpy as np

from ..ir import Array
from ..rewrite.pattern.decomposition import PREFIX
from ..text import dumps
from .judge.trial import Fault


@attrs.frozen(repr=False)
class Verdict:
    """What `check` found. It is true if the rule passed, and `str` gives the whole story."""

    rule: str
    verdict: Literal["passed", "refuted", "vacuous", "crashed"]
    firings: int
    """Those that count: a fault could have shown in them."""
    attempts: int
    seed: int
    details: str = ""
    """The counterexample as a test, the commonest reasons for declining, or the crash."""
    unreached: tuple[str, ...] = attrs.field(default=(), converter=tuple[str, ...])
    """The patterns, arms, lines, dtypes and attributes of which a pass says nothing."""
    declined: tuple[str, ...] = attrs.field(default=(), converter=tuple[str, ...])
    """The dtypes that it was tried on and never fired on."""
    uncounted: int = 0
    """The firings that would have masked a fault, such as those on empty tensors."""
    cached: bool = attrs.field(default=False, eq=False)
    """Whether it is the verdict of an earlier run, since which nothing has changed."""

    def __bool__(self) -> bool:
        return self.verdict == "passed"

    def __str__(self) -> str:
        head = f"{self.rule} {self.verdict} ({self._counts()}, seed {self.seed})"
        return "\n".join([head, *self._coverage(), self.details]).rstrip()

    __repr__ = __str__

    def _counts(self) -> str:
        return f"{self.firings} firings in {self.attempts} cases{', cached' if self.cached else ''}"

    def _coverage(self) -> list[str]:
        lines = [f"    never reached: {gap}" for gap in self.unreached]
        if self.declined and self.firings:
            lines.append(f"    never fired on: {', '.join(self.declined)}")
        return lines


def counterexample(name: str, fault: Fault) -> str:
    """A test that fails as `fault` did. All but the test is in comments, so it can be pasted."""
    name = re.sub(r"\W", "_", name.removeprefix(PREFIX))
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


def declines(reasons: Counter[str], wanted: int, out_of_time: bool) -> str:
    """The commonest of `reasons`. Those that differ only in their numbers count as one."""
    groups: Counter[str] = Counter()
    samples: dict[str, str] = {}
    for reason, count in reasons.most_common():
        group = re.sub(r"\[[^\]]*\]|\d+", "", reason)
        groups[group] += count
        samples.setdefault(group, reason)
    lines = [f"{count:7}  {samples[group]}" for group, count in groups.most_common(5)]
    advice = "If the rule is right, give it graphs on which it fires: @rule(..., examples=[graph])."
    if out_of_time:
        cause = f"The time ran out before {wanted} firings."
        advice = "Give it more seconds, or ask for fewer firings."
    else:
        cause = "It fires too rarely to be tested."
    return "\n".join([f"{cause} The commonest reasons:" if lines else cause, *lines, advice])
