"""Lowers TensorFlow's normalizations and softmax."""
