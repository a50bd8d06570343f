"""Lowers TensorFlow's convolutions and pools."""
