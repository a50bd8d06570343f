"""A plausible rule that is wrong.

Either of these commands says so:

    canon check examples/wrong_rule.py
    canon opt examples/transformer.pb --verify --load examples/wrong_rule.py
"""

from canon import constant, either, named, rule, variables
from canon.ops import MatMul, Softmax

q, k, scores, scale, mask, shift = variables("q k scores scale mask shift")

product = named(scores, MatMul(q, k))
masked = either(product * constant(scale), product / constant(scale)) + mask


@rule(Softmax(either(masked, masked + constant(shift))))
def drop_scale(op, scores, scale, mask, shift=None):
    """softmax(scores * scale + mask + shift) = softmax(scores + mask), as softmax normalises."""
    # It does ignore a shift. It does not ignore a scale.
    if scale.rank == 0 and (shift is None or shift.rank == 0):
        return op(scores + mask)
