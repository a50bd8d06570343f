"""Users' ops in ONNX files: their domain, their function bodies, their emitters, reading back."""

from typing import Literal

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest

import canon
from canon import CanonError, Facts, Graph, Op, ops, placeholder


class Affine(Op):
    dialect = "test_own"
    gain: float = 1.0

    def evaluate(self, x, b=None, c=None):
        return x * x.dtype.type(self.gain) + sum(t for t in (b, c) if t is not None)

    def infer(self, x, b, c):
        return Facts(x.dtype, x.shape)

    def decompose(self, x, b, c):
        return sum((t for t in (b, c) if t is not None), x * self.gain)


class _Unary(Op):
    dialect = "test_own"

    def evaluate(self, x):
        return -x

    def infer(self, x):
        return Facts(x.dtype, x.shape)


class Settings(_Unary):
    flag: bool = False
    to: np.dtype = np.dtype("int8")
    mode: Literal["a", "b"] = "a"
    limit: float | None = 6.0
    pads: tuple[tuple[int, int], ...] = ()
    mixed: tuple[str, int] = ("a", 1)


class Nested(_Unary):
    def decompose(self, x):
        return Affine(x, gain=-1.0)


class Weighted(_Unary):
    def evaluate(self, x, w):
        return x * w.max()

    def infer(self, x, w):
        return Facts(x.dtype, x.shape)

    def decompose(self, x, w):
        return x * w.array.max()


class Leaky(_Unary):
    def to_onnx(self, onnx, x):
        y = onnx.node("LeakyRelu", x, alpha=0.25, results=x.facts)
        return onnx.node("Gelu", onnx.node("Neg", y * 2), domain="com.microsoft")


X = np.array([[-1.0, 2.0], [3.0, -4.0]], np.float32)


def saved(tmp_path, build, dtype="float32"):
    x = placeholder("x", dtype, ["n", 2])
    graph = Graph([x], {"y": build(x)})
    canon.save(graph, path := tmp_path / "m.onnx")
    return graph, path


def run(path, x=X):
    return onnxruntime.InferenceSession(path).run(None, {"x": x})[0]


def test_a_plain_runtime_runs_each_use_by_its_own_body(tmp_path):
    graph, path = saved(
        tmp_path, lambda x: Nested(Affine(Affine(Affine(x, gain=2.0), gain=2.0), None, x, gain=3.0))
    )
    model = onnx.load(path)
    onnx.checker.check_model(model, full_check=True)
    assert [node.domain for node in model.graph.node] == ["test_own"] * 4
    names = [(function.name, function.overload) for function in model.functions]
    assert names == [("Affine", ""), ("Affine", "1"), ("Affine__2", ""), ("Nested", "")]
    assert run(path).tolist() == (-13 * X).tolist()
    assert canon.fingerprint(canon.load(path)) == canon.fingerprint(graph)


def test_a_branch_runs_its_own_body(tmp_path):
    def branch(gain):
        inner = placeholder("0", "float32", ["n", 2])
        return Graph([inner], {"0": Affine(inner, gain=gain)})

    def build(x):
        tall = ops.reshape(ops.size(x, 0) > 1, [])
        return ops.If(tall, Affine(x, gain=2.0), then_branch=branch(3.0), else_branch=branch(5.0))

    _, path = saved(tmp_path, build)
    assert run(path).tolist() == (6 * X).tolist()
    assert run(path, X[:1]).tolist() == (10 * X[:1]).tolist()


def test_without_the_class_the_body_is_read(tmp_path, monkeypatch):
    _, path = saved(tmp_path, lambda x: Nested(Affine(x, gain=2.0)))
    for name in ("Affine", "Nested"):
        monkeypatch.delitem(canon.ir.OPS, f"test_own.{name}")
    assert canon.canonicalize(graph := canon.load(path)).complete
    assert canon.evaluate(graph, {"x": X})[0].tolist() == (-2 * X).tolist()


def test_a_body_may_read_a_weight(tmp_path):
    weights = [np.array([1, k], np.float32) for k in (2, 5)]
    _, path = saved(tmp_path, lambda x: Weighted(Weighted(x, weights[0]), weights[1]))
    assert run(path).tolist() == (10 * X).tolist()


@pytest.mark.parametrize("limit", [None, 0.1**0.5, np.inf])
def test_attributes_come_back_exactly(tmp_path, limit):
    op = Settings(flag=True, to="float16", mode="b", limit=limit, pads=[(0, 1), (2, 3)])
    with pytest.warns(UserWarning, match="test_own.Settings has no decomposition"):
        _, path = saved(tmp_path, op)
    assert canon.load(path).outputs["y"].op is op


