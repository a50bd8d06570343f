import itertools
import math
import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from canon import CanonError
from canon.symbolic import (
    bounds,
    broadcast,
    maximum,
    minimum,
    nonnegative,
    substitute,
    symbol,
    symbols,
)

a, b, c = map(symbol, "abc")

# Each as a function on dimensions, and as plain Python on numbers.
FUNCTIONS = [
    *((f, f) for f in (operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod)),
    (maximum, max),
    (minimum, min),
]
trees = st.recursive(
    st.sampled_from("abc") | st.integers(-4, 6),
    lambda inner: st.tuples(st.sampled_from(FUNCTIONS), inner, inner),
    max_leaves=8,
)


def compute(tree, leaves, side):
    if isinstance(tree, tuple):
        return tree[0][side](compute(tree[1], leaves, side), compute(tree[2], leaves, side))
    return leaves.get(tree, tree)


@given(trees, st.tuples(*[st.integers(0, 9)] * 3))
def test_normal_forms_bounds_and_proofs_agree_with_arithmetic(tree, sizes):
    try:
        expected = compute(tree, dict(zip("abc", sizes, strict=True)), 1)
    except ZeroDivisionError:
        return
    dim = compute(tree, {"a": a, "b": b, "c": c}, 0)
    assert substitute(dim, dict(zip((a.atom, b.atom, c.atom), sizes, strict=True))) == expected
    assert bounds(dim)[0] <= expected <= bounds(dim)[1]
    assert expected >= 0 or not nonnegative(dim)
    assert substitute(dim, {}) == dim


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((a + b) * (a - b), a * a - b * b),
        (a * b * 32 // (a * 8), 4 * b),
        ((2 * a + 1) // 2, a),
        (((a + 1) // 2 + 1) // 2, (a + 3) // 4),
        ((4 * a + 2) // 8, a // 2),
        (6 * a % 3, 0),
        (maximum(a, 0), a),
        (minimum(a, a + 1), a),
        (minimum(maximum(a - 1, 0), a), maximum(a - 1, 0)),
        (minimum(a // 2, a), a // 2),
        (broadcast(broadcast(a, b), 1, a), broadcast(b, a)),
        (broadcast(a, 3), 3),
        (broadcast(a, a * b), a * b),
        (broadcast(a * b * b, a * b), a * b),
        (broadcast(broadcast(a, b), broadcast(a, b) * c), broadcast(a, b) * c),
    ],
    ids=str,
)
def test_equal_sizes_are_proved_equal(left, right):
    assert left == right


def test_unknown_sizes_broadcast_to_a_set_and_not_a_maximum():
    assert substitute(broadcast(a, b), {a.atom: 1, b.atom: 0}) == 0
    assert broadcast(a, b) not in (a, b, maximum(a, b))


@given(
    st.lists(
        st.lists(st.sampled_from([a, b, c, broadcast(a, b)]), min_size=1, max_size=3),
        min_size=2,
        max_size=3,
    )
)
def test_products_broadcast_as_their_values_do(products):
    dims = list(map(math.prod, products))
    for sizes in itertools.product(range(3), repeat=3):
        values = dict(zip((a.atom, b.atom, c.atom), sizes, strict=True))
        try:
            (expected,) = np.broadcast_shapes(*(substitute(dim, values) for dim in dims))
        except (ValueError, CanonError):
            continue
        assert substitute(broadcast(*dims), values) == expected


def test_sizes_that_cannot_broadcast_are_an_error():
    with pytest.raises(CanonError, match="2 and 3"):
        broadcast(2, a, 3)


def test_a_size_may_be_zero():
    assert not nonnegative(a - 1)


def test_unnamed_symbols_are_all_different():
    assert symbol() != symbol()


def test_symbols_are_found_inside_calls():
    assert {s.name for s in symbols(minimum(a // 2, b) + 1)} == {"a", "b"}


def test_a_size_broadcasts_with_its_own_clamp_to_itself():
    n = symbol("n")
    assert broadcast(n, minimum(n, 64)) == n
    assert broadcast(n, minimum(n, symbol("m"))) != n  # With n = 1 and m = 0 it is 0.
