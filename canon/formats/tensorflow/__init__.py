"""Reads TensorFlow models, without TensorFlow."""
