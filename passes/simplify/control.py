"""Branches and loops: what is decided, unused or unchanging leaves them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence

from canon import CanonError, Graph, Never, Node, Value, constant, never, ops, rule, variables
from canon.symbolic import Dim, nonnegative

from ..support.regions import Assumed, Boundary, Needs, copy_constant, replacing, used, zeros

predicate, limit, proceed, operands = variables("predicate limit proceed operands")
_UNUSED = never("no result is used")
_NOTHING_TO_TRIM = never("there is nothing to take out, and no size to refine")


@rule(ops.If(constant(predicate), *operands))
def take_branch(op: ops.If, predicate: Value, *operands: Value) -> list[Value]:
    """if true then a else b = a."""
    return (op.then_branch if predicate.splat else op.else_branch).inline(operands)


@rule(ops.If(ops.Not(predicate), *operands), group="swap_branches")
def swap_branches_of_if(op: ops.If, predicate: Value, *operands: Value) -> Sequence[Value]:
    """if not p then a else b = if p then b else a."""
    swapped = ops.If(then_branch=op.else_branch.copy(), else_branch=op.then_branch.copy())
    return Node(swapped, [predicate, *operands]).results


@rule(ops.If(predicate, *operands))
def trim_branches(
    op: ops.If, root: Value, predicate: Value, *operands: Value
) -> list[Value] | Never:
    """An If gives only used results that depend on it, and captures once just what they need."""
    hoisted: dict[int, Value] = {}  # By position, the results that both branches agree on.
    for k in used(root.node):
        first, second = (_given(branch, k, operands) for branch in op.regions)
        if first is not None and second is not None and _same(first, second):
            hoisted[k] = first
    kept = [k for k in used(root.node) if k not in hoisted]
    if not kept:
        return replacing(root.node, hoisted) if hoisted else _UNUSED
    outputs = {branch: [_outputs(branch)[k] for k in kept] for branch in op.regions}
    needed = sorted({k for branch in op.regions for k in Needs(branch, outputs[branch]).positions})
    boundaries, inputs = [Boundary(), Boundary()], []
    for boundary, branch in zip(boundaries, op.regions, strict=True):
        shapes = _refined(_inputs(branch), operands, steady=lambda size: True)
        inputs.append(_capture(boundary, operands, shapes, needed))
    if len(kept) == op.result_count and all(map(_unchanged, boundaries, op.regions)):
        return _NOTHING_TO_TRIM
    try:
        then_branch, else_branch = (
            boundary.region(branch.inline(its_inputs, outputs[branch]))
            for boundary, its_inputs, branch in zip(boundaries, inputs, op.regions, strict=True)
        )
    except CanonError:
        return never("a branch cannot run on these sizes, and may never be taken")
    trimmed = ops.If(then_branch=then_branch, else_branch=else_branch)
    made = Node(trimmed, [predicate, *boundaries[0].operands]).results
    return replacing(root.node, hoisted | dict(zip(kept, made, strict=True)))


@rule(ops.While(limit, proceed, *operands))
def skip_loop(op: ops.While, limit: Value, proceed: Value, *operands: Value) -> list[Value] | Never:
    """A loop of no steps = its first values, and empty scans."""
    (most_steps,) = limit.facts.elements or (None,)
    never_starts = proceed.constant and not proceed.splat
    if not never_starts and (most_steps is None or not nonnegative(-most_steps)):
        return never("it may take a step")
    # Where each size within the body can be read outside it. One that no input has becomes 0.
    places = {
        size: (operand, axis)
        for value, operand in zip(_inputs(op.body)[1:], operands, strict=True)
        for axis, size in enumerate(value.facts.shape or ())
    }
    results = list(operands[: op.carried])
    for item in _outputs(op.body)[1 + op.carried :]:
        sizes = [
            size if isinstance(size, int) else ops.size(*places[size]) if size in places else 0
            for size in item.shape
        ]
        results.append(zeros(item.dtype, [0, *sizes]))
    return results


@rule(ops.While(limit, proceed, *operands))
def trim_loop(
    op: ops.While, root: Value, limit: Value, proceed: Value, *operands: Value
) -> list[Value] | Never:
    """A While carries only what changes and is needed, scans what is used, and captures once.

    The body takes (step, *carried, *captured) and gives (again, *carried, *scanned). Positions
    here leave out the step and `again`, so that they are those of `operands` and of the results.
    """
    count, loop = op.carried, root.node
    inputs, (again, *outputs) = _inputs(op.body)[1:], _outputs(op.body)
    invariant = {k: operands[k] for k in range(count) if outputs[k] is inputs[k]}
    wanted = [k for k in used(loop) if k not in invariant]
    if not wanted:
        return replacing(loop, invariant) if used(loop) else _UNUSED

    # An input is needed if the condition, a wanted result or a needed input's next value reads it.
    needs = Needs(op.body, [again, *(inputs[k] if k < count else outputs[k] for k in wanted)])
    needs.add_steps({k + 1: outputs[k] for k in range(count)})
    needed = sorted(k - 1 for k in needs.positions if k > 0)
    carried = [k for k in needed if k < count and k not in invariant]
    captured = [k for k in needed if k not in carried]
    scanned = [k for k in wanted if k >= count]

    shapes = _refined(inputs, operands, _steady_sizes(loop, inputs, operands).__contains__)
    boundary = Boundary(loop=True)
    state = {k: boundary.add(operands[k], shapes[k] if inputs[k].ranked else None) for k in carried}
    captures = _capture(boundary, operands, shapes, captured)
    keeps_all = len(carried) == count and len(carried + scanned) == len(loop.results)
    if keeps_all and _unchanged(boundary, op.body):
        return _NOTHING_TO_TRIM

    step = boundary.inputs[0]
    new_inputs = [step, *(state.get(k, capture) for k, capture in enumerate(captures))]
    kept_outputs = [again, *(outputs[k] for k in carried + scanned)]
    try:
        body = boundary.region(op.body.inline(new_inputs, kept_outputs))
        trimmed = ops.While(body=body, carried=len(carried))
        made = Node(trimmed, [limit, proceed, *boundary.operands]).results
    except CanonError:
        return never("the body cannot run on these sizes, and may never be run")
    return replacing(loop, dict(zip(carried + scanned, made, strict=True)) | invariant)


def _steady_sizes(loop: Node, inputs: Sequence[Value], operands: Sequence[Value]) -> set[Dim]:
    """The sizes of the `inputs` of a loop's body that are the same at every step."""
    assert isinstance(loop.op, ops.While)
    count = loop.op.carried
    steady = {size for captured in inputs[count:] for size in captured.facts.shape or ()}
    for value, first, last in zip(inputs, operands, loop.results[:count], strict=False):
        axes = zip(*(x.facts.shape or () for x in (value, first, last)), strict=False)
        steady |= {size for size, before, after in axes if before == after}
    return steady


