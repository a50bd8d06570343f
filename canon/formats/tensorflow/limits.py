"""What a model may ask of the reader. Each limit lies well above real use."""

from ..binding import MAX_RANK

RANK = MAX_RANK
TENSOR_BYTES = 2**31
"""For a Const, however few values the file lists. It is protobuf's limit on a whole file."""
PADDED_BYTES = 2**30
"""For all the Consts together that must be filled up from a short list of several values."""
RESULTS = 2**16
"""For one node."""
NODES = 2**20
"""For what function calls add to the graph, and for the results beyond each node's first."""
NAME_BYTES = 2**29
"""For the names of the nodes that function calls add."""
CALL_DEPTH = 256
OBJECT_DEPTH = 256
"""For the attributes that lead from a SavedModel's root to one of its objects."""
REGION_DEPTH = 40
"""For If and While within each other."""
