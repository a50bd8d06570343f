# Written by tests/stubs.py. Do not edit.
# mypy: disable-error-code="misc"
import typing as _t
from collections.abc import Iterable as _Iterable

import numpy as _np
import numpy.typing as _npt

from canon import ir as _ir
from canon.dialects.tensorflow._base import TensorFlowOp as TensorFlowOp

_Operand: _t.TypeAlias = _ir.Value | _npt.ArrayLike
_Results: _t.TypeAlias = tuple[_ir.Value, ...] | _t.Any

class _LikeAddN(TensorFlowOp):
    @_t.overload
    def __new__(cls, first: _Operand, /, *others: _Operand) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class AddN(_LikeAddN): ...

class AdjustContrastv2(TensorFlowOp):
    @_t.overload
    def __new__(cls, x: _Operand, factor: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class ApproximateEqual(TensorFlowOp):
    tolerance: float
    @_t.overload
    def __new__(cls, x: _Operand, y: _Operand, /, *, tolerance: float = ...) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, tolerance: float = ...) -> _t.Self: ...

class AudioSpectrogram(TensorFlowOp):
    window_size: int
    stride: int
    magnitude_squared: bool
    @_t.overload
    def __new__(
        cls,
        x: _Operand,
        /,
        *,
        window_size: int = ...,
        stride: int = ...,
        magnitude_squared: bool = ...,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(
        cls, *, window_size: int, stride: int, magnitude_squared: bool = ...
    ) -> _t.Self: ...

class BatchNormWithGlobalNormalization(TensorFlowOp):
    variance_epsilon: float
    scale_after_normalization: bool
    @_t.overload
    def __new__(
        cls,
        x: _Operand,
        mean: _Operand,
        variance: _Operand,
        beta: _Operand,
        gamma: _Operand,
        /,
        *,
        variance_epsilon: float = ...,
        scale_after_normalization: bool = ...,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, variance_epsilon: float, scale_after_normalization: bool) -> _t.Self: ...

class BatchToSpace(TensorFlowOp):
    block_size: int
    @_t.overload
    def __new__(cls, x: _Operand, crops: _Operand, /, *, block_size: int = ...) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, block_size: int) -> _t.Self: ...