def _inputs(region: Graph) -> list[Value]:
    return list(region.inputs.values())


def _outputs(region: Graph) -> list[Value]:
    return list(region.outputs.values())


def _given(branch: Graph, result: int, operands: Sequence[Value]) -> Value | None:
    """The operand or the constant that `branch` gives for `result`, if it is one."""
    value = _outputs(branch)[result]
    if value.constant:
        return copy_constant(value)
    return operands[_inputs(branch).index(value)] if isinstance(value.op, ops.Input) else None


def _same(a: Value, b: Value) -> bool:
    return a is b or (isinstance(a.op, ops.Const) and a.op is b.op)


def _refined(
    inputs: Sequence[Value], operands: Sequence[Value], steady: Callable[[Dim], bool]
) -> list[Assumed]:
    """The shapes of `inputs`, with what `operands` tell of the sizes that are `steady`.

    Such a size becomes the number that an operand has there, or else the first operand's symbolic
    size. Any other gets a key that equals no size outside.
    """
    known: dict[Dim, Hashable] = {}
    for value, operand in zip(inputs, operands, strict=True):
        for size, outer in zip(value.facts.shape or (), operand.facts.shape or (), strict=False):
            if not isinstance(size, int) and steady(size) and not isinstance(known.get(size), int):
                known[size] = outer if isinstance(outer, int) else known.get(size, outer)
    return [
        [size if isinstance(size, int) else known.get(size, ("own", size)) for size in value.shape]
        if value.ranked
        else operand.facts.shape
        for value, operand in zip(inputs, operands, strict=True)
    ]


def _capture(
    boundary: Boundary, operands: Sequence[Value], shapes: Sequence[Assumed], needed: Sequence[int]
) -> list[Value | None]:
    """The `needed` operands as the region sees them: a constant is copied, and none is repeated."""
    # Under other sizes it is no repeat: they may tie it to another input.
    keys = [(x, *(shape or ())) for x, shape in zip(operands, shapes, strict=True)]
    inner: dict[Hashable, Value] = {}
    for k in needed:
        if keys[k] not in inner:
            x = operands[k]
            inner[keys[k]] = copy_constant(x) if x.constant else boundary.add(x, shapes[k])
    return [inner.get(key) for key in keys]


def _unchanged(boundary: Boundary, region: Graph) -> bool:
    return [x.facts for x in boundary.inputs] == [x.facts for x in region.inputs.values()]
