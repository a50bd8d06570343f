"""Keeps blocks shallow enough for protobuf to read, by balancing long chains of branches.

`if p0: a0, elif p1: a1, ..., else: an` nests n deep. It is written as a flag for each arm, which
says that no earlier arm is taken, and a binary search of those flags. What the chain computes on
its way to an arm, such as the next predicate, runs under that arm's flag. So a run computes what
it did before, and cannot fail in code that it would not have reached.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import attrs
import numpy as np

from ....errors import CanonError
from ..emit.builder import Builder
from ..program import Block, Instruction, Port, Wire

MAX_DEPTH = 31
"""Protobuf reads 100 levels of messages. A block takes 3, and the model and a shape take 6."""
_LONGEST_CHAIN = 8
"""A chain of more Ifs than this is balanced."""


@attrs.frozen
class _Link:
    """An If of a chain, which either ends in `arm` or goes on into its other branch, `onward`."""

    branch: Instruction
    arm: Block
    onward: Block


def limit_nesting(program: Builder, path: Path) -> None:
    """Balance the long chains of the pruned `program`, and refuse it if it is still too deep."""
    for block in program.walk():
        instructions = []
        for instruction in block.instructions:
            chain = _chain(instruction) if instruction.kind == "If" else []
            instructions += _balanced(program, chain) if _is_long(chain) else [instruction]
        block.instructions = instructions
    if (depth := program.depth()) > MAX_DEPTH:
        raise CanonError(
            f"cannot write {path}: its branches and loops nest {depth} deep, and protobuf reads "
            f"an ONNX file only to a depth of {MAX_DEPTH}; move some out of the others, or "
            "decide a branch with --const"
        )


def _chain(first: Instruction) -> list[_Link]:
    """The Ifs from `first` on, of which each is the last step of a branch of the one before."""
    links: list[_Link] = []
    branch: Instruction | None = first
    while branch is not None:
        arm, onward = sorted(branch.blocks, key=Block.depth)
        links.append(_Link(branch, arm, onward))
        branch = _final_branch(onward)
    return links


def _final_branch(block: Block) -> Instruction | None:
    """The deepest If of `block`, if only the outputs read its results."""
    branches = [each for each in block.instructions if each.kind == "If"]
    if not branches:
        return None
    deepest = max(branches, key=lambda each: max(map(Block.depth, each.blocks)))
    others = Block(block.opset)
    others.instructions = [each for each in block.instructions if each is not deepest]
    return deepest if set(deepest.results).isdisjoint(others.reads()) else None


def _is_long(chain: Sequence[_Link]) -> bool:
    """Whether `chain` is worth balancing. It is not if an early arm is about as deep as itself."""
    if len(chain) <= _LONGEST_CHAIN:
        return False
    deepest = max(chain[-1].onward.depth(), *(link.arm.depth() for link in chain))
    return len(chain).bit_length() + deepest <= chain[0].onward.depth()


def _balanced(program: Builder, chain: Sequence[_Link]) -> list[Instruction]:
    """Instructions that give the results of the first If of `chain`."""
    first = chain[0].branch
    s = Builder(program.opset, program)
    s.source = first.results[0].source
    # What the whole chain gives, in terms of the results of the If that the loop has come to.
    given = [
        Port(result, port.facts)
        for result, port in zip(first.results, chain[0].arm.outputs, strict=True)
    ]
    arms: list[Block] = []
    reached: list[Wire] = []  # For each arm but the first, that no earlier one is taken.
    for link, following in zip(chain, [*chain[1:], None], strict=True):
        predicate = link.branch.inputs[0]
        assert predicate is not None
        goes_on = predicate
        if link.onward is link.branch.attributes["else_branch"]:
            goes_on = s.Not(predicate)
        reached.append(s.And(reached[-1], goes_on) if reached else goes_on)
        link.arm.outputs = _substituted(given, link.branch, link.arm)
        link.onward.outputs = given = _substituted(given, link.branch, link.onward)
        arms.append(link.arm)
        if following is None:
            arms.append(link.onward)
        else:
            _hoist(s, link.onward, following.branch, reached[-1])
    _search(s, reached, arms)
    s.instructions[-1].results = first.results
    return s.instructions


def _substituted(ports: Sequence[Port], branch: Instruction, taken: Block) -> list[Port]:
    """`ports`, with the outputs of `taken` for the results of `branch`."""
    wires = dict(zip(branch.results, (port.wire for port in taken.outputs), strict=True))
    return [Port(wires.get(port.wire, port.wire), port.facts) for port in ports]


def _hoist(s: Builder, block: Block, branch: Instruction, flag: Wire) -> None:
    """Have `s` compute, if `flag` holds, what `block` computes apart from its final `branch`."""
    guarded, skipped = Builder(s.opset, s), Builder(s.opset, s)
    guarded.instructions = [each for each in block.instructions if each is not branch]
    block.instructions = [branch]
    needed = set(block.reads())
    results = [wire for each in guarded.instructions for wire in each.results if wire in needed]
    if not results:
        return
    # Their readers keep the old wires, which the guard now makes.
    inner = {wire: Wire(wire.dtype, None, wire.source) for wire in results}
    guarded.rewire(inner)
    for wire in results:
        guarded.output(inner[wire])
        skipped.output(s.constant(np.zeros((), wire.dtype)))  # No arm that reads it is taken.
    branches = {"then_branch": guarded, "else_branch": skipped}
    s.instructions.append(Instruction("If", (flag,), branches, tuple(results)))


def _search(s: Builder, reached: Sequence[Wire], arms: Sequence[Block]) -> Sequence[Wire]:
    """The outputs of the last arm that is reached. `reached[k]` is the flag of `arms[k + 1]`."""

    def part(start: int, stop: int) -> Block:
        if stop - start == 1:
            return arms[start]
        inner = Builder(s.opset, s)
        results = _search(inner, reached[start : stop - 1], arms[start:stop])
        for wire, port in zip(results, arms[0].outputs, strict=True):
            inner.output(wire, port.facts)
        return inner

    half, dtypes = len(arms) // 2, [port.wire.dtype for port in arms[0].outputs]
    branches = {"then_branch": part(half, len(arms)), "else_branch": part(0, half)}
    return s.append("If", [reached[half - 1]], dtypes, branches)
