"""Shows work as it goes on: progress bars, and --print-after."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ..ir import Graph
from ..rewrite import Observer, Pipeline, Rewrite, RuleSet
from ..text._printer import Printer
from . import terminal

_PATIENCE = 1.0


def abridged(graph: Graph) -> str:
    """The text form, with a digest in the place of each large constant."""
    return Printer(lambda tensor: 0).text(graph).rstrip()


class Bar:
    """A progress bar that appears, and is imported, only once a watched job has taken a while."""

    def __init__(self, title: str, total: int, unit: str) -> None:
        self.title, self.total, self.done, self._unit = title, total, 0, unit
        self._due = time.monotonic() + _PATIENCE if terminal.interactive(sys.stderr) else None
        self._bar: Any = None

    def advance(self, steps: int = 1) -> None:
        self.done += steps
        if self._due is not None and (now := time.monotonic()) >= self._due:
            from tqdm import tqdm

            if self._bar is None:
                self._bar = tqdm(total=self.total, initial=self.done, unit=self._unit, leave=False)
            self._bar.n, self._due = min(self.done, self.total), now + 0.1
            self._bar.set_description(self.title)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar = None


@contextmanager
def busy(title: str) -> Iterator[None]:
    """Show a clock beside `title` if a watched job with no steps to count takes a while."""
    done = threading.Event()

    def tick() -> None:
        if terminal.interactive(sys.stderr) and not done.wait(_PATIENCE):
            from tqdm import tqdm

            with tqdm(desc=title, bar_format="{desc}: {elapsed}", leave=False) as bar:
                while not done.wait(0.1):
                    bar.refresh()

    clock = threading.Thread(target=tick, daemon=True)
    clock.start()
    try:
        yield
    finally:
        done.set()
        clock.join()


class _Progress(Observer):
    """Counts the nodes that a phase has got past. Those of its own making do not count."""

    def __init__(self) -> None:
        self.bar = Bar("", 0, " nodes")

    def before_phase(self, name: str, graph: Graph) -> None:
        self.bar.close()
        self.bar.title, self.bar.total, self.bar.done = name, len(graph), 0
        self._position = {node: k for k, node in enumerate(graph.ordered())}

    def after_rewrite(self, rewrite: Rewrite) -> None:
        reached = self._position.get(rewrite.root, 0) if rewrite.root else 0
        self.bar.advance(max(reached - self.bar.done, 0))


@contextmanager
def progress() -> Iterator[list[Observer]]:
    """The observer that draws a progress bar, if there is anyone to see it."""
    observer = _Progress()
    try:
        yield [observer] if terminal.interactive(sys.stderr) else []
    finally:
        observer.bar.close()


class PrintAfter(Observer):
    """Prints the graph after the phases and passes of these names, or that hold such a rule."""

    def __init__(self, pipeline: Pipeline, names: Sequence[str]) -> None:
        pipeline._check(names)
        pipeline = pipeline._awake()
        named = {rule for rule in pipeline.rules if rule.name in names or rule.group in names}
        sets = [item for item in pipeline.passes if isinstance(item, RuleSet)]
        holders = [item.name for item in sets if not named.isdisjoint(item.rules)]
        self._names = {*names, *holders}
        self._phase = ""
        self._printed: object = None

    def before_phase(self, name: str, graph: Graph) -> None:
        self._phase = name

    def after_phase(self, name: str, graph: Graph) -> None:
        if name in self._names and self._printed != (state := (name, self._phase, graph._version)):
            self._printed = state
            where = f", in phase {self._phase}" * (name != self._phase)
            terminal.say(f"# after {name}{where}", "dim")
            terminal.say(f"{abridged(graph)}\n")

    after_pass = after_phase
