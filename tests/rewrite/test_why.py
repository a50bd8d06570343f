import pytest
from commands import LOOP, TRANSFORMER, program
from commands import canon as command

import canon
from canon import Phase, Pipeline, constant, exclusive, never, rule, variables
from canon.dialects import tensorflow as tf
from canon.ops import Abs, Exp, Log, Neg, Softmax, Transpose
from canon.text import loads

x, factor = variables("x factor")


def graph(*lines, a="float32[2, 2]"):
    return loads(program(f"a: {a}, b: float32[2, 2]", *lines))


def story(subject, *lines, others=(), node=None, **types):
    return canon.why(graph(*lines, **types), subject, node, pipeline=[*others, subject])


@rule(Neg(exclusive(Softmax(x, axis=1))))
def negated_softmax(x):
    return Abs(x)


@rule(Exp(x) * constant(factor))
def scaled_exponential(x, factor):
    if factor.splat == 0:
        return None
    if factor.splat < 0:
        return never("the factor is negative")
    return Exp(x + Log(factor))


def test_the_story_of_a_lowering_on_a_transformer():
    told = command("why", TRANSFORMER, "lower_squared_difference").out
    assert told.startswith("lower_squared_difference: tf.SquaredDifference(x, y)\nfired ")
    assert "'layer_0/attention_norm/SquaredDifference' (tf.SquaredDifference): rewrite" in told
    assert "at first it had to wait for inference to reach x and y" in told


def test_the_graph_is_left_as_it_is():
    subject = graph("y = tf.Neg(a)")
    assert len(canon.why(subject, "lower_unary").fired) == 1
    assert isinstance(subject.outputs["y"].op, tf.Neg)


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        (["s = Softmax(a, axis=0)", "y = Neg(s)"], "axis of 's' (Softmax) is 0, not 1"),
        (
            ["s = Softmax(a, axis=1)", "n = Neg(s)", "y = Add(n, s)"],
            "Softmax(x, axis=1) is also used by 'y' (Add)",
        ),
        (
            ["e = Exp(a)", "y = Neg(e)"],
            "expected Softmax(x, axis=1), found 'e' (Exp) float32[2, 2]",
        ),
    ],
)
def test_a_miss_says_what_differed(lines, reason):
    assert [miss.reason for miss in story(negated_softmax, *lines).misses] == [reason]


@pytest.mark.parametrize(
    ("number", "said", "offset"),
    [(0, "the rule returned None", 3), (-2, "the rule said never('the factor is negative')", 5)],
)
def test_a_guard_is_named_with_its_line_and_the_variables(number, said, offset):
    lines = [f"c = Const(float32[()], {number})", "e = Exp(a)", "y = Mul(c, e)"]
    (miss,) = story(scaled_exponential, *lines).misses
    line = scaled_exponential.function.__code__.co_firstlineno + offset
    assert miss.reason == f"{said} at test_why.py:{line}"
    assert miss.bindings == {"x": "'a' (Input) float32[2, 2]", "factor": f"float32[] {number}.0"}


exponential = Exp(x)


def test_parts_of_a_pattern_go_by_the_names_that_the_author_gave_them():
    @rule(Neg(exponential))
    def negated(x):
        return None

    told = story(negated, "y = Neg(a)")
    assert (told.patterns, told.notes) == (("Neg(exponential)",), ("where exponential = Exp(x)",))
    assert told.misses[0].reason.startswith("expected exponential, found 'a'")


def test_the_nearest_miss_comes_first():
    lines = ["far = Neg(b)", "s = Softmax(a, axis=0)", "near = Neg(s)", "y = Add(far, near)"]
    assert [miss.node for miss in story(negated_softmax, *lines).misses] == ["near", "far"]
    assert [miss.node for miss in story(negated_softmax, *lines, node="far").misses] == ["far"]


def test_a_wait_is_traced_to_the_flag_that_ends_it():
    (waiting,) = story(scaled_exponential, "e = Exp(a)", "y = Mul(e, b)").waiting
    assert waiting.reason == "waits for the value of factor"
    assert "--const b=VALUE" in waiting.notes[0]


