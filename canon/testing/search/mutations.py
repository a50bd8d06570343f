"""Changes to the choices of a case that give its leaves some property, and leave the rest."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from ...ir.draw import MAX_RANK
from ..generate import labels
from ..generate.choices import Key, Tape, chosen, setting
from ..generate.labels import (
    CASE,
    Broadcasting,
    Filling,
    Flavour,
    Hiding,
    Leaf,
    Number,
    Origin,
    Stretch,
)
from ..generate.leaves import NUDGES, SPECIAL
from ..generate.shapes import LONG, SIZES

_MAGNITUDES = (0, 1, 2, 4, 8, 10, 12, 14)
"""Places among the `extremes` of a float: the largest and least, and the ends of its precision."""
_MAX_SIBLINGS = 12
_EMPTY, _TWO = SIZES.index(0), SIZES.index(2)


def _splat(scope: str, kind: Number, index: int) -> Tape:
    return setting(scope, Filling.SPLAT, kind, also={kind.name: index, labels.NUDGED: 0})


def _uneven(scope: str) -> Tape:
    """The choices that give a constant many different elements."""
    return setting(scope, Filling.DATA, Flavour.GRID)


def as_scalar(scope: str, kind: Number, index: int) -> Tape:
    """The choices that make a leaf a scalar constant, with one of the numbers of that `kind`."""
    also = {labels.RANK: 0, labels.NEGATED: int(index % 4 == 0)}
    scalar = setting(scope, Leaf.NEW, Origin.CONSTANT, Broadcasting.SCALAR, also=also)
    return {**scalar, **_splat(scope, kind, index // 4)}


def as_made(scope: str, how: Origin | Hiding) -> Tape:
    """The choices that make a leaf anew with that origin, or as an input with that hiding."""
    return setting(scope, Leaf.NEW, Origin.FED, how)


def as_result_of(scope: str, part: int) -> Tape:
    """The choices that make a leaf the result of one of the context's parts."""
    return setting(scope, Leaf.NESTED, also={labels.PART: part})


def as_nudged(scope: str, index: int) -> Tape:
    """The choices that make a leaf's number a near miss of what it is."""
    return setting(scope, also={labels.NUDGED: 1, labels.NUDGE: index % len(NUDGES)})


def boundary_values(tape: Tape, scopes: Sequence[str]) -> Iterator[Tape]:
    """Choices that give the constants at `scopes` values that rules often fail to think of."""
    constants = [scope for scope in scopes if chosen(tape, scope, Filling) is not None]
    numbers = [(Number.SPECIAL, k) for k in range(len(SPECIAL))]
    numbers += [(Number.ZERO_OR_ONE, k) for k in (0, 1)]
    numbers += [(Number.EXTREME, k) for k in _MAGNITUDES]
    groups = [[scope] for scope in constants]
    if len(constants) > 1:
        groups.append(constants)
    for group in groups:
        for kind, index in numbers:
            yield _merged([_splat(scope, kind, index) for scope in group])
        yield _merged([_uneven(scope) for scope in group])


def nudges(tape: Tape, scopes: Sequence[str]) -> Iterator[Tape]:
    """Choices that make each splat at `scopes` a near miss of itself, for a guard that is lax."""
    for scope in scopes:
        if chosen(tape, scope, Number) is not None:
            yield from (as_nudged(scope, k) for k in range(len(NUDGES)))


def sweeps(tape: Tape, scopes: Sequence[str], units: Sequence[int], size: int) -> Iterator[Tape]:
    """Choices that feed hundreds of awkward numbers at once, along the axes of that `size`."""
    inputs = [scope for scope in scopes if chosen(tape, scope, Hiding) is not None]
    long = _stretching(units, LONG[0], {size: Stretch.UNIT})
    for flavour in (Flavour.SPECIAL, Flavour.EXTREME) if inputs else ():
        yield _merged([long, *(setting(scope, flavour) for scope in inputs)])


def other_options(tape: Tape, options: Tape, scopes: Sequence[str]) -> Iterator[Tape]:
    """Each other op, arm and attribute of the pattern, and each other dtype and rank of a leaf."""
    for key, count in options.items():
        scope, label = key
        of_node = label in (labels.KIND, labels.ARM) or str(label).startswith(labels.DRAWN)
        of_leaf = label in (labels.DTYPE, labels.RANK) and scope in scopes
        if key in tape and (of_leaf or (of_node and count <= _MAX_SIBLINGS)):
            yield from ({key: k} for k in range(count) if k != tape[key])


def plainest(tape: Tape) -> Tape:
    """The choices that give every op its simplest attributes."""
    return {key: 0 for key in tape if str(key[1]).startswith(labels.DRAWN)}


def usual_forms(scopes: Sequence[str]) -> Iterator[Tape]:
    """Choices that make all the leaves at `scopes` what guards most often ask for."""
    for form, axis in [(Broadcasting.SCALAR, 0), *((Broadcasting.ONE_AXIS, k) for k in (0, 1))]:
        also = {labels.KEPT_AXIS: axis, labels.SHORT: 0}
        yield _merged([setting(s, Leaf.NEW, Origin.CONSTANT, form, also=also) for s in scopes])
    for value in (0, 1):
        for scope in scopes:
            constant = setting(scope, Leaf.NEW, Origin.CONSTANT)
            yield {**constant, **_splat(scope, Number.ZERO_OR_ONE, value)}


