"""Lowers TensorFlow's control flow."""
