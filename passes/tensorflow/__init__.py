"""Lowerings from TensorFlow's ops to the canonical ones, a module for each family."""

from canon import rules_of

LOWER = rules_of("lower_tensorflow", __name__)
