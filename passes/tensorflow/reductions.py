"""Lowers TensorFlow's reductions and scans."""
