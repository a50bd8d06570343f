"""A model and its weights are one unit, whatever happens while they are written or used."""

import gc
import os
import signal
import stat
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from graph_defs import graph_def, node, tensor, write

import canon
from canon import CanonError
from canon.formats.onnx.write import stream

FEEDS = {"x": np.ones((1, 2), "f")}
SUFFIXES = {".canon": ".weights", ".onnx": ".data"}


def model(version):
    """Its first output element is 3 * version, and any mix of two versions gives another."""
    x = canon.placeholder("x", "float32", [1, 2])
    weights = np.linspace(version, 2 * version, 1200, dtype="f").reshape(600, 2).T
    weights[:, 0] = version
    return canon.Graph([x], {"y": x @ weights + version})


def answer(path):
    if path.suffix == ".canon":
        return canon.evaluate(canon.load(path), FEEDS)[0][0, 0]
    return onnxruntime.InferenceSession(path).run(None, FEEDS)[0][0, 0]


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture(params=SUFFIXES)
def saved(request, tmp_path, monkeypatch):
    """Version 1 of the model, in each format that has a second file."""
    monkeypatch.setattr(stream, "MAX_BYTES", 2000)
    canon.save(model(1), path := tmp_path / f"m{request.param}")
    assert names(tmp_path) == [path.name, path.name + SUFFIXES[request.param]]
    return path


@pytest.mark.parametrize("after", [False, True], ids=["before", "after"])
@pytest.mark.parametrize("step", range(4))
def test_an_interrupt_at_any_rename_leaves_the_old_pair(saved, monkeypatch, step, after):
    replace, calls, before = os.replace, iter(range(99)), names(saved.parent)

    def interrupted(source, destination):
        now = next(calls) == step
        if after or not now:
            replace(source, destination)
        if now:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "replace", interrupted)
        canon.save(model(2), saved)
    assert answer(saved) == 3 and names(saved.parent) == before


def test_no_moment_pairs_a_model_with_other_weights(saved, monkeypatch):
    replace, seen = os.replace, []

    def watched(source, destination):
        replace(source, destination)
        companion = Path(f"{saved}{SUFFIXES[saved.suffix]}")
        if saved.exists():
            seen.append((saved.read_bytes(), companion.read_bytes()))

    monkeypatch.setattr(os, "replace", watched)
    canon.save(model(2), saved)
    assert len(seen) == 1 and answer(saved) == 6


def test_a_second_writer_waits_for_the_first(saved, monkeypatch):
    replace = os.replace
    rival = threading.Thread(target=canon.save, args=(model(3), saved))

    def overtaken(source, destination):
        replace(source, destination)
        if str(destination) == f"{saved}{SUFFIXES[saved.suffix]}" and rival.ident is None:
            rival.start()
            rival.join(0.3)  # With no lock it ends here, between this writer's two files.

    monkeypatch.setattr(os, "replace", overtaken)
    canon.save(model(2), saved)
    rival.join()
    assert answer(saved) == 9


def test_through_a_link_the_weights_go_beside_the_real_file(saved, tmp_path_factory, recwarn):
    (link := tmp_path_factory.mktemp("links") / f"latest{saved.suffix}").symlink_to(saved)
    canon.save(model(2), link)
    assert answer(saved) == 6 and names(link.parent) == [link.name] and link.is_symlink()
    if saved.suffix == ".canon":
        assert answer(link) == 6
    else:
        assert f"open the model as {saved}" in str(recwarn.pop().message)


def test_weights_beside_a_link_are_found_too(tmp_path):
    canon.save(model(1), real := tmp_path / "real.canon")
    canon.save(model(2), link := tmp_path / "link.canon")
    link.replace(real)
    link.symlink_to(real)
    assert answer(link) == 6


def test_weights_that_another_model_shares_by_a_link_are_left_alone(saved):
    other = saved.with_stem("other")
    suffix = SUFFIXES[saved.suffix]
    Path(f"{other}{suffix}").symlink_to(f"{saved}{suffix}")
    canon.save(model(2), other)
    assert (answer(saved), answer(other)) == (3, 6)


def test_a_private_model_stays_private_and_so_are_its_weights(saved):
    Path(f"{saved}{SUFFIXES[saved.suffix]}").unlink()
    saved.chmod(0o600)
    canon.save(model(2), saved)
    assert [stat.S_IMODE(path.stat().st_mode) for path in saved.parent.iterdir()] == [0o600] * 2


def test_termination_leaves_no_temporary_file(tmp_path):
    program = """
import os, signal, sys, canon, numpy
from canon.ir import Tensor
x = canon.placeholder("x", "float32", [99])
graph = canon.Graph([x], {"y": x + numpy.arange(99, dtype="f")})
Tensor.chunks = lambda self: os.kill(os.getpid(), signal.SIGTERM)
canon.save(graph, sys.argv[1])
"""
    (path := tmp_path / "m.onnx").write_bytes(b"old")
    assert subprocess.run([sys.executable, "-c", program, path]).returncode == -signal.SIGTERM
    assert names(tmp_path) == ["m.onnx"] and path.read_bytes() == b"old"


def test_a_loaded_graph_outlives_its_weights_file(tmp_path):
    canon.save(model(1), path := tmp_path / "m.canon")
    canon.save(model(2), tmp_path / "other.canon")
    gc.collect()  # Equal constants are one object, so a live one would stand in for the file's.
    graph = canon.load(path)
    for contents in ((tmp_path / "other.canon.weights").read_bytes(), b""):
        (tmp_path / "m.canon.weights").write_bytes(contents)
        assert canon.evaluate(graph, FEEDS)[0][0, 0] == 3


def weights_from(first):
    """A graph whose file is large enough to be mapped."""
    content = np.arange(first, first + 2**22, dtype="f").tobytes()
    return graph_def(node("c", "Const", value=tensor("float32", [2**22], tensor_content=content)))


def test_a_model_saved_again_in_place_loads_beside_its_stale_graph(tmp_path):
    stale = canon.load(path := write(tmp_path / "m.pb", weights_from(2)))
    write(path, weights_from(2))
    os.utime(path, ns=(0, 0))
    assert canon.evaluate(canon.load(path), {})[0][-1] == 2**22 + 1
    with pytest.raises(CanonError, match="has changed"):
        canon.evaluate(stale, {})


@pytest.mark.parametrize(
    "use",
    [
        lambda graph, folder: canon.evaluate(graph, {}),
        lambda graph, folder: canon.canonicalize(graph),
        lambda graph, folder: canon.save(graph, folder / "m.onnx"),
    ],
)
def test_a_graph_whose_mapped_file_has_changed_is_refused(tmp_path, use):
    message = weights_from(0)
    graph = canon.load(path := write(tmp_path / "m.pb", message))
    write(tmp_path / "new.pb", message).replace(path)  # The map keeps the old file.
    use(graph, tmp_path)
    graph = canon.load(write(path, weights_from(1)))
    path.write_bytes(bytes(path.stat().st_size + 1))
    with pytest.raises(CanonError, match=r"m\.pb has changed since it was loaded"):
        use(graph, tmp_path)
    assert canon.evaluate(model(1), FEEDS)[0][0, 0] == 3
