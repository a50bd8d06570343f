"""A pass that a package adds to the standard pipeline, through its entry point."""

from canon import RuleSet, one_of, rule, variables
from canon.ops import Abs, Cos, Cosh, Neg

x = variables("x")


@rule(one_of(Cos, Cosh)(one_of(Neg, Abs)(x)))
def drop_sign_under_even_function(op, x):
    """f(-x) = f(|x|) = f(x), for an even f."""
    return op(x)


EVEN_FUNCTIONS = RuleSet("even_functions", [drop_sign_under_even_function], after="lower")
