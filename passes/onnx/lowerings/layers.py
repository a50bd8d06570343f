"""Attention, RotaryEmbedding, LSTM and GRU, where the export writes the one instruction again.

The phase `layers` takes more of them.
"""

from __future__ import annotations

import numpy as np

from canon import Never, Value, never, ops, variables
from canon.dialects import onnx

from .. import adoption
from ..guard import lowers

operands = variables("operands")
_EMPTY = "an operand is empty, on which runtimes differ"
_SINKING = "the moves that join its heads could sink past what reads it"


def _has_empty_operand(root: Value) -> bool:
    return any(x is not None and 0 in x.shape for x in adoption.given(root))


def _stays_joined(root: Value, *others: type) -> bool:
    """Whether moves would stay next to `root`, where the export finds them, going by its users."""
    stops = (ops.Output, ops.MatMul, onnx.MatMul, ops.Dim, onnx.Shape, *others)
    return all(isinstance(user.op, stops) for user in root.users)


@lowers(onnx.Attention(*operands), approximate=True)
def lower_onnx_attention(op: onnx.OnnxOp, root: Value) -> list[Value | None] | Never:
    """ONNX's Attention = Attention, if nothing has to be broadcast for the instruction."""
    q, k, v, mask, past_k, past_v, _ = adoption.given(root)
    if _has_empty_operand(root):
        return never(_EMPTY)
    if op.softmax_precision and q.dtype != np.float32:
        return never("it asks for a Softmax in another precision")
    if any(x.rank != q.rank for x in (k, v)) or q.rank not in (3, 4):
        return never("its queries, keys and values do not all have 3 axes, or 4")
    batch, queries, keys = q.shape[0], q.shape[-2], k.shape[-2]
    if q.rank == 3 and 1 in (queries, op.q_num_heads):
        return never("a single query or head is joined by a reshape, which would move away")
    if q.rank == 3 and not _stays_joined(root):
        return never(_SINKING)
    if any(x is not None and x.shape[0] != batch for x in (k, v, past_k, past_v)):
        return never("its batches are not known to be equal")
    if past_k is not None and past_v is not None and past_k.rank == past_v.rank == 4:
        keys += past_k.shape[2]
        folds = all(x.constant for x in (past_k, k, past_v, v))
        if (past_k.constant or past_v.constant) and (op.is_causal or not folds):
            return never("its cache would fold into its keys or values")
    elif past_k is not None or past_v is not None or any(r.users for r in root.node.results[1:3]):
        return never("it has only a part of a cache")
    if op.is_causal and keys == 1 and not isinstance(queries, int):
        return never("its causal mask has a single key")
    if mask is not None and mask.shape[-2:] != (queries, keys):
        return never("its mask is not known to have an entry for each query and key")
    if mask is not None and mask.shape[:-3] not in ((), (1,), (batch,)):
        return never("its batches are not known to be equal")
    return adoption.attention(op, root)


@lowers(onnx.RotaryEmbedding(*operands), approximate=True)
def lower_onnx_rotary_embedding(op: onnx.OnnxOp, root: Value) -> Value | Never:
    """ONNX's RotaryEmbedding = RotaryEmbedding, if its tables have a row for each token."""
    x, cos, sin, positions = adoption.given(root)
    if _has_empty_operand(root):
        return never(_EMPTY)
    if x.rank != 4 and not (x.rank == 3 and op.num_heads):
        return never("it has no heads")
    if x.rank == 3 and not _stays_joined(root, onnx.Attention):
        return never(_SINKING)
    if x.rank == 4 and not isinstance(x.shape[1], int):
        return never("the number of its heads is not static")
    if x.static_size(x.rank - 1) // (1 if x.rank == 4 else op.num_heads) % 2:
        return never("its heads have an odd number of features")
    rows = (cos, sin) if positions is None else (positions,)
    if any(each.shape[:2] != (x.shape[0], x.shape[-2]) for each in rows):
        return never("it is not known to have a position for each token")
    if positions is not None and positions.constant and cos.constant != sin.constant:
        return never("only one of its tables would fold")
    return adoption.rotary_embedding(op, root)


@lowers(onnx.LSTM(*operands), onnx.GRU(*operands), approximate=True)
def lower_onnx_recurrent_layer(op: onnx.OnnxOp, root: Value) -> list[Value | None] | Never:
    """ONNX's LSTM and GRU = LSTM and GRU, if the hidden size is static."""
    if _has_empty_operand(root):
        return never(_EMPTY)
    if root.operands[2].shape[2:] != (op.hidden_size,):
        return never("its weights are not known to have its hidden size")
    return adoption.recurrent_layer(op, root)
