"""Importing canon leaves the process's settings as they were."""

import os
import subprocess
import sys

import pytest

STATE = "gc.get_threshold(), gc.get_freeze_count() > 1000, os.getenv('OPENBLAS_THREAD_TIMEOUT')"


@pytest.mark.parametrize(
    ("first", "variables"),
    [("", {}), ("gc.freeze()", {}), ("gc.set_threshold(9)", {"OPENBLAS_THREAD_TIMEOUT": "30"})],
)
def test_the_collector_and_the_environment_are_kept(first, variables):
    lines = ["import gc, os", first, f"print({STATE})", "import canon", f"print({STATE})"]
    command = [sys.executable, "-c", "\n".join(lines)]
    before, after = subprocess.check_output(command, env=os.environ | variables).splitlines()
    assert after == before
