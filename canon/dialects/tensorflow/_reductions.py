"""TensorFlow's reductions and scans."""
