"""Evaluate a model with numpy, as it is: nothing is rewritten.

  canon run bert.pb --feed in.npz -o out.npz
  canon run bert.pb --feed in.npz --output encoder/layer_0/Softmax     look at an inner tensor

Write the feeds with numpy.savez("in.npz", ids=ids, mask=mask). The results are stored under the
outputs' names, in the outputs' order."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

import numpy as np

from ..errors import CanonError
from ..evaluate import evaluate
from ..ir import Facts
from . import options, terminal
from .arrays import holds_arrays, read_arrays, write_arrays


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument("--feed", metavar="IN.npz", help="an array for each input, by name")
    parser.add_argument("-o", dest="out", metavar="OUT.npz", help="write the results (or print)")


def run(arguments: argparse.Namespace) -> int:
    if arguments.out is not None:
        _require_expendable(Path(arguments.out), [arguments.model, arguments.feed])
    feeds = {} if arguments.feed is None else read_arrays(arguments.feed)
    graph = options.model(arguments)
    results = dict(zip(graph.outputs, evaluate(graph, feeds), strict=True))
    if arguments.out is not None:
        write_arrays(arguments.out, results)
    for name, array in results.items():
        terminal.labelled(name, "bold", str(Facts(array.dtype, array.shape)))
        if arguments.out is None:
            terminal.say(np.array2string(array, threshold=100))
    if arguments.out is not None:
        terminal.say(f"wrote {arguments.out}")
    return 0


def _require_expendable(out: Path, sources: list[str | None]) -> None:
    """Any name will do for the results, so a slip must not cost a model, its weights or a feed."""
    if not out.is_file():
        return
    if any(source and os.path.exists(source) and out.samefile(source) for source in sources):
        raise CanonError(f"cannot write {out}: this command reads it; choose another name")
    if out.suffix.lower() != ".npz" and out.stat().st_size and not holds_arrays(out):
        raise CanonError(f"cannot write {out}: it holds something else; name a .npz file")
