"""TensorFlow's image ops."""
