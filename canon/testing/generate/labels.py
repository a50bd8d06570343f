"""The names of the choices that the search sets, and of their options.

The generators read these choices and search/mutations.py writes them, so both take them from here.
A choice among the members of an enum has that enum's name for its label.
"""

from __future__ import annotations

from enum import IntEnum

CASE = ""
"""The scope of the choices that concern a whole case."""
FEED = "feed"
"""How the scope of each further set of feeds begins."""

# In the scope of the case.
PATTERN = "pattern"
EXAMPLE = "example"
"""0 for a match of a pattern, or 1 for a variation on one of the rule's examples."""
WHICH_EXAMPLE = "which example"
PALETTE = "palette"
FAITHFUL = "faithful"
"""Whether a size that is dynamic is so wherever it occurs, in parameters too."""
UNIT = "unit"
"""The large size that small ones may be stretched to. 0 is none."""
FEW_FEEDS = "few feeds"
REFILL = "refill"
"""If not 0, the graph that the other choices give gets other constants and feeds."""

# In the scope of a node.
KIND = "kind"
ARM = "arm"
"""Of an `either`."""
DRAWN = "draw"
"""How the labels of an op's own draws begin. They become its attributes and parameters."""

# In the scope of a leaf. Its sizes have their axes for labels, counted from 1 for the last.
DTYPE = "dtype"
RANK = "rank"
KEPT_AXIS = "kept axis"
SHORT = "short"
"""Whether the leading axes of size 1 are left off."""
PART = "part"
"""Which op of the context makes a nested leaf."""
START = "start"
"""Where in the pool of elements a tensor begins. The labels of a feed's starts begin so."""
NUDGED, NUDGE, NEGATED = "nudged", "nudge", "negated"


def hidden(axis_from_end: int) -> str:
    """Of a leaf: 0 if that size is declared, 1 if it has its own name, 2 if equals share one."""
    return f"hide {axis_from_end}"


def dynamic(size: int) -> str:
    """Of the case: whether `size` is hidden in the leaves that hide by size."""
    return f"dynamic {size}"


def stretched(size: int) -> str:
    """Of the case: the `Stretch` of `size`."""
    return f"stretch {size}"


class Leaf(IntEnum):
    """What stands at a leaf of the pattern."""

    NEW = 0
    SHARED = 1  # A value that was made before.
    NESTED = 2  # The result of a further op.
    PREVIOUS = 3  # The same as the leaf before.
    ALIKE = 4  # A node that is much like its neighbour.


class Origin(IntEnum):
    FED = 0
    CONSTANT = 1
    COMPUTED = 2  # From the sizes of other tensors.


class Hiding(IntEnum):
    """What the rule does not get to know of an input."""

    NOTHING = 0
    SOME_SIZES = 1
    ALL_SIZES = 2
    RANK = 3
    BY_SIZE = 4  # The sizes that the case makes dynamic throughout.
    BROADCAST = 5  # The same, once a mask has widened them.
    PENDING = 6


class Broadcasting(IntEnum):
    """The shape of an operand, beside the one that it must broadcast with."""

    SCALAR = 0
    SAME = 1
    SOME_AXES = 2
    ONE_AXIS = 3
    ONES = 4
    ANY = 5


class Stretch(IntEnum):
    """What a small size becomes, in terms of the case's unit."""

    NONE = 0
    UNIT = 1
    DOUBLE = 2
    ONE_MORE = 3
    ONE_LESS = 4
    TRIPLE = 5
    HALF = 6


class Filling(IntEnum):
    """The elements of a constant."""

    SPLAT = 0
    DATA = 1
    RAMP = 2
    IDENTITY = 3
    NEARLY_SPLAT = 4
    TWIN = 5  # What a careless comparison takes for an earlier constant.


class Number(IntEnum):
    """The value of a splat. Its index among the numbers of that kind has the label `name`."""

    ZERO_OR_ONE = 0
    PLAIN = 1
    NAMED = 2  # By the rule's code.
    SPECIAL = 3  # -0, an infinity or NaN.
    EXTREME = 4
    OF_A_SIZE = 5  # Such as 1 / n, where n is a size in the case.


class Flavour(IntEnum):
    """The elements of data, from the plainest. Those before SPECIAL are finite and modest."""

    SMALL = 0
    GRID = 1
    POSITIVE = 2
    TIES = 3
    ANY = 4
    SPECIAL = 5
    EXTREME = 6
    NEAR = 7  # The neighbours of the numbers that the case is about.
