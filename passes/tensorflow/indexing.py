"""Lowers TensorFlow's gathers and scatters."""
