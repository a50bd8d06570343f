"""TensorFlow's matrix products."""
