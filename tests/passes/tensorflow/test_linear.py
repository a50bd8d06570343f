"""Matrix products and Einsum become one MatMul, and little else."""

import numpy as np
import pytest
from one_op import facts, kinds, lower, run

from canon import CanonError, const, placeholder
from canon.dialects import tensorflow as tf

SIZES = {"a": 2, "b": 3, "c": 4, "d": 5, "e": 6}


def test_mat_mul_knows_the_rank_of_an_unranked_operand():
    x, w = placeholder("x", "float32"), const([[1, 2]], "float32")
    graph = lower(tf.MatMul(x, w, transpose_a=True))
    assert run(graph, x=[[1, 3]]).tolist() == [[1, 2], [3, 6]]


def test_a_batch_product_with_no_adjoint_needs_no_rank():
    x, y = placeholder("x", "float32"), placeholder("z", "float32")
    assert kinds(lower(tf.BatchMatMulV2(x, y))) == ["MatMul"]


def test_narrow_operands_are_multiplied_in_the_dtype_of_the_result():
    x, y = placeholder("x", "int8", [1, 1]), placeholder("z", "uint8", [1, 1])
    assert run(lower(tf.BatchMatMulV3(x, y, Tout="int32")), x=[[-128]], z=[[255]]) == -32640


def test_the_first_batch_product_does_not_broadcast():
    x, y = placeholder("x", "float32", [1, 2, 2]), placeholder("z", "float32", [3, 2, 2])
    with pytest.raises(CanonError, match="must be equal"):
        lower(tf.BatchMatMul(x, y))


@pytest.mark.parametrize(
    ("equation", "weights", "expected"),
    [
        ("abc,cd->abd", True, "MatMul"),
        ("abc,dc->abd", True, "MatMul"),
        ("abc,cde->abde", True, "MatMul Reshape"),
        ("abc,cde->abed", True, "MatMul Reshape"),
        ("abcd,dce->abe", True, "MatMul Reshape"),
        ("acd,abc->abd", False, "MatMul"),
        ("aecd,abcd->acbe", False, "MatMul Transpose Transpose"),
        ("ab,ab->ab", False, "Mul"),
    ],
)
def test_einsum_moves_no_more_than_it_must(equation, weights, expected):
    random, terms = np.random.default_rng(0), equation.split("->")[0].split(",")
    a, b = (random.integers(-9, 9, [SIZES[c] for c in term], np.int32) for term in terms)
    second = const(b) if weights else placeholder("b", b.dtype, b.shape)
    graph = lower(tf.Einsum(placeholder("a", a.dtype, a.shape), second, equation=equation))
    assert sorted(node.kind for node in graph if node.kind in kinds(graph)) == expected.split()
    result = run(graph, a=a, **({} if weights else {"b": b}))
    assert result.tolist() == np.einsum(equation, a, b).tolist()


def test_einsum_keeps_dynamic_sizes_under_an_ellipsis():
    x, w = placeholder("x", "float32", ["n", "s", 4]), const(np.ones((4, 2, 3), "float32"))
    assert facts(lower(tf.Einsum(x, w, equation="...c,cde->...de"))) == "float32[n, s, 2, 3]"


@pytest.mark.parametrize("equation", ["ab", "ab,b->a", "ab->c", "a...->a", "a1->a", "aa->a"])
def test_a_wrong_equation_is_refused(equation):
    with pytest.raises(CanonError, match=r"equation|does not fit|must be equal"):
        lower(tf.Einsum(placeholder("x", "float32", [2, 3]), equation=equation))