def boundary_shapes(tape: Tape, scopes: Sequence[str]) -> Iterator[Tape]:
    """Choices that make each of the leaves at `scopes` broadcast, be empty or hide its sizes."""
    for scope in scopes:
        yield from _shapes(tape, scope)
        if chosen(tape, scope, Hiding) is not None:
            yield from (as_made(scope, hiding) for hiding in (Hiding.ALL_SIZES, Hiding.RANK))
        elif chosen(tape, scope, Origin) is not None:
            yield as_made(scope, Hiding.SOME_SIZES)


def _merged(tapes: Sequence[Tape]) -> Tape:
    return {key: value for tape in tapes for key, value in tape.items()}


def _shapes(tape: Tape, scope: str) -> Iterator[Tape]:
    if chosen(tape, scope, Broadcasting) is not None:
        forms = [setting(scope, form) for form in (Broadcasting.SAME, Broadcasting.SOME_AXES)]
        forms += [
            setting(scope, Broadcasting.ONE_AXIS, also={labels.KEPT_AXIS: k}) for k in range(3)
        ]
        yield from ({**_uneven(scope), **form} for form in forms)
        yield from (forms[0], setting(scope, Broadcasting.ANY))  # A guard may want the same value.
        yield setting(scope, Broadcasting.ONES, also={labels.RANK: MAX_RANK})
    axes = [back for back in range(1, MAX_RANK + 1) if (scope, back) in tape]
    for empty in axes:
        yield {(scope, empty): _EMPTY}
        if len(axes) > 1 and chosen(tape, scope, Hiding) is not None:
            # A size that is declared 0, beside sizes that are unknown.
            hidden = {labels.hidden(back): int(back != empty) for back in axes}
            yield {**setting(scope, Hiding.SOME_SIZES, also=hidden), (scope, empty): _EMPTY}


def _size_keys(tape: Tape) -> list[Key]:
    return [key for key in tape if type(key[1]) is int]


def filled(tape: Tape) -> Tape:
    """The choices that let a fault show: no size of 0 or 1, and no constant of one value."""
    sizes = {key: _TWO for key in _size_keys(tape) if SIZES[tape[key]] < 2}
    constants = [scope for scope, _ in tape if chosen(tape, scope, Filling) is not None]
    return _merged([sizes, *map(_uneven, constants)])


def dense(tape: Tape, scopes: Sequence[str]) -> Tape:
    """As `filled`, and each leaf varies along every axis, or a softmax could cancel it."""
    leaves = [setting(s, Leaf.NEW, Broadcasting.SAME, Filling.DATA, Flavour.ANY) for s in scopes]
    return _merged([filled(tape), *leaves])


def _stretching(units: Sequence[int], unit: int, stretches: dict[int, Stretch]) -> Tape:
    also = {labels.stretched(size): int(stretches.get(size, Stretch.NONE)) for size in SIZES}
    return setting(CASE, also={**also, labels.UNIT: 1 + units.index(unit)})


def aligned(units: Sequence[int]) -> Iterator[Tape]:
    """For each unit that the code names, choices that make every size a multiple, or pass it."""
    for unit in units:
        for stretches in ([Stretch.UNIT, Stretch.DOUBLE], [Stretch.ONE_MORE]):
            if unit not in LONG:
                yield _stretching(units, unit, dict(zip(SIZES, itertools.cycle(stretches))))


def stretched(units: Sequence[int], tried: Sequence[int], sizes: Sequence[int]) -> Iterator[Tape]:
    """Choices that make one of the small `sizes` one of the `tried` units, or just pass it."""
    for unit, size in itertools.product(tried, sizes):
        for stretch in [Stretch.UNIT] if unit in LONG else [Stretch.UNIT, Stretch.ONE_MORE]:
            yield _stretching(units, unit, {size: stretch})


def _parameters_computed(tape: Tape) -> Tape:
    """The choices that compute every parameter from sizes."""
    scopes = dict.fromkeys(scope for scope, label in tape if label == Origin.__name__)
    parameters = [
        scope
        for scope in scopes
        if chosen(tape, scope, Filling) is None and chosen(tape, scope, Hiding) is None
    ]
    return _merged([setting(scope, Origin.COMPUTED) for scope in parameters])


def _inputs(tape: Tape) -> list[str]:
    return [scope for scope, label in tape if label == Hiding.__name__]


def with_sizes_hidden(tape: Tape) -> Tape:
    """The same case, with every input's sizes hidden and every parameter computed from sizes."""
    every = {labels.hidden(back): 1 for back in range(1, MAX_RANK + 1)}
    hidden = [
        setting(scope, Hiding.ALL_SIZES, also=every)
        for scope in _inputs(tape)
        if chosen(tape, scope, Hiding) not in (Hiding.RANK, Hiding.PENDING)
    ]
    return _merged([tape, _parameters_computed(tape), *hidden])


def as_dynamic(tape: Tape, size: int) -> Tape:
    """The choices that make `size` dynamic wherever it occurs, and no other."""
    inputs = [setting(scope, Hiding.BY_SIZE) for scope in _inputs(tape)]
    sizes = {labels.dynamic(n): int(n == size) for n in SIZES}
    case = setting(CASE, also={**sizes, labels.FAITHFUL: 1})
    return _merged([*inputs, _parameters_computed(tape), case])
