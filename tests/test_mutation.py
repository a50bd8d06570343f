"""The mutation benchmark makes the edits that it names, and counts against itself when in doubt."""

from collections import Counter

import pytest
from mutants import mutants, mutate
from mutation import HARMLESS, readings, share

from canon import const, ops, rule
from canon.testing import check


@pytest.fixture
def subject():
    @rule(ops.Reverse)
    def reverse(op, x):
        return _reversed_thrice(x, op.axes)

    code = _reversed_thrice.__code__
    yield reverse
    _reversed_thrice.__code__ = code


def _reversed_thrice(x, axes):
    if x.dtype.kind != "f":
        return None
    for _ in range(3):
        x = ops.Reverse(ops.Select(const(True), x, -x), axes=[int(axis) for axis in axes])
    return x


def test_each_kind_of_edit_is_made(subject):
    found = {mutant.name.partition(": ")[2]: mutant.kind for mutant in mutants([subject])}
    assert found == {
        "if x.dtype.kind != 'f'  ->  pass": "drop a guard",
        "3  ->  4": "change a constant",
        "True  ->  False": "change a constant",
        "ops.Select(const(True), x, -x)  ->  ops.Select(const(True), -x, x)": "swap operands",
        "axis  ->  axis - 1": "shift an axis",
    }


def test_a_mutant_changes_what_its_rule_does(subject):
    (mutant,) = [mutant for mutant in mutants([subject]) if mutant.name.endswith("4")]
    mutate(mutant)
    assert "before and" in check(subject, firings=50).details


def test_an_unread_survivor_counts_as_missed():
    assert share(Counter(killed=6, missed=1, unread=1, same=50)) == 0.75


def test_every_reading_is_of_a_known_kind():
    assert {row["reading"] for row in readings().values()} <= {*HARMLESS, "wrong"}
