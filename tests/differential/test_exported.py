"""`--verify` also runs the ONNX file, as its users will."""

import sys

import numpy as np
import pytest
from commands import canon, program, rules_file, write

from canon import Graph, ops, placeholder, save
from canon.formats.onnx.emit import scope as emitters
from canon.formats.onnx.write import stream


@pytest.fixture
def convert(tmp_path):
    """Converts a program over an older file, and gives the outcome and whether it was written."""

    def converted(text, *flags):
        (out := tmp_path / "m.onnx").write_bytes(b"old")
        outcome = canon("opt", write(tmp_path / "m.canon", text), "--verify", "-o", out, *flags)
        assert not list(tmp_path.glob(".*"))
        return outcome, out.read_bytes() != b"old"

    return converted


NEGATION = program("a: float32[n, 2]", "y = Neg(a)")


def test_a_right_file_is_run_and_written(convert):
    (status, out, _), written = convert(NEGATION)
    assert (status, written) == (0, True)
    assert "verified: the file was run in ONNX Runtime, and its results are identical" in out


@pytest.mark.parametrize(
    ("emitter", "message"),
    [
        (lambda s, op, x: s.Abs(x), "output 'y' at "),
        (lambda s, op, x: s.Unheard(x), "the runtime cannot load it"),
        (lambda s, op, x: s.Gather(x, [99]), "the runtime fails to run it"),
    ],
)
def test_a_wrong_file_is_not_put_in_place(convert, monkeypatch, emitter, message):
    monkeypatch.setitem(emitters._EMITTERS, ops.Neg, emitter)
    (status, out, _), written = convert(NEGATION)
    assert (status, written) == (1, False)
    assert message in out and "did not write" in out and "verified" not in out
    outcome = convert(NEGATION, "--json")[0].json
    assert (outcome["verify"]["same"], outcome["written"]) == (False, None)


def test_without_the_runtime_it_says_that_the_file_was_not_run(convert, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    (status, out, _), written = convert(NEGATION)
    assert (status, written) == (0, True)
    assert "the file was not run: onnxruntime is not installed" in out
    assert convert(NEGATION, "--json")[0].json["verify"]["export"]["ran"] is False


def test_a_file_for_which_the_runtime_has_no_kernel_is_written_but_not_run(convert):
    (status, out, _), written = convert(program("a: float64[2]", "y = Erf(a)"))
    assert (status, written) == (0, True) and "the file was not run: ONNX Runtime" in out


def test_the_file_is_run_with_its_external_weights(convert, monkeypatch):
    monkeypatch.setattr(stream, "MAX_BYTES", 1000)
    weights = f"w = Const(float32[300], {np.arange(300).tolist()})"
    (status, out, _), written = convert(program("a: float32[300]", weights, "y = Add(a, w)"))
    assert (status, written) == (0, True) and "the file was run" in out


def test_a_random_output_is_named_and_not_compared(convert):
    lines = [
        "s = Shape(a)",
        'r = Random(s, distribution="uniform", dtype=float32)',
        "y = Add(a, r)",
    ]
    (status, out, _), written = convert(program("a: float32[n]", *lines))
    assert (status, written) == (0, True) and "but for 'y': random, and not compared" in out


def test_inputs_are_found_for_an_unranked_input_that_is_reshaped(convert):
    lines = ["s = Const(int32[3], [-1, 28, 28])", "y = tf.Reshape(a, s)"]
    (status, out, _), written = convert(program("a: float32[...]", *lines))
    assert (status, written) == (0, True) and "the file was run" in out


def test_it_says_that_nothing_was_written_when_no_inputs_are_found(convert):
    lines = ["i = Const(int64[()], 987654321)", "y = Gather(a, i, axis=0)"]
    (status, out, err), written = convert(program("a: float32[n]", *lines))
    assert (status, written) == (2, False) and "did not write" in out and "--feed" in err


def test_an_image_that_the_runtime_finds_too_small_is_no_fault(convert, tmp_path):
    text = program(
        "a: float32[1, 1, n]",
        "w = Const(float32[1, 1, 3], [1, 2, 3])",
        "y = Conv(a, w, strides=[1], pads=[[0, 0]], dilations=[1])",
    )
    np.savez(feed := tmp_path / "small.npz", a=np.ones((1, 1, 2)))
    (status, out, _), written = convert(text, "--feed", feed)
    assert (status, written) == (0, True) and "the file was not run: the images are smaller" in out


def test_generated_images_fill_a_large_window(tmp_path):
    image = placeholder("image", "float32", ["batch", 1, "height", "width"])
    patches = ops.Conv(
        image,
        np.ones((1, 1, 16, 16), np.float32),
        strides=[16, 16],
        dilations=[1, 1],
        pads=[(0, 0), (0, 0)],
    )
    save(Graph([image], {"patches": patches}), model := tmp_path / "m.canon")
    export = canon("opt", model, "--verify", "--json", "-o", tmp_path / "m.onnx").json["verify"][
        "export"
    ]
    assert export["ran"] and export["same"]


OWN_OPS = """
class Right(Op):
    dialect = "test_exported"
    def evaluate(self, x): return -x
    def infer(self, x): return Facts(x.dtype, x.shape)
    def decompose(self, x): return -x

class Wrong(Right):
    def to_onnx(self, onnx, x): return onnx.node("Abs", x)

class Fused(Right):
    def evaluate(self, x): return x
    def to_onnx(self, onnx, x):
        import numpy as np
        ones = onnx.node("DequantizeLinear", np.eye(32, dtype="int8"), np.ones(32, "f"), axis=1)
        return onnx.node("MatMul", x, ones)

@target
def own(): return standard_pipeline().allow(Right)
"""


def test_the_first_op_that_is_written_wrongly_is_named(convert, tmp_path):
    text = program("a: float32[n, 2]", "b = test_exported.Right(a)", "y = test_exported.Wrong(b)")
    ops_file = rules_file(tmp_path / "miswritten.py", OWN_OPS)
    (status, out, _), written = convert(text, "--load", ops_file, "--target", "own")
    assert (status, written) == (1, False)
    assert "it fails with the runtime's optimizer off too" in out
    assert "these ops of yours: test_exported.Right, test_exported.Wrong" in out
    assert "'y' (test_exported.Wrong), written alone, differs" in out


def test_a_fault_of_the_optimizer_is_told_from_one_of_the_file(convert, tmp_path):
    text = program("a: float32[2, 32]", "y = test_exported.Fused(a)")
    ops_file = rules_file(tmp_path / "fused.py", OWN_OPS)
    (status, out, _), written = convert(text, "--load", ops_file, "--target", "own")
    assert (status, written) == (1, False)
    assert "the runtime's optimizer is at fault" in out and "written alone" not in out
