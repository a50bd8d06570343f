import pytest

import canon
from canon import (
    Graph,
    RuleError,
    const,
    constant,
    either,
    named,
    one_of,
    ops,
    placeholder,
    ranked,
    rule,
    variables,
)

x, y, c, p, xs, ys = variables("x y c p xs ys")
shared = x - y


def fires(pattern, function, shape=(2, 2)):
    a, b = (placeholder(name, "float32", shape) for name in "ab")
    seen = []
    graph = Graph([a, b], {"y": function(a, b)})
    canon.canonicalize(graph, [rule(pattern)(lambda root: seen.append(root))])
    return graph.outputs["y"] in seen


def flip(value):
    return ops.Transpose(value, perm=(1, 0))


@pytest.mark.parametrize(
    ("pattern", "matching", "other"),
    [
        (x - x, lambda a, b: a - a, lambda a, b: a - b),
        (ops.Exp(x) * x, lambda a, b: a * ops.Exp(a), lambda a, b: b * ops.Exp(a)),
        (ops.Exp(x) - x, lambda a, b: ops.Exp(a) - a, lambda a, b: a - ops.Exp(a)),
        ((x + y) - y, lambda a, b: (b + a) - b, lambda a, b: (a + a) - b),
        (shared * shared, lambda a, b: (a - b) * (a - b), lambda a, b: (a - b) * (b - a)),
        (x + 0, lambda a, b: a + 0.0, lambda a, b: a + -0.0),
        (x + 0, lambda a, b: 0 + a, lambda a, b: a + 1e-9),
        (x * 1, lambda a, b: a * 1, lambda a, b: a * [[1.0]]),
        (x * constant(c), lambda a, b: a * [1, 2], lambda a, b: a * b),
        (flip(x), lambda a, b: flip(a), lambda a, b: ops.Transpose(a, perm=(0, 1))),
        (
            ops.Transpose(x, perm=p) + ops.Transpose(y, perm=p),
            lambda a, b: flip(a) + flip(b),
            lambda a, b: flip(a) + ops.Transpose(b, perm=(0, 1)),
        ),
        (one_of(ops.Max, ops.Min)(x, y), ops.Min, ops.Add),
        (ops.Unary(x), lambda a, b: ops.Exp(a), lambda a, b: flip(a)),
        (-either(x * x, x**2), lambda a, b: -(a**2), lambda a, b: -(a**3)),
        (named(y, -x) + y, lambda a, b: -a + -a, lambda a, b: -a + -b),
        (
            ops.Concat(*xs, -x, *ys),
            lambda a, b: ops.Concat(a, a, -b, a, axis=0),
            lambda a, b: ops.Concat(a, b, axis=0),
        ),
        (
            -ops.TopK(x, y)[0],
            lambda a, b: -ops.TopK(a, const([1]))[0],
            lambda a, b: -ops.TopK(a, const([1]))[1],
        ),
    ],
    ids=lambda given: "" if callable(given) else repr(given),
)
def test_a_pattern_matches_what_it_says_and_no_more(pattern, matching, other):
    assert fires(pattern, matching)
    assert not fires(pattern, other)


def test_ranked_needs_a_rank():
    assert fires(-ranked(x), lambda a, b: -a)
    assert not fires(-ranked(x), lambda a, b: -a, shape=None)


def test_starred_variables_get_the_operands_on_each_side():
    a, b = (placeholder(name, "float32", [1]) for name in "ab")
    seen = []
    watch = rule(ops.Concat(*xs, -x, *ys))(lambda xs, x, ys: seen.append((xs, x, ys)))
    canon.canonicalize(Graph([a, b], {"y": ops.Concat(a, b, -b, a, axis=0)}), [watch])
    assert seen == [((a, b), b, (a,))]


@pytest.mark.parametrize(
    ("define", "message"),
    [
        (lambda: ops.Transpose(x, prem=p), "did you mean 'perm'"),
        (lambda: ops.Transpose(x, perm="abc"), "cannot have perm"),
        (lambda: ops.Add(x), r"takes the operands \(x, y\)"),
        (lambda: ops.Add(x, "y"), "cannot be part of a pattern"),
        (lambda: rule(x)(lambda x: x), "must start with an op"),
        (lambda: rule(-x)(lambda z: z), r"test_patterns.py:\d+: .*'z' is not a variable"),
        (lambda: rule(either(-x, -y))(lambda x: x), "'x' is not a variable"),
        (lambda: rule(lambda x: x), "needs a pattern"),
    ],
)
def test_a_mistake_is_an_error_at_definition(define, message):
    with pytest.raises(RuleError, match=message):
        define()
