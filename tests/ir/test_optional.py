"""Optional operands and results, and the traits that an op's class can have."""

import numpy as np
import pytest

import canon
from canon import FLOATS, CanonError, Facts, Graph, Op, constant, ops, placeholder, rule, variables
from canon.testing import check

x, low, high = variables("x low high")


class Clamp(Op):
    exact = True

    def evaluate(self, x, low=None, high=None):
        x = x if low is None else np.maximum(x, low)
        return x if high is None else np.minimum(x, high)

    def infer(self, x, low, high):
        return Facts(x.dtype, x.shape)

    @classmethod
    def generate(cls, draw):
        x = draw.operand(FLOATS)
        for _ in range(2):
            if draw.present():
                draw.operand(x.dtype, ())
        return cls()


class Halves(Op):
    """The second result is there only if it is asked for."""

    both: bool = False
    result_count = 2

    def evaluate(self, x):
        return x / 2, x - x / 2 if self.both else None

    def infer(self, x):
        return x, x if self.both else None


def graph_of(build):
    a = placeholder("a", "float32", [3])
    return Graph([a], {"y": build(a)})


def run(graph):
    return canon.evaluate(graph, {"a": [-2, 0, 2]})[0].tolist()


@pytest.mark.parametrize(
    ("operands", "expected"),
    [((), [-2, 0, 2]), ((-1,), [-1, 0, 2]), ((None, 1), [-2, 0, 1]), ((-1, 1), [-1, 0, 1])],
)
def test_the_operands_keep_their_positions(operands, expected):
    graph = graph_of(lambda a: Clamp(a, *operands))
    assert len(graph.outputs["y"].operands) == 3
    assert run(graph) == run(canon.text.loads(canon.text.dumps(graph))) == expected


def test_a_required_operand_cannot_be_absent():
    a = placeholder("a", "float32", [3])
    for build in (
        lambda: Clamp(None, a),
        lambda: ops.Add(a, None),
        lambda: Clamp(Clamp(a).operands[1]),
    ):
        with pytest.raises(CanonError, match=r"cannot be absent|no optional operand"):
            build()


def lowering(swap=False):
    @rule(Clamp)
    def lower_clamp(x, low=None, high=None):
        if swap and low is None:
            low, high = high, low
        x = x if low is None else ops.Max(x, low)
        return x if high is None else ops.Min(x, high)

    return lower_clamp


def test_the_checker_tries_each_operand_present_and_absent():
    assert check(lowering(), firings=50).verdict == "passed"
    assert check(lowering(swap=True), firings=50).verdict == "refuted"


@pytest.mark.parametrize(
    ("pattern", "matching"),
    [
        (Clamp(x), ["none"]),
        (Clamp(x, low), ["none", "low"]),
        (Clamp(x, None, high), ["none", "high"]),
        (Clamp(x, constant(low), high), ["low"]),
    ],
)
def test_what_a_pattern_leaves_out_must_be_absent(pattern, matching):
    drop = rule(pattern)(lambda x: x)
    for name, operands in {"none": (), "low": (0,), "high": (None, 0)}.items():
        report = canon.canonicalize(graph_of(lambda a, given=operands: Clamp(a, *given)), [drop])
        assert report.rewrites == (name in matching)
        assert not any(counts.deferrals for counts in report.statistics.values())


def test_an_op_with_an_absent_operand_is_folded():
    graph = graph_of(lambda a: a * Clamp(canon.const(5, "float32"), None, 3))
    assert canon.canonicalize(graph).complete and run(graph) == [-6, 0, 6]


def test_a_rule_may_leave_out_a_result_that_nothing_uses():
    halve = rule(Halves)(lambda x: [x * 0.5, None])
    graph = graph_of(lambda a: Halves(a)[0])
    assert str(graph.outputs["y"].node.results[1].facts) == "absent" and run(graph) == [-1, 0, 1]
    assert canon.canonicalize(graph, [halve]).complete and run(graph) == [-1, 0, 1]
    with pytest.raises(canon.RuleError, match="returned None"):
        canon.canonicalize(graph_of(lambda a: Halves(a, both=True)[1]), [halve])


def test_narrow_weights_under_a_cast_stay_narrow():
    weights = (np.arange(3000) % 100).astype(np.int8).reshape(1000, 3)
    graph = graph_of(lambda a: ops.cast(canon.const(weights), "float32") * a)
    canon.canonicalize(graph)
    assert sum(n.op.value.array.nbytes for n in graph if n.kind == "Const") < 3100


def test_an_op_can_veto_its_folding():
    class Unpacked(Clamp):
        foldable = False

    graph = graph_of(lambda a: Unpacked(canon.const([1, 2, 3], "float32")) + a)
    canon.canonicalize(graph, [])
    assert any(isinstance(node.op, Unpacked) for node in graph)


def test_an_attribute_may_have_the_name_of_a_trait():
    class Scaled(Clamp):
        foldable: bool = False

    graph = graph_of(lambda a: Scaled(canon.const([1, 2, 3], "float32")) + a)
    assert canon.canonicalize(graph, []).complete


def test_an_exact_op_frees_no_rounding():
    def verdict(is_exact):
        class Nearest(Op):
            exact = is_exact

            def evaluate(self, x):
                return x / 3

            @classmethod
            def generate(cls, draw):
                draw.operand(FLOATS)
                return cls()

        return check(rule(Nearest)(lambda x: x * (1 / 3)), firings=50).verdict

    assert (verdict(False), verdict(True)) == ("passed", "refuted")


def test_a_rule_may_do_anything_where_an_op_is_undefined():
    class Half(Op):
        def evaluate(self, x):
            return np.where(x < 0, 7, x // 2).astype(x.dtype)

        def undefined(self, x):
            return x < 0

        @classmethod
        def generate(cls, draw):
            draw.operand(np.dtype("int32"))
            return cls()

    assert check(rule(Half)(lambda x: x / 2), firings=20).verdict == "passed"
