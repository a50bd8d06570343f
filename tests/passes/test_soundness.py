"""Every built-in rule, set and pass is sound, by a quick profile of `canon check`."""

import canon
from canon.testing import cases, check

test_built_in = cases(None, firings=20)


def test_the_standard_pipeline_keeps_results_and_ends():
    assert check(canon.standard_pipeline(), firings=60)
