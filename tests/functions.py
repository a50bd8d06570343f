"""Builds TensorFlow's branches and loops from Python functions, without TensorFlow."""

from canon import Node
from canon.dialects import tensorflow as tf
from canon.dialects.tensorflow._tracing import function, int32


def branch(predicate, then, otherwise, *operands):
    then, otherwise = (function(len(operands), build) for build in (then, otherwise))
    return Node(
        tf.If(then_branch=then, else_branch=otherwise), [predicate, *operands], "if"
    ).results


def loop(steps, body, *state):
    """The last `state` of `body(step, *state)`."""
    count = 2 + len(state)
    op = tf.While(
        cond=function(count, lambda k, steps, *_: [tf.Less(k, steps)]),
        body=function(count, lambda k, steps, *xs: [tf.AddV2(k, int32(1)), steps, *body(k, *xs)]),
    )
    return Node(op, [int32(0), steps, *state], "while").results[2:]
