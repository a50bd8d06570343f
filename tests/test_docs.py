"""Runs the code in the docs, a page at a time, in a folder that has the examples.

A Python block is run, unless its first line is a comment that names a file: then it is that file.
In a console block each `$ canon` line is run, and must print the lines below it, where "..." stands
for any text. In a shell block, each `canon` line that needs only the examples must be accepted.
An excerpt that cannot stand alone is fenced as `py`.
"""

import re
import shlex
import sys
from pathlib import Path

import pytest
from commands import EXAMPLES, ROOT, canon

from canon.ir import OPS
from canon.rewrite.engine import discovery

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    ops = dict(OPS)
    yield tmp_path
    for name in OPS.keys() - ops.keys():
        if not OPS[name].__module__.startswith("canon"):
            del OPS[name]
    OPS.update(ops)  # A page may define an op of the same name as an example does.
    forget_files()


def forget_files():
    """As a new process would."""
    discovery._import_file.cache_clear()
    for path in [*Path().glob("*.py"), *EXAMPLES.glob("*.py")]:
        sys.modules.pop(path.stem, None)


def run_session(text):
    for line, shown in re.findall(r"^\$ canon (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
        status, out, err = canon(*shlex.split(line, comments=True))
        assert status != 2 or "error:" in shown, err
        pieces = [re.escape(piece.strip("\n")) for piece in shown.split("...")]
        assert re.search(".*".join(pieces), out + err, re.DOTALL), f"canon {line}\n{out}{err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_runs(page, folder):
    forget_files()
    namespace = {"__name__": "__main__"}
    for language, text in BLOCK.findall(page.read_text("utf-8")):
        if named := re.match(r"# ([\w.]+\.(?:py|canon))\n", text):
            forget_files()
            (folder / named[1]).write_text(text, "utf-8")
        elif language == "python":
            exec(compile(text, str(page), "exec"), namespace)
        elif language == "console":
            run_session(text)
        elif language in ("sh", "bash"):
            for line in re.findall(r"^canon (\w+ examples/.*)", text, re.MULTILINE):
                status, _, err = canon(*shlex.split(line, comments=True))
                assert status != 2, err


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text("utf-8"))
    targets = re.findall(r"\]\((?!\w+:)([^)#\s]+)[^)]*\)", re.sub(r"`[^`\n]*`", "", prose))
    assert [target for target in targets if not (page.parent / target).exists()] == []
