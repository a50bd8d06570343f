import pytest
from graph_defs import call, constant, dtype, dtypes, func, function, node, placeholder

from canon import CanonError

X = placeholder("x")
SUBTRACT = function("subtract", ["a", "b"], [node("d", "Sub", "a", "b")], ["d:z:0", "b"])


def nest(depth, calls):
    """Functions f0, f1, ..., of which each calls the next so many times in a row."""

    def body(k):
        operands = ["a", *[f"c{i}:output:0" for i in range(calls)]]
        nodes = [call(f"c{i}", f"f{k + 1}", operands[i]) for i in range(calls)]
        return function(f"f{k}", ["a"], nodes, operands[-1:])

    last = function(f"f{depth}", ["a"], [node("n", "Neg", "a")], ["n:y:0"])
    return [*map(body, range(depth)), last]


def test_calls_are_inlined_under_the_name_of_their_node(load, run):
    graph = load(
        X,
        constant("c", [10, 20]),
        call("first", "subtract", "c", "x", results=2),
        node("second", "subtract", "first:1", "first"),
        functions=[SUBTRACT],
    )
    assert run(graph, x=[1, 2]) == [[-8, -16], [9, 18]]
    assert [n.name for n in graph.ordered() if n.kind == "tf.Sub"] == ["first/d", "second/d"]


def test_a_result_is_found_by_its_name_and_its_place_in_a_list(load, run):
    nodes = [
        constant("k", 2, "int32"),
        node("top", "TopKV2", "a", "k:output:0", T=dtype("float32")),
        node("parts", "Unpack", "top:values:0", num=2),
    ]
    top = function("top", ["a"], nodes, ["top:indices:0", "parts:output:1"])
    graph = load(placeholder("x", (3,)), node("y", "top", "x"), functions=[top])
    assert run(graph, x=[5, 9, 7]) == [[1, 2], 7]


def test_an_unused_result_of_a_call_is_not_built(load):
    nodes = [X, placeholder("z"), call("y", "subtract", "z", "x", results=2)]
    assert list(load(*nodes, functions=[SUBTRACT], outputs=["y:1"]).inputs) == ["x"]


def test_a_tensor_within_a_call_can_be_an_output_or_an_input(load, run):
    nodes, functions = [X, call("y", "f0", "x")], nest(1, 2)
    assert run(load(*nodes, functions=functions, outputs=["y/c0/n"]), x=[1, 2]) == [[-1, -2]]
    graph = load(*nodes, functions=functions, inputs={"y/c0": ()})
    assert run(graph, **{"y/c0": 3}) == [-3]


def test_an_inlined_name_does_not_displace_a_node(load, run):
    nodes = [X, node("y/n", "Square", "x"), call("y", "f0", "y/n")]
    assert run(load(*nodes, functions=nest(0, 1)), x=[2, 3]) == [[-4, -9]]


def test_deep_calls_are_inlined(load, run):
    assert run(load(X, call("y", "f0", "x"), functions=nest(200, 1)), x=[1, 2]) == [[-1, -2]]


def test_branches_nest_up_to_a_limit(load, run):
    def branches(depth):
        def level(k):
            sides = {"then_branch": func(f"f{k + 1}"), "else_branch": func(f"f{depth}")}
            choice = node("i", "If", "p", "p", "a", Tout=dtypes("float32"), **sides)
            return function(f"f{k}", ["p", "a"], [choice], ["i:output:0"])

        return [*map(level, range(depth)), function(f"f{depth}", ["p", "a"], [], ["a"])]

    nodes = [X, placeholder("p", (), "bool"), node("y", "f0", "p", "x")]
    assert run(load(*nodes, functions=branches(40)), p=True, x=[1, 2]) == [[1, 2]]
    with pytest.raises(CanonError, match=r"model.pb: function 'f40': 'i' .* limit of 40$"):
        load(*nodes, functions=branches(41))


def test_a_faulty_function_that_is_never_called_is_no_fault(load):
    broken = function("broken", [], [], ["missing"])
    assert list(load(X, node("y", "Neg", "x"), functions=[broken]).outputs) == ["y"]


@pytest.mark.parametrize(
    ("functions", "message"),
    [
        (nest(2000, 1), "nest deeper than the limit"),
        (nest(40, 2), "calls expand to"),
        (
            [*nest(2, 1)[:2], function("f2", ["a"], [call("c", "f0", "a")], ["c:output:0"])],
            "recursive",
        ),
        ([function("f1", ["a"], [], ["a"])], "no function 'f0'"),
        ([function("f0", ["a", "b"], [], ["a"])], "passes 1 operands to 'f0', which takes 2"),
        ([function("f0", ["a"], [], [])], "'y' has no result 0"),
        ([function("f0", ["a"], [node("n", "Neg", "b")], ["n:y:0"])], "'f0': 'n' .* dangling"),
        ([function("f0", ["a"], [node("n", "Neg", "n:y:0")], ["n:y:0"])], "'f0': 'n' .* cycle"),
        ([function("f0", ["a"], [node("n", "Unique", "a")], ["n:z:0"])], "no result called 'z'"),
        ([*nest(0, 1), function("f0", ["a"], [], ["a"])], "two functions are called 'f0'"),
    ],
)
def test_a_faulty_library_is_refused(load, functions, message):
    with pytest.raises(CanonError, match=message):
        load(X, call("y", "f0", "x"), functions=functions)
