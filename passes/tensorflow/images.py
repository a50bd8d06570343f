"""Lowers TensorFlow's image ops."""
