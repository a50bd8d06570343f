"""ONNX files. To write one, `emit` and `select` make a program, and `write` encodes it."""
