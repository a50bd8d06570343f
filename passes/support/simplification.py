"""The decorator of the rules in `passes/simplify`."""

from functools import partial

from canon import rule

simplification = partial(rule, on_sizes=False)
"""`rule`, but the manager keeps it off arithmetic on sizes, which `rebuild_sizes` spells."""
