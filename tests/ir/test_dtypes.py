"""bfloat16 computes, and is a float to every rule. A carried type is in no family."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import assume, given, settings

import canon
from canon import FLOATS, INTEGERS, CanonError, Graph, ops, placeholder
from canon.ir.dtype import DTYPES, Carried, as_dtype
from canon.testing import graphs

BFLOAT16 = as_dtype("bfloat16")
STANDARD = canon.standard_pipeline()


def test_families():
    assert BFLOAT16 in FLOATS and BFLOAT16 in INTEGERS + FLOATS and BFLOAT16 not in INTEGERS
    assert np.float32 in FLOATS and Carried("float8_e5m2") not in DTYPES


def test_only_bfloat16_pays_for_its_package():
    code = "import sys, canon; canon.standard_pipeline(); sys.exit('ml_dtypes' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_no_canonical_op_takes_a_carried_type():
    x = placeholder("x", Carried("int4"), [2])
    assert str(x.facts) == "int4[2]"
    with pytest.raises(CanonError, match="it takes float32"):
        ops.Neg(x)


def test_the_rules_for_integers_leave_bfloat16_alone():
    x = placeholder("x", "bfloat16", [2])
    graph = Graph([x], {"zero": x * 0, "unordered": ~(x < 1), "cast": ops.cast(x <= 1, "int8")})
    canon.canonicalize(graph)
    zero, unordered, cast = canon.evaluate(graph, {"x": [np.nan, 1.5]})
    assert (np.isnan(zero).tolist(), unordered.all(), cast.any()) == ([True, False], True, False)


def test_sums_are_taken_in_float32_and_weights_are_saved(tmp_path):
    x = placeholder("x", "bfloat16", [1, 600])
    weights = canon.const(np.arange(600).reshape(600, 1) % 2, "bfloat16")
    canon.save(Graph([x], {"y": x @ weights + 0.5}), tmp_path / "m.canon")
    (y,) = canon.evaluate(canon.load(tmp_path / "m.canon"), {"x": np.ones((1, 600))})
    assert (y.dtype, y.item()) == (BFLOAT16, 300)  # In bfloat16, a running sum stops at 256.


@settings(max_examples=150)
@given(graphs(toward=STANDARD.without("source", "lower", "control"), steps=3, special=False))
def test_the_exact_rules_keep_the_results_in_bfloat16(case):
    text = canon.text.dumps(case[0])
    assume(not any(word in text for word in ("Resize", "Random", "hex=", "float16")))
    graph = canon.text.loads(text.replace("float32", "bfloat16"))
    try:
        expected = canon.evaluate(graph, case[1])
    except CanonError:
        assume(False)
    canon.canonicalize(graph, STANDARD.exact())
    for got, want in zip(canon.evaluate(graph, case[1]), expected, strict=True):
        assert got.dtype == want.dtype
        np.testing.assert_allclose(got.astype(float), want.astype(float), rtol=2**-7)