class BatchToSpaceND(TensorFlowOp):
    @_t.overload
    def __new__(cls, x: _Operand, block_shape: _Operand, crops: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class Bincount(TensorFlowOp):
    @_t.overload
    def __new__(cls, arr: _Operand, size: _Operand, weights: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class BroadcastArgs(TensorFlowOp):
    @_t.overload
    def __new__(cls, s0: _Operand, s1: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class _LikeBroadcastTo(TensorFlowOp):
    @_t.overload
    def __new__(cls, x: _Operand, shape: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class BroadcastTo(_LikeBroadcastTo): ...

class Bucketize(TensorFlowOp):
    boundaries: tuple[float, ...]
    @_t.overload
    def __new__(cls, x: _Operand, /, *, boundaries: _Iterable[float] = ...) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, boundaries: _Iterable[float]) -> _t.Self: ...

class CTCGreedyDecoder(TensorFlowOp):
    merge_repeated: bool
    blank_index: int
    @_t.overload
    def __new__(
        cls,
        x: _Operand,
        lengths: _Operand,
        /,
        *,
        merge_repeated: bool = ...,
        blank_index: int = ...,
    ) -> _Results: ...
    @_t.overload
    def __new__(cls, *, merge_repeated: bool = ..., blank_index: int = ...) -> _t.Self: ...

class Cast(TensorFlowOp):
    DstT: _np.dtype[_t.Any]
    Truncate: bool
    @_t.overload
    def __new__(
        cls, x: _Operand, /, *, DstT: _npt.DTypeLike = ..., Truncate: bool = ...
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, DstT: _npt.DTypeLike, Truncate: bool = ...) -> _t.Self: ...

class ClipByValue(TensorFlowOp):
    @_t.overload
    def __new__(cls, x: _Operand, low: _Operand, high: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class CombinedNonMaxSuppression(TensorFlowOp):
    pad_per_class: bool
    clip_boxes: bool
    @_t.overload
    def __new__(
        cls,
        boxes: _Operand,
        scores: _Operand,
        size: _Operand,
        total: _Operand,
        overlap: _Operand,
        score: _Operand,
        /,
        *,
        pad_per_class: bool = ...,
        clip_boxes: bool = ...,
    ) -> _Results: ...
    @_t.overload
    def __new__(cls, *, pad_per_class: bool = ..., clip_boxes: bool = ...) -> _t.Self: ...

class Concat(TensorFlowOp):
    @_t.overload
    def __new__(cls, concat_dim: _Operand, /, *others: _Operand) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class ConcatV2(_LikeAddN): ...

class CropAndResize(TensorFlowOp):
    method: _t.Literal["bilinear", "nearest"]
    extrapolation_value: float
    @_t.overload
    def __new__(
        cls,
        x: _Operand,
        boxes: _Operand,
        owners: _Operand,
        size: _Operand,
        /,
        *,
        method: str = ...,
        extrapolation_value: float = ...,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, method: str = ..., extrapolation_value: float = ...) -> _t.Self: ...

class DenseBincount(TensorFlowOp):
    binary_output: bool
    @_t.overload
    def __new__(
        cls, x: _Operand, size: _Operand, weights: _Operand, /, *, binary_output: bool = ...
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, binary_output: bool = ...) -> _t.Self: ...

class _LikeDiag(TensorFlowOp):
    @_t.overload
    def __new__(cls, diagonal: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class Diag(_LikeDiag): ...

class _LikeDiagPart(TensorFlowOp):
    @_t.overload
    def __new__(cls, x: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class DiagPart(_LikeDiagPart): ...

class DynamicPartition(TensorFlowOp):
    num_partitions: int
    @_t.overload
    def __new__(
        cls, data: _Operand, partitions: _Operand, /, *, num_partitions: int = ...
    ) -> _Results: ...
    @_t.overload
    def __new__(cls, *, num_partitions: int) -> _t.Self: ...

class DynamicStitch(_LikeAddN): ...

class Einsum(TensorFlowOp):
    equation: str
    @_t.overload
    def __new__(cls, first: _Operand, /, *others: _Operand, equation: str = ...) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, equation: str) -> _t.Self: ...

class _LikeEmpty(TensorFlowOp):
    dtype: _np.dtype[_t.Any]
    @_t.overload
    def __new__(cls, shape: _Operand, /, *, dtype: _npt.DTypeLike = ...) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, dtype: _npt.DTypeLike) -> _t.Self: ...

class Empty(_LikeEmpty): ...

class EnsureShape(TensorFlowOp):
    shape: tuple[int, ...] | None
    @_t.overload
    def __new__(cls, x: _Operand, /, *, shape: _Iterable[int] | None = ...) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, shape: _Iterable[int] | None) -> _t.Self: ...

class ExpandDims(TensorFlowOp):
    @_t.overload
    def __new__(cls, x: _Operand, dim: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class Fill(TensorFlowOp):
    @_t.overload
    def __new__(cls, dims: _Operand, value: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class Gather(TensorFlowOp):
    @_t.overload
    def __new__(cls, params: _Operand, indices: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class GatherV2(TensorFlowOp):
    batch_dims: int
    @_t.overload
    def __new__(
        cls, params: _Operand, indices: _Operand, axis: _Operand, /, *, batch_dims: int = ...
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, batch_dims: int = ...) -> _t.Self: ...

class IdentityN(TensorFlowOp):
    T: tuple[_t.Any, ...]
    @_t.overload
    def __new__(
        cls, first: _Operand, /, *others: _Operand, T: _Iterable[_t.Any] = ...
    ) -> _Results: ...
    @_t.overload
    def __new__(cls, *, T: _Iterable[_t.Any]) -> _t.Self: ...

class InvertPermutation(_LikeDiagPart): ...
class L2Loss(_LikeDiagPart): ...

class LRN(TensorFlowOp):
    depth_radius: int
    bias: float
    alpha: float
    beta: float
    @_t.overload
    def __new__(
        cls,
        x: _Operand,
        /,
        *,
        depth_radius: int = ...,
        bias: float = ...,
        alpha: float = ...,
        beta: float = ...,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(
        cls, *, depth_radius: int = ..., bias: float = ..., alpha: float = ..., beta: float = ...
    ) -> _t.Self: ...

class LeakyRelu(TensorFlowOp):
    alpha: float
    @_t.overload
    def __new__(cls, x: _Operand, /, *, alpha: float = ...) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, alpha: float = ...) -> _t.Self: ...

class LinSpace(TensorFlowOp):
    @_t.overload
    def __new__(cls, start: _Operand, stop: _Operand, num: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class ListDiff(TensorFlowOp):
    out_idx: _np.dtype[_t.Any]
    @_t.overload
    def __new__(cls, x: _Operand, y: _Operand, /, *, out_idx: _npt.DTypeLike = ...) -> _Results: ...
    @_t.overload
    def __new__(cls, *, out_idx: _npt.DTypeLike = ...) -> _t.Self: ...

class MatMul(TensorFlowOp):
    transpose_a: bool
    transpose_b: bool
    @_t.overload
    def __new__(
        cls, a: _Operand, b: _Operand, /, *, transpose_a: bool = ..., transpose_b: bool = ...
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, transpose_a: bool = ..., transpose_b: bool = ...) -> _t.Self: ...

class MatrixBandPart(TensorFlowOp):
    @_t.overload
    def __new__(cls, x: _Operand, num_lower: _Operand, num_upper: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class MatrixDeterminant(_LikeDiagPart): ...
class MatrixDiag(_LikeDiag): ...
class MatrixDiagPart(_LikeDiagPart): ...

class MatrixInverse(TensorFlowOp):
    adjoint: bool
    @_t.overload
    def __new__(cls, x: _Operand, /, *, adjoint: bool = ...) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, adjoint: bool = ...) -> _t.Self: ...

class MatrixSetDiag(TensorFlowOp):
    @_t.overload
    def __new__(cls, x: _Operand, diagonal: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class Mfcc(TensorFlowOp):
    upper_frequency_limit: float
    lower_frequency_limit: float
    filterbank_channel_count: int
    dct_coefficient_count: int
    @_t.overload
    def __new__(
        cls,
        x: _Operand,
        rate: _Operand,
        /,
        *,
        upper_frequency_limit: float = ...,
        lower_frequency_limit: float = ...,
        filterbank_channel_count: int = ...,
        dct_coefficient_count: int = ...,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(
        cls,
        *,
        upper_frequency_limit: float = ...,
        lower_frequency_limit: float = ...,
        filterbank_channel_count: int = ...,
        dct_coefficient_count: int = ...,
    ) -> _t.Self: ...

class MirrorPad(TensorFlowOp):
    mode: _t.Literal["REFLECT", "SYMMETRIC"]
    @_t.overload
    def __new__(cls, x: _Operand, paddings: _Operand, /, *, mode: str = ...) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, mode: str) -> _t.Self: ...

class NonMaxSuppressionWithOverlaps(TensorFlowOp):
    @_t.overload
    def __new__(
        cls,
        overlaps: _Operand,
        scores: _Operand,
        size: _Operand,
        overlap: _Operand,
        score: _Operand,
        /,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class OneHot(TensorFlowOp):
    axis: int
    @_t.overload
    def __new__(
        cls,
        indices: _Operand,
        depth: _Operand,
        on_value: _Operand,
        off_value: _Operand,
        /,
        *,
        axis: int = ...,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, axis: int = ...) -> _t.Self: ...

class OnesLike(_LikeDiagPart): ...

class Pack(TensorFlowOp):
    axis: int
    @_t.overload
    def __new__(cls, first: _Operand, /, *others: _Operand, axis: int = ...) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, axis: int = ...) -> _t.Self: ...

class Pad(TensorFlowOp):
    @_t.overload
    def __new__(cls, x: _Operand, paddings: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class PadV2(TensorFlowOp):
    @_t.overload
    def __new__(
        cls, x: _Operand, paddings: _Operand, constant_values: _Operand, /
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class RaggedGather(TensorFlowOp):
    OUTPUT_RAGGED_RANK: int
    @_t.overload
    def __new__(
        cls, first: _Operand, /, *others: _Operand, OUTPUT_RAGGED_RANK: int = ...
    ) -> _Results: ...
    @_t.overload
    def __new__(cls, *, OUTPUT_RAGGED_RANK: int) -> _t.Self: ...

class RaggedRange(TensorFlowOp):
    Tsplits: _np.dtype[_t.Any]
    @_t.overload
    def __new__(
        cls,
        starts: _Operand,
        limits: _Operand,
        deltas: _Operand,
        /,
        *,
        Tsplits: _npt.DTypeLike = ...,
    ) -> _Results: ...
    @_t.overload
    def __new__(cls, *, Tsplits: _npt.DTypeLike = ...) -> _t.Self: ...

class RaggedTensorToSparse(TensorFlowOp):
    @_t.overload
    def __new__(cls, first: _Operand, /, *others: _Operand) -> _Results: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class RaggedTensorToTensor(TensorFlowOp):
    row_partition_types: tuple[_t.Literal["FIRST_DIM_SIZE", "VALUE_ROWIDS", "ROW_SPLITS"], ...]
    @_t.overload
    def __new__(
        cls,
        shape: _Operand,
        values: _Operand,
        default: _Operand,
        /,
        *others: _Operand,
        row_partition_types: _Iterable[str] = ...,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, row_partition_types: _Iterable[str]) -> _t.Self: ...

class Range(TensorFlowOp):
    @_t.overload
    def __new__(cls, start: _Operand, limit: _Operand, delta: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class Rank(_LikeDiagPart): ...
class Reshape(_LikeBroadcastTo): ...

class ResizeArea(TensorFlowOp):
    align_corners: bool
    @_t.overload
    def __new__(cls, x: _Operand, size: _Operand, /, *, align_corners: bool = ...) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, align_corners: bool = ...) -> _t.Self: ...

class Reverse(TensorFlowOp):
    @_t.overload
    def __new__(cls, x: _Operand, dims: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class ReverseSequence(TensorFlowOp):
    seq_dim: int
    batch_dim: int
    @_t.overload
    def __new__(
        cls, x: _Operand, seq_lengths: _Operand, /, *, seq_dim: int = ..., batch_dim: int = ...
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, seq_dim: int, batch_dim: int = ...) -> _t.Self: ...

class ReverseV2(TensorFlowOp):
    @_t.overload
    def __new__(cls, x: _Operand, axis: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class Roll(TensorFlowOp):
    @_t.overload
    def __new__(cls, x: _Operand, shift: _Operand, axis: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class _LikeSelect(TensorFlowOp):
    @_t.overload
    def __new__(cls, condition: _Operand, x: _Operand, y: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class Select(_LikeSelect): ...
class SelectV2(_LikeSelect): ...

class Slice(TensorFlowOp):
    @_t.overload
    def __new__(cls, x: _Operand, begin: _Operand, size: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class SpaceToBatch(TensorFlowOp):
    block_size: int
    @_t.overload
    def __new__(cls, x: _Operand, paddings: _Operand, /, *, block_size: int = ...) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, block_size: int) -> _t.Self: ...

class SpaceToBatchND(TensorFlowOp):
    @_t.overload
    def __new__(cls, x: _Operand, block_shape: _Operand, paddings: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class SparseFillEmptyRows(TensorFlowOp):
    @_t.overload
    def __new__(
        cls, indices: _Operand, values: _Operand, shape: _Operand, default: _Operand, /
    ) -> _Results: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class SparseReorder(TensorFlowOp):
    @_t.overload
    def __new__(cls, indices: _Operand, values: _Operand, shape: _Operand, /) -> _Results: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class SparseReshape(TensorFlowOp):
    @_t.overload
    def __new__(cls, indices: _Operand, shape: _Operand, new_shape: _Operand, /) -> _Results: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class SparseTensorDenseMatMul(TensorFlowOp):
    adjoint_a: bool
    adjoint_b: bool
    @_t.overload
    def __new__(
        cls,
        indices: _Operand,
        values: _Operand,
        shape: _Operand,
        b: _Operand,
        /,
        *,
        adjoint_a: bool = ...,
        adjoint_b: bool = ...,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, adjoint_a: bool = ..., adjoint_b: bool = ...) -> _t.Self: ...

class SparseToDense(TensorFlowOp):
    @_t.overload
    def __new__(
        cls,
        sparse_indices: _Operand,
        output_shape: _Operand,
        sparse_values: _Operand,
        default_value: _Operand,
        /,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class Squeeze(TensorFlowOp):
    squeeze_dims: tuple[int, ...]
    @_t.overload
    def __new__(cls, x: _Operand, /, *, squeeze_dims: _Iterable[int] = ...) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, squeeze_dims: _Iterable[int] = ...) -> _t.Self: ...

class StridedSlice(TensorFlowOp):
    begin_mask: int
    end_mask: int
    ellipsis_mask: int
    new_axis_mask: int
    shrink_axis_mask: int
    @_t.overload
    def __new__(
        cls,
        x: _Operand,
        begin: _Operand,
        end: _Operand,
        strides: _Operand,
        /,
        *,
        begin_mask: int = ...,
        end_mask: int = ...,
        ellipsis_mask: int = ...,
        new_axis_mask: int = ...,
        shrink_axis_mask: int = ...,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(
        cls,
        *,
        begin_mask: int = ...,
        end_mask: int = ...,
        ellipsis_mask: int = ...,
        new_axis_mask: int = ...,
        shrink_axis_mask: int = ...,
    ) -> _t.Self: ...

class TensorArrayConcatV3(TensorFlowOp):
    @_t.overload
    def __new__(cls, handle: _Operand, flow_in: _Operand, /) -> _Results: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class TensorArrayGatherV3(TensorFlowOp):
    element_shape: tuple[int, ...] | None
    @_t.overload
    def __new__(
        cls,
        handle: _Operand,
        indices: _Operand,
        flow_in: _Operand,
        /,
        *,
        element_shape: _Iterable[int] | None = ...,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, element_shape: _Iterable[int] | None = ...) -> _t.Self: ...

class TensorArrayReadV3(TensorFlowOp):
    @_t.overload
    def __new__(cls, handle: _Operand, index: _Operand, flow_in: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class TensorArrayScatterV3(TensorFlowOp):
    @_t.overload
    def __new__(
        cls, handle: _Operand, indices: _Operand, value: _Operand, flow_in: _Operand, /
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class TensorArraySizeV3(TensorFlowOp):
    @_t.overload
    def __new__(cls, handle: _Operand, flow_in: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class TensorArrayV3(TensorFlowOp):
    dtype: _np.dtype[_t.Any]
    element_shape: tuple[int, ...] | None
    dynamic_size: bool
    @_t.overload
    def __new__(
        cls,
        size: _Operand,
        /,
        *,
        dtype: _npt.DTypeLike = ...,
        element_shape: _Iterable[int] | None = ...,
        dynamic_size: bool = ...,
    ) -> _Results: ...
    @_t.overload
    def __new__(
        cls,
        *,
        dtype: _npt.DTypeLike,
        element_shape: _Iterable[int] | None = ...,
        dynamic_size: bool = ...,
    ) -> _t.Self: ...

class TensorArrayWriteV3(TensorFlowOp):
    @_t.overload
    def __new__(
        cls, handle: _Operand, index: _Operand, value: _Operand, flow_in: _Operand, /
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class TensorListConcatV2(TensorFlowOp):
    @_t.overload
    def __new__(
        cls, input_handle: _Operand, element_shape: _Operand, leading_dims: _Operand, /
    ) -> _Results: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class TensorListFromTensor(TensorFlowOp):
    @_t.overload
    def __new__(cls, tensor: _Operand, element_shape: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class TensorListGather(TensorFlowOp):
    @_t.overload
    def __new__(
        cls, input_handle: _Operand, indices: _Operand, element_shape: _Operand, /
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class TensorListGetItem(TensorFlowOp):
    @_t.overload
    def __new__(
        cls, input_handle: _Operand, index: _Operand, element_shape: _Operand, /
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class TensorListLength(TensorFlowOp):
    @_t.overload
    def __new__(cls, input_handle: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class TensorListPopBack(TensorFlowOp):
    @_t.overload
    def __new__(cls, input_handle: _Operand, element_shape: _Operand, /) -> _Results: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class TensorListPushBack(TensorFlowOp):
    @_t.overload
    def __new__(cls, input_handle: _Operand, tensor: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class TensorListResize(TensorFlowOp):
    @_t.overload
    def __new__(cls, input_handle: _Operand, size: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class TensorListScatterIntoExistingList(TensorFlowOp):
    @_t.overload
    def __new__(
        cls, input_handle: _Operand, tensor: _Operand, indices: _Operand, /
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class TensorListScatterV2(TensorFlowOp):
    @_t.overload
    def __new__(
        cls, tensor: _Operand, indices: _Operand, element_shape: _Operand, num_elements: _Operand, /
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class TensorListSetItem(TensorFlowOp):
    resize_if_index_out_of_bounds: bool
    @_t.overload
    def __new__(
        cls,
        input_handle: _Operand,
        index: _Operand,
        item: _Operand,
        /,
        *,
        resize_if_index_out_of_bounds: bool = ...,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, resize_if_index_out_of_bounds: bool = ...) -> _t.Self: ...

class TensorListStack(TensorFlowOp):
    num_elements: int
    @_t.overload
    def __new__(
        cls, input_handle: _Operand, element_shape: _Operand, /, *, num_elements: int = ...
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, num_elements: int = ...) -> _t.Self: ...

class Tile(TensorFlowOp):
    @_t.overload
    def __new__(cls, x: _Operand, multiples: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class Transpose(TensorFlowOp):
    @_t.overload
    def __new__(cls, x: _Operand, perm: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class Unpack(TensorFlowOp):
    num: int
    axis: int
    @_t.overload
    def __new__(cls, x: _Operand, /, *, num: int = ..., axis: int = ...) -> _Results: ...
    @_t.overload
    def __new__(cls, *, num: int, axis: int = ...) -> _t.Self: ...

class Where(_LikeDiagPart): ...
class ZerosLike(_LikeDiagPart): ...
class Abs(_LikeDiagPart): ...
class Acos(_LikeDiagPart): ...
class Acosh(_LikeDiagPart): ...

class _LikeAdd(TensorFlowOp):
    @_t.overload
    def __new__(cls, x: _Operand, y: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class Add(_LikeAdd): ...
class AddV2(_LikeAdd): ...

class AdjustHue(TensorFlowOp):
    @_t.overload
    def __new__(cls, x: _Operand, delta: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class AdjustSaturation(TensorFlowOp):
    @_t.overload
    def __new__(cls, x: _Operand, scale: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class _LikeAll(TensorFlowOp):
    keep_dims: bool
    @_t.overload
    def __new__(cls, x: _Operand, axes: _Operand, /, *, keep_dims: bool = ...) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, keep_dims: bool = ...) -> _t.Self: ...

class All(_LikeAll): ...
class Any(_LikeAll): ...

class _LikeArgMax(TensorFlowOp):
    output_type: _np.dtype[_t.Any]
    @_t.overload
    def __new__(
        cls, x: _Operand, axis: _Operand, /, *, output_type: _npt.DTypeLike = ...
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, output_type: _npt.DTypeLike = ...) -> _t.Self: ...

class ArgMax(_LikeArgMax): ...
class ArgMin(_LikeArgMax): ...
class Asin(_LikeDiagPart): ...
class Asinh(_LikeDiagPart): ...
class Atan(_LikeDiagPart): ...
class Atan2(_LikeAdd): ...
class Atanh(_LikeDiagPart): ...

class _LikeBatchMatMul(TensorFlowOp):
    adj_x: bool
    adj_y: bool
    @_t.overload
    def __new__(
        cls, x: _Operand, y: _Operand, /, *, adj_x: bool = ..., adj_y: bool = ...
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, adj_x: bool = ..., adj_y: bool = ...) -> _t.Self: ...

class BatchMatMul(_LikeBatchMatMul): ...
class BatchMatMulV2(_LikeBatchMatMul): ...

class BatchMatMulV3(TensorFlowOp):
    adj_x: bool
    adj_y: bool
    Tout: _np.dtype[_t.Any]
    @_t.overload
    def __new__(
        cls,
        x: _Operand,
        y: _Operand,
        /,
        *,
        adj_x: bool = ...,
        adj_y: bool = ...,
        Tout: _npt.DTypeLike = ...,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, adj_x: bool = ..., adj_y: bool = ..., Tout: _npt.DTypeLike) -> _t.Self: ...

class BiasAdd(TensorFlowOp):
    data_format: _t.Literal["NHWC", "NCHW"]
    @_t.overload
    def __new__(cls, x: _Operand, bias: _Operand, /, *, data_format: str = ...) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, data_format: str = ...) -> _t.Self: ...

class BiasAddV1(TensorFlowOp):
    @_t.overload
    def __new__(cls, x: _Operand, bias: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class BitwiseAnd(_LikeAdd): ...
class BitwiseOr(_LikeAdd): ...
class BitwiseXor(_LikeAdd): ...

class BlockLSTM(TensorFlowOp):
    use_peephole: bool
    forget_bias: float
    cell_clip: float
    @_t.overload
    def __new__(
        cls,
        steps: _Operand,
        x: _Operand,
        cs: _Operand,
        h: _Operand,
        w: _Operand,
        wci: _Operand,
        wcf: _Operand,
        wco: _Operand,
        b: _Operand,
        /,
        *,
        use_peephole: bool = ...,
        forget_bias: float = ...,
        cell_clip: float = ...,
    ) -> _Results: ...
    @_t.overload
    def __new__(
        cls, *, use_peephole: bool = ..., forget_bias: float = ..., cell_clip: float = ...
    ) -> _t.Self: ...

class BlockLSTMV2(TensorFlowOp):
    use_peephole: bool
    cell_clip: float
    @_t.overload
    def __new__(
        cls,
        steps: _Operand,
        x: _Operand,
        cs: _Operand,
        h: _Operand,
        w: _Operand,
        wci: _Operand,
        wcf: _Operand,
        wco: _Operand,
        b: _Operand,
        /,
        *,
        use_peephole: bool = ...,
        cell_clip: float = ...,
    ) -> _Results: ...
    @_t.overload
    def __new__(cls, *, use_peephole: bool = ..., cell_clip: float = ...) -> _t.Self: ...

class Ceil(_LikeDiagPart): ...
class CheckNumerics(_LikeDiagPart): ...
class CheckNumericsV2(_LikeDiagPart): ...
class Cos(_LikeDiagPart): ...
class Cosh(_LikeDiagPart): ...

class _LikeCumprod(TensorFlowOp):
    exclusive: bool
    reverse: bool
    @_t.overload
    def __new__(
        cls, x: _Operand, axis: _Operand, /, *, exclusive: bool = ..., reverse: bool = ...
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, exclusive: bool = ..., reverse: bool = ...) -> _t.Self: ...

class Cumprod(_LikeCumprod): ...
class Cumsum(_LikeCumprod): ...
class DeepCopy(_LikeDiagPart): ...

class _LikeDepthToSpace(TensorFlowOp):
    block_size: int
    data_format: _t.Literal["NHWC", "NCHW"]
    @_t.overload
    def __new__(
        cls, x: _Operand, /, *, block_size: int = ..., data_format: str = ...
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, block_size: int, data_format: str = ...) -> _t.Self: ...

class DepthToSpace(_LikeDepthToSpace): ...
class DivNoNan(_LikeAdd): ...
class Elu(_LikeDiagPart): ...

class EmptyTensorList(TensorFlowOp):
    element_dtype: _np.dtype[_t.Any]
    @_t.overload
    def __new__(
        cls,
        element_shape: _Operand,
        max_num_elements: _Operand,
        /,
        *,
        element_dtype: _npt.DTypeLike = ...,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, element_dtype: _npt.DTypeLike) -> _t.Self: ...

class Erf(_LikeDiagPart): ...
class Erfc(_LikeDiagPart): ...
class EuclideanNorm(_LikeAll): ...
class Exp(_LikeDiagPart): ...
class Expm1(_LikeDiagPart): ...

class ExtractImagePatches(TensorFlowOp):
    padding: _t.Literal["SAME", "VALID"]
    ksizes: tuple[int, ...]
    strides: tuple[int, ...]
    rates: tuple[int, ...]
    @_t.overload
    def __new__(
        cls,
        x: _Operand,
        /,
        *,
        padding: str = ...,
        ksizes: _Iterable[int] = ...,
        strides: _Iterable[int] = ...,
        rates: _Iterable[int] = ...,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(
        cls, *, padding: str, ksizes: _Iterable[int], strides: _Iterable[int], rates: _Iterable[int]
    ) -> _t.Self: ...

class FakeQuantWithMinMaxArgs(TensorFlowOp):
    num_bits: int
    narrow_range: bool
    min: float
    max: float
    @_t.overload
    def __new__(
        cls,
        x: _Operand,
        /,
        *,
        num_bits: int = ...,
        narrow_range: bool = ...,
        min: float = ...,
        max: float = ...,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(
        cls, *, num_bits: int = ..., narrow_range: bool = ..., min: float = ..., max: float = ...
    ) -> _t.Self: ...

class Floor(_LikeDiagPart): ...

class _LikeFusedBatchNorm(TensorFlowOp):
    epsilon: float
    exponential_avg_factor: float
    data_format: _t.Literal["NHWC", "NCHW", "NDHWC", "NCDHW"]
    is_training: bool
    @_t.overload
    def __new__(
        cls,
        x: _Operand,
        scale: _Operand,
        offset: _Operand,
        mean: _Operand,
        variance: _Operand,
        /,
        *,
        epsilon: float = ...,
        exponential_avg_factor: float = ...,
        data_format: str = ...,
        is_training: bool = ...,
    ) -> _Results: ...
    @_t.overload
    def __new__(
        cls,
        *,
        epsilon: float = ...,
        exponential_avg_factor: float = ...,
        data_format: str = ...,
        is_training: bool = ...,
    ) -> _t.Self: ...

class FusedBatchNorm(_LikeFusedBatchNorm): ...
class FusedBatchNormV2(_LikeFusedBatchNorm): ...
class FusedBatchNormV3(_LikeFusedBatchNorm): ...

class GatherNd(TensorFlowOp):
    bad_indices_policy: _t.Literal["", "DEFAULT", "ERROR", "IGNORE"]
    @_t.overload
    def __new__(
        cls, params: _Operand, indices: _Operand, /, *, bad_indices_policy: str = ...
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, bad_indices_policy: str = ...) -> _t.Self: ...

class Greater(_LikeAdd): ...
class GreaterEqual(_LikeAdd): ...
class GuaranteeConst(_LikeDiagPart): ...
class Identity(_LikeDiagPart): ...
class Inv(_LikeDiagPart): ...
class Invert(_LikeDiagPart): ...
class IsFinite(_LikeDiagPart): ...
class IsInf(_LikeDiagPart): ...
class IsNan(_LikeDiagPart): ...
class LeftShift(_LikeAdd): ...
class Less(_LikeAdd): ...
class LessEqual(_LikeAdd): ...
class Log(_LikeDiagPart): ...
class Log1p(_LikeDiagPart): ...
class LogSoftmax(_LikeDiagPart): ...
class LogicalAnd(_LikeAdd): ...
class LogicalNot(_LikeDiagPart): ...
class LogicalOr(_LikeAdd): ...

class _LikeLowerBound(TensorFlowOp):
    out_type: _np.dtype[_t.Any]
    @_t.overload
    def __new__(
        cls, sorted_inputs: _Operand, values: _Operand, /, *, out_type: _npt.DTypeLike = ...
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, out_type: _npt.DTypeLike = ...) -> _t.Self: ...

class LowerBound(_LikeLowerBound): ...
class Max(_LikeAll): ...
class Maximum(_LikeAdd): ...
class Mean(_LikeAll): ...
class Min(_LikeAll): ...
class Minimum(_LikeAdd): ...
class Mul(_LikeAdd): ...
class MulNoNan(_LikeAdd): ...
class Neg(_LikeDiagPart): ...

class NonMaxSuppression(TensorFlowOp):
    iou_threshold: float
    @_t.overload
    def __new__(
        cls, boxes: _Operand, scores: _Operand, size: _Operand, /, *, iou_threshold: float = ...
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, iou_threshold: float = ...) -> _t.Self: ...

class NonMaxSuppressionV2(TensorFlowOp):
    @_t.overload
    def __new__(
        cls, boxes: _Operand, scores: _Operand, size: _Operand, overlap: _Operand, /
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class NonMaxSuppressionV3(TensorFlowOp):
    @_t.overload
    def __new__(
        cls,
        boxes: _Operand,
        scores: _Operand,
        size: _Operand,
        overlap: _Operand,
        score: _Operand,
        /,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class PlaceholderWithDefault(_LikeDiagPart): ...
class Pow(_LikeAdd): ...
class PreventGradient(_LikeDiagPart): ...
class Prod(_LikeAll): ...

class QuantizeAndDequantizeV3(TensorFlowOp):
    signed_input: bool
    narrow_range: bool
    axis: int
    range_given: bool
    @_t.overload
    def __new__(
        cls,
        x: _Operand,
        low: _Operand,
        high: _Operand,
        bits: _Operand,
        /,
        *,
        signed_input: bool = ...,
        narrow_range: bool = ...,
        axis: int = ...,
        range_given: bool = ...,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(
        cls,
        *,
        signed_input: bool = ...,
        narrow_range: bool = ...,
        axis: int = ...,
        range_given: bool = ...,
    ) -> _t.Self: ...

class RandomStandardNormal(_LikeEmpty): ...
class RandomUniform(_LikeEmpty): ...
class Reciprocal(_LikeDiagPart): ...
class Relu(_LikeDiagPart): ...
class Relu6(_LikeDiagPart): ...

class _LikeResizeBicubic(TensorFlowOp):
    align_corners: bool
    half_pixel_centers: bool
    @_t.overload
    def __new__(
        cls,
        x: _Operand,
        size: _Operand,
        /,
        *,
        align_corners: bool = ...,
        half_pixel_centers: bool = ...,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, align_corners: bool = ..., half_pixel_centers: bool = ...) -> _t.Self: ...

class ResizeBicubic(_LikeResizeBicubic): ...
class ResizeBilinear(_LikeResizeBicubic): ...
class ResizeNearestNeighbor(_LikeResizeBicubic): ...
class RightShift(_LikeAdd): ...
class Rint(_LikeDiagPart): ...
class Round(_LikeDiagPart): ...
class Rsqrt(_LikeDiagPart): ...

class _LikeSegmentMax(TensorFlowOp):
    @_t.overload
    def __new__(cls, data: _Operand, segment_ids: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class SegmentMax(_LikeSegmentMax): ...
class SegmentMean(_LikeSegmentMax): ...
class SegmentMin(_LikeSegmentMax): ...
class SegmentProd(_LikeSegmentMax): ...
class SegmentSum(_LikeSegmentMax): ...
class Selu(_LikeDiagPart): ...

class _LikeShape(TensorFlowOp):
    out_type: _np.dtype[_t.Any]
    @_t.overload
    def __new__(cls, x: _Operand, /, *, out_type: _npt.DTypeLike = ...) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, out_type: _npt.DTypeLike = ...) -> _t.Self: ...

class Shape(_LikeShape): ...

class ShapeN(TensorFlowOp):
    out_type: _np.dtype[_t.Any]
    N: int
    @_t.overload
    def __new__(
        cls, first: _Operand, /, *others: _Operand, out_type: _npt.DTypeLike = ..., N: int = ...
    ) -> _Results: ...
    @_t.overload
    def __new__(cls, *, out_type: _npt.DTypeLike = ..., N: int) -> _t.Self: ...

class Sigmoid(_LikeDiagPart): ...
class Sign(_LikeDiagPart): ...
class Sin(_LikeDiagPart): ...
class Sinh(_LikeDiagPart): ...
class Size(_LikeShape): ...
class Snapshot(_LikeDiagPart): ...
class Softmax(_LikeDiagPart): ...

class _LikeSoftmaxCrossEntropyWithLogits(TensorFlowOp):
    @_t.overload
    def __new__(cls, logits: _Operand, labels: _Operand, /) -> _Results: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class SoftmaxCrossEntropyWithLogits(_LikeSoftmaxCrossEntropyWithLogits): ...
class Softplus(_LikeDiagPart): ...
class Softsign(_LikeDiagPart): ...
class SpaceToDepth(_LikeDepthToSpace): ...
class SparseSoftmaxCrossEntropyWithLogits(_LikeSoftmaxCrossEntropyWithLogits): ...

class Split(TensorFlowOp):
    num_split: int
    @_t.overload
    def __new__(cls, split_dim: _Operand, x: _Operand, /, *, num_split: int = ...) -> _Results: ...
    @_t.overload
    def __new__(cls, *, num_split: int) -> _t.Self: ...

class SplitV(TensorFlowOp):
    num_split: int
    @_t.overload
    def __new__(
        cls, x: _Operand, size_splits: _Operand, split_dim: _Operand, /, *, num_split: int = ...
    ) -> _Results: ...
    @_t.overload
    def __new__(cls, *, num_split: int) -> _t.Self: ...

class Sqrt(_LikeDiagPart): ...
class Square(_LikeDiagPart): ...
class SquaredDifference(_LikeAdd): ...
class StopGradient(_LikeDiagPart): ...
class Sub(_LikeAdd): ...
class Sum(_LikeAll): ...
class Tan(_LikeDiagPart): ...
class Tanh(_LikeDiagPart): ...

class TensorListReserve(TensorFlowOp):
    element_dtype: _np.dtype[_t.Any]
    @_t.overload
    def __new__(
        cls,
        element_shape: _Operand,
        num_elements: _Operand,
        /,
        *,
        element_dtype: _npt.DTypeLike = ...,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, element_dtype: _npt.DTypeLike) -> _t.Self: ...

class TopK(TensorFlowOp):
    sorted: bool
    k: int
    @_t.overload
    def __new__(cls, x: _Operand, /, *, sorted: bool = ..., k: int = ...) -> _Results: ...
    @_t.overload
    def __new__(cls, *, sorted: bool = ..., k: int) -> _t.Self: ...

class TopKV2(TensorFlowOp):
    sorted: bool
    index_type: _np.dtype[_t.Any]
    @_t.overload
    def __new__(
        cls, x: _Operand, k: _Operand, /, *, sorted: bool = ..., index_type: _npt.DTypeLike = ...
    ) -> _Results: ...
    @_t.overload
    def __new__(cls, *, sorted: bool = ..., index_type: _npt.DTypeLike = ...) -> _t.Self: ...

class _LikeUnique(TensorFlowOp):
    out_idx: _np.dtype[_t.Any]
    @_t.overload
    def __new__(cls, x: _Operand, /, *, out_idx: _npt.DTypeLike = ...) -> _Results: ...
    @_t.overload
    def __new__(cls, *, out_idx: _npt.DTypeLike = ...) -> _t.Self: ...

class Unique(_LikeUnique): ...
class UniqueWithCounts(_LikeUnique): ...

class _LikeUnsortedSegmentMax(TensorFlowOp):
    @_t.overload
    def __new__(
        cls, data: _Operand, segment_ids: _Operand, num_segments: _Operand, /
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class UnsortedSegmentMax(_LikeUnsortedSegmentMax): ...
class UnsortedSegmentMin(_LikeUnsortedSegmentMax): ...
class UnsortedSegmentProd(_LikeUnsortedSegmentMax): ...
class UnsortedSegmentSum(_LikeUnsortedSegmentMax): ...
class UpperBound(_LikeLowerBound): ...
class Xdivy(_LikeAdd): ...
class Xlog1py(_LikeAdd): ...
class Xlogy(_LikeAdd): ...

class _LikeCase(TensorFlowOp):
    branches: tuple[_ir.Graph, ...]
    @_t.overload
    def __new__(
        cls, branch_index: _Operand, /, *others: _Operand, branches: _Iterable[_ir.Graph] = ...
    ) -> _Results: ...
    @_t.overload
    def __new__(cls, *, branches: _Iterable[_ir.Graph]) -> _t.Self: ...

class Case(_LikeCase): ...
class Div(_LikeAdd): ...

class _LikeEqual(TensorFlowOp):
    incompatible_shape_error: bool
    @_t.overload
    def __new__(
        cls, x: _Operand, y: _Operand, /, *, incompatible_shape_error: bool = ...
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, incompatible_shape_error: bool = ...) -> _t.Self: ...

class Equal(_LikeEqual): ...

class _LikeFakeQuantWithMinMaxVars(TensorFlowOp):
    num_bits: int
    narrow_range: bool
    @_t.overload
    def __new__(
        cls,
        x: _Operand,
        low: _Operand,
        high: _Operand,
        /,
        *,
        num_bits: int = ...,
        narrow_range: bool = ...,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, num_bits: int = ..., narrow_range: bool = ...) -> _t.Self: ...

class FakeQuantWithMinMaxVars(_LikeFakeQuantWithMinMaxVars): ...
class FakeQuantWithMinMaxVarsPerChannel(_LikeFakeQuantWithMinMaxVars): ...
class FloorDiv(_LikeAdd): ...
class FloorMod(_LikeAdd): ...

class _LikeIf(TensorFlowOp):
    then_branch: _ir.Graph
    else_branch: _ir.Graph
    @_t.overload
    def __new__(
        cls,
        cond: _Operand,
        /,
        *others: _Operand,
        then_branch: _ir.Graph = ...,
        else_branch: _ir.Graph = ...,
    ) -> _Results: ...
    @_t.overload
    def __new__(cls, *, then_branch: _ir.Graph, else_branch: _ir.Graph) -> _t.Self: ...

class If(_LikeIf): ...

class MatrixDiagPartV2(TensorFlowOp):
    @_t.overload
    def __new__(cls, x: _Operand, k: _Operand, padding_value: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...
    alignment: _t.Any

class MatrixDiagV2(TensorFlowOp):
    @_t.overload
    def __new__(
        cls,
        diagonal: _Operand,
        k: _Operand,
        num_rows: _Operand,
        num_cols: _Operand,
        padding_value: _Operand,
        /,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...
    alignment: _t.Any

class MatrixSetDiagV2(TensorFlowOp):
    @_t.overload
    def __new__(cls, x: _Operand, diagonal: _Operand, k: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...
    alignment: _t.Any

class MaxPoolV2(TensorFlowOp):
    padding: _t.Literal["SAME", "VALID"]
    data_format: _t.Literal["NHWC", "NCHW"]
    @_t.overload
    def __new__(
        cls,
        x: _Operand,
        ksize: _Operand,
        strides: _Operand,
        /,
        *,
        padding: str = ...,
        data_format: str = ...,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, padding: str, data_format: str = ...) -> _t.Self: ...

class Mod(_LikeAdd): ...

class NonMaxSuppressionV4(TensorFlowOp):
    pad_to_max_output_size: bool
    @_t.overload
    def __new__(
        cls,
        boxes: _Operand,
        scores: _Operand,
        size: _Operand,
        overlap: _Operand,
        score: _Operand,
        /,
        *,
        pad_to_max_output_size: bool = ...,
    ) -> _Results: ...
    @_t.overload
    def __new__(cls, *, pad_to_max_output_size: bool = ...) -> _t.Self: ...

class NonMaxSuppressionV5(TensorFlowOp):
    pad_to_max_output_size: bool
    @_t.overload
    def __new__(
        cls,
        boxes: _Operand,
        scores: _Operand,
        size: _Operand,
        overlap: _Operand,
        score: _Operand,
        sigma: _Operand,
        /,
        *,
        pad_to_max_output_size: bool = ...,
    ) -> _Results: ...
    @_t.overload
    def __new__(cls, *, pad_to_max_output_size: bool = ...) -> _t.Self: ...

class NotEqual(_LikeEqual): ...

class _LikeQuantizeAndDequantizeV2(TensorFlowOp):
    signed_input: bool
    range_given: bool
    narrow_range: bool
    axis: int
    num_bits: int
    round_mode: _t.Literal["HALF_TO_EVEN", "HALF_UP"]
    @_t.overload
    def __new__(
        cls,
        x: _Operand,
        low: _Operand,
        high: _Operand,
        /,
        *,
        signed_input: bool = ...,
        range_given: bool = ...,
        narrow_range: bool = ...,
        axis: int = ...,
        num_bits: int = ...,
        round_mode: str = ...,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(
        cls,
        *,
        signed_input: bool = ...,
        range_given: bool = ...,
        narrow_range: bool = ...,
        axis: int = ...,
        num_bits: int = ...,
        round_mode: str = ...,
    ) -> _t.Self: ...

class QuantizeAndDequantizeV2(_LikeQuantizeAndDequantizeV2): ...
class QuantizeAndDequantizeV4(_LikeQuantizeAndDequantizeV2): ...
class RealDiv(_LikeAdd): ...

class ScatterNd(TensorFlowOp):
    bad_indices_policy: _t.Literal["", "DEFAULT", "ERROR", "IGNORE"]
    @_t.overload
    def __new__(
        cls,
        indices: _Operand,
        updates: _Operand,
        shape: _Operand,
        /,
        *,
        bad_indices_policy: str = ...,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, bad_indices_policy: str = ...) -> _t.Self: ...

class _LikeSparseSegmentMean(TensorFlowOp):
    @_t.overload
    def __new__(cls, data: _Operand, indices: _Operand, ids: _Operand, /) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class SparseSegmentMean(_LikeSparseSegmentMean): ...

class _LikeSparseSegmentMeanWithNumSegments(TensorFlowOp):
    @_t.overload
    def __new__(
        cls, data: _Operand, indices: _Operand, ids: _Operand, num_segments: _Operand, /
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls) -> _t.Self: ...

class SparseSegmentMeanWithNumSegments(_LikeSparseSegmentMeanWithNumSegments): ...
class SparseSegmentSqrtN(_LikeSparseSegmentMean): ...
class SparseSegmentSqrtNWithNumSegments(_LikeSparseSegmentMeanWithNumSegments): ...
class SparseSegmentSum(_LikeSparseSegmentMean): ...
class SparseSegmentSumWithNumSegments(_LikeSparseSegmentMeanWithNumSegments): ...
class StatelessCase(_LikeCase): ...
class StatelessIf(_LikeIf): ...

class _LikeStatelessWhile(TensorFlowOp):
    cond: _ir.Graph
    body: _ir.Graph
    @_t.overload
    def __new__(
        cls, first: _Operand, /, *others: _Operand, cond: _ir.Graph = ..., body: _ir.Graph = ...
    ) -> _Results: ...
    @_t.overload
    def __new__(cls, *, cond: _ir.Graph, body: _ir.Graph) -> _t.Self: ...

class StatelessWhile(_LikeStatelessWhile): ...
class TruncateDiv(_LikeAdd): ...
class TruncateMod(_LikeAdd): ...
class While(_LikeStatelessWhile): ...

class _LikeDepthwiseConv2dNative(TensorFlowOp):
    strides: tuple[int, ...]
    padding: _t.Literal["SAME", "VALID", "EXPLICIT"]
    explicit_paddings: tuple[int, ...]
    dilations: tuple[int, ...]
    data_format: _t.Literal["NHWC", "NCHW"]
    @_t.overload
    def __new__(
        cls,
        x: _Operand,
        w: _Operand,
        /,
        *,
        strides: _Iterable[int] = ...,
        padding: str = ...,
        explicit_paddings: _Iterable[int] = ...,
        dilations: _Iterable[int] = ...,
        data_format: str = ...,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(
        cls,
        *,
        strides: _Iterable[int],
        padding: str,
        explicit_paddings: _Iterable[int] = ...,
        dilations: _Iterable[int] = ...,
        data_format: str = ...,
    ) -> _t.Self: ...

class DepthwiseConv2dNative(_LikeDepthwiseConv2dNative): ...

class MatrixDiagPartV3(TensorFlowOp):
    align: _t.Literal["RIGHT_LEFT", "LEFT_RIGHT", "LEFT_LEFT", "RIGHT_RIGHT"]
    @_t.overload
    def __new__(
        cls, x: _Operand, k: _Operand, padding_value: _Operand, /, *, align: str = ...
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, align: str = ...) -> _t.Self: ...
    alignment: _t.Any

class MatrixDiagV3(TensorFlowOp):
    align: _t.Literal["RIGHT_LEFT", "LEFT_RIGHT", "LEFT_LEFT", "RIGHT_RIGHT"]
    @_t.overload
    def __new__(
        cls,
        diagonal: _Operand,
        k: _Operand,
        num_rows: _Operand,
        num_cols: _Operand,
        padding_value: _Operand,
        /,
        *,
        align: str = ...,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, align: str = ...) -> _t.Self: ...
    alignment: _t.Any

class MatrixSetDiagV3(TensorFlowOp):
    align: _t.Literal["RIGHT_LEFT", "LEFT_RIGHT", "LEFT_LEFT", "RIGHT_RIGHT"]
    @_t.overload
    def __new__(
        cls, x: _Operand, diagonal: _Operand, k: _Operand, /, *, align: str = ...
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, align: str = ...) -> _t.Self: ...
    alignment: _t.Any

class MaxPoolWithArgmax(TensorFlowOp):
    padding: _t.Literal["SAME", "VALID"]
    ksize: tuple[int, ...]
    strides: tuple[int, ...]
    Targmax: _np.dtype[_t.Any]
    include_batch_in_index: bool
    @_t.overload
    def __new__(
        cls,
        x: _Operand,
        /,
        *,
        padding: str = ...,
        ksize: _Iterable[int] = ...,
        strides: _Iterable[int] = ...,
        Targmax: _npt.DTypeLike = ...,
        include_batch_in_index: bool = ...,
    ) -> _Results: ...
    @_t.overload
    def __new__(
        cls,
        *,
        padding: str,
        ksize: _Iterable[int],
        strides: _Iterable[int],
        Targmax: _npt.DTypeLike = ...,
        include_batch_in_index: bool = ...,
    ) -> _t.Self: ...

class _LikeTensorScatterAdd(TensorFlowOp):
    bad_indices_policy: _t.Literal["", "DEFAULT", "ERROR", "IGNORE"]
    @_t.overload
    def __new__(
        cls,
        tensor: _Operand,
        indices: _Operand,
        updates: _Operand,
        /,
        *,
        bad_indices_policy: str = ...,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(cls, *, bad_indices_policy: str = ...) -> _t.Self: ...

class TensorScatterAdd(_LikeTensorScatterAdd): ...
class TensorScatterMax(_LikeTensorScatterAdd): ...
class TensorScatterMin(_LikeTensorScatterAdd): ...
class TensorScatterSub(_LikeTensorScatterAdd): ...
class TensorScatterUpdate(_LikeTensorScatterAdd): ...

class AvgPool(TensorFlowOp):
    padding: _t.Literal["SAME", "VALID"]
    ksize: tuple[int, ...]
    strides: tuple[int, ...]
    data_format: _t.Literal["NHWC", "NCHW"]
    @_t.overload
    def __new__(
        cls,
        x: _Operand,
        /,
        *,
        padding: str = ...,
        ksize: _Iterable[int] = ...,
        strides: _Iterable[int] = ...,
        data_format: str = ...,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(
        cls, *, padding: str, ksize: _Iterable[int], strides: _Iterable[int], data_format: str = ...
    ) -> _t.Self: ...

class _LikeAvgPool3D(TensorFlowOp):
    padding: _t.Literal["SAME", "VALID"]
    ksize: tuple[int, ...]
    strides: tuple[int, ...]
    data_format: _t.Literal["NDHWC", "NCDHW"]
    @_t.overload
    def __new__(
        cls,
        x: _Operand,
        /,
        *,
        padding: str = ...,
        ksize: _Iterable[int] = ...,
        strides: _Iterable[int] = ...,
        data_format: str = ...,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(
        cls, *, padding: str, ksize: _Iterable[int], strides: _Iterable[int], data_format: str = ...
    ) -> _t.Self: ...

class AvgPool3D(_LikeAvgPool3D): ...
class Conv2D(_LikeDepthwiseConv2dNative): ...

class Conv2DBackpropInput(TensorFlowOp):
    strides: tuple[int, ...]
    padding: _t.Literal["SAME", "VALID", "EXPLICIT"]
    explicit_paddings: tuple[int, ...]
    dilations: tuple[int, ...]
    data_format: _t.Literal["NHWC", "NCHW"]
    @_t.overload
    def __new__(
        cls,
        sizes: _Operand,
        w: _Operand,
        dy: _Operand,
        /,
        *,
        strides: _Iterable[int] = ...,
        padding: str = ...,
        explicit_paddings: _Iterable[int] = ...,
        dilations: _Iterable[int] = ...,
        data_format: str = ...,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(
        cls,
        *,
        strides: _Iterable[int],
        padding: str,
        explicit_paddings: _Iterable[int] = ...,
        dilations: _Iterable[int] = ...,
        data_format: str = ...,
    ) -> _t.Self: ...

class Conv3D(TensorFlowOp):
    padding: _t.Literal["SAME", "VALID"]
    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    data_format: _t.Literal["NDHWC", "NCDHW"]
    @_t.overload
    def __new__(
        cls,
        x: _Operand,
        w: _Operand,
        /,
        *,
        padding: str = ...,
        strides: _Iterable[int] = ...,
        dilations: _Iterable[int] = ...,
        data_format: str = ...,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(
        cls,
        *,
        padding: str,
        strides: _Iterable[int],
        dilations: _Iterable[int] = ...,
        data_format: str = ...,
    ) -> _t.Self: ...

class Conv3DBackpropInputV2(TensorFlowOp):
    padding: _t.Literal["SAME", "VALID"]
    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    data_format: _t.Literal["NDHWC", "NCDHW"]
    @_t.overload
    def __new__(
        cls,
        sizes: _Operand,
        w: _Operand,
        dy: _Operand,
        /,
        *,
        padding: str = ...,
        strides: _Iterable[int] = ...,
        dilations: _Iterable[int] = ...,
        data_format: str = ...,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(
        cls,
        *,
        padding: str,
        strides: _Iterable[int],
        dilations: _Iterable[int] = ...,
        data_format: str = ...,
    ) -> _t.Self: ...

class MaxPool(TensorFlowOp):
    ksize: tuple[int, ...]
    strides: tuple[int, ...]
    padding: _t.Literal["SAME", "VALID", "EXPLICIT"]
    explicit_paddings: tuple[int, ...]
    data_format: _t.Literal["NHWC", "NCHW"]
    @_t.overload
    def __new__(
        cls,
        x: _Operand,
        /,
        *,
        ksize: _Iterable[int] = ...,
        strides: _Iterable[int] = ...,
        padding: str = ...,
        explicit_paddings: _Iterable[int] = ...,
        data_format: str = ...,
    ) -> _ir.Value: ...
    @_t.overload
    def __new__(
        cls,
        *,
        ksize: _Iterable[int],
        strides: _Iterable[int],
        padding: str,
        explicit_paddings: _Iterable[int] = ...,
        data_format: str = ...,
    ) -> _t.Self: ...

class MaxPool3D(_LikeAvgPool3D): ...
