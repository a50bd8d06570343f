import pytest
from graph_defs import graph_def, write

import canon


@pytest.fixture
def load(tmp_path):
    """Load a GraphDef of the given nodes, through a file."""

    def load(*nodes, functions=(), producer=2000, **flags):
        message = graph_def(*nodes, functions=functions, producer=producer)
        return canon.load(write(tmp_path / "model.pb", message), **flags)

    return load


@pytest.fixture
def run():
    """A graph's outputs as lists."""
    return lambda graph, **feeds: [result.tolist() for result in canon.evaluate(graph, feeds)]
