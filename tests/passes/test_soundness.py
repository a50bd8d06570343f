"""Every built-in rule, set and pass is sound, by the quick profile. `canon check` is the full one."""

import canon
from canon.testing import cases, check

test_built_in = cases(None, firings=20)


def test_the_standard_pipeline_keeps_results_and_ends():
    assert check(canon.standard_pipeline(), firings=60)
