"""Every TensorFlow op's class, held against the installed TensorFlow."""

import contextlib
import os

import attrs
import numpy as np
import pytest
from random_draw import RandomDraw

from canon.dialects import tensorflow as dialect
from canon.ir.interpret import run_op, seeded

tf = pytest.importorskip("tensorflow")
eager = pytest.importorskip("tensorflow.python.eager.execute")
context = pytest.importorskip("tensorflow.python.eager.context")
registry = pytest.importorskip("tensorflow.python.framework.op_def_registry")

KINDS = {
    name: kind
    for name in dir(dialect)
    if not (kind := getattr(dialect, name)).abstract and kind.__module__.startswith("canon.")
}
EXAMPLES = int(os.environ.get("CANON_EXAMPLES", 40))

CPU, XLA = "/device:CPU:0", "/device:XLA_CPU:0"
TOLERANCES = {"float16": 2e-2, "float32": 2e-5, "float64": 1e-11}
SETTINGS = {"message": "", "seed": 1, "shape": None}  # For attributes that we have no field for.

HARMLESS = {
    *("grad_a", "grad_b", "grad_x", "grad_y", "use_cudnn_on_gpu"),  # They choose a kernel.
    *("message", "validate_indices"),  # They matter in a run that fails.
    *("seed", "seed2"),  # The distribution is the same.
    "sparse_gradient",  # It matters in training.
    "init",  # Zeros serve for memory that need not be set.
    *("output_shapes", "element_shape_except0", "identical_element_shapes"),  # Hints.
    *("parallel_iterations", "clear_after_read", "tensor_array_name"),  # Time and memory.
}
# What their kernels make of NaN or infinity depends on where it lies, or on the dtype.
ERRATIC = {"Erf", "LRN", "MaxPool", "MaxPool3D", "MaxPoolV2", "MaxPoolWithArgmax", "TopKV2"}
# These run in old graphs only.
RETIRED = ["BatchNormWithGlobalNormalization", "TopK"]
# They take lists or functions; test_control_ops.py runs them.
STATEFUL = [
    name for name, kind in KINDS.items() if kind.__module__.endswith(("_lists", "_control"))
]
RUNNABLE = [name for name in KINDS if name not in RETIRED + STATEFUL]


def fields(kind):
    return attrs.fields_dict(kind)


def from_operands(definition):
    """The attributes that only repeat the operands' dtypes and number."""
    return {n for a in definition.input_arg for n in (a.type_attr, a.number_attr, a.type_list_attr)}


def decoded(value):
    kind = value.WhichOneof("value")
    if kind == "list":
        return tuple(item for _, items in value.list.ListFields() for item in items)
    if kind == "shape":
        return None if value.shape.unknown_rank else tuple(d.size for d in value.shape.dim)
    if kind == "type":
        return np.dtype(tf.as_dtype(value.type).as_numpy_dtype)
    return value.s.decode() if kind == "s" else getattr(value, kind)


@pytest.mark.parametrize("name", KINDS)
def test_fields_have_the_names_and_defaults_of_tensorflows_attributes(name):
    theirs = {attribute.name: attribute for attribute in registry.get(name).attr}
    for field in fields(KINDS[name]).values():
        assert field.name in theirs
        if theirs[field.name].HasField("default_value"):
            assert field.default == decoded(theirs[field.name].default_value), field.name


@pytest.mark.parametrize("name", KINDS)
def test_no_attribute_that_matters_is_ignored(name):
    definition = registry.get(name)
    ignored = {a.name for a in definition.attr} - set(fields(KINDS[name]))
    if name in STATEFUL:
        ignored -= {"dtype", "element_dtype", "Tout"}  # A list or a function knows its own.
    if name == "PlaceholderWithDefault":
        ignored -= {"shape"}  # The default has it.
    assert ignored - from_operands(definition) <= HARMLESS


