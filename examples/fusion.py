"""Two fusions of several nodes. The standard pipeline has more general forms of both.

canon check examples/fusion.py
canon why examples/transformer.pb fuse_moments_norm --load examples/fusion.py
"""

from canon import constant, rule, variables
from canon.ops import LayerNorm, ReduceMean, Sqrt, Transpose, reshape, size

x, p, q = variables("x p q")


@rule(Transpose(Transpose(x, perm=p), perm=q))
def merge_two_transposes(x, p, q):
    return Transpose(x, perm=[p[axis] for axis in q])


x, axes, epsilon, scale, bias = variables("x axes epsilon scale bias")
mean = ReduceMean(x, axes=axes)
centred = x - mean
factor = 1 / Sqrt(ReduceMean(centred * centred, axes=axes) + constant(epsilon)) * scale


@rule(x * factor + (bias - mean * factor), approximate=True)
def fuse_moments_norm(x, axes, epsilon, scale, bias):
    """tf.nn.moments over the last axis, then tf.nn.batch_normalization = LayerNorm."""
    row = (1,) * (x.rank - 1) + x.shape[-1:]
    if axes == (x.rank - 1,) and epsilon.rank == 0 and scale.shape == bias.shape == row:
        scale, bias = (reshape(weights, [size(x, -1)]) for weights in (scale, bias))
        return LayerNorm(x, scale, bias, axis=axes[0], epsilon=epsilon.splat)
