"""Lowerings from ONNX's ops to the canonical ones, a module for each family.

The name of each starts with `lower_onnx_`, to tell it from TensorFlow's.
"""
