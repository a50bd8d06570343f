"""Lowers a front end's conditional to an If."""

from __future__ import annotations

import warnings
from collections.abc import Sequence

import numpy as np

from canon import (
    CanonError,
    Graph,
    Never,
    Node,
    RuleError,
    Value,
    Wait,
    const,
    ops,
)
from canon.dialects.lists import Blank, Items

from ..support.regions import Boundary, Needs, replacing, used
from . import lists
from .front_end import FrontEnd
from .loops import within_loop


def lower_branches(
    front_end: FrontEnd,
    owner: Node,
    predicate: Value,
    branches: Sequence[Graph],
    operands: Sequence[Value],
) -> list[Value] | Wait | Never:
    """A rule's answer for `owner`, which runs one of two `branches` on `operands`.

    It runs the first if `predicate`, a bool scalar, holds.
    """
    if predicate.constant:
        return branches[0 if predicate.splat else 1].inline(operands)
    passed_on: dict[int, Value] = {}  # By position, the results that are one operand either way.
    for k in used(owner):
        first, second = (front_end.passed_on(branch, k) for branch in branches)
        if first is not None and second is not None and operands[first] is operands[second]:
            passed_on[k] = operands[first]
    wanted = [k for k in used(owner) if k not in passed_on]
    outputs = [[list(branch.outputs.values())[k] for k in wanted] for branch in branches]
    needed = sorted(
        {k for pair in zip(branches, outputs, strict=True) for k in Needs(*pair).positions}
    )

    # Each branch is lowered by itself, on inputs with the facts of the operands that either needs.
    lowered: list[Graph | CanonError] = []
    for branch, values in zip(branches, outputs, strict=True):
        trial = Boundary()
        inner = dict(zip(needed, lists.capture(trial, [operands[k] for k in needed]), strict=True))
        inputs = [inner.get(k) for k in range(len(operands))]
        try:
            region = front_end.lowered(trial, branch.inline(inputs, values))
        except CanonError as fault:
            # One branch may be invalid on these operands, if no run takes it. Both cannot be.
            if isinstance(fault, RuleError) or any(isinstance(r, CanonError) for r in lowered):
                raise
            lowered.append(fault)
            continue
        if not isinstance(region, Graph):
            return region  # It waits, or is stuck.
        lowered.append(region)

    # Both trials captured the same operands, so the last one's stand for both.
    boundaries, sides = _inlined(owner, predicate, lowered, trial.operands)
    merged = _merge(predicate, boundaries, sides)
    if isinstance(merged, Never):
        return merged
    return replacing(owner, passed_on | dict(zip(wanted, merged, strict=True)))


def _inlined(
    owner: Node, predicate: Value, lowered: list[Graph | CanonError], operands: Sequence[Value]
) -> tuple[list[Boundary], list[list[Value]]]:
    """For each branch, a new boundary and its results within that. An invalid one gets a trap."""
    boundaries, sides = [Boundary(), Boundary()], list[list[Value]]()
    for boundary, branch in zip(boundaries, lowered, strict=True):
        captures = [boundary.add(x, x.facts.shape) for x in operands]
        sides.append(branch.inline(captures) if isinstance(branch, Graph) else [])
    for k, branch in enumerate(lowered):
        if isinstance(branch, CanonError):
            flags = [boundary.add(predicate, ()) for boundary in boundaries]  # Both take it.
            trap = _trap(owner, flags[k], branch)
            sides[k] = [_stand_in(trap, like, boundaries[k]) for like in sides[1 - k]]
    return boundaries, sides


def _trap(owner: Node, flag: Value, fault: CanonError) -> Value:
    """A scalar that no run can compute: it is read from past the end of a table.

    The index depends on the predicate `flag`, so that no runtime tries to fold it while loading.
    The node has `fault` for its name, which is what a runtime's error shows.
    """
    if not within_loop():  # There, the next trial may find sizes on which the branch is valid.
        warnings.warn(f"a run that takes one branch of {owner} will fail: {fault}", stacklevel=1)
    index = ops.cast(flag, np.int64) + 2
    return Node(ops.Gather(axis=0), [const([0, 1]), index], f"invalid branch: {fault}").results[0]


def _stand_in(trap: Value, like: Value, boundary: Boundary) -> Value:
    """What an invalid branch gives where the other gives `like`: as good facts, but no value."""
    if lists.is_list(like):
        return like.op(*[_stand_in(trap, part, boundary) for part in like.operands])
    sizes = [boundary.size_inside(size) for size in like.facts.shape or ()]
    return ops.broadcast(ops.cast(trap, like.dtype), [1 if n is None else n for n in sizes])


def _merge(
    predicate: Value, boundaries: list[Boundary], sides: list[list[Value]]
) -> list[Value] | Never:
    """The results of an If whose branches end in `sides`. A list leaves it as a tensor."""
    outputs: list[list[Value]] = [[], []]
    for pair in zip(*sides, strict=True):
        if lists.is_list(pair[0]) != lists.is_list(pair[1]):
            raise CanonError("one branch gives a list where the other gives a tensor")
        for boundary, side, value, other in zip(boundaries, outputs, pair, pair[::-1], strict=True):
            tensor: Value | Never = value.operands[0] if lists.is_list(value) else value
            if isinstance(value.op, Blank) and isinstance(other.op, Items):
                sizes = other.operands[0].shape[1:]
                tensor = lists.filled_like(value, [boundary.size_inside(size) for size in sizes])
            if isinstance(tensor, Never):
                return tensor
            side.append(tensor)
    if not outputs[0]:
        return []
    then_branch, else_branch = (b.region(side) for b, side in zip(boundaries, outputs, strict=True))
    op = ops.If(then_branch=then_branch, else_branch=else_branch)
    results = list(Node(op, [predicate, *boundaries[0].operands]).results)
    for k, (first, second) in enumerate(zip(*sides, strict=True)):
        if isinstance(first.op, Blank) and isinstance(second.op, Blank):
            results[k] = lists.blank(first.op.dtype, results[k])
        elif lists.is_list(first):
            results[k] = Items(results[k])
    return results
