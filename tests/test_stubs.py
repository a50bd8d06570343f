"""The stubs say what the ops take. `make lint` has mypy hold tests/typing against them."""

import ast

import pytest
from stubs import stubs

STUBS = stubs()


def classes(text):
    return [ast.dump(part) for part in ast.parse(text).body if isinstance(part, ast.ClassDef)]


@pytest.mark.parametrize("path", STUBS, ids=lambda path: path.parent.name)
def test_a_stub_is_up_to_date(path):
    assert classes(path.read_text("utf-8")) == classes(STUBS[path]), "run python tests/stubs.py"
