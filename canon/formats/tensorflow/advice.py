"""What a user can do about an op that canon will not have."""

from __future__ import annotations

import re

_ADVICE = {
    "XlaCallModule": "it holds StableHLO, which canon does not read; export the model as "
    "TensorFlow ops, for Keras 3 by loading it with KERAS_BACKEND=tensorflow",
    "HashTable(V2)?": "a table is read only if one initializer in the model fills it with "
    "numbers, and only for lookups outside branches and loops; look the keys up before the model, "
    "and cut there with --input",
    "(Anonymous)?Mutable.*HashTable.*": "a mutable table is state, which a graph does not have; "
    "save the model with a StaticHashTable, or cut after the lookup with --input",
    "RaggedTensor(To|From)Variant": "a ragged tensor cannot be an item of a list; pad it with "
    "to_tensor() before tf.map_fn",
}


def advice(op: str) -> str:
    """The reason and the way on for an op with no class, or nothing if it is merely missing."""
    return next((text for names, text in _ADVICE.items() if re.fullmatch(names, op)), "")