def test_a_node_that_another_rule_took_first_is_still_told_of():
    @rule(Neg(Softmax(x)))
    def rival(x):
        return Log(x)

    (miss,) = story(negated_softmax, "s = Softmax(a, axis=1)", "y = Neg(s)", others=[rival]).misses
    assert miss.reason == "the rule would have fired, but another came first"
    assert miss.notes == ("then rival replaced the node (rewrite 1)",)


def test_the_rule_that_took_a_match_apart_is_named():
    @rule(Softmax(x))
    def spoiler(x):
        return Log(x)

    lines = ["s = Softmax(a, axis=1)", "y = Neg(s)"]
    (miss,) = story(negated_softmax, *lines, others=[spoiler]).misses
    assert miss.notes == ("then spoiler replaced 's' (Softmax) (rewrite 1)",)


def test_a_rule_in_the_wrong_phase_is_told_so():
    @rule(tf.Neg(tf.Neg(x)))
    def too_late(x):
        return x

    pipeline = canon.standard_pipeline().add(too_late, after="lower")
    told = canon.why(graph("n = tf.Neg(a)", "y = tf.Neg(n)"), too_late, pipeline=pipeline)
    assert "in phase 'lower', but it does not run there" in told.misses[0].reason


def test_a_pattern_whose_root_never_occurs_gets_a_suggestion():
    @rule(tf.Add)
    def old_add(x, y):
        return x + y

    (note,) = canon.why(graph("y = tf.AddV2(a, b)"), old_add).notes
    assert note.startswith(
        "the pattern starts at tf.Add, which the graph never had; it had tf.AddV2"
    )


def test_a_node_of_another_op_is_told_so():
    (note,) = story(negated_softmax, "y = Exp(a)", node="y").notes
    assert note == "the pattern starts at Neg, but 'y' was only ever Exp"


def test_a_replacement_that_changes_nothing_is_no_firing():
    @rule(Transpose)
    def idle(op, x):
        return op(x)

    (miss,) = story(idle, "y = Transpose(a, perm=[1, 0])").misses
    assert miss.reason == "the replacement is a mere copy"


def test_a_rule_that_is_left_out_still_has_a_story():
    lines = ["s = Softmax(a, axis=1)", "y = Neg(s)"]
    told = canon.why(graph(*lines), negated_softmax, pipeline=Pipeline([Phase("none", [])]))
    assert told.notes == ("it is not in the pipeline",)
    assert told.misses[0].reason.startswith("the rule would have fired")


def test_a_firing_within_a_loop_counts_once():
    told = canon.why(loads(LOOP), "lower_unary")
    assert [(found.node, found.reason[:15]) for found in told.fired] == [
        ("inner", "part of rewrite")
    ]


def test_alike_misses_are_told_once():
    lines = [f"n{k + 1} = Neg(n{k})" for k in range(50)]
    told = str(story(negated_softmax, "n0 = Neg(a)", *lines, "y = Exp(n50)"))
    assert "and 49 alike" in told and len(told.splitlines()) == 5


def test_a_rule_that_forestalled_itself_is_told_so():
    @rule(Exp(x), Neg(Exp(x)))
    def short_first(x):
        return Abs(x)

    (miss,) = story(short_first, "e = Exp(a)", "y = Neg(e)").misses
    assert miss.reason.endswith("but it fired within the match first, at 'e' (Exp)")


def test_misses_in_phases_without_the_rule_come_last():
    @rule(Neg(Exp(Log(x))))
    def late(x):
        return x

    @rule(Neg(Exp(x)))
    def early(x):
        return Abs(x)

    pipeline = Pipeline([Phase("first", [early]), Phase("second", [late])])
    lines = ["e = Exp(a)", "gone = Neg(e)", "y = Neg(gone)"]
    stays, gone = canon.why(graph(*lines), late, pipeline=pipeline).misses
    assert (stays.node, gone.node) == ("y", "gone")
    assert gone.reason.endswith("(in phase 'first', where the rule does not run)")


def test_a_literal_is_printed_as_it_was_written():
    assert str(x * canon.literal(factor)) == "Mul(x, literal(factor))"
