"""Lowers TensorFlow's tensor lists."""