def run_in_tensorflow(op, operands, device):
    definition = registry.get(type(op).__name__)
    settings = {a.name: SETTINGS[a.name] for a in definition.attr if a.name in SETTINGS}
    for key, value in op.attributes.items():
        settings[key] = list(value) if type(value) is tuple else value
        if isinstance(value, np.dtype):
            settings[key] = tf.as_dtype(value).as_datatype_enum
    tensors = [tf.constant(operand) for operand in operands]
    dtypes = [tensor.dtype.as_datatype_enum for tensor in tensors]
    lists = [a for a in definition.input_arg if a.number_attr or a.type_list_attr]
    length = (len(dtypes) - len(definition.input_arg)) // (len(lists) or 1) + 1
    for argument in definition.input_arg:
        count = length if argument in lists else 1
        own, dtypes = dtypes[:count], dtypes[count:]
        settings[argument.type_attr] = own[0] if own else None
        settings[argument.number_attr], settings[argument.type_list_attr] = count, own
    flat = tuple(item for pair in settings.items() if pair[0] for item in pair)
    with tf.device(device):
        results = eager.execute(definition.name, op.result_count, tensors, flat, context.context())
    return [np.asarray(result) for result in results or ()]


def reference(op, operands, devices):
    """The results on the first of `devices` that has a kernel for this form, or None."""
    for device in devices:
        with contextlib.suppress(tf.errors.OpError):
            return run_in_tensorflow(op, operands, device)
    return None


def specified(op, operands):
    """How many of the op's results have values that TensorFlow promises."""
    if op.name.startswith("tf.FusedBatchNorm"):
        return 3 if operands[0].size else 1  # The others are scratch space for the gradient.
    return op.result_count if op.pure and op.name != "tf.Empty" else 0


def compare(name, devices, special):
    """Compare the op on uses from its own generator. Returns how many TensorFlow could run."""
    compared = 0
    for seed in range(EXAMPLES):
        draw = RandomDraw(seed, special)
        op, operands = KINDS[name].generate(draw), draw.operands
        wanted = reference(op, operands, devices)
        if wanted is None:
            continue
        compared += 1
        if name.startswith("BlockLSTM"):  # After the last step, it sets just the two states.
            for k in (0, 2, 3, 4, 5):
                wanted[k] = np.where(np.indices(wanted[k].shape)[0] < operands[0], wanted[k], 0)
        for k, (got, want) in enumerate(zip(run_op(op, operands), wanted, strict=True)):
            place = f"result {k} of {op} on {operands}"
            if k == 0 or k < specified(op, operands):
                assert (got.dtype, got.shape) == (want.dtype, want.shape), place
            if k < specified(op, operands) and want.dtype.kind == "f":
                tolerance = TOLERANCES[want.dtype.name]
                np.testing.assert_allclose(got, want, tolerance, tolerance, err_msg=place)
            elif k < specified(op, operands):
                np.testing.assert_array_equal(got, want, err_msg=place)
    return compared


@pytest.mark.parametrize("name", RUNNABLE)
def test_numpy_meaning_is_tensorflows(name):
    assert compare(name, [CPU, XLA], special=False) >= EXAMPLES / 2


@pytest.mark.parametrize("name", [name for name in RUNNABLE if name not in ERRATIC])
def test_nan_infinity_and_extremes_give_what_tensorflows_plain_kernel_gives(name):
    assert compare(name, [CPU], special=True) > 0


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("name", ["RandomUniform", "RandomStandardNormal"])
def test_random_ops_have_tensorflows_distribution(name, dtype):
    op, shape, levels = KINDS[name](dtype=dtype), np.array([200_000]), np.linspace(0.05, 0.95, 19)
    with seeded(0):
        ours, theirs = run_op(op, [shape])[0], run_in_tensorflow(op, [shape], CPU)[0]
    quantiles = [np.quantile(samples.astype(float), levels) for samples in (ours, theirs)]
    np.testing.assert_allclose(*quantiles, atol=0.05)


@pytest.mark.parametrize("seed", range(10))
def test_global_batch_norm_is_the_function_that_took_its_place(seed):
    draw = RandomDraw(seed)
    op = dialect.BatchNormWithGlobalNormalization.generate(draw)
    want = tf.nn.batch_norm_with_global_normalization(*draw.operands, **op.attributes).numpy()
    tolerance = TOLERANCES[want.dtype.name] * 10
    np.testing.assert_allclose(run_op(op, draw.operands)[0], want, tolerance, tolerance)
