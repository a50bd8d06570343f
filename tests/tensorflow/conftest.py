"""TensorFlow reads these when it is first imported, whichever test does that."""

import os

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"  # Its kernels vary with the processor.
os.environ["TF_XLA_FLAGS"] = "--tf_xla_enable_xla_devices"
