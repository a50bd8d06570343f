"""Lowers TensorFlow's matrix products."""
