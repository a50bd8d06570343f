"""Lowers TensorFlow's ops that read or change shapes."""
