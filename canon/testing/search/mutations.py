"""Changes to the choices of a case that give its leaves some property, and leave the rest."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...ir.draw import MAX_RANK
from ..generate.choices import Tape
from ..generate.contents import FLAVOURS
from ..generate.leaves import CONSTANTS, FACINGS, HIDING, NUDGES, NUMBERS, ODD, SIZES, WAYS

_VARIED = {"constant": CONSTANTS.index("data"), "flavour": FLAVOURS.index("grid")}
_MAGNITUDES = (2, 4, 8, 10, 12, 14)
"""Places among the `extremes` of a float: the largest and least, and the ends of its precision."""
_MAX_SIBLINGS = 8


def _at(scope: str, choices: Mapping[Any, int]) -> Tape:
    return {(scope, label): value for label, value in choices.items()}


def _splat(way: str, index: int) -> dict[str, int]:
    return {"constant": CONSTANTS.index("splat"), "number": NUMBERS.index(way), way: index}


def as_named_scalar(scope: str, index: int) -> Tape:
    """The choices that make a leaf a scalar constant, with one of the numbers that a rule names."""
    scalar = {"leaf": 0, "way": WAYS.index("constant"), "facing": 0, "rank": 0}
    return _at(scope, {**scalar, **_splat("own", index // 4), "minus": int(index % 4 == 0)})


def as_made(scope: str, way: str) -> Tape:
    """The choices that make a leaf anew in one of the `WAYS`, or as an input with a `HIDING`."""
    fixed = {"way": WAYS.index(way)} if way in WAYS else {"way": 0, "hidden": HIDING.index(way)}
    return _at(scope, {"leaf": 0, **fixed})


def as_nudged(scope: str, index: int) -> Tape:
    """The choices that make a leaf's number a near miss of what it is."""
    return _at(scope, {"nudged": 1, "nudge": index % len(NUDGES)})


def twists(tape: Tape, options: Tape, scopes: Sequence[str]) -> Iterator[Tape]:
    """Choices that make the ops, or the leaves at `scopes`, what rules often fail to think of."""
    constants = [scope for scope in scopes if (scope, "constant") in tape]
    splats = [_splat("odd", k) for k in range(len(ODD))] + [_splat("unit", k) for k in (0, 1)]
    splats += [_splat("extreme", k) for k in _MAGNITUDES]
    groups = [[scope] for scope in constants] + [constants] * (len(constants) > 1)
    for group in groups:
        for change in [*({**splat, "nudged": 0} for splat in splats), _VARIED]:
            yield {(scope, label): n for scope in group for label, n in change.items()}
    for key, count in options.items():  # The other ops that the pattern allows in each place.
        if key in tape and key[1] in ("kind", "either") and count <= _MAX_SIBLINGS:
            yield from ({key: k} for k in range(count) if k != tape[key])
    for scope in scopes:
        yield from (_at(scope, {"dtype": k}) for k in range(options.get((scope, "dtype"), 0)))
        yield from (_at(scope, change) for change in _shapes(tape, scope))
        if (scope, "hidden") in tape:
            yield from (as_made(scope, way) for way in ("all", "unranked"))
        elif (scope, "way") in tape:
            yield as_made(scope, "some")


def _shapes(tape: Tape, scope: str) -> Iterator[Mapping[Any, int]]:
    if (scope, "facing") in tape:
        yield from ({**_VARIED, "facing": FACINGS.index(way)} for way in ("same", "some"))
        yield from ({**_VARIED, "facing": FACINGS.index("one"), "kept": k} for k in range(3))
        yield {"facing": FACINGS.index("ones"), "rank": MAX_RANK}
    yield from ({back: SIZES.index(0)} for back in range(1, MAX_RANK + 1) if (scope, back) in tape)


def _computed(tape: Tape) -> Tape:
    """The choices that compute every parameter from sizes."""
    made = [scope for scope, label in tape if label == "way"]
    plain = [s for s in made if (s, "constant") not in tape and (s, "hidden") not in tape]
    return {(scope, "way"): WAYS.index("computed") for scope in plain}


def with_sizes_hidden(tape: Tape) -> Tape:
    """The same case, with every input's sizes hidden and every parameter computed from sizes."""
    hidden = {**tape, **_computed(tape)}
    every = {"hidden": HIDING.index("all"), **{f"hide{k + 1}": 1 for k in range(MAX_RANK)}}
    for (scope, label), value in tape.items():
        if label == "hidden" and HIDING[value] not in ("unranked", "pending"):
            hidden |= _at(scope, every)
    return hidden


def as_dynamic(tape: Tape, size: int) -> Tape:
    """The choices that make `size` dynamic wherever it occurs, and no other."""
    inputs = {key: HIDING.index("by size") for key in tape if key[1] == "hidden"}
    sizes = {f"dynamic {n}": int(n == size) for n in SIZES}
    return {**inputs, **_computed(tape), **_at("", {**sizes, "faithful": 1})}
