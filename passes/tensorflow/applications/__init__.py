"""Lowerings of the ops in `canon.dialects.tensorflow.applications`. They load when those do."""