def test_an_attribute_that_another_tool_changed_counts(tmp_path):
    with pytest.warns(UserWarning, match="no decomposition"):
        _, path = saved(tmp_path, Settings(flag=True, to="float16", pads=[(0, 1)]))
    model = onnx.load(path)
    attributes = model.graph.node[0].attribute
    next(a for a in attributes if a.name == "limit").f = 2.5
    attributes.remove(next(a for a in attributes if a.name == "mixed"))
    onnx.save(model, path)
    wanted = Settings(flag=True, to="float16", pads=[(0, 1)], limit=2.5)
    assert canon.load(path).outputs["y"].op is wanted
    attributes.append(onnx.helper.make_attribute("colour", 1))
    onnx.save(model, path)
    with pytest.raises(CanonError, match="colour"):
        canon.load(path)


def test_an_emitter_mixes_nodes_with_canonical_ops(tmp_path):
    _, path = saved(tmp_path, lambda x: Leaky(x) + 1)
    kinds = [node.op_type for node in onnx.load(path).graph.node]
    assert kinds == ["LeakyRelu", "Mul", "Neg", "Gelu", "Add"]
    inner = -2 * np.where(X < 0, X / 4, X)
    np.testing.assert_allclose(run(path), ops.Gelu().evaluate(inner) + 1, rtol=1e-5)


@pytest.mark.parametrize(
    ("method", "function", "message"),
    [
        ("decompose", lambda op, x: ops.Cast(x, to="int32"), r"gave int32\[n, 2\] for float32"),
        ("decompose", lambda op, x: op(x), "gave the op itself"),
        ("decompose", lambda op, x: x * x.static_size(0), "needs the size of an operand"),
        ("to_onnx", lambda op, onnx, x: onnx.node("Abs", x) + x, "cannot be written"),
        ("to_onnx", lambda op, onnx, x: onnx.node("Add", x, 1), "a value, an array or None"),
        ("to_onnx", lambda op, onnx, x: onnx.node("Negg", x), "no op Negg at opset 20"),
        ("to_onnx", lambda op, onnx, x: onnx.node("Neg", x, alpha=1.0), "attribute: alpha"),
        ("to_onnx", lambda op, onnx, x: onnx.node("Neg", x, x), "input size 2"),
        ("to_onnx", lambda op, onnx, x: onnx.node("Not", x), "X cannot be float32"),
        ("to_onnx", lambda op, onnx, x: onnx.node("Add", x, np.int8(1)), "must be one type"),
    ],
)
def test_a_faulty_method_is_named(tmp_path, monkeypatch, method, function, message):
    monkeypatch.setattr(Nested, method, function)
    with pytest.raises(CanonError, match=f"test_own.Nested.{method}.*{message}"):
        saved(tmp_path, Nested)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("as_attribute", [False, True])
def test_an_emitter_writes_int4(tmp_path, monkeypatch, as_attribute):
    def to_onnx(op, onnx, x):
        q = np.array([[-8], [7], [3]]).astype(ml_dtypes.int4)
        q = onnx.node("Constant", value=q) if as_attribute else q
        return onnx.node("Mul", x, onnx.node("DequantizeLinear", q, np.float32(0.5)))

    monkeypatch.setattr(Nested, "to_onnx", to_onnx)
    x = placeholder("x", "float32", [3, 1])
    canon.save(Graph([x], {"y": Nested(x)}), path := tmp_path / "m.onnx", opset=21)
    onnx.checker.check_model(path, full_check=True)
    assert run(path, np.ones((3, 1), np.float32)).tolist() == [[-4], [3.5], [1.5]]


class Widened(Op):
    dialect = "test_own"
    foldable = False

    def infer(self, q):
        return Facts(np.dtype("float32"), q.shape)

    def decompose(self, q):
        return ops.Dequantize(q, np.float32(0.5), np.int8(0))


class Product(Op):
    dialect = "test_own"

    def infer(self, x, w):
        return ops.MatMul().infer(x, w)

    def decompose(self, x, w):
        return x @ w


@pytest.mark.parametrize(
    ("widen", "multiply"),
    [(Widened, ops.MatMul), (Widened, Product), (Widened().decompose, Product)],
)
def test_dequantized_weights_are_guarded_across_the_edge_of_a_function(tmp_path, widen, multiply):
    rng = np.random.default_rng(0)
    q, feed = rng.integers(-7, 8, (32, 32), np.int8), rng.normal(size=(2, 32)).astype(np.float32)
    x = placeholder("x", "float32", [2, 32])
    canon.save(Graph([x], {"y": multiply(x, widen(canon.const(q)))}), path := tmp_path / "m.onnx")
    np.testing.assert_allclose(run(path, feed), feed @ (q / 2), atol=1e-4)
