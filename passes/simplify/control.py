"""Branches and loops: what is decided, unused or unchanging leaves them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence

from canon import CanonError, Graph, Node, Value, constant, ops, rule, variables
from canon.symbolic import Dim, nonnegative

from ..support.regions import Assumed, Boundary, Needs, copy_constant, replacing, used, zeros

predicate, limit, proceed, operands = variables("predicate limit proceed operands")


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
) -> list[Value] | None:
    """An If gives only used results that depend on it, and captures once just what they need."""
    results: dict[int, Value] = {}
    for k in used(root.node):
        first, second = (_given(branch, k, operands) for branch in op.regions)
        if first is not None and second is not None and _same(first, second):
            results[k] = first
    kept = [k for k in used(root.node) if k not in results]
    if not kept:
        return replacing(root.node, results) if results else None
    outputs = [[_outputs(branch)[k] for k in kept] for branch in op.regions]
    pairs = list(zip(op.regions, outputs, strict=True))
    needed = sorted({k for pair in pairs for k in Needs(*pair).positions})
    boundaries, inner = [Boundary(), Boundary()], []
    for boundary, branch in zip(boundaries, op.regions, strict=True):
        shapes = _refined(_inputs(branch), operands, lambda size: True)
        inner.append(_capture(boundary, operands, shapes, needed))
    if len(kept) == op.result_count and all(map(_unchanged, boundaries, op.regions)):
        return None
    try:
        then_branch, else_branch = (
            boundary.region(branch.inline(inputs, values))
            for boundary, inputs, (branch, values) in zip(boundaries, inner, pairs, strict=True)
        )
    except CanonError:  # A branch cannot run on these sizes, so it may never be taken.
        return None
    trimmed = ops.If(then_branch=then_branch, else_branch=else_branch)
    made = Node(trimmed, [predicate, *boundaries[0].operands]).results
    return replacing(root.node, results | dict(zip(kept, made, strict=True)))


@rule(ops.While(limit, proceed, *operands))
def skip_loop(op: ops.While, limit: Value, proceed: Value, *operands: Value) -> list[Value] | None:
    """A loop of no steps = its first values, and empty scans."""
    (most,) = limit.facts.elements or (None,)
    if not (proceed.constant and not proceed.splat) and (most is None or not nonnegative(-most)):
        return None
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
) -> list[Value] | None:
    """A While carries only what changes and is needed, scans what is used, and captures once."""
    count, results = op.carried, root.node.results
    inputs, (again, *outputs) = _inputs(op.body)[1:], _outputs(op.body)
    fixed = [k for k in range(count) if outputs[k] is inputs[k]]
    wanted = [k for k in used(root.node) if k not in fixed]
    if not wanted:
        return replacing(root.node, {k: operands[k] for k in fixed}) if used(root.node) else None
    scans = [k for k in wanted if k >= count]
    needs = Needs(op.body, [again, *(inputs[k] if k < count else outputs[k] for k in wanted)])
    needs.add_steps({k + 1: outputs[k] for k in range(count)})
    needed = sorted(k - 1 for k in needs.positions if k)
    carried = [k for k in needed if k < count and k not in fixed]

    steady = {size for value in inputs[count:] for size in value.facts.shape or ()}
    for value, first, last in zip(inputs, operands, results[:count], strict=False):
        axes = zip(*(x.facts.shape or () for x in (value, first, last)), strict=False)
        steady |= {size for size, before, after in axes if before == after}
    shapes = _refined(inputs, operands, steady.__contains__)
    boundary = Boundary(loop=True)
    state = {k: boundary.add(operands[k], shapes[k] if inputs[k].ranked else None) for k in carried}
    inner = _capture(boundary, operands, shapes, [k for k in needed if k not in state])
    if (
        len(carried) == count
        and len(carried + scans) == len(results)
        and _unchanged(boundary, op.body)
    ):
        return None
    values = [again, *(outputs[k] for k in carried + scans)]
    try:
        inner = [state.get(k, value) for k, value in enumerate(inner)]
        body = boundary.region(op.body.inline([boundary.inputs[0], *inner], values))
        trimmed = ops.While(body=body, carried=len(carried))
        made = Node(trimmed, [limit, proceed, *boundary.operands]).results
    except CanonError:  # The body cannot run on these sizes, so it may never be run.
        return None
    kept = dict(zip(carried + scans, made, strict=True))
    return replacing(root.node, kept | {k: operands[k] for k in fixed})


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
    """The shapes of `inputs`, with what `operands` tell of the sizes that are `steady`."""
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
