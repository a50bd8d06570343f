"""TensorFlow's tensor lists."""
