"""What a search has tested, and what it never reached."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from ...ir import DType, Op
from ...ir.attributes import identity
from ...ir.dtype import DTYPES, FLOATS, INDICES
from ...ir.op import _samples, is_built_in
from ...rewrite import GraphPass, Rule
from ...rewrite.pattern.terms import Apply, Variable, walk
from .._subject import Subject
from ..generate.arms import Alternative, alternatives_of
from ..generate.case import Case
from ..generate.vocabulary import Vocabulary
from ..judge.masking import Masking
from ..judge.trial import Fired
from .lines import unreached_lines
from .trace import Step

_NO_CHANCE = 12
_EVIDENCE = 100
"""After so many firings, it is clear whether masked ones are what the subject is for."""


class Coverage:
    """Counts firings by what they had: steps of the code, arms of the patterns and dtypes.

    A masked firing does not count. But some rules are for just such graphs, as `x * 0 -> 0` is. So
    where masked firings far outnumber the others, those count that leave nothing untested.
    """

    def __init__(self, subject: Subject, vocabulary: Vocabulary) -> None:
        self._subject, self._vocabulary = subject, vocabulary
        self.alternatives = alternatives_of(subject) if isinstance(subject, Rule) else []
        # Its author vouches for the graphs that a rule is for, by giving some.
        self._has_examples = isinstance(subject, Rule) and bool(subject.examples)
        self.firings = 0
        """All of them, masked or not."""
        self._unmasked = 0
        self._excusable: Counter[Masking] = Counter()
        # The steps, arms and dtypes of: any case, any firing, an excusable one, an unmasked one.
        self._offered: set[object] = set()
        self._fired: Counter[object] = Counter()
        self._excused: set[object] = set()
        self.tested: set[object] = set()
        self._made: set[object] = set()
        """The dtypes in its replacements. The code may name one only in order to make it."""
        self._attributes: dict[tuple[type[Op], str], dict[object, object]] = defaultdict(dict)

    def add(self, case: Case, steps: Collection[Step], fired: Fired | None) -> None:
        had = [*steps, *case.dtypes, *(self.arms(fired) if fired else ())]
        self._offered.update(had)
        for node in case.matched:
            if not is_built_in(type(node.op)):
                for name, value in node.op.attributes.items():
                    if len(seen := self._attributes[type(node.op), name]) < 16:
                        seen[identity(value)] = value
        if fired is None:
            return
        self.firings += 1
        if self._vocabulary.dtypes and case.arrays is not None:
            new = [node.results[0] for node in case.graph if node.results]
            self._made.update(value.facts.dtype for value in new if value not in case.arrays)
        self._fired.update(had)
        if fired.masking is None:
            self._unmasked += 1
            self.tested.update(had)
        elif not fired.computes_on_empty or self._has_examples:
            self._excusable[fired.masking] += 1
            self._excused.update(had)

    def arms(self, fired: Fired) -> Sequence[str]:
        return self.alternatives[fired.alternative].arms if self.alternatives else ()

    @property
    def excuses(self) -> bool:
        return self.firings >= _EVIDENCE and 3 * self._excusable.total() > 2 * self.firings

    @property
    def counted(self) -> int:
        return self._unmasked + (self._excusable.total() if self.excuses else 0)

    def untested(self) -> list[Alternative]:
        """Those with an arm that no firing has tested."""
        return [one for one in self.alternatives if not self.tested.issuperset(one.arms)]

    def declined_dtypes(self) -> list[str]:
        """Those that the subject was offered, and never fired on."""
        declined = self._offered - self._fired.keys()
        return [dtype.name for dtype in DTYPES if dtype in declined]

    def unreached(self) -> Iterator[str]:
        subject = self._subject
        tested = self.tested | self._excused if self.excuses else self.tested
        masked = self._fired.keys() - tested
        note = " (only in firings that could show no fault)"
        if self._excusable[Masking.EMPTY] == self.firings > 0:
            yield "a tensor with elements: it fired on empty ones only"
        for arm in dict.fromkeys(arm for one in self.alternatives for arm in one.arms):
            if arm not in tested:
                yield arm + (note if arm in masked else "")
        if isinstance(subject, Rule | GraphPass):
            body = subject._body if isinstance(subject, Rule) else subject.function
            ran = [step for step in self._offered if isinstance(step, Step)]
            never = list(unreached_lines(body, ran))
            yield from never
            untested = unreached_lines(body, [step for step in ran if step not in masked])
            yield from (line + note for line in untested if line not in never and tested)
        for dtype in DTYPES:  # A rare dtype may have had its one or two firings masked by chance.
            if dtype in masked and self._fired[dtype] >= _NO_CHANCE:
                yield f"dtype {dtype.name}{note}"
        if isinstance(subject, Rule):
            yield from (f"dtype {name}" for name in self._undrawn_dtypes())
            yield from self._undrawn_attributes(subject)

    def _undrawn_dtypes(self) -> list[str]:
        """Those that the code names, and the siblings of those that a user's op is drawn with."""
        drawn = {thing.name for thing in self._offered if isinstance(thing, np.dtype)}
        made = {thing.name for thing in self._made if isinstance(thing, np.dtype)}
        expected = [name for name in self._vocabulary.dtypes if name not in made]
        families: tuple[Sequence[DType], ...] = (FLOATS, INDICES)
        if not all(is_built_in(kind) for part in _nodes(self._subject) for kind in part.kinds):
            for names in ([dtype.name for dtype in family] for family in families):
                expected += names if drawn.intersection(names) else []
        return [name for name in dict.fromkeys(expected) if name not in drawn]

    def _undrawn_attributes(self, rule: Rule) -> Iterator[str]:
        """Of a user's ops, where the pattern leaves the attribute open and `generate` does not."""
        for (kind, name), seen in self._attributes.items():
            parts = [part for part in _nodes(rule) if issubclass(kind, part.kinds)]
            if not any(isinstance(p.attributes.get(name, Variable(name)), Variable) for p in parts):
                continue
            listed = [value for value in _samples(kind, name) if isinstance(value, bool | str)]
            missing = [value for value in listed if identity(value) not in seen]
            if len(seen) == 1:
                (only,) = seen.values()
                yield f"attribute {name} of {kind.name}: it is always {only!r}"
            elif missing and len(seen) < 16:
                values = ", ".join(map(repr, missing))
                yield f"attribute {name} of {kind.name}: it is never {values}"


def _nodes(subject: Subject) -> list[Apply]:
    patterns = getattr(subject, "patterns", ())
    return [part for pattern in patterns for part in walk(pattern) if isinstance(part, Apply)]
