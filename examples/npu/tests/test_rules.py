from pathlib import Path

from canon.testing import cases

test_rules = cases(Path(__file__).parents[1])
