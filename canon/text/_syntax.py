"""What the printer and the parser agree on."""

import re

VERSION = 1
MAIN = "main"
UNNAMED = re.compile(r"v\d+")
"""A variable of this form stands for a node with no name; any other is its node's name."""
