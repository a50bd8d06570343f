"""TensorFlow's control flow."""
