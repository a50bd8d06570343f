"""What TensorFlow's op definitions say about results."""

_RESULTS = {
    "FusedBatchNorm": "y batch_mean batch_variance reserve_space_1 reserve_space_2",
    "FusedBatchNormV2": "y batch_mean batch_variance reserve_space_1 reserve_space_2",
    "FusedBatchNormV3": "y batch_mean batch_variance reserve_space_1 reserve_space_2 reserve_space_3",
    "TopKV2": "values indices",
    "Unique": "y idx",
    "Switch": "output_false output_true",
    "Merge": "output value_index",
    "TensorListPopBack": "output_handle tensor",
    "SoftmaxCrossEntropyWithLogits": "loss backprop",
    "SparseSoftmaxCrossEntropyWithLogits": "loss backprop",
}


def result_names(op: str) -> list[str]:
    return _RESULTS.get(op, "").split()
