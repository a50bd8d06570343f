"""The rules of the ONNX front end."""
