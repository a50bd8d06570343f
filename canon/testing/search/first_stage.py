"""The first stage of a check: cases whose choices Hypothesis draws, under its current settings."""

from __future__ import annotations

import contextlib
import zlib
from bisect import bisect_right
from collections.abc import Callable, Sequence

import hypothesis
import hypothesis.core
from hypothesis import strategies as st

from ..generate.choices import Choices

_FIRINGS_PER_EXAMPLE = 50


class _Stop(BaseException):
    """Not an Exception, which Hypothesis would take for a failure, and run again."""


class _Flipped(Choices):
    """Choices that are decoded from coin flips, with as few flips as each one needs.

    Among its integers, Hypothesis mixes in the literals of whatever modules are loaded. Reading
    those takes most of a second, and the seed alone would no longer fix the verdict.
    """

    def __init__(self, flip: Callable[[], bool]) -> None:
        super().__init__(lambda count: self._sample(range(1, count + 1)), {})
        self._flip = flip

    def _sample(self, totals: Sequence[int]) -> int:
        # Halve the range of the running totals until it lies within one option's share.
        low, high = 0, totals[-1]
        while (index := bisect_right(totals, low)) != bisect_right(totals, high - 1):
            middle = (low + high) // 2
            low, high = (middle, high) if self._flip() else (low, middle)
        return index


def explore(attempt: Callable[[Choices], bool], firings: int, seed: int) -> None:
    """Call `attempt` on each example, for as long as it returns True."""
    current = hypothesis.settings()
    if hypothesis.Phase.generate not in current.phases:
        return
    examples = current.max_examples
    if examples == hypothesis.settings.get_profile("default").max_examples:
        # Nobody has asked for that number, and the second stage makes its cases for less.
        examples = max(1, min(examples, firings // _FIRINGS_PER_EXAMPLE))
    coin = st.booleans()

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=examples,
        phases=[hypothesis.Phase.generate],
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(st.composite(lambda draw: attempt(_Flipped(lambda: draw(coin))))())
    def rule_is_sound(goes_on: bool) -> None:
        if not goes_on:
            raise _Stop

    with contextlib.suppress(_Stop):
        rule_is_sound()


def chosen_seed(seed: int) -> int:
    """`seed`, unless that is the default and pytest was given `--hypothesis-seed`."""
    forced = getattr(hypothesis.core, "global_force_seed", None)
    if seed or forced is None:
        return seed
    return forced if isinstance(forced, int) else zlib.crc32(str(forced).encode())


def shrinks() -> bool:
    return hypothesis.Phase.shrink in hypothesis.settings().phases
